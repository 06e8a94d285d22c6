"""A short list of choices, each with its key."""

from collections.abc import Sequence

from textual import events
from textual.content import Content
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from ttyl.text import visible


class Choices(OptionList):
    """Each choice is a key, a label and a detail. The key is the id of the option that is selected."""

    def __init__(self, choices: Sequence[tuple[str, str, str]]) -> None:
        super().__init__(*(Option(self.label(*choice), id=choice[0]) for choice in choices))

    @staticmethod
    def label(key: str, label: str, detail: str) -> Content:
        return Content.assemble(
            (f" {key}  ", "bold $primary"), visible(label), (f"  {visible(detail)}", "not bold $foreground 62%")
        )

    def on_key(self, event: events.Key) -> None:
        keys = [option.id for option in self.options]
        if (key := (event.character or "").lower()) in keys:
            event.stop()
            self.highlighted = keys.index(key)
            self.action_select()
        elif event.key in ("pageup", "pagedown"):  # these scroll the text above
            event.stop()
            self.screen.call_next(self.screen.run_action, f"page({1 if event.key == 'pagedown' else -1})")
