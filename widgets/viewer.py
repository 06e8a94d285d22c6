"""Reading something long, with search: a command's whole output, a diff, the help."""

import asyncio
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal, Protocol

from textual.app import ComposeResult
from textual.widgets import Input

from ttyl.text import plain
from ttyl.widgets.bars import Hints
from ttyl.widgets.block_view import BlockView
from ttyl.widgets.blocks import Block
from ttyl.widgets.dialog import Dialog
from ttyl.widgets.field import Field
from ttyl.widgets.rows import from_ansi, wrapped

_LONGEST_LINE = 4096  # a longer one is taken in parts, cut at multiples of this from the start of the output
_SEARCH_BYTES = 1 << 20


class Output(Protocol):
    @property
    def size(self) -> int: ...
    def read(self, offset: int, size: int) -> bytes: ...


class OutputView(BlockView):
    """Output of any size, which may still be growing. A block is a line, and its key is its offset."""

    def __init__(self, output: Output) -> None:
        super().__init__(follow=True)
        self._output, self._end = output, output.size
        self._line_block = lru_cache(maxsize=512)(_line_block)

    def on_mount(self) -> None:
        self.set_interval(0.1, self._catch_up)

    def _catch_up(self) -> None:
        if (size := self._output.size) != self._end:
            self._end = size
            self.redraw()

    @property
    def end(self) -> int:
        return self._end

    def block_at(self, key: int) -> Block:
        return self._line_block(self._output.read(key, self.key_after(key) - key))

    def key_after(self, key: int) -> int:
        start = key - key % _LONGEST_LINE
        window = self._output.read(key, min(start + 2 * _LONGEST_LINE, self._end) - key)
        for boundary in (start + _LONGEST_LINE, start + 2 * _LONGEST_LINE):
            if (newline := window.find(b"\n", 0, boundary - key)) >= 0:
                return key + newline + 1
            if key <= boundary - _LONGEST_LINE + 3 and boundary < self._end:
                return self._on_character(boundary)
        return self._end

    def key_before(self, key: int) -> int:
        # Going forward from a known line start is the one way to agree with `key_after` on the cuts.
        start = max(0, key - key % _LONGEST_LINE - 2 * _LONGEST_LINE)
        newline = self._output.read(start, key - 1 - start).rfind(b"\n")
        line = start + newline + 1 if newline >= 0 else self._on_character(start)
        while (following := self.key_after(line)) < key:
            line = following
        return line

    def _on_character(self, offset: int) -> int:
        data = self._output.read(offset, 3) if offset else b""
        return offset + len(data) - len(data.lstrip(bytes(range(0x80, 0xC0))))

    async def find(self, query: str, after: int | None, direction: int) -> int | None:
        needle = query.encode().lower()
        middle = (0 if direction > 0 else self._end) if after is None else after
        middle = self.key_after(middle) if after is not None and direction > 0 else middle
        for low, high in ((middle, self._end), (0, middle))[::direction]:
            for start in range(low, high, _SEARCH_BYTES)[::direction]:
                data = self._output.read(start, min(_SEARCH_BYTES + len(needle), high - start)).lower()
                if (found := data.find(needle) if direction > 0 else data.rfind(needle)) >= 0:
                    return self.key_before(start + found + 1)
                await asyncio.sleep(0)
        return None


def _line_block(line: bytes) -> Block:
    text = plain(line.decode(errors="replace"), keep_colour=True).removesuffix("\n")
    return Block(text, lambda width, palette: wrapped(from_ansi(text), width, by_words=False))


class Viewer(Dialog[Literal["earlier", "later"]]):
    AUTO_FOCUS = ""
    BINDINGS = [
        ("up,k", "move(-1)"),
        ("down,j", "move(1)"),
        ("space", "page(1)"),
        ("b", "page(-1)"),
        ("home,g", "jump(False)"),
        ("end,G", "jump(True)"),
        ("slash,ctrl+f", "search"),
        ("n", "find(1)"),
        ("N", "find(-1)"),
        ("c", "copy"),
        ("left", "leave_for('earlier')"),
        ("right", "leave_for('later')"),
        ("q,ctrl+o", "close"),
    ]

    def __init__(
        self,
        title: str,
        content: Output | Sequence[Block],
        *,
        copy: Callable[[], None] | None = None,
        has_neighbours: bool = False,
        searching: bool = False,
    ) -> None:
        self._usual_hints: Hints = [
            *[("esc", "close"), ("↑↓ pgup pgdn", "scroll"), ("/", "search"), ("n N", "next")],
            *[("c", "copy")] * bool(copy),
            *[("← →", "other calls")] * has_neighbours,
        ]
        super().__init__(title, self._usual_hints, classes="-full")
        self._view = BlockView(content, follow=searching) if isinstance(content, Sequence) else OutputView(content)
        self._copy, self._has_neighbours = copy, has_neighbours
        self._field = Field(placeholder="Search")
        self._field.display = self._field.can_focus = searching
        self._direction = -1 if searching else 1
        self._match: int | None = None

    def content(self) -> ComposeResult:
        yield self._view
        yield self._field

    def on_mount(self) -> None:
        if self._field.display:
            self._field.focus()

    def action_move(self, rows: int) -> None:
        self._view.move(rows)

    def action_jump(self, to_end: bool) -> None:
        self._view.go_to(None if to_end else (0, 0))

    def action_copy(self) -> None:
        if self._copy:
            self._copy()
            self.hints.show([("✓", "copied"), *self._usual_hints])

    def action_leave_for(self, neighbour: Literal["earlier", "later"]) -> None:
        if self._has_neighbours:
            self.close(neighbour)

    def action_search(self) -> None:
        self._field.display = self._field.can_focus = True
        self._field.value = ""
        self.set_focus(self._field)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._field.display = self._field.can_focus = False
        self.set_focus(None)
        self._view.query_text, self._match = event.value, None
        self.action_find(1)

    def action_find(self, direction: int) -> None:
        if self._view.query_text:
            self.run_worker(self._find(direction * self._direction), exclusive=True)

    async def _find(self, direction: int) -> None:
        self._match = await self._view.find(self._view.query_text, self._match, direction)
        self.hints.show([*[("✗", "not found")] * (self._match is None), *self._usual_hints])
        self._view.redraw() if self._match is None else self._view.reveal(self._match)
