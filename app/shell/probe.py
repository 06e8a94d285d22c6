"""Asking the kernel whether anybody waits for a command's terminal."""

import math
import os
import select
import sys
import termios
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import psutil

from ttyl.shell import procfs
from ttyl.shell.process import Process

# These pass the terminal on to a program that we cannot see, and watch it whether or not that one asks.
_RELAYS = {
    *("ssh", "mosh-client", "telnet", "nc", "ncat", "socat", "adb"),
    *("sudo", "su", "doas", "run0", "script", "tmux", "screen"),
    *("docker", "podman", "nerdctl", "kubectl", "oc", "lxc", "incus"),
}
_LONG_SECONDS = 5  # a shorter time limit is a loop that looks for a key between other jobs


class Modes(NamedTuple):
    by_line: bool = True
    echo: bool = True
    timed_reads: bool = False

    @property
    def hides_a_line(self) -> bool:
        return self.by_line and not self.echo


@dataclass(frozen=True)
class Signals:
    interest: Literal["needs", "idles", "accepts", "glances", "unknown", "none"]
    """How much somebody wants input.

    needs: it sleeps on the terminal alone. idles: its event loop has nothing else to wait for. accepts: it watches
    the terminal among other things. glances: likewise, but it is a server or wakes often. unknown: we cannot see.
    """
    modes: Modes
    asker: psutil.Process | None = None
    wake_ups: int | None = None
    relay: bool = False
    busy: bool = False  # where the interest is unknown: it is plainly at work, or in `sleep`


def modes_of(terminal: int) -> Modes:
    *_, local_flags, _, _, characters = termios.tcgetattr(terminal)
    by_line = bool(local_flags & termios.ICANON)
    return Modes(by_line, bool(local_flags & termios.ECHO), not by_line and characters[termios.VMIN] == 0)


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

    def look(self) -> Signals:
        master, slave = self._process.master, self._process.slave
        if master is None or slave is None:
            return Signals("none", Modes())
        members = self._process.tree.members()
        try:
            if _has_unread_input(slave):
                return Signals("none", modes_of(master))
            signals = self._ask_kernel(slave, members) if self._kernel_signals else _unseen(modes_of(master), members)
            if signals.interest != "needs":
                self._wake_background_reader(master, members)
        except (psutil.Error, OSError, termios.error):
            return Signals("none", Modes())  # the picture changed under our eyes; the next look decides
        return signals

    def _ask_kernel(self, slave: int, members: list[psutil.Process]) -> Signals:
        modes, device = modes_of(slave), os.fstat(slave).st_rdev
        blocked = has_blocked_reader(slave) and not modes.timed_reads
        hidden: list[psutil.Process] = []
        found: list[Signals] = []
        for member in members:
            if member.status() == psutil.STATUS_STOPPED:
                continue  # still inside its `read`, but it gets nothing until it is woken
            try:
                threads = procfs.threads(member.pid)
            except OSError:
                hidden += [member] * _is_alive(member)
                continue
            found += [
                self._weigh(member, thread, threads, modes, device, members)
                for thread in threads
                if any(procfs.is_terminal(member.pid, descriptor, device) for descriptor in thread.descriptors)
            ]
        order = ["needs", "idles", "unknown", "accepts", "glances"]
        best = min(found, key=lambda signals: order.index(signals.interest), default=None)
        if best and best.relay:
            return self._behind_relay(device, members) or best
        if blocked and not (best and best.wake_ups is not None):
            return Signals("needs", modes, _only_leaf(hidden))  # setuid, or not even one of ours: pinentry
        if hidden and not (best and best.interest in ("needs", "idles")):
            return _unseen(modes, members)
        return best or Signals("none", modes)

    def _weigh(
        self,
        member: psutil.Process,
        thread: procfs.Thread,
        threads: list[procfs.Thread],
        modes: Modes,
        device: int,
        members: list[psutil.Process],
    ) -> Signals:
        """How much one thread that watches the terminal wants its input."""
        pid, reading = member.pid, thread.doing == "reading" and not modes.timed_reads
        signals = Signals("needs", modes, member, procfs.wake_ups(pid, thread.id) if reading else None)
        if not (reading and len(threads) == 1) and not modes.hides_a_line and _is_relay(member, device, members):
            return replace(signals, interest="unknown", relay=True, busy=_is_busy(members))
        others = [each for each in thread.descriptors if not procfs.is_terminal(pid, each, device)]
        if (len(threads) > 1 or others) and self._serves(member):
            return replace(signals, interest="glances")
        if thread.timeout < _LONG_SECONDS or (thread.doing == "reading" and not reading):
            return replace(signals, interest="glances")
        main_thread_works = any(each.id == pid != thread.id and each.doing != "parked" for each in threads)
        if not others and not main_thread_works:
            return signals
        nothing_else = (
            thread.timeout == math.inf
            and not main_thread_works
            and all(procfs.is_internal(pid, each) for each in others)
            and all(each.doing != "running" for each in threads)
            and member in _leaves(members)
        )
        return replace(signals, interest="idles" if nothing_else else "accepts")

    def _serves(self, member: psutil.Process) -> bool:
        if member not in self._servers and any(
            connection.status == psutil.CONN_LISTEN for connection in member.net_connections("tcp")
        ):
            self._servers.add(member)
        return member in self._servers

    def _behind_relay(self, device: int, members: list[psutil.Process]) -> Signals | None:
        """A local relay's second terminal can be probed like the first, if we may open it."""
        for member in members:
            inner = procfs.controlling_terminal(member.pid)
            if inner and inner != device:
                behind = [each for each in members if procfs.controlling_terminal(each.pid) != device]
                with suppress(OSError):
                    path = f"/proc/{member.pid}/root/dev/pts/{os.minor(inner)}"
                    slave = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
                    try:
                        unread = _has_unread_input(slave)
                        return Signals("none", modes_of(slave)) if unread else self._ask_kernel(slave, behind)
                    finally:
                        os.close(slave)
        return None

    def _wake_background_reader(self, master: int, members: list[psutil.Process]) -> None:
        """A reader outside the foreground group, as under `timeout`, is stopped until it is given the terminal."""
        for member in members:
            if member.status() == psutil.STATUS_STOPPED and os.getsid(member.pid) == self._process.pid:
                group = os.getpgid(member.pid)
                if group != os.tcgetpgrp(master) and procfs.stopped_by_terminal(member.pid):
                    self._process.bring_to_foreground(group)
                    return


