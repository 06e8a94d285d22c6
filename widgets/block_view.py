"""A scrolling view that draws only what is in sight, however much there is."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Offset, Region, Size
from textual.message import Message
from textual.strip import Strip

from ttyl.styles.themes import Palette
from ttyl.widgets.blocks import Block
from ttyl.widgets.rows import BLANK, Row, marked, with_matches
from ttyl.widgets.themed import Themed

Place = tuple[int, int]  # a block's key, and a row within it
_CACHED_BLOCKS = 200


class BlockView(Themed):
    """Its position is a block and a row, so nothing out of sight ever has to be measured.

    The blocks are those of `blocks`, keyed by index. A subclass can key them otherwise, by overriding the four
    methods `end`, `block_at`, `key_after` and `key_before`.
    """

    @dataclass
    class Selected(Message):
        text: str

    @dataclass
    class Clicked(Message):
        block: Block

    def __init__(self, blocks: Sequence[Block] = (), *, follow: bool = False) -> None:
        super().__init__()
        self.blocks = list(blocks)
        self.top: Place | None = None if follow else (0, 0)  # None sticks to the end
        self.query_text = ""
        self.hidden_rows = 0  # at its bottom; the end of the text stays above them
        self._follows = follow
        self._shown: list[tuple[Place, Row]] = []
        self._lines: list[Strip] = []
        self._drawn: OrderedDict[Block, list[Row]] = OrderedDict()
        self._drawn_for: tuple[int, Palette] | None = None
        self._drag: tuple[Offset, Offset] | None = None

    @property
    def end(self) -> int:
        """One past the last key."""
        return len(self.blocks)

    def block_at(self, key: int) -> Block:
        return self.blocks[key]

    def key_after(self, key: int) -> int:
        return key + 1

    def key_before(self, key: int) -> int:
        return key - 1

    def rows_of(self, key: int, width: int | None = None) -> list[Row]:
        canvas = (max(4, (width or self.size.width) - 1), self.palette)  # the last column is the scroll bar's
        if canvas != self._drawn_for:
            self._drawn.clear()
            self._drawn_for = canvas
        block = self.block_at(key)
        if block not in self._drawn:
            self._drawn[block] = block.draw(*canvas)
            if len(self._drawn) > _CACHED_BLOCKS:
                self._drawn.popitem(last=False)
        self._drawn.move_to_end(block)
        return self._drawn[block]

    def forget(self, block: Block) -> None:
        self._drawn.pop(block, None)

    def _downward(self, start: Place, width: int | None = None) -> Iterator[tuple[Place, Row]]:
        key, skipped = start
        while key < self.end:
            yield from (((key, index), row) for index, row in enumerate(self.rows_of(key, width)) if index >= skipped)
            key, skipped = self.key_after(key), 0

    def _upward(self, below: Place) -> Iterator[tuple[Place, Row]]:
        key, limit = below
        rows = self.rows_of(key)[:limit] if limit else []
        while True:
            yield from (((key, index), rows[index]) for index in reversed(range(len(rows))))
            if key <= 0:
                return
            key = self.key_before(key)
            rows = self.rows_of(key)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return sum(1 for _ in islice(self._downward((0, 0), width), viewport.height))

    def redraw(self) -> None:
        """Work out what is in sight, and refresh the lines that differ."""
        width, height = self.size
        if not (width and height):
            return
        shown = list(islice(self._downward(self.top), height + 1)) if self.top else []
        at_end = len(shown) <= height
        if at_end:
            shown = list(islice(self._upward((self.end, 0)), max(1, height - self.hidden_rows)))[::-1]
            self.top = None if self._follows or not shown else shown[0][0]
        self._shown = shown[:height]
        thumb = self._thumb(at_end)
        lines = [self._line(y, y in thumb, bool(thumb)) for y in range(height)]
        changed = [y for y, line in enumerate(lines) if y >= len(self._lines) or line != self._lines[y]]
        self._lines = lines
        if changed:
            self.refresh(Region(0, changed[0], width, changed[-1] - changed[0] + 1))

    def _thumb(self, at_end: bool) -> range:
        height = self.size.height
        if not self._shown or (at_end and (self._follows or self._shown[0][0] == (0, 0))):
            return range(0)
        size = max(1, height // 6)
        key, row = self._shown[0][0]
        position = (key + row / max(1, len(self.rows_of(key)))) / self.end
        start = height - size if at_end else int(position * (height - size))
        return range(start, start + size)

    def _line(self, y: int, on_thumb: bool, has_bar: bool) -> Strip:
        strip = (self._shown[y][1] if y < len(self._shown) else BLANK).strip
        if self.query_text:
            strip = with_matches(strip, self.query_text)
        if self._drag:
            strip = marked(strip, *self._selected_cells(y), Style(reverse=True))
        if not has_bar:
            return strip
        bar = Segment("▐", self.palette.muted) if on_thumb else Segment("▕", self.palette.faint)
        return Strip([*strip.adjust_cell_length(self.size.width - 1, Style()), bar])

    def render_line(self, y: int) -> Strip:
        strip = self._lines[y] if y < len(self._lines) else BLANK.strip
        return strip.adjust_cell_length(self.size.width, Style()).apply_style(self.rich_style)

    def move(self, rows: int) -> None:
        if self._shown:
            first = self._shown[0][0]
            passed = list(islice(self._downward(first), rows + 1) if rows > 0 else islice(self._upward(first), -rows))
            self.go_to(passed[-1][0] if passed else first)

    def page(self, direction: int) -> None:
        self.move(direction * max(1, self.size.height - 2))

    def go_to(self, place: Place | None) -> None:
        self.top = place
        self.redraw()

    def reveal(self, key: int) -> None:
        """Bring into sight the row of that block where the query stands."""
        query = self.query_text.lower()
        row = next((index for index, row in enumerate(self.rows_of(key)) if query in row.strip.text.lower()), 0)
        above = list(islice(self._upward((key, row)), self.size.height // 3))
        self.go_to(above[-1][0] if above else (key, row))

    async def find(self, query: str, after: int | None, direction: int) -> int | None:
        """The key of the next block that holds `query`, going round at the ends."""
        start = (-1 if direction > 0 else self.end) if after is None else after
        keys = ((start + step * direction) % self.end for step in range(1, self.end + 1))
        return next((key for key in keys if query.lower() in self.blocks[key].text.lower()), None)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.move(-3)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.move(3)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.button == 1:
            offset = event.get_content_offset_capture(self)
            self._drag = (offset, offset)
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._drag:
            self._drag = (self._drag[0], event.get_content_offset_capture(self))
            self.redraw()

    def on_mouse_up(self) -> None:
        self.release_mouse()
        if not self._drag:
            return
        start, end = self._drag
        if start != end:
            self.post_message(self.Selected(self._selected_text()))
        elif 0 <= start.y < len(self._shown):
            self.post_message(self.Clicked(self.block_at(self._shown[start.y][0][0])))
        self._drag = None
        self.redraw()

    def _selected_cells(self, y: int) -> tuple[int, int]:
        assert self._drag
        first, last = sorted(self._drag, key=lambda offset: (offset.y, offset.x))
        if first == last or not (first.y <= y <= last.y and y < len(self._shown)):
            return 0, 0
        start = max(self._shown[y][1].gutter, first.x if y == first.y else 0)
        return start, max(start + 1, last.x + 1 if y == last.y else self.size.width)

    def _selected_text(self) -> str:
        spans = ((row, *self._selected_cells(y)) for y, (_, row) in enumerate(self._shown))
        text = "".join(row.glue + row.strip.crop(start, end).text.rstrip() for row, start, end in spans if end)
        return text.removeprefix("\n")
