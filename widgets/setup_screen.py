"""First run: choosing a provider and giving its key, or naming a local server."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Input, Label, OptionList

from ttyl.providers import CLAUDE_CODE, PROVIDERS
from ttyl.text import visible
from ttyl.widgets.choices import Choices
from ttyl.widgets.dialog import Dialog
from ttyl.widgets.field import Field

_NAMES = [*PROVIDERS, CLAUDE_CODE]


@dataclass(frozen=True)
class Setup:
    provider: str
    model: str = ""
    address: str = ""
    key: str = field(default="", repr=False)


class SetupScreen(Dialog[bool]):
    AUTO_FOCUS = "Choices"

    def __init__(self, apply: Callable[[Setup], Awaitable[str | None]]) -> None:
        """`apply` returns what is wrong, if anything."""
        super().__init__("Set up a model", [("↑↓ enter", "choose"), ("esc", "not now: !commands work without a model")])
        self._apply, self._provider = apply, _NAMES[0]
        self._fields = {"API key": Field(password=True), "Model": Field(), "Address": Field()}

    def content(self) -> ComposeResult:
        labels = [provider.label for provider in PROVIDERS.values()] + ["Claude Code, with its own login"]
        yield Choices([(str(number), label, "") for number, label in enumerate(labels, start=1)])
        for label, entry in self._fields.items():
            with Horizontal(classes="field") as line:
                line.display = False
                yield Label(label)
                yield entry
        yield Label(id="problem")

    async def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._provider = _NAMES[event.option_index]
        if not (provider := PROVIDERS.get(self._provider)):
            await self._finish()
            return
        event.option_list.display = False
        self.query_one("#frame").border_title = f"Set up {provider.label}"
        key, model, address = self._fields.values()
        key.placeholder = "Stored in a file that only you can read"
        model.value, model.placeholder = provider.default_model, "The name that the server knows it by"
        address.placeholder = provider.default_url
        for line, shown in zip(self.query(".field"), (bool(provider.key_variables), True, True), strict=True):
            line.display = shown
        (key if provider.key_variables else model).focus()
        self.hints.show([("enter", "save"), ("tab", "next field"), ("esc", "not now")])

    async def on_input_submitted(self, event: Input.Submitted) -> None:
        if self._fields["Model"].value.strip():
            await self._finish()
        else:
            self._fields["Model"].focus()

    async def _finish(self) -> None:
        key, model, address = (entry.value.strip() for entry in self._fields.values())
        if problem := await self._apply(Setup(self._provider, model, address, key)):
            self.query_one("#problem", Label).update(Content(visible(problem)))
        else:
            self.close(True)
