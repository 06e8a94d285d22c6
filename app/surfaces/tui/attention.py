"""Telling a user who is looking elsewhere: the bell, the window title and a terminal notification."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from ttyl.text import one_line

if TYPE_CHECKING:
    from ttyl.surfaces.tui.app import TtylApp

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"


class Attention:
    def __init__(self, app: "TtylApp") -> None:
        self._app = app
        self._title = f"ttyl · {one_line(app.launch.workspace.name, 40)}"
        self._write(f"{_SAVE_TITLE}\x1b]2;{self._title}\a")

    def _write(self, sequence: str) -> None:
        if self._app._driver:  # through the queue of the frames, or it could land in the middle of one
            self._app._driver.write(sequence)

    def call(self, why: str) -> None:
        """`why` is ttyl's own text, never a command's or a model's."""
        if self._app.config.notifications:
            # Terminals know one of two notification sequences; a few know both, and must not get both.
            knows_777 = "VTE_VERSION" in os.environ or os.environ.get("TERM", "").startswith(("foot", "rxvt"))
            self._write("\a" + (f"\x1b]777;notify;ttyl;{why}\a" if knows_777 else f"\x1b]9;ttyl: {why}\a"))

    @contextmanager
    def needed(self, why: str) -> Iterator[None]:
        self._write(f"\x1b]2;● ttyl: {why}\a")
        self.call(why)
        try:
            yield
        finally:
            if self._app.is_running:
                self._write(f"\x1b]2;{self._title}\a")

    def close(self) -> None:
        if not self._app.is_headless:
            with suppress(OSError):
                os.write(sys.stdout.fileno(), f"\x1b]2;\a{_RESTORE_TITLE}".encode())
