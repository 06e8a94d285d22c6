"""The background jobs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from ttyl.text import one_line
from ttyl.widgets.dialog import Dialog

JobAction = Literal["output", "terminal", "stop", "keep"]


@dataclass(frozen=True)
class JobLine:
    job_id: str
    command: str
    state: str
    running: bool = False


class JobsPanel(Dialog[tuple[JobAction, str]]):
    AUTO_FOCUS = "OptionList"
    BINDINGS = [("t", "act('terminal')"), ("s", "act('stop')"), ("k", "act('keep')"), ("q,f2", "close")]

    def __init__(self, lines: Sequence[JobLine], selected: str | None = None) -> None:
        hints = [("enter", "output"), ("t", "terminal"), ("s", "stop"), ("k", "keep after exit"), ("esc", "close")]
        super().__init__("Jobs", hints)
        self._list, self._lines, self._selected = OptionList(), lines, selected

    def content(self) -> ComposeResult:
        yield self._list

    def on_mount(self) -> None:
        self.show(self._lines)

    def show(self, lines: Sequence[JobLine]) -> None:
        self._lines, ids = lines, [line.job_id for line in lines]
        selected = option.id if (option := self._list.highlighted_option) else self._selected
        id_width, state_width = (max(map(len, column), default=0) for column in (ids, [line.state for line in lines]))
        options = [
            Option(
                Content.assemble(
                    (f" {one_line(line.job_id):<{id_width}}  ", "bold $primary"),
                    (f"{line.state:<{state_width}}  ", "$success" if line.running else "not bold $foreground 62%"),
                    one_line(line.command, 100),
                ),
                id=line.job_id,
            )
            for line in lines
        ]
        nothing = Option(Content(" No jobs. Ctrl+B moves a running command here."), disabled=True)
        self._list.set_options(options or [nothing])
        self._list.highlighted = (ids.index(selected) if selected in ids else 0) if ids else None

    def on_option_list_option_selected(self) -> None:
        self.action_act("output")

    def action_act(self, action: JobAction) -> None:
        if (option := self._list.highlighted_option) and option.id:
            self.close((action, option.id))
