"""Choosing from a list by typing a few letters."""

from collections.abc import Callable, Sequence
from itertools import islice

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Input, OptionList
from textual.widgets.option_list import Option

from ttyl.text import one_line
from ttyl.widgets.dialog import Dialog
from ttyl.widgets.field import Field

_MOST_SHOWN = 100


class Picker(Dialog[int | str]):
    """Each entry is a label and a detail. The result is the entry's index or, if allowed, the text that was typed."""

    AUTO_FOCUS = "Field"
    BINDINGS = [("up", "step(-1)"), ("down,ctrl+r", "step(1)")]

    def __init__(
        self,
        title: str,
        entries: Sequence[tuple[str, str]],
        *,
        verb: str = "choose",
        placeholder: str = "Type to search",
        takes_text: bool = False,
        on_highlight: Callable[[int], None] = lambda index: None,
    ) -> None:
        super().__init__(title, [("↑↓ enter", verb), ("esc", "close")])
        self._entries, self._takes_text, self._on_highlight = entries, takes_text, on_highlight
        self._field, self._list = Field(placeholder=placeholder), OptionList()
        self._list.can_focus = False
        self._query: str | None = None

    def content(self) -> ComposeResult:
        yield self._field
        yield self._list

    def on_mount(self) -> None:
        self.on_input_changed()

    def on_input_changed(self) -> None:
        if self._field.value == self._query:
            return
        self._query = self._field.value
        words = self._query.lower().split()
        texts = (f"{label} {detail}".lower() for label, detail in self._entries)
        matches = list(
            islice((index for index, text in enumerate(texts) if all(w in text for w in words)), _MOST_SHOWN)
        )
        matches.sort(key=lambda index: not all(word in self._entries[index][0].lower() for word in words))
        column = min(48, max((len(self._entries[index][0]) for index in matches), default=0))
        self._list.set_options(Option(self._line(index, column), id=str(index)) for index in matches)
        self._list.highlighted = 0 if matches else None

    def _line(self, index: int, column: int) -> Content:
        label, detail = map(one_line, self._entries[index])
        width = max(10, min(96, int(self.app.size.width * 0.94) - 8))
        label = one_line(label, max(column, width - len(detail) - 3))
        return Content.assemble(f" {label:<{column}}  ", (detail, "not bold $foreground 62%")).truncate(
            width, ellipsis=True
        )

    def action_step(self, direction: int) -> None:
        self._list.action_cursor_down() if direction > 0 else self._list.action_cursor_up()

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        if not self.result.done():
            self._on_highlight(int(event.option_id or 0))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.close(int(event.option_id or 0))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.on_input_changed()
        if option := self._list.highlighted_option:
            self.close(int(option.id or 0))
        elif self._takes_text and event.value.strip():
            self.close(event.value.strip())
