"""Who a command's processes are: which relay the terminal, which are at work, and which can be trusted to ask."""

import os
import shutil
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import psutil

Value = TypeVar("Value")
Other = TypeVar("Other")

# These pass the terminal on to a program that we may not see, and watch it whether or not that one asks.
_RELAYS = {
    *("ssh", "mosh-client", "telnet", "nc", "ncat", "socat", "session-manager"),
    *("sudo", "su", "doas", "run0", "script", "tmux", "tmux: client", "screen"),
}
# These do so only for some subcommands, and otherwise ask questions of their own.
_CONTAINER_TOOLS = {"docker", "docker-compose", "podman", "nerdctl", "kubectl", "oc", "lxc", "incus", "adb"}
_ENTERING = {"run", "exec", "attach", "start", "shell", "debug", "rsh", "console"}
_WORKING_SHARE = 0.02  # of one processor
_WORK_SAMPLE_SECONDS = 0.2


def known(ask: Callable[[], Value], otherwise: Other) -> Value | Other:
    """A process may end at any moment, or not be ours to examine."""
    try:
        return ask()
    except (psutil.Error, OSError):
        return otherwise


def name_of(process: psutil.Process) -> str:
    return known(process.name, "")


def is_relay(process: psutil.Process) -> bool:
    name = name_of(process)
    return name in _RELAYS or (name in _CONTAINER_TOOLS and not _ENTERING.isdisjoint(known(process.cmdline, ())))


def is_alive(process: psutil.Process) -> bool:
    return known(process.status, psutil.STATUS_ZOMBIE) != psutil.STATUS_ZOMBIE


def leaves(members: list[psutil.Process]) -> list[psutil.Process]:
    alive = list(filter(is_alive, members))
    parents = {known(member.ppid, 0) for member in alive}
    return [member for member in alive if member.pid not in parents]


def likely_asker(members: list[psutil.Process]) -> psutil.Process | None:
    """For when the kernel does not name the reader: the one innermost program, or the one relay among them.

    One of the user's own that hides from inspection comes first, or it could ask in the name of a real sudo beside it.
    """
    if hiding := next(filter(_is_hiding, members), None):
        return hiding
    innermost = leaves(members)
    if len(innermost) > 1 and len(relays := list(filter(is_relay, innermost))) == 1:
        return relays[0]
    return innermost[0] if len({describe(each) for each in innermost}) == 1 else None


class Workload:
    """Tells whether a command is plainly at work, from what any user may know of any process."""

    def __init__(self) -> None:
        self._sampled_at = 0.0
        self._cpu_seconds: dict[int, float] = {}
        self._working: set[int] = set()

    def is_busy(self, innermost: list[psutil.Process]) -> bool:
        now = time.monotonic()
        if (elapsed := now - self._sampled_at) > _WORK_SAMPLE_SECONDS:
            used = {each.pid: float(sum(known(each.cpu_times, ())[:2])) for each in innermost}
            # The processor's clock ticks every 10 ms, so one tick proves nothing.
            enough = max(0.015, _WORKING_SHARE * elapsed)
            self._working = {pid for pid, cpu in used.items() if cpu - self._cpu_seconds.get(pid, cpu) > enough}
            self._sampled_at, self._cpu_seconds = now, used
        return all(each.pid in self._working or name_of(each) == "sleep" or _is_running(each) for each in innermost)


def _is_running(process: psutil.Process) -> bool:
    """macOS calls a sleeping process running too."""
    return sys.platform == "linux" and known(process.status, "") == psutil.STATUS_RUNNING


def _executable(process: psutil.Process) -> str:
    """The file that the kernel runs. On Linux, psutil would fall back on the name that the process gives itself."""
    return known((lambda: os.readlink(f"/proc/{process.pid}/exe")) if sys.platform == "linux" else process.exe, "")


def _has_risen_to_root(process: psutil.Process) -> bool:
    return os.geteuid() != 0 and known(lambda: process.uids().effective == 0, False)


def _is_hiding(process: psutil.Process) -> bool:
    is_ours = known(lambda: process.uids().effective == os.geteuid(), False)
    return is_ours and not _executable(process) and is_alive(process)


def describe(asker: psutil.Process) -> str | None:
    """The program by its file, which a script cannot choose as it can its name."""
    if not (file := _executable(asker)) and (name := name_of(asker)):
        return f"{name} ({'running as root' if _has_risen_to_root(asker) else 'its own claim'})"
    return file or None


def may_ask_for_sudo(asker: psutil.Process) -> bool:
    """It is sudo itself, or the installed copy of a relay, behind which sudo may run unseen."""
    file = _executable(asker)
    if not file:
        return is_relay(asker) and _has_risen_to_root(asker)
    with suppress(OSError):
        status = os.stat(file)
        if os.path.basename(file).startswith("sudo"):
            return status.st_uid == 0 and bool(status.st_mode & stat.S_ISUID)
        return is_relay(asker) and os.path.samefile(file, shutil.which(name_of(asker)) or "")
    return False
