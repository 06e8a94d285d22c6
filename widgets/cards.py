"""The card of one tool call: what it is, how it is going, and the end of its output."""

from collections.abc import Callable

from rich.style import Style
from rich.text import Text

from ttyl.styles.themes import Palette
from ttyl.text import count, is_binary, visible
from ttyl.turn import ToolSegment
from ttyl.widgets.blocks import Block, output_rows
from ttyl.widgets.highlight import diff_language, diff_rows
from ttyl.widgets.rows import BLANK, Row, clipped, indented, side_by_side, wrapped

_TAIL_ROWS, _DIFF_LINES, _TITLE_ROWS = 8, 20, 4
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_MARKS = {"ok": ("✓", "success"), "failed": ("✗", "error"), "cancelled": ("■", "muted")}


def spinner(now: float) -> str:
    return _SPINNER[int(now * 10) % len(_SPINNER)]


def duration(seconds: float) -> str:
    return f"{max(0, seconds):.1f}s" if seconds < 60 else f"{seconds // 60:.0f}m {int(seconds % 60):02}s"


def card_block(tool: ToolSegment, clock: Callable[[], float], *, direct: bool = False) -> Block:
    def draw(width: int, palette: Palette) -> list[Row]:
        header = _header(tool, clock(), width, palette, direct)
        return [BLANK, *header, *indented(_body(tool, width - 2, palette), "  ")]

    return Block(f"{tool.call.title}\n{tool.tail}\n{tool.result.diff if tool.result else ''}", draw, tool)


def _header(tool: ToolSegment, now: float, width: int, palette: Palette, direct: bool) -> list[Row]:
    call, result = tool.call, tool.result
    if result:
        mark, ink = _MARKS.get(result.status, ("⊘", "warning"))
        state = Text(visible(result.outcome), palette.muted if result.status == "ok" else getattr(palette, ink))
        state.append(f"{' · ' * bool(result.outcome)}{duration(tool.seconds)}" * (tool.seconds >= 0.1), palette.muted)
    else:
        mark, ink, state = spinner(now), "primary", Text(duration(now - call.at), palette.muted)
    name = "!" if direct else "$" if call.tool_name == "exec" else visible(call.tool_name)
    label = Text.assemble(
        (f"{mark} ", getattr(palette, ink)), (f"{name} ", palette.warning if direct else palette.accent)
    )
    room = width - label.cell_len - state.cell_len - 2
    title = wrapped(Text(visible(call.title[: _TITLE_ROWS * width]), Style(bold=True)), room if room > 8 else width - 4)
    lines = [Text(row.strip.text, Style(bold=True)) for row in title[:_TITLE_ROWS]]
    if len(title) > _TITLE_ROWS:
        lines[-1].append(" …", palette.muted)
    rest = [clipped(line, width - label.cell_len) for line in lines[1:]]
    return [side_by_side(label + lines[0], state, width), *indented(rest, " " * label.cell_len)]


def _body(tool: ToolSegment, width: int, palette: Palette) -> list[Row]:
    if tool.result and (diff := tool.result.diff):
        lines = diff.rstrip("\n").split("\n")[2:]  # the title has named the file
        rows = diff_rows([line[: 4 * width] for line in lines[:_DIFF_LINES]], diff_language(diff), width, palette)
        more = f"… {count(len(lines) - _DIFF_LINES, 'more line')} · ctrl+o shows all"
        return rows + [clipped(Text(more, palette.muted), width)] * (len(lines) > _DIFF_LINES)
    if is_binary(tool.tail[-1024:].encode(errors="replace")):
        return [clipped(Text.assemble(("┆ ", palette.faint), ("binary output", palette.muted)), width)]
    rows = output_rows(tool.tail, _TAIL_ROWS + 1, width, palette)
    if len(rows) > _TAIL_ROWS:
        rows[0] = clipped(Text.assemble(("┆ ", palette.faint), ("… ctrl+o shows all", palette.muted)), width)
    return rows
