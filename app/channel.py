"""Live tool output. Tools never print: they emit chunks here, for one subscriber."""

import asyncio
import sys
from collections import deque
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import IO, Any

from ttyl.events import Emit, Event, ReasoningDelta, TextDelta, ToolOutput
from ttyl.text import visible

Sink = Callable[[ToolOutput], None]
BACKLOG_LIMIT = 1 << 20  # characters that may wait in a merge before producers have to pause


class ConsoleSink:
    """Writes chunks to the console: output byte for byte, everything else on a line of its own."""

    def __init__(self, stdout: IO[bytes] | None = None, stderr: IO[bytes] | None = None, colour: bool = True) -> None:
        self._stdout, self._stderr, self._colour = stdout, stderr, colour
        self._mid_line: dict[object, IO[bytes]] = {}  # by destination: both streams may go to one terminal

    def __call__(self, chunk: ToolOutput) -> None:
        stdout, stderr = self._stdout or sys.stdout.buffer, self._stderr or sys.stderr.buffer
        if chunk.kind == "output":
            self._write(stderr if chunk.stream == "stderr" else stdout, chunk.text)
            return
        file = stdout if chunk.kind == "notice" else stderr
        line = visible(chunk.text).rstrip("\n")
        if self._colour and file.isatty():
            line = f"\x1b[0;{ {'notice': 2, 'warning': 33, 'error': 31}[chunk.kind] }m{line}\x1b[0m"
        self._write(file, "\n" * ((file.isatty() or file) in self._mid_line) + line + "\n")

    def end_line(self) -> None:
        for file in list(self._mid_line.values()):
            self._write(file, "\n")

    def _write(self, file: IO[bytes], text: str) -> None:
        if text:
            file.write(text.encode(errors="surrogateescape"))
            file.flush()
            self._mid_line[destination := file.isatty() or file] = file
            if text.endswith("\n"):
                del self._mid_line[destination]


class Channel:
    def __init__(self, sink: Sink | None = None) -> None:
        self._sink = sink or ConsoleSink()
        self._subscription: list[Sink] = []  # a fresh list for each subscriber, so that identity tells them apart
        self._suppressions = 0
        self.has_room = asyncio.Event()
        """Cleared while the subscriber is behind. A producer that can flood waits for it."""
        self.has_room.set()

    def emit(self, chunk: ToolOutput) -> None:
        if self._subscription:
            self._subscription[0](chunk)
        elif not self._suppressions:
            self._sink(chunk)

    def subscribe(self, subscriber: Sink) -> Callable[[], None]:
        """Replace any subscriber. Returns a function that ends this subscription, and no later one."""
        self._subscription = [subscriber]
        self.has_room.set()
        return self._subscription.clear

    @contextmanager
    def suppressed(self) -> Iterator[None]:
        """Drop chunks that have no subscriber, for as long as something else owns the console."""
        self._suppressions += 1
        try:
            yield
        finally:
            self._suppressions -= 1


async def merge(channel: Channel, produce: Callable[[Emit], Coroutine[Any, Any, None]]) -> AsyncGenerator[Event, None]:
    """Run `produce`, and yield its events and the channel's chunks in the order of their arrival."""
    backlog: deque[Event] = deque()
    arrived = asyncio.Event()
    waiting_characters = 0

    def push(event: Event) -> None:
        nonlocal waiting_characters
        if isinstance(event, ToolOutput):
            waiting_characters += len(event.text)
            if waiting_characters > BACKLOG_LIMIT:
                channel.has_room.clear()
        if backlog and (joined := _joined(backlog[-1], event)):
            backlog[-1] = joined
        else:
            backlog.append(event)
        arrived.set()

    unsubscribe = channel.subscribe(push)
    producer = asyncio.create_task(produce(push))
    producer.add_done_callback(lambda _: arrived.set())
    try:
        while backlog or not producer.done():
            if backlog:
                event = backlog.popleft()
                if isinstance(event, ToolOutput):
                    waiting_characters -= len(event.text)
                    if waiting_characters <= BACKLOG_LIMIT:
                        channel.has_room.set()
                yield event
            else:
                arrived.clear()
                await arrived.wait()
        producer.result()
    finally:
        try:
            if producer.cancel():
                await asyncio.wait([producer])
        finally:
            unsubscribe()
            channel.has_room.set()


def _joined(earlier: Event, later: Event) -> Event | None:
    """One event that says the same as two neighbours, if there is one."""
    match earlier, later:
        case (TextDelta(first), TextDelta(second)):
            return TextDelta(first + second)
        case (ReasoningDelta(first), ReasoningDelta(second)):
            return ReasoningDelta(first + second)
        case (ToolOutput(kind="output") as head, ToolOutput(kind="output") as rest) if len(head.text) < 1 << 16:
            if replace(rest, text=head.text) == head:
                return replace(head, text=head.text + rest.text)
    return None