def _has_unread_input(slave: int) -> bool:
    poller = select.poll()
    poller.register(slave, select.POLLIN)
    return any(events & select.POLLIN for _, events in poller.poll(0))


def _unseen(modes: Modes, members: list[psutil.Process]) -> Signals:
    relay = any(member.name() in _RELAYS for member in members)
    return Signals("unknown", modes, _only_leaf(members), relay=relay, busy=_is_busy(members))


def _is_relay(member: psutil.Process, device: int, members: list[psutil.Process]) -> bool:
    return member.name() in _RELAYS or any(
        each.ppid() == member.pid and procfs.controlling_terminal(each.pid) not in (0, device) for each in members
    )


def _is_alive(member: psutil.Process) -> bool:
    try:
        return member.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _leaves(members: list[psutil.Process]) -> list[psutil.Process]:
    alive = [member for member in members if _is_alive(member)]
    parents = {member.ppid() for member in alive}
    return [member for member in alive if member.pid not in parents]


def _only_leaf(members: list[psutil.Process]) -> psutil.Process | None:
    leaves = _leaves(members)
    return leaves[0] if len(leaves) == 1 else None


def _is_busy(members: list[psutil.Process]) -> bool:
    leaves = _leaves(members)
    return all(leaf.name() == "sleep" or leaf.status() == psutil.STATUS_RUNNING for leaf in leaves)


def describe(asker: psutil.Process) -> str | None:
    """The program by the file that the kernel runs, which a script cannot choose as it can its name."""
    try:
        if sys.platform != "linux":
            return asker.exe()
        with suppress(OSError):  # psutil would fall back on the name that the process gives itself
            return os.readlink(f"/proc/{asker.pid}/exe")
        return f"{asker.name()} ({'running as root' if asker.uids().effective == 0 else 'its own claim'})"
    except psutil.Error:
        return None
