"""Keys from, and text to, the user's own terminal, whatever stdin and stdout are."""

import asyncio
import codecs
import os
import signal
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ttyl.text import ESCAPE, visible

CTRL_C, CTRL_D = "\x03", "\x04"


class Tty:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._typed_ahead = ""
        self.half_typed = False
        """The last `read_line` was cancelled with something typed."""

    @classmethod
    def open(cls) -> "Tty | None":
        """None if there is no terminal, or we run in the background, where using it would stop us."""
        try:
            descriptor = os.open("/dev/tty", os.O_RDWR | os.O_NOCTTY)
        except OSError:
            return None
        if os.tcgetpgrp(descriptor) != os.getpgrp():
            os.close(descriptor)
            return None
        return cls(descriptor)

    def close(self) -> None:
        os.close(self._descriptor)

    @property
    def size(self) -> tuple[int, int]:
        columns, rows = os.get_terminal_size(self._descriptor)
        return columns or 80, rows or 24

    def write(self, text: str) -> None:
        data = text.encode(errors="replace")
        with suppress(OSError):  # it has hung up, which the next read reports
            while data:
                data = data[os.write(self._descriptor, data) :]

    @contextmanager
    def taking_keys(self, *, all_keys: bool = False) -> Iterator[None]:
        """Key by key and without echo. What was typed before and what is left afterwards are thrown away."""
        usual = termios.tcgetattr(self._descriptor)
        ours: list[Any] = [*usual[:6], list(usual[6])]
        ours[0] &= ~(termios.ICRNL | termios.IXON)
        ours[3] &= ~(termios.ICANON | termios.ECHO | termios.IEXTEN | (termios.ISIG if all_keys else 0))
        ours[6][termios.VMIN], ours[6][termios.VTIME] = 1, 0
        ours[6][termios.VINTR] = os.fpathconf(self._descriptor, "PC_VDISABLE") & 0xFF  # Ctrl+C declines instead

        def switch(modes: list[Any]) -> None:
            self._typed_ahead = ""
            with suppress(termios.error):
                termios.tcsetattr(self._descriptor, termios.TCSAFLUSH, modes)

        def suspend() -> None:
            switch(usual)
            os.kill(os.getpid(), signal.SIGSTOP)
            switch(ours)

        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGTSTP, suspend)
        switch(ours)
        try:
            yield
        finally:
            loop.remove_signal_handler(signal.SIGTSTP)
            switch(usual)

    async def read_keys(self) -> str:
        """Raises EOFError if the terminal is gone."""
        if self._typed_ahead:
            keys, self._typed_ahead = self._typed_ahead, ""
            return keys
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._descriptor, readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(self._descriptor)
        with suppress(OSError):
            if data := os.read(self._descriptor, 4096):
                return self._decode(data)
        raise EOFError

    async def read_line(self, *, echo: bool = True, commands: str = CTRL_C) -> tuple[str, str]:
        """The line, and the key that ended it: Enter or one of `commands`."""
        line = ""
        while True:
            self.half_typed = bool(line)
            keys = ESCAPE.sub("", await self.read_keys())
            for index, key in enumerate(keys):
                if key in "\r\n" or key in commands:
                    self._typed_ahead, self.half_typed = keys[index + 1 :].removeprefix("\n"), False
                    self.write("\n")
                    return line, key
                if key in "\x7f\b\x15":
                    kept = "" if key == "\x15" else line[:-1]
                    self.write("\b \b" * _width(line[len(kept) :]) if echo else "")
                    line = kept
                elif key >= " " or key == "\t":
                    line += key
                    self.write(visible(key) if echo else "")


def _width(text: str) -> int:
    from rich.cells import cell_len

    return cell_len(text)
