"""What Linux's /proc says that a process's threads are waiting for."""

import math
import os
import select
import signal
import stat
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

_CALLS_BY_ARCHITECTURE = {
    "x86_64": {
        0: "read", 19: "read", 275: "read", 7: "poll", 271: "ppoll", 23: "select", 270: "select",
        232: "epoll", 281: "epoll", 441: "epoll2", 202: "futex",
    },
    "aarch64": {63: "read", 65: "read", 76: "read", 73: "ppoll", 72: "select", 22: "epoll", 441: "epoll2", 98: "futex"},
}  # fmt: skip
_CALLS = _CALLS_BY_ARCHITECTURE.get(os.uname().machine)
_DEV_TTY = os.makedev(5, 0)
_MOST_DESCRIPTORS = 1024


class Thread(NamedTuple):
    id: int
    doing: Literal["reading", "polling", "parked", "napping", "running", "other"]
    descriptors: tuple[int, ...] = ()  # those that it would read from
    timeout: float = math.inf


def threads(pid: int) -> list[Thread]:
    """Raises OSError where the kernel will not tell: for setuid and other users' processes, or on a hardened host."""
    if not _CALLS:
        raise OSError(f"the system call numbers of {os.uname().machine} are not known")
    found = []
    for name in os.listdir(f"/proc/{pid}/task"):
        try:
            found.append(_thread(pid, int(name), _read(f"/proc/{pid}/task/{name}/syscall").split(), _CALLS))
        except (FileNotFoundError, ProcessLookupError):
            if name == str(pid):
                raise
    return found


def _thread(pid: int, thread: int, fields: list[bytes], calls: dict[int, str]) -> Thread:
    if len(fields) < 7:
        return Thread(thread, "running" if fields[:1] == [b"running"] else "other")
    call, arguments = calls.get(int(fields[0])), [int(field, 16) for field in fields[1:7]]
    match call, arguments:
        case "read", [descriptor, *_]:
            return Thread(thread, "reading", (descriptor,))
        case "futex", [_, _, _, limit, *_]:
            return Thread(thread, "napping" if limit else "parked")
        case "select", [size, readers, _, _, limit, _]:
            size = min(size & 0xFFFFFFFF, _MOST_DESCRIPTORS)
            bits = int.from_bytes(_memory(pid, readers, (size + 7) // 8), "little") if readers else 0
            watched, timeout = [number for number in range(size) if bits >> number & 1], _seconds_at(pid, limit)
        case (("poll" | "ppoll"), [table, size, limit, *_]):
            entries = struct.iter_unpack("ihh", _memory(pid, table, 8 * min(size, _MOST_DESCRIPTORS)))
            watched = [number for number, events, _ in entries if number >= 0 and events & select.POLLIN]
            timeout = _milliseconds(limit) if call == "poll" else _seconds_at(pid, limit)
        case (("epoll" | "epoll2"), [descriptor, _, _, limit, *_]):
            watched, timeout = [descriptor], _milliseconds(limit) if call == "epoll" else _seconds_at(pid, limit)
        case _:
            return Thread(thread, "other")
    return Thread(thread, "polling", tuple(_through_epoll(pid, watched[:64])), timeout)


def _through_epoll(pid: int, descriptors: list[int]) -> Iterator[int]:
    for descriptor in descriptors:
        if target(pid, descriptor) != "anon_inode:[eventpoll]":
            yield descriptor
            continue
        rows = (line.split() for line in _read(f"/proc/{pid}/fdinfo/{descriptor}").splitlines())
        yield from (int(row[1]) for row in rows if row[:1] == [b"tfd:"] and int(row[3], 16) & select.POLLIN)


def _milliseconds(argument: int) -> float:
    return math.inf if argument & 0x80000000 else (argument & 0x7FFFFFFF) / 1000


def _seconds_at(pid: int, address: int) -> float:
    return int.from_bytes(_memory(pid, address, 8), "little") if address else math.inf


def _memory(pid: int, address: int, size: int) -> bytes:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        data = os.pread(memory.fileno(), size, address) if size else b""
    return data.ljust(size, b"\0")


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()


def target(pid: int, descriptor: int | str) -> str:
    try:
        return os.readlink(f"/proc/{pid}/fd/{descriptor}")
    except OSError:
        return ""


def is_terminal(pid: int, descriptor: int, device: int) -> bool:
    with suppress(OSError):
        status = os.stat(f"/proc/{pid}/fd/{descriptor}")
        if stat.S_ISCHR(status.st_mode):
            return device == (controlling_terminal(pid) if status.st_rdev == _DEV_TTY else status.st_rdev)
    return False


def is_internal(pid: int, descriptor: int) -> bool:
    """It is how an event loop wakes itself, and brings nothing from outside the process."""
    name = target(pid, descriptor)
    if name.startswith("pipe:"):
        with suppress(OSError):
            return sum(target(pid, other) == name for other in os.listdir(f"/proc/{pid}/fd")[:256]) > 1
    return name in ("anon_inode:[eventfd]", "anon_inode:[signalfd]", "anon_inode:[io_uring]")


def controlling_terminal(pid: int) -> int:
    """Its device number, or 0."""
    try:
        return int(_read(f"/proc/{pid}/stat").rpartition(b")")[2].split()[4])
    except (OSError, IndexError):
        return 0


def thread_name(pid: int, thread: int) -> bytes:
    try:
        return _read(f"/proc/{pid}/task/{thread}/comm")
    except OSError:
        return b""


def wake_ups(pid: int, thread: int) -> int | None:
    """A count that stands still for as long as the thread stays in one wait."""
    try:
        return int(_read(f"/proc/{pid}/task/{thread}/status").partition(b"\nvoluntary_ctxt_switches:")[2].split()[0])
    except (OSError, IndexError):
        return None


def stopped_by_terminal(pid: int) -> bool:
    """False only if the kernel shows that something else, such as `kill -STOP`, stopped it."""
    try:
        return int(_read(f"/proc/{pid}/stat").split()[-1]) not in (signal.SIGSTOP, signal.SIGTSTP)
    except (OSError, IndexError):
        return True
