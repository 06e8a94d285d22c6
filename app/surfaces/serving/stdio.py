"""A server's life on stdin and stdout, which carry its protocol and nothing else."""

import asyncio
import os
import select
import socket
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from ttyl.surfaces.console import on_ending_signals

LONGEST_MESSAGE = 16 << 20
_LAST_WORDS_SECONDS = 0.5  # a client that has stopped reading must not keep us alive

Serve = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Coroutine[Any, Any, None]]


async def serve_stdio(serve: Serve, close: Callable[[], Coroutine[Any, Any, None]]) -> int:
    """Serve until the client leaves or a signal comes, then `close`. Returns the exit status."""
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    # Threads copy between stdio and a socket, since the event loop cannot watch a file or /dev/null,
    # and would leave a terminal in non-blocking mode.
    near, far = socket.socketpair()

    def end() -> None:
        with suppress(OSError):
            far.shutdown(socket.SHUT_WR)
        ended.set()

    def copy(source: int, target: int) -> threading.Thread:
        def work() -> None:
            _copy(source, target)
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(end)

        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        return thread

    stdin, stdout = _take_stdio()
    copy(stdin, far.fileno())
    output = copy(far.fileno(), stdout)
    reader, writer = await asyncio.open_connection(sock=near, limit=LONGEST_MESSAGE)
    with on_ending_signals(end) as signals:
        serving = asyncio.create_task(serve(reader, writer))
        serving.add_done_callback(lambda _: end())
        await ended.wait()
        await asyncio.wait([serving], timeout=_LAST_WORDS_SECONDS)
        serving.cancel()
        writer.close()
        await close()
        await asyncio.to_thread(output.join, _LAST_WORDS_SECONDS)
        writer.transport.abort()
    if serving.done() and not serving.cancelled():
        serving.result()
    return 128 + signals[0] if signals else 0


def _take_stdio() -> tuple[int, int]:
    """From here on a stray print, or a child process, reads nothing and writes to stderr."""
    taken = os.dup(0), os.dup(1)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return taken


def _copy(source: int, target: int) -> None:
    with suppress(OSError):
        while select.select([source], [], []) and (data := os.read(source, 1 << 16)):
            while data:
                select.select([], [target], [])
                data = data[os.write(target, data) :]
