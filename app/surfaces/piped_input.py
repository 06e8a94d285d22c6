"""Reading what is piped in, without hanging on a pipe that nobody will write to."""

import os
import select
import stat
import sys
import time
from functools import partial
from typing import TYPE_CHECKING

from ttyl.errors import TtylError
from ttyl.text import is_binary

if TYPE_CHECKING:
    import psutil

LIMIT_BYTES = 10 << 20
_NOTICE_SECONDS, _PATIENCE_SECONDS, _IDLE_PRODUCER_SECONDS = 1, 3, 10


def read_piped_input(*, optional: bool) -> str:
    """All of stdin. If it is `optional`, a stdin that stays silent is given up on, with a warning."""
    if sys.stdin is None or os.isatty(0):
        return ""
    if optional and not _speaks_up():
        print(
            "ttyl: nothing came on stdin, so it is not read. "
            "Add `-` to the prompt to wait for it, or `< /dev/null` to skip it.",
            file=sys.stderr,
        )
        return ""
    data = bytearray()
    while True:
        if data and not select.select([0], [], [], _PATIENCE_SECONDS)[0]:
            print("ttyl: waiting for the rest of stdin…", file=sys.stderr)
        select.select([0], [], [])
        if not (piece := os.read(0, 1 << 20)):
            break
        data += piece
        if len(data) > LIMIT_BYTES:
            raise TtylError(f"Piped input can be at most {LIMIT_BYTES >> 20} MiB. Save it to a file, and name that.")
    if is_binary(bytes(data[:8192])):
        raise TtylError("The piped input is not UTF-8 text.")
    return data.decode("utf-8-sig", errors="replace")


def _speaks_up() -> bool:
    """A command before us in the shell's pipeline was put there for us, and is waited for while it is at work."""
    if select.select([0], [], [], _NOTICE_SECONDS)[0]:
        return True
    if not (stat.S_ISFIFO(os.fstat(0).st_mode) and (producers := _earlier_in_the_pipeline())):
        return bool(select.select([0], [], [], _PATIENCE_SECONDS - _NOTICE_SECONDS)[0])
    print("ttyl: waiting for piped input…", file=sys.stderr)
    progress, since = None, 0.0
    while not select.select([0], [], [], 0.5)[0]:
        if progress != (progress := _progress(producers)):
            since = time.monotonic()
        elif time.monotonic() - since > _IDLE_PRODUCER_SECONDS:
            return False
    return True


def _earlier_in_the_pipeline() -> "list[psutil.Process]":
    import psutil

    from ttyl.shell import procfs

    parent, pipe = psutil.Process().parent(), procfs.target(os.getpid(), 0)
    siblings = [each for each in parent.children() if each.pid != os.getpid()] if parent else []
    # Where /proc does not tell, as for sudo, go by the process group: a pipeline's first command leads it.
    is_fed = any(procfs.target(each.pid, 1) == (pipe or None) or each.pid == os.getpgrp() for each in siblings)
    return siblings if is_fed else []


def _progress(producers: "list[psutil.Process]") -> object:
    """A value that stays the same only while they plainly do nothing, and await no answer from elsewhere."""
    from ttyl.shell.programs import is_alive, known

    family = [*producers, *(child for each in producers for child in known(partial(each.children, True), ()))]
    family = list(filter(is_alive, family))
    if any(known(partial(each.net_connections, "all"), True) for each in family):  # or it is hidden, as sudo is
        return object()
    return [(each.pid, known(each.cpu_times, None)) for each in family]
