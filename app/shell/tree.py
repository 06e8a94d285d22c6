"""The processes of one command."""

import os
import signal
import time
from contextlib import suppress

import psutil

GRACE_SECONDS = 1.0


class Tree:
    """Every process that descends from `leader` or is in its session, without the leader."""

    def __init__(self, leader: int) -> None:
        self._leader = leader
        self._members: dict[int, psutil.Process] = {}
        self._strangers: set[int] = {leader}  # remembered, so that a look costs the tree's size and not the host's

    def members(self) -> list[psutil.Process]:
        alive = set(psutil.pids())
        self._strangers &= alive
        self._members = {pid: process for pid, process in self._members.items() if pid in alive}
        for pid in alive - self._strangers - self._members.keys():
            self._belongs(pid)
        return list(self._members.values())

    def _belongs(self, pid: int) -> bool:
        lineage: list[psutil.Process] = []
        try:
            while pid > 1 and pid not in self._strangers and pid not in self._members:
                lineage.append(psutil.Process(pid))
                pid = self._leader if os.getsid(pid) == self._leader else lineage[-1].ppid()
        except (psutil.Error, OSError):
            return False  # one of them has just ended; the next look decides
        if belongs := pid == self._leader or pid in self._members:
            self._members.update((process.pid, process) for process in lineage)
        else:
            self._strangers.update(process.pid for process in lineage)
        return belongs

    def out_of_reach(self) -> list[psutil.Process]:
        """The living processes that we may not signal, as those under sudo."""
        found = []
        for process in self.members():
            with suppress(psutil.Error, ProcessLookupError):
                try:
                    os.kill(process.pid, 0)
                except PermissionError:
                    found += [process] * (process.status() != psutil.STATUS_ZOMBIE)
        return found

    def end(self) -> None:
        """TERM, and KILL for whatever is left after the grace period. Blocks until then."""
        self._signal(signal.SIGTERM)
        self._signal(signal.SIGCONT)
        patience = time.monotonic() + GRACE_SECONDS
        while self._signal(0 if time.monotonic() < patience else signal.SIGKILL):
            if time.monotonic() > patience + GRACE_SECONDS:
                break  # stuck in the kernel
            time.sleep(0.005)

    def _signal(self, number: int) -> bool:
        """True if it reached a living process."""
        reached = False
        for process in self.members():
            with suppress(psutil.Error):
                if process.status() != psutil.STATUS_ZOMBIE:
                    process.send_signal(number)
                    reached = True
        return reached
