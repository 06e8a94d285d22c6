"""What the surfaces without a screen share: safe writing to a terminal, and ending on a signal."""

import asyncio
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ttyl.channel import ConsoleSink
from ttyl.events import Stream, ToolOutput
from ttyl.text import ESCAPE, plain

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_MOST_HELD = 1 << 20
_HARMLESS = re.compile(r"\x1b\[[0-9;:]*[mKABCDG]")  # colours, and what progress bars are drawn with
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]{0,40}|\][^\x07\x1b\n]{0,4096})?\Z")
_STEERING_CHARACTERS = re.compile(r"[\x05\x0e\x0f\x80-\x9f\udc80-\udc9f]")


class Console:
    """A sink that gives files and pipes every byte, and a terminal only what cannot take it over."""

    def __init__(self, *, all_to_stderr: bool = False) -> None:
        self._stdout = sys.stderr.buffer if all_to_stderr else sys.stdout.buffer
        self._sink = ConsoleSink(self._stdout, sys.stderr.buffer, colour=not os.environ.get("NO_COLOR"))
        self._is_terminal = {"stdout": self._stdout.isatty(), "stderr": sys.stderr.isatty()}
        self._unfinished = {"stdout": "", "stderr": ""}
        self._held: str | None = None

    def __call__(self, chunk: ToolOutput) -> None:
        if chunk.kind == "output" and self._is_terminal[chunk.stream]:
            text = self._unfinished[chunk.stream] + chunk.text
            unfinished = _UNFINISHED.search(text, max(0, len(text) - 4200))
            cut = unfinished.start() if unfinished else len(text)
            self._unfinished[chunk.stream] = text[cut:]
            if self._held is not None:
                self._held = (self._held + text[:cut])[-_MOST_HELD:]
                return
            text = ESCAPE.sub(lambda match: match[0] if _HARMLESS.fullmatch(match[0]) else "", text[:cut])
            chunk = replace(chunk, text=_STEERING_CHARACTERS.sub("", text))
        self._sink(chunk)

    def hold(self, held: bool) -> None:
        """Keep output off the terminal while a program's screen is up. What it printed after leaving that follows."""
        text, self._held = self._held, "" if held else None
        if text:
            stream: Stream = "stdout" if self._is_terminal["stdout"] else "stderr"
            self(ToolOutput("", None, "output", plain(text.rpartition("\x1b[?1049l")[2], keep_colour=True), stream))

    def end_line(self) -> None:
        self._sink.end_line()


@contextmanager
def on_ending_signals(react: Callable[[], object]) -> Iterator[list[int]]:
    """Call `react` in place of dying, so that commands and the terminal get cleaned up. Yields the signals seen."""
    loop = asyncio.get_running_loop()
    seen: list[int] = []

    def handle(number: int) -> None:
        seen.append(number)
        react()

    handled = [number for number in ENDING_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]  # as under nohup
    for number in handled:
        loop.add_signal_handler(number, handle, number)
    try:
        yield seen
    finally:
        for number in handled:
            loop.remove_signal_handler(number)
