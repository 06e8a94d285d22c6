"""A question with a few answers to choose from, or one's own."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Input, OptionList

from ttyl.approvals import ChoiceAsk
from ttyl.widgets.block_view import BlockView
from ttyl.widgets.blocks import Block, text_block
from ttyl.widgets.choices import Choices
from ttyl.widgets.dialog import AskDialog
from ttyl.widgets.field import Field


class ChoiceDialog(AskDialog[tuple[str, ...]]):
    AUTO_FOCUS = "Choices"

    def __init__(self, ask: ChoiceAsk, title: str = "The agent asks", details: Sequence[Block] | None = None) -> None:
        """With `details` it is ttyl's own question, which takes no answer but those on offer."""
        super().__init__(title, [("↑↓ enter", "tick" if ask.multiple else "choose"), ("esc", "dismiss")])
        self._ask, self._details = ask, details
        self._ticked: set[int] = set()
        self.controls_height = len(ask.options) + 2

    def _choice(self, index: int) -> tuple[str, str, str]:
        label, description = self._ask.options[index]
        box = ("☑ " if index in self._ticked else "☐ ") * self._ask.multiple
        return str(index + 1), box + label, description

    def content(self) -> ComposeResult:
        yield BlockView([text_block(self._ask.question, bold=True), *(self._details or ())])
        more = [("d", "Done", "")] * self._ask.multiple + [("o", "Something else…", "")] * (self._details is None)
        with Vertical(id="controls"):
            yield Choices([*map(self._choice, range(len(self._ask.options))), *more])

    async def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        index = event.option_index
        if event.option_id == "o":
            event.option_list.display = False
            field = Field(placeholder="Your answer")
            await self.query_one("#controls").mount(field)
            field.focus()
        elif event.option_id == "d":
            self._finish()
        elif self._ask.multiple:
            self._ticked ^= {index}
            event.option_list.replace_option_prompt_at_index(index, Choices.label(*self._choice(index)))
        else:
            self.close((self._ask.options[index][0],))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._finish(*filter(None, [event.value.strip()]))

    def _finish(self, *own_words: str) -> None:
        self.close((*(self._ask.options[index][0] for index in sorted(self._ticked)), *own_words))
