"""Blocks: pieces of content that become rows only when they come into view."""

from collections.abc import Callable
from dataclasses import dataclass

from rich.style import Style
from rich.text import Text

from ttyl.styles.themes import Palette
from ttyl.text import count, visible
from ttyl.turn import ToolSegment
from ttyl.widgets.highlight import code_rows, diff_language, diff_rows
from ttyl.widgets.pieces import Piece, split
from ttyl.widgets.rows import BLANK, Row, filled, indented, output_lines, wrapped

_LINES_IN_A_BLOCK = 25
_MOST_PROMPT_LINES, _MOST_PROMPT_CHARACTERS = 12, 2000


@dataclass(frozen=True, eq=False)
class Block:
    text: str  # what a search looks through
    draw: Callable[[int, Palette], list[Row]]  # for a width
    tool: ToolSegment | None = None


def text_block(text: str, ink: str = "text", *, mark: str = "", bold: bool = False, gap: bool = False) -> Block:
    def draw(width: int, palette: Palette) -> list[Row]:
        style = getattr(palette, ink) + Style(bold=bold)
        rows = wrapped(Text(visible(text), style), width - len(mark))
        return [BLANK] * gap + (indented(rows, Text(mark, style), " " * len(mark)) if mark else rows)

    return Block(text, draw)


def prompt_block(prompt: str) -> Block:
    def draw(width: int, palette: Palette) -> list[Row]:
        shown = "\n".join(prompt[:_MOST_PROMPT_CHARACTERS].split("\n")[:_MOST_PROMPT_LINES])
        text = Text(visible(shown))
        if len(shown) < len(prompt):
            text.append(f"\n… {count(len(prompt) - len(shown), 'more character')}", palette.muted)
        rows = indented(wrapped(text, width - 3), Text("❯ ", palette.primary + Style(bold=True)), "  ")
        return [BLANK, *filled(rows, width, palette.surface)]

    return Block(prompt, draw)


def place_of(where: str) -> str:
    """`where` is a folder, or else a host."""
    return where and f"{'in' if where.startswith(('/', '~')) else 'on'} {where}"


def markdown_block(piece: Piece, *, reasoning: bool = False) -> Block:
    def draw(width: int, palette: Palette) -> list[Row]:
        if reasoning:
            style = palette.muted + Style(italic=True)
            rows = wrapped(Text(visible(piece.source.strip("\n").replace("**", "")), style), width - 2)
        else:
            from ttyl.widgets.markdown import markdown_rows

            rows = markdown_rows(piece.context + piece.source, width - 2, palette)
        return [BLANK] * (bool(rows) and not piece.joined) + indented(rows, "  ")

    return Block(piece.source, draw)


def markdown_blocks(text: str) -> list[Block]:
    return [markdown_block(piece) for piece in split(text)]


def code_blocks(code: str, language: str = "") -> list[Block]:
    def block(text: str) -> Block:
        return Block(text, lambda width, palette: code_rows(visible(text), language, width, palette))

    return [block("\n".join(lines)) for lines in _in_groups(code.split("\n"))]


def diff_blocks(diff: str, *, headers: bool = True) -> list[Block]:
    def block(lines: list[str], language: str) -> Block:
        return Block("\n".join(lines), lambda width, palette: diff_rows(lines, language, width, palette))

    files = ("--- " * bool(index) + text for index, text in enumerate(diff.rstrip("\n").split("\n--- ")))
    skipped = 2 if not headers and diff.startswith("--- ") else 0  # only at the top: later, "--- " may be a change
    return [
        block(lines, diff_language(file))
        for index, file in enumerate(files)
        for lines in _in_groups(file.split("\n")[0 if index else skipped :])
    ]


def output_rows(output: str, most: int, width: int, palette: Palette) -> list[Row]:
    """The end of a command's output, behind a bar."""
    rows = [
        row for line in output_lines(output, most) for row in wrapped(line[-most * width :], width - 2, by_words=False)
    ]
    return indented(rows[-most:], Text("│ ", palette.faint))


def _in_groups(lines: list[str]) -> list[list[str]]:
    return [lines[start : start + _LINES_IN_A_BLOCK] for start in range(0, len(lines), _LINES_IN_A_BLOCK)]
