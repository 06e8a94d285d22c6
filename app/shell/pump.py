"""Reading a process's output as it comes."""

import asyncio
import os
from collections.abc import Callable

from ttyl.events import Stream

_READ_BYTES = 1 << 18
_BATCH_SECONDS = 0.004
_PROMPT_BYTES = 1024


class Pump:
    """Delivers output in the order of arrival. A flood goes in batches, and pauses while `has_room` is clear."""

    def __init__(
        self, sources: dict[int, Stream], deliver: Callable[[int, bytes], None], has_room: Callable[[], asyncio.Event]
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._open = set(sources)
        self._deliver, self._has_room = deliver, has_room
        self._batch: list[tuple[int, bytearray]] = []
        self._timer: asyncio.TimerHandle | None = None
        self._paused: asyncio.Task[None] | None = None
        self._listen()

    def drain(self) -> None:
        """Deliver what has been written so far, but no more than a pipe holds: the writer may never stop."""
        for source in sorted(self._open):
            allowance = 4 * _READ_BYTES
            while allowance > 0 and (size := self._read(source)):
                allowance -= size
        self._flush()

    def stop(self) -> None:
        for source in self._open:
            self._loop.remove_reader(source)
        self._open.clear()
        for pending in (self._timer, self._paused):
            if pending:
                pending.cancel()

    def _listen(self) -> None:
        for source in self._open:
            self._loop.add_reader(source, self._on_readable, source)

    def _read(self, source: int) -> int:
        try:
            data = os.read(source, _READ_BYTES)
        except BlockingIOError:
            return 0
        except OSError:
            data = b""  # how a terminal says end-of-file
        if not data:
            self._open.discard(source)
            self._loop.remove_reader(source)
        elif self._batch and self._batch[-1][0] == source:
            self._batch[-1][1].extend(data)
        else:
            self._batch.append((source, bytearray(data)))
        return len(data)

    def _on_readable(self, source: int) -> None:
        size = self._read(source)
        if not size:
            return
        if size < _PROMPT_BYTES:
            self._put_prompt_last(source)
        if not self._timer:
            self._tick()
        elif len(self._batch[-1][1]) >= _READ_BYTES or len(self._batch) > 16:
            self._flush()

    def _put_prompt_last(self, source: int) -> None:
        """Pipes do not say in which order they were written. Lines and then a prompt may have had others between."""
        data = self._batch[-1][1]
        if 0 < (cut := data.rfind(b"\n") + 1) < len(data):
            others = [other for other in sorted(self._open - {source}) if self._read(other)]
            if others and self._batch[-1][1].endswith(b"\n"):
                self._batch.append((source, data[cut:]))
                del data[cut:]

    def _tick(self) -> None:
        self._timer = self._loop.call_later(_BATCH_SECONDS, self._tick) if self._batch else None
        self._flush()

    def _flush(self) -> None:
        batch, self._batch = self._batch, []
        for source, data in batch:
            self._deliver(source, bytes(data))
        if self._open and not self._paused and not self._has_room().is_set():
            for source in self._open:
                self._loop.remove_reader(source)
            self._paused = self._loop.create_task(self._resume())

    async def _resume(self) -> None:
        await self._has_room().wait()
        self._paused = None
        self._listen()
