"""May the agent do this?"""

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Input, OptionList

from ttyl.approvals import Approval, PermissionAsk
from ttyl.text import count
from ttyl.widgets.block_view import BlockView
from ttyl.widgets.blocks import code_blocks, diff_blocks, place_of, text_block
from ttyl.widgets.choices import Choices
from ttyl.widgets.dialog import AskDialog
from ttyl.widgets.field import Field

_APPROVALS = {
    "y": Approval(True),
    "a": Approval(True, "conversation"),
    "p": Approval(True, "project"),
    "n": Approval(False),
}
_FITS_LINES, _FITS_CHARACTERS = 6, 400


class PermissionDialog(AskDialog[Approval]):
    AUTO_FOCUS = "Choices"

    def __init__(self, ask: PermissionAsk) -> None:
        self._ask = ask
        lines = (ask.diff or ask.subject).rstrip("\n").count("\n") + (-1 if ask.diff else 1)
        hints = [("↑↓ enter", "choose"), ("esc", "deny")]
        if lines > _FITS_LINES or len(ask.subject) > _FITS_CHARACTERS:
            hints.append(("pgup pgdn", f"read all {count(lines, 'line')}" if lines > 1 else "read it all"))
        super().__init__(ask.title, hints, classes="-caution" if ask.warning else "")
        self.controls_height = 5 if ask.patterns else 3

    def content(self) -> ComposeResult:
        ask = self._ask
        blocks = [text_block(ask.warning, "warning", mark="! ", bold=True), text_block("")] if ask.warning else []
        if ask.diff:
            blocks += [text_block(ask.subject, bold=True), text_block(ask.reason, "muted")]
            blocks += diff_blocks(ask.diff, headers=False)
        else:
            blocks += code_blocks(ask.subject, "bash")
            quoted = f"`{ask.subject}` "
            why = f"It {ask.reason.removeprefix(quoted)}" if ask.reason.startswith(quoted) else ask.reason
            details = "\n".join(filter(None, (place_of(ask.where), why)))
            blocks.append(text_block(details, "muted", gap=True))
        yield BlockView(blocks)
        patterns = ", ".join(ask.patterns)
        always = [("a", "Always in this conversation", patterns), ("p", "Always in this project", patterns)]
        with Vertical(id="controls"):
            yield Choices(
                [("y", "Allow once", ""), *always * bool(patterns), ("n", "Deny", ""), ("r", "Deny, and say why", "")]
            )

    async def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option_id in _APPROVALS:
            self.close(_APPROVALS[event.option_id])
            return
        event.option_list.display = False
        reason = Field(placeholder="What should it do instead?")
        await self.query_one("#controls").mount(reason)
        reason.focus()
        self.hints.show([("enter", "deny, with this reason"), ("esc", "deny")])

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.close(Approval(False, reason=event.value.strip()))
