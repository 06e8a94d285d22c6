"""A running program's question."""

import re
from typing import Literal

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.widgets import Button, Input, OptionList

from ttyl.approvals import PromptAsk, Reply
from ttyl.text import one_line
from ttyl.widgets.block_view import BlockView
from ttyl.widgets.blocks import Block, code_blocks, output_rows, place_of, text_block
from ttyl.widgets.choices import Choices
from ttyl.widgets.dialog import AskDialog
from ttyl.widgets.field import Field

OpenTerminal = Literal["terminal"]
_RECENT_ROWS = 8


def asker(ask: PromptAsk) -> str:
    return ask.program or "The command"


class PromptDialog(AskDialog[Reply | OpenTerminal]):
    AUTO_FOCUS = "Button, Field, Choices"
    BINDINGS = [
        Binding("ctrl+d", "act('eof')", priority=True),
        Binding("ctrl+g", "act('ignore')", priority=True),
        Binding("ctrl+r", "act('delegate')", priority=True),
        Binding("ctrl+t", "terminal", priority=True),
        Binding("ctrl+s", "mask", priority=True),
        ("left", "app.focus_previous"),
        ("right", "app.focus_next"),
    ]
    controls_height = 2

    def __init__(self, ask: PromptAsk) -> None:
        self._ask = ask
        self._field = Field(password=ask.kind == "secret")
        self._field.placeholder = "Goes to the program alone, never to the model" if ask.kind == "secret" else ""
        hints = [("enter", "send"), ("esc", "decline")]
        if ask.kind == "keys":
            title, hints = f"{asker(ask)} waits for keys", [("↑↓ enter", "choose")]
            self.controls_height = 4
        else:
            title = f"{asker(ask)} asks" + " for a secret" * (ask.kind == "secret")
            hints += [("^s", "mask")] * (ask.kind == "line") + [("^r", "let the agent answer")] * ask.can_delegate
            hints += [("^d", "end-of-file"), ("^t", "terminal"), ("^g", "ignore")]
        super().__init__(title, hints, classes="-caution" if ask.kind == "secret" or ask.warning else "")

    def content(self) -> ComposeResult:
        ask = self._ask
        earlier = ask.recent.rstrip().removesuffix(ask.prompt).rstrip() if ask.kind != "keys" else ask.recent
        blocks = [*code_blocks(one_line(ask.command, 400), "bash"), text_block(place_of(ask.where), "muted")]
        if earlier:
            blocks += [text_block(""), Block(earlier, lambda *canvas: output_rows(earlier, _RECENT_ROWS, *canvas))]
        if ask.warning:
            blocks.append(text_block(ask.warning, "warning", mark="! ", bold=True, gap=True))
        if ask.kind != "keys":
            blocks.append(
                text_block(ask.prompt or "It waits for input, and has printed no question.", bold=True, gap=True)
            )
        yield BlockView(blocks, follow=True)
        with Vertical(id="controls"):
            if ask.kind == "keys":
                delegate = [("a", "Let the agent answer", "")] * ask.can_delegate
                yield Choices(
                    [
                        ("t", "Back to its terminal", ""),
                        *delegate,
                        ("i", "Leave it waiting", ""),
                        ("e", "End the command", ""),
                    ]
                )
            elif ask.yes_no:
                with Horizontal(id="buttons"):
                    for label in ("Yes", "No", "Other…"):
                        yield Button(label, id=label.rstrip("…").lower(), compact=True)
            else:
                yield self._field

    def on_mount(self) -> None:
        # Enter does what it would do at the program's own prompt, and says no where that is not shown.
        if self._ask.yes_no:
            yes_is_default = re.search(rf"[\[(]{self._ask.yes_no[0].capitalize()}\W+[a-zн]", self._ask.prompt)
            self.set_focus(self.query_one("#yes" if yes_is_default else "#no"))

    def on_key(self, event: events.Key) -> None:
        if self._ask.yes_no and not self._field.is_attached:
            yes, no = self._ask.yes_no
            if answer := {"y": yes, yes[0]: yes, "n": no, no[0]: no}.get((event.character or "").lower()):
                self.close(Reply("answer", answer))

    async def on_button_pressed(self, event: Button.Pressed) -> None:
        assert self._ask.yes_no
        if event.button.id == "other":
            await self._show_field()
        else:
            self.close(Reply("answer", self._ask.yes_no[event.button.id == "no"]))

    async def _show_field(self) -> None:
        if not self._field.is_attached:
            self.query_one("#buttons").display = False
            await self.query_one("#controls").mount(self._field)
            self._field.focus()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        text, self._field.value = self._field.value, ""
        self.close(Reply("answer", text, secret=self._field.password))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option_id == "t":
            self.action_terminal()
        else:
            self.action_act("delegate" if event.option_id == "a" else "ignore" if event.option_id == "i" else "decline")

    def action_act(self, action: Literal["decline", "eof", "delegate", "ignore"]) -> None:
        if action != "delegate" or self._ask.can_delegate:
            self.close(Reply(action))

    def action_terminal(self) -> None:
        self.close("terminal")

    async def action_mask(self) -> None:
        if self._ask.kind == "line":
            await self._show_field()
            self._field.password = not self._field.password

    def withdraw(self) -> None:
        typed, self._field.value = bool(self._field.value), ""
        if self._field.password or typed:
            self.linger(mid_line=typed)
        else:
            self.close()
