"""The small widgets around the input: activity, suggestions, the status line and the keys."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.style import Style
from rich.text import Text
from textual.geometry import Size
from textual.strip import Strip

from ttyl.events import PlanStep
from ttyl.styles.themes import Palette
from ttyl.text import count, one_line
from ttyl.widgets.cards import duration, spinner
from ttyl.widgets.rows import BLANK, Row, clipped, filled, side_by_side
from ttyl.widgets.themed import Themed

Hints = Sequence[tuple[str, str]]
_MOST_STEPS, _MOST_QUEUED = 6, 3


class Lines(Themed):
    """A few rows that `draw` makes from the widget's state. Layout is redone only if their number changes."""

    def __init__(self) -> None:
        super().__init__()
        self._rows: list[Row] = []

    def draw(self, width: int, palette: Palette) -> list[Row]:
        raise NotImplementedError

    def redraw(self) -> None:
        if self.is_attached and (rows := self.draw(self.size.width or self.app.size.width, self.palette)) != self._rows:
            resized, self._rows = len(rows) != len(self._rows), rows
            self.refresh(layout=resized)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._rows = self.draw(width, self.palette)
        return len(self._rows)

    def render_line(self, y: int) -> Strip:
        strip = (self._rows[y] if y < len(self._rows) else BLANK).strip
        return strip.adjust_cell_length(self.size.width, Style()).apply_style(self.rich_style)


class KeyHints(Lines):
    def __init__(self, hints: Hints = ()) -> None:
        super().__init__()
        self._hints = hints
        self._message: str | None = None

    def cover(self, message: str | None) -> None:
        """Show `message` in place of the hints, until it is None."""
        self._message = message
        self.redraw()

    def show(self, hints: Hints) -> None:
        if hints != self._hints:
            self._hints = hints
            self.redraw()

    def draw(self, width: int, palette: Palette) -> list[Row]:
        lines = [Text()]
        for key, action in self._hints:
            hint = Text.assemble((key, palette.text), (" " * bool(key) + action, palette.muted))
            if lines[-1] and lines[-1].cell_len + hint.cell_len + 3 > width:
                lines.append(Text())
            lines[-1].append("   " if lines[-1] else "").append_text(hint)
        if self._message is not None:  # in as many rows, so that nothing moves
            lines = [Text(self._message, palette.warning), *(Text() for _ in lines[1:])]
        return [clipped(line, width) for line in lines]


@dataclass(frozen=True)
class Status:
    folder: str
    mode: str = "ask"
    yes: bool = False
    model: str | None = None
    tokens: int = 0
    context_used: float | None = None
    cost: float | None = None
    jobs: int = 0


class StatusLine(Lines):
    def __init__(self, status: Status) -> None:
        super().__init__()
        self.status = status

    def show(self, status: Status) -> None:
        if status != self.status:
            self.status = status
            self.redraw()

    def draw(self, width: int, palette: Palette) -> list[Row]:
        status, dot = self.status, Text(" · ", palette.faint)
        ink = {"ask": palette.primary, "auto": palette.success, "plan": palette.secondary}[status.mode]
        mode = "--yes" if status.yes and status.mode == "ask" else status.mode + " --yes" * status.yes
        left = [
            Text(mode, (palette.warning if status.yes else ink) + Style(bold=True)),
            Text(one_line(status.model), palette.muted) if status.model else Text("no model: /setup", palette.warning),
            Text(one_line(status.folder), palette.muted),
        ]
        right = [Text(count(status.jobs, "job"), palette.accent)] * bool(status.jobs)
        if status.tokens:
            right.append(Text(f"{_short(status.tokens)} tokens", palette.muted))
        if (used := status.context_used) is not None:
            right.append(Text(f"{used:.0%} context", palette.warning if used > 0.75 else palette.muted))
        if status.cost is not None:
            right.append(Text(f"${status.cost:.2f}" if status.cost >= 0.1 else f"${status.cost:.3f}", palette.muted))
        return [side_by_side(dot.join(left), dot.join(right), width)]


def _short(number: int) -> str:
    return str(number) if number < 1000 else f"{number / 1e3:.1f}k" if number < 1e6 else f"{number / 1e6:.2f}M"


class Activity(Lines):
    """The plan, the messages that wait their turn, and what is going on."""

    def __init__(self) -> None:
        super().__init__()
        self.plan: Sequence[PlanStep] = ()
        self.queued: Sequence[str] = ()
        self.doing = ""
        self.seconds = 0.0

    def draw(self, width: int, palette: Palette) -> list[Row]:
        lines = self._plan_lines(palette) if self.doing or any(step.status != "done" for step in self.plan) else []
        for message in self.queued[-_MOST_QUEUED:]:
            lines.append(Text.assemble(("↳ queued  ", palette.secondary), (one_line(message), palette.muted)))
        state = Text.assemble(
            (f"{spinner(self.seconds)} {self.doing} ", palette.primary), (duration(self.seconds), palette.muted)
        )
        # The row is there even when idle, so that the transcript does not jump at each turn.
        return [BLANK] * bool(lines) + [clipped(line, width) for line in (*lines, state if self.doing else Text())]

    def _plan_lines(self, palette: Palette) -> list[Text]:
        looks = {
            "done": ("✓", palette.success, palette.muted + Style(strike=True)),
            "in_progress": ("▸", palette.primary, Style(bold=True)),
            "pending": ("○", palette.muted, palette.muted),
        }
        current = next((index for index, step in enumerate(self.plan) if step.status != "done"), len(self.plan))
        first = max(0, min(current - 1, len(self.plan) - _MOST_STEPS))
        lines = []
        for step in self.plan[first : first + _MOST_STEPS]:
            mark, mark_style, style = looks[step.status]
            lines.append(Text.assemble((f"{mark} ", mark_style), (one_line(step.text), style)))
        if hidden := len(self.plan) - first - len(lines):
            lines[-1].append(f"  and {hidden} more", palette.muted)
        return lines


class Suggestions(Lines):
    """Completions for a `/command` or an `@path`."""

    def __init__(self) -> None:
        super().__init__()
        self.options: Hints = ()
        self.index = 0

    def show(self, options: Hints) -> None:
        if options != self.options:
            self.options, self.index = options, 0
            self.redraw()

    def step(self, direction: int) -> None:
        self.index = (self.index + direction) % len(self.options)
        self.redraw()

    def draw(self, width: int, palette: Palette) -> list[Row]:
        most = max(1, min(8, self.app.size.height // 3))
        first = max(0, self.index - most + 1)
        column = max((len(value) for value, _ in self.options), default=0) + 2
        rows: list[Row] = []
        for index, (value, description) in list(enumerate(self.options))[first : first + most]:
            chosen = index == self.index
            name = (
                f"{'❯' if chosen else ' '} {one_line(value):<{column}}",
                palette.primary if chosen else palette.text,
            )
            row = clipped(Text.assemble(name, (one_line(description), palette.muted)), width)
            rows += filled([row], width, palette.surface if chosen else Style())
        return rows
