"""Asking the kernel whether anybody waits for a command's terminal."""

import math
import os
import select
import sys
import termios
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, get_args

import psutil

from ttyl.shell import procfs, programs
from ttyl.shell.modes import Modes, modes_of
from ttyl.shell.process import Process
from ttyl.shell.procfs import Thread

__all__ = ["Modes", "Probe", "Signals", "has_blocked_reader", "modes_of"]

Interest = Literal["needs", "idles", "unknown", "accepts", "glances", "none"]
_LONG_SECONDS = 5  # a shorter time limit is a loop that looks for a key between other jobs


@dataclass(frozen=True)
class Signals:
    interest: Interest
    """How much somebody wants input.

    needs: it sleeps on the terminal alone. idles: its event loop has nothing else to wait for. accepts: it watches
    the terminal among other things. glances: likewise, but it is a server or wakes often. unknown: we cannot see.
    """
    modes: Modes
    asker: psutil.Process | None = None
    wake_ups: int | None = None  # known for a blocked read alone
    relay: bool = False
    busy: bool = False  # it plainly has other work, or is in `sleep`


def has_blocked_reader(slave: int) -> bool:
    """A process asleep in `read` holds the terminal's read lock, so that even an empty read cannot go ahead."""
    try:
        os.read(slave, 0)
    except BlockingIOError:
        return True
    except OSError:
        return False
    return False


class Probe:
    def __init__(self, process: Process, *, kernel_signals: bool) -> None:
        self._process = process
        self._kernel_signals = kernel_signals and sys.platform == "linux"
        self._servers: set[psutil.Process] = set()
        self._workload = programs.Workload()

    def look(self) -> Signals:
        master, slave = self._process.master, self._process.slave
        if master is None or slave is None:
            return Signals("none", Modes())
        members = self._process.tree.members()
        try:
            if _has_unread_input(slave):
                signals = Signals("none", modes_of(master))
            elif self._kernel_signals:
                signals = self._ask_kernel(slave, members)
            else:
                signals = self._unseen(modes_of(master), members, programs.leaves(members))
        except (OSError, termios.error):
            return Signals("none", Modes())  # the terminal has been hung up
        if signals.interest != "needs":
            self._wake_background_reader(master, members)
        return signals

    def _unseen(self, modes: Modes, members: list[psutil.Process], suspects: list[psutil.Process]) -> Signals:
        relay, busy = any(map(programs.is_relay, members)), self._workload.is_busy(suspects)
        return Signals("unknown", modes, programs.likely_asker(members), relay=relay, busy=busy)

    def _ask_kernel(self, slave: int, members: list[psutil.Process]) -> Signals:
        modes, device = modes_of(slave), os.fstat(slave).st_rdev
        blocked = has_blocked_reader(slave) and not modes.timed_reads
        hidden: list[psutil.Process] = []
        found: list[Signals] = []
        for member in members:
            try:
                threads = procfs.threads(member.pid)
            except OSError:
                # A daemon such as ssh-agent is hidden too, but it has left the terminal.
                hidden += [member] * bool(programs.is_alive(member) and procfs.controlling_terminal(member.pid))
                continue
            found += [
                self._weigh(member, thread, threads, modes, device, members)
                for thread in threads
                if any(procfs.is_terminal(member.pid, descriptor, device) for descriptor in thread.descriptors)
                and not _is_stopped(member)  # still inside its `read`, but it gets nothing until it is woken
            ]
        best = min(found, key=lambda signals: get_args(Interest).index(signals.interest), default=None)
        if blocked and not any(each.wake_ups is not None for each in found) and has_blocked_reader(slave):
            if hidden or not any(_reads(member.pid, device) for member in members):
                return Signals("needs", modes, programs.likely_asker(hidden))  # setuid, or not ours at all: pinentry
            return Signals("none", modes)  # it went to sleep while we looked; the next look weighs it
        if best and best.relay:
            return self._behind_relay(device, members) or best
        if hidden and not (best and best.interest in ("needs", "idles")):
            suspects = [leaf for leaf in programs.leaves(members) if leaf in hidden]
            best = self._behind_relay(device, members) or (self._unseen(modes, members, suspects) if suspects else best)
        return best or Signals("none", modes)

    def _weigh(
        self,
        member: psutil.Process,
        thread: Thread,
        threads: list[Thread],
        modes: Modes,
        device: int,
        members: list[psutil.Process],
    ) -> Signals:
        """How much one thread that watches the terminal wants its input."""
        pid, reading = member.pid, thread.doing == "reading" and not modes.timed_reads
        signals = Signals("needs", modes, member, procfs.wake_ups(pid, thread.id) if reading else None)
        if reading and (len(threads) == 1 or modes.hides_a_line):
            return signals
        if not modes.hides_a_line and _is_relay(member, device, members):
            busy = self._workload.is_busy(programs.leaves(members))
            return replace(signals, interest="unknown", relay=True, busy=busy)
        others = [each for each in thread.descriptors if not procfs.is_terminal(pid, each, device)]
        if (len(threads) > 1 or others) and self._serves(member):
            return replace(signals, interest="accepts" if reading else "glances", busy=True)
        if thread.timeout < _LONG_SECONDS or (thread.doing == "reading" and not reading):
            return replace(signals, interest="glances")
        has_children = member not in programs.leaves(members)
        if thread.id != pid and (has_children or _works_beside(pid, thread, threads)):
            return replace(signals, interest="accepts", busy=True)
        if not others:
            return signals
        busy = (
            has_children
            or not all(procfs.is_internal(pid, each) for each in others)
            or any(each.doing in ("running", "reading") for each in threads)
        )
        return replace(signals, interest="accepts" if busy or thread.timeout < math.inf else "idles", busy=busy)

    def _serves(self, member: psutil.Process) -> bool:
        if member not in self._servers and any(
            connection.status == psutil.CONN_LISTEN
            for connection in programs.known(lambda: member.net_connections("tcp"), ())
        ):
            self._servers.add(member)
        return member in self._servers

    def _behind_relay(self, device: int, members: list[psutil.Process]) -> Signals | None:
        """A local relay's second terminal can be probed like the first, if we may open it."""
        terminals = {member: procfs.controlling_terminal(member.pid) for member in members}
        behind = [member for member, terminal in terminals.items() if terminal not in (0, device)]
        if not behind:
            return None
        with suppress(OSError, termios.error):
            path = f"/proc/{behind[0].pid}/root/dev/pts/{os.minor(terminals[behind[0]])}"
            slave = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
            try:
                if os.fstat(slave).st_rdev != terminals[behind[0]]:
                    return None
                unread = _has_unread_input(slave)
                return Signals("none", modes_of(slave)) if unread else self._ask_kernel(slave, behind)
            finally:
                os.close(slave)
        return None

    def _wake_background_reader(self, master: int, members: list[psutil.Process]) -> None:
        """A reader outside the foreground group, as under `timeout`, is stopped until it is given the terminal."""
        for member in filter(_is_stopped, members):
            with suppress(OSError):
                group, in_session = os.getpgid(member.pid), os.getsid(member.pid) == self._process.pid
                if in_session and group != os.tcgetpgrp(master) and procfs.stopped_by_terminal(member.pid):
                    self._process.bring_to_foreground(group)
                    return


