"""Styled text as rows of cells: what every line-drawn widget is made of."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from ttyl.text import plain

_CONSOLE = Console(width=200, color_system=None, force_terminal=False)  # only ever resolves styles
_NO_STYLE = Style()
_LONGEST_OUTPUT_LINE = 2000


class Row(NamedTuple):
    strip: Strip
    gutter: int = 0  # cells at the left that are decoration, and are not copied
    glue: str = "\n"  # what joins it to the row above when copied: not a line break, if it was merely wrapped


BLANK = Row(Strip([]))


def strip_of(text: Text) -> Strip:
    if not text.spans:
        return Strip([Segment(text.plain, _CONSOLE.get_style(text.style))])
    return Strip([Segment(piece, style or _NO_STYLE) for piece, style, _ in text.render(_CONSOLE)])


def clipped(text: Text, width: int) -> Row:
    text = text.copy()
    text.truncate(max(1, width), overflow="ellipsis")
    return Row(strip_of(text))


def wrapped(text: Text, width: int, *, by_words: bool = True) -> list[Row]:
    width = max(2, width)
    rows: list[Row] = []
    for line in text.split("\n", allow_blank=True):
        line.expand_tabs(4)
        if line.cell_len <= width:
            rows.append(Row(strip_of(line)))
            continue
        glue = "\n"
        for piece in line.divide(_breaks(line.plain, width, by_words)):
            rows.append(Row(strip_of(piece).crop(0, width), glue=glue))
            glue = " " if piece.plain.endswith(" ") else ""
    return rows


def _breaks(line: str, width: int, by_words: bool) -> list[int]:
    breaks, start = [], 0
    while (end := start + max(1, len(chop_cells(line[start : start + 2 * width], width)[0]))) < len(line):
        if by_words and (space := line.rfind(" ", start + 1, end + 1)) > 0:
            end = space + 1
        if end >= len(line):
            break
        breaks.append(start := end)
    return breaks


def indented(
    rows: Iterable[Row], first: Text | str, rest: Text | str | None = None, *, copied: bool = False
) -> list[Row]:
    """Put `first` before the first row and `rest` before the others."""
    head, tail = (strip_of(Text(each) if isinstance(each, str) else each) for each in (first, rest or first))
    return [
        Row(
            Strip.join([tail if index else head, row.strip]),
            row.gutter + (0 if copied and not index else head.cell_length),
            row.glue,
        )
        for index, row in enumerate(rows)
    ]


def filled(rows: Iterable[Row], width: int, style: Style) -> list[Row]:
    """On a background that reaches the full width."""
    return [row._replace(strip=row.strip.adjust_cell_length(width, _NO_STYLE).apply_style(style)) for row in rows]


def side_by_side(left: Text, right: Text, width: int) -> Row:
    room = width - right.cell_len - 2
    if room < 8:
        return clipped(left, width)
    start = clipped(left, room).strip
    return Row(Strip.join([start.adjust_cell_length(room + 2, _NO_STYLE), strip_of(right)]))


def from_ansi(line: str) -> Text:
    """One line whose only control sequences are colours."""
    return Text.from_ansi(line) if "\x1b" in line else Text(line)


def output_lines(output: str, most: int) -> list[Text]:
    """The last lines of a command's verbatim output."""
    lines = plain(output, keep_colour=True).rstrip().rsplit("\n", most)[-most:]
    return [from_ansi(line[-_LONGEST_OUTPUT_LINE:]) for line in lines if lines != [""]]


def marked(strip: Strip, start: int, end: int, style: Style) -> Strip:
    """`style` over a range of cells."""
    if start >= min(end, strip.cell_length):
        return strip
    middle = Strip(list(Segment.apply_style(strip.crop(start, end), post_style=style)))
    return Strip.join([strip.crop(0, start), middle, strip.crop(end)])


def with_matches(strip: Strip, query: str) -> Strip:
    text = strip.text
    for match in re.finditer(re.escape(query), text, re.IGNORECASE):
        strip = marked(strip, cell_len(text[: match.start()]), cell_len(text[: match.end()]), Style(reverse=True))
    return strip
