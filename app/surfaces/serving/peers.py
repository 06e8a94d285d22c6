"""Who is at the other end of a socket. Both ends check: a command may neither answer an ask nor fake one."""

import os
import socket
from collections.abc import Iterator
from contextlib import suppress

import psutil

from ttyl.shell.sockets import peer_of

_KEEPER = os.path.join("shell", "keeper.py")


def is_trusted(connection: socket.socket) -> bool:
    """The peer is this user's, and neither our own descendant nor part of a command that any ttyl runs.

    A command that both ends belong to does not count, so that all this works in a shell that ttyl started.
    """
    try:
        pid, uid = peer_of(connection)
        peer, me = psutil.Process(pid), psutil.Process()
        if uid != os.getuid() or me in _lineage(peer):
            return False
        return _keepers(peer) <= _keepers(me) and _is_marked(peer) <= _is_marked(me)
    except (psutil.Error, OSError):
        return False


def _lineage(process: psutil.Process) -> Iterator[psutil.Process]:
    """Unlike psutil's `parents`, this never mistakes an ancestor that has just ended for the root."""
    yield process
    while parent_id := process.ppid():
        try:
            process = psutil.Process(parent_id)
        except psutil.NoSuchProcess:
            if process.ppid() == parent_id:
                return  # it lives, and is another user's that /proc hides
            continue
        yield process


def _keepers(process: psutil.Process) -> set[int]:
    """Only on Linux does a keeper adopt orphans. Elsewhere they still have it as their session's leader."""
    found = set()
    for pid in {os.getsid(process.pid), *(each.pid for each in _lineage(process))}:
        with suppress(psutil.Error):
            if any(word.endswith(_KEEPER) for word in psutil.Process(pid).cmdline()[:3]):
                found.add(pid)
    return found


def _is_marked(process: psutil.Process) -> bool:
    """For a command that has got away from its keeper."""
    try:
        return "TTYL_COMMAND" in process.environ()
    except psutil.AccessDenied:
        return False