def _reads(pid: int, device: int) -> bool:
    threads = programs.known(lambda: procfs.threads(pid), ())
    return any(each.doing == "reading" and procfs.is_terminal(pid, each.descriptors[0], device) for each in threads)


def _works_beside(pid: int, reader: Thread, threads: list[Thread]) -> bool:
    """The reader is a helper that listens for a key, as in Gradle, while the program's work goes on."""
    # A JVM's main thread is not the first, but unlike the others it keeps the program's name.
    name = procfs.thread_name(pid, pid)
    reader_is_named = procfs.thread_name(pid, reader.id) != name
    for thread in threads:
        if thread is reader or thread.doing == "parked":
            continue
        if thread.doing == "napping":  # every runtime has housekeeping threads that do
            works = thread.id == pid or (reader_is_named and procfs.thread_name(pid, thread.id) == name)
        else:
            idle_loop = thread.doing == "polling" and thread.timeout == math.inf
            works = not idle_loop or not all(procfs.is_internal(pid, each) for each in thread.descriptors)
        if works:
            return True
    return False


def _has_unread_input(slave: int) -> bool:
    poller = select.poll()
    poller.register(slave, select.POLLIN)
    return any(events & select.POLLIN for _, events in poller.poll(0))


def _is_stopped(member: psutil.Process) -> bool:
    return programs.known(member.status, "") == psutil.STATUS_STOPPED


def _is_relay(member: psutil.Process, device: int, members: list[psutil.Process]) -> bool:
    return programs.is_relay(member) or any(
        procfs.controlling_terminal(each.pid) not in (0, device) and programs.known(each.ppid, 0) == member.pid
        for each in members
    )
