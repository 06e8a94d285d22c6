"""Reading what is piped in, without hanging on a pipe that nobody will write to."""

import os
import select
import stat
import sys
import time

from ttyl.errors import TtylError
from ttyl.text import is_binary

LIMIT_BYTES = 10 << 20
_NOTICE_SECONDS, _PATIENCE_SECONDS = 1, 3


def read_piped_input(*, optional: bool) -> str:
    """All of stdin. If it is `optional`, a stdin that stays silent is given up on, with a warning."""
    if sys.stdin is None or os.isatty(0):
        return ""
    if optional and not _speaks_up():
        print(
            f"ttyl: nothing came on stdin in {_PATIENCE_SECONDS} s, so it is not read. "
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
    """A command before us in the shell's pipeline is waited for, however slow: it was put there for us."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    if select.select([0], [], [], _NOTICE_SECONDS)[0]:
        return True
    if stat.S_ISFIFO(os.fstat(0).st_mode) and _follows_in_a_pipeline():
        print("ttyl: waiting for piped input…", file=sys.stderr)
        return True
    return bool(select.select([0], [], [], max(0, deadline - time.monotonic()))[0])


def _follows_in_a_pipeline() -> bool:
    import psutil

    from ttyl.shell import procfs

    parent, pipe = psutil.Process().parent(), procfs.target(os.getpid(), 0)
    siblings = [each for each in parent.children() if each.pid != os.getpid()] if parent else []
    if pipe:
        return any(procfs.target(sibling.pid, 1) == pipe for sibling in siblings)
    return any(sibling.pid == os.getpgrp() for sibling in siblings)  # no /proc: a pipeline's first command leads it
