"""A terminal emulator: the only module that knows pyghostty. Importing it takes a while, so do it on demand.

It uses the package's `ffi` and `lib`, since its `Terminal` class gives styles only cell by cell, which is too slow.
"""

import re
from collections.abc import Callable
from typing import Any

from pyghostty import ffi, lib
from rich.cells import set_cell_size

from ttyl.approvals import ScreenImage
from ttyl.text import plain

_APPLICATION_KEYS, _CURSOR_VISIBLE = 1, 25
_UNDERLINE_STYLE = re.compile(r"\x1b\[4:[1-5]m")  # curly and dotted; Rich knows only the plain one


class Screen:
    def __init__(self, columns: int, rows: int, on_reply: Callable[[bytes], None]) -> None:
        """`on_reply` gets the answers to the program's queries, such as the cursor's position."""
        handle = ffi.new("GhosttyTerminal*")
        if lib.ghostty_terminal_new(ffi.NULL, handle, columns, rows):
            raise MemoryError("no terminal emulator could be made")
        self._terminal = ffi.gc(handle[0], lib.ghostty_terminal_free)
        self._on_reply = ffi.callback(
            "GhosttyTerminalWritePtyFn", lambda _terminal, _data, reply, size: on_reply(ffi.buffer(reply, size)[:])
        )
        for option, value in (
            (lib.GHOSTTY_TERMINAL_OPT_WRITE_PTY, self._on_reply),
            (lib.GHOSTTY_TERMINAL_OPT_SCROLLBACK_MAX_BYTES, ffi.new("size_t*", 0)),
            (lib.GHOSTTY_TERMINAL_OPT_COLOR_FOREGROUND, ffi.new("GhosttyColorRgb*", (229, 229, 229))),
            (lib.GHOSTTY_TERMINAL_OPT_COLOR_BACKGROUND, ffi.new("GhosttyColorRgb*", (0, 0, 0))),
        ):
            lib.ghostty_terminal_set(self._terminal, option, value)

    def feed(self, data: bytes) -> None:
        lib.ghostty_terminal_vt_write(self._terminal, data, len(data))

    def resize(self, columns: int, rows: int) -> None:
        lib.ghostty_terminal_resize(self._terminal, columns, rows, 8, 16)

    def text(self) -> str:
        return "\n".join(self._rows(lib.GHOSTTY_FORMATTER_FORMAT_PLAIN)).strip("\n")

    def text_to_cursor(self) -> str:
        """The rows down to the cursor's, and that one up to the cursor."""
        rows = self._rows(lib.GHOSTTY_FORMATTER_FORMAT_PLAIN)[: self._number("CURSOR_Y") + 1]
        return "\n".join([*rows[:-1], set_cell_size(rows[-1], self._number("CURSOR_X"))])

    def image(self) -> ScreenImage:
        rows = (
            _UNDERLINE_STYLE.sub("\x1b[4m", plain(row, keep_colour=True))
            for row in self._rows(lib.GHOSTTY_FORMATTER_FORMAT_VT)
        )
        cursor = (self._number("CURSOR_X"), self._number("CURSOR_Y")) if self._mode(_CURSOR_VISIBLE) else None
        return ScreenImage(tuple(rows), cursor, self._mode(_APPLICATION_KEYS))

    def _rows(self, form: int) -> list[str]:
        options = ffi.new("GhosttyFormatterTerminalOptions*", {"emit": form})
        for struct in (options[0], options.extra, options.extra.screen):
            struct.size = ffi.sizeof(struct)
        formatter, text, size = ffi.new("GhosttyFormatter*"), ffi.new("uint8_t**"), ffi.new("size_t*")
        lib.ghostty_formatter_terminal_new(ffi.NULL, formatter, self._terminal, options[0])
        lib.ghostty_formatter_format_alloc(formatter[0], ffi.NULL, text, size)
        lines = ffi.buffer(text[0], size[0])[:].decode(errors="replace").split("\n") if size[0] else []
        lib.ghostty_free(ffi.NULL, text[0], size[0])
        lib.ghostty_formatter_free(formatter[0])
        height = self._number("ROWS")
        return (lines[self._get("SCROLLBACK_ROWS", ffi.new("size_t*"))[0] :] + [""] * height)[:height]

    def _number(self, name: str) -> int:
        return int(self._get(name, ffi.new("uint16_t*"))[0])

    def _mode(self, number: int) -> bool:
        return bool(self._get("MODE", ffi.new("GhosttyTerminalModeConfig*", {"mode": number})).value)

    def _get(self, name: str, into: Any) -> Any:
        lib.ghostty_terminal_get(self._terminal, getattr(lib, f"GHOSTTY_TERMINAL_DATA_{name}"), into)
        return into
