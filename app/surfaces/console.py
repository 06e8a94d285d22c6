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
from ttyl.shell.shapes import shape_of
from ttyl.text import ESCAPE, plain

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_MOST_HELD = 1 << 20
_LONGEST_PROMPT, _PROMPT_DELAY_SECONDS = 1000, 0.6
_HARMLESS = re.compile(r"\x1b\[[0-9;:]*[mKABCDG]")  # colours, and what progress bars are drawn with
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]{0,40}|\][^\x07\x1b\n]{0,4096})?\Z")
_STEERING_CHARACTERS = re.compile(r"[\x05\x0e\x0f\x80-\x9f\udc80-\udc9f]")


class Console:
    """A sink that gives files and pipes every byte, and a terminal only what cannot take it over."""

    def __init__(self, *, all_to_stderr: bool = False) -> None:
        self._stdout = sys.stderr.buffer if all_to_stderr else sys.stdout.buffer
        in_colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self._sink = ConsoleSink(self._stdout, sys.stderr.buffer, colour=in_colour)
        self._is_terminal = {"stdout": self._stdout.isatty(), "stderr": sys.stderr.isatty()}
        self._unfinished_sequence = {"stdout": "", "stderr": ""}
        self._held: str | None = None
        self._possible_prompt: tuple[ToolOutput, asyncio.TimerHandle] | None = None

    def __call__(self, chunk: ToolOutput) -> None:
        self._show_possible_prompt()
        if chunk.kind != "output" or not self._is_terminal[chunk.stream]:
            self._sink(chunk)
            return
        text = self._unfinished_sequence[chunk.stream] + chunk.text
        unfinished = _UNFINISHED.search(text, max(0, len(text) - 4200))
        cut = unfinished.start() if unfinished else len(text)
        self._unfinished_sequence[chunk.stream] = text[cut:]
        if self._held is not None:
            self._held = (self._held + text[:cut])[-_MOST_HELD:]
            return
        text = ESCAPE.sub(lambda match: match[0] if _HARMLESS.fullmatch(match[0]) else "", text[:cut])
        lines, newline, last = _STEERING_CHARACTERS.sub("", text).rpartition("\n")
        # Someone who saw a prompt here, a moment before it is asked, would type a password with the echo still on.
        shape = shape_of(plain(last)) if chunk.tool_name and len(last) < _LONGEST_PROMPT else None
        self._sink(replace(chunk, text=lines + newline + last * (not shape)))
        if shape:
            timer = asyncio.get_running_loop().call_later(_PROMPT_DELAY_SECONDS, self._show_possible_prompt)
            self._possible_prompt = replace(chunk, text=last), timer

    def _show_possible_prompt(self) -> None:
        if chunk := self.take_possible_prompt():
            self._sink(chunk)

    def take_possible_prompt(self) -> ToolOutput | None:
        """The unfinished line that is being kept back, which an ask shows in its own way."""
        pending, self._possible_prompt = self._possible_prompt, None
        if pending:
            pending[1].cancel()
        return pending and pending[0]

    def hold(self, held: bool) -> None:
        """Keep output off the terminal while a program's screen is up. What it printed after leaving that follows."""
        text, self._held = self._held, "" if held else None
        if text:
            stream: Stream = "stdout" if self._is_terminal["stdout"] else "stderr"
            self(ToolOutput("", None, "output", plain(text.rpartition("\x1b[?1049l")[2], keep_colour=True), stream))

    def end_line(self) -> None:
        self._show_possible_prompt()
        self._sink.end_line()

    def close(self) -> None:
        self._show_possible_prompt()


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
