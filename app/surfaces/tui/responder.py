"""The broker's asks as dialogs."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from ttyl import paths
from ttyl.approvals import Approval, ChoiceAsk, LiveTerminal, PermissionAsk, PromptAsk, Reply
from ttyl.surfaces.tui.attention import Attention
from ttyl.widgets.choice_dialog import ChoiceDialog
from ttyl.widgets.permission_dialog import PermissionDialog
from ttyl.widgets.prompt_dialog import OpenTerminal, PromptDialog, asker
from ttyl.widgets.terminal_screen import TerminalScreen

if TYPE_CHECKING:
    from ttyl.surfaces.tui.app import TtylApp

Ask = TypeVar("Ask", PermissionAsk, PromptAsk)
_SHORTEST_FRAGMENT = 2


def _at_home(ask: Ask) -> Ask:
    return replace(ask, where=paths.shortened(ask.where)) if ask.where.startswith("/") else ask


class DialogResponder:
    has_screen = True

    def __init__(self, app: "TtylApp", attention: Attention) -> None:
        self._app, self._dialogs, self._attention = app, app.dialogs, attention
        self.open_terminal: Callable[[LiveTerminal], asyncio.Future[None] | None] = lambda terminal: None
        """Shows a command's terminal for as long as the user likes, which may be long after the ask."""

    async def approve(self, ask: PermissionAsk) -> Approval:
        with self._attention.needed("needs your permission"):
            return await self._dialogs.interrupt_with(PermissionDialog(_at_home(ask))) or Approval(False)

    async def choose(self, ask: ChoiceAsk) -> tuple[str, ...]:
        with self._attention.needed("has a question"):
            return await self._dialogs.interrupt_with(ChoiceDialog(ask)) or ()

    async def reply(self, ask: PromptAsk) -> Reply:
        ask = _at_home(ask)
        with self._attention.needed("a command is waiting for you"):
            while True:
                if ask.kind == "keys" and ask.terminal:
                    await self._dialogs.interrupt_with(TerminalScreen(ask.terminal, f"{asker(ask)}: {ask.command}"))
                    result = await self._dialogs.show(PromptDialog(ask)) or "terminal"
                else:
                    result = await self._line(ask)
                    if result == "terminal" and ask.terminal and (visit := self.open_terminal(ask.terminal)):
                        await asyncio.shield(visit)
                if result != "terminal":
                    return result

    async def _line(self, ask: PromptAsk) -> Reply | OpenTerminal:
        result = await self._dialogs.interrupt_with(PromptDialog(ask), for_secret=ask.kind == "secret")
        if isinstance(result, Reply) and result.secret:
            self._scrub_draft(result.text)
        return result or Reply("decline")

    def _scrub_draft(self, secret: str) -> None:
        """The start of a password that was typed a moment too soon stands at the end of the draft."""
        composer = self._app.composer
        for size in range(len(secret), _SHORTEST_FRAGMENT - 1, -1):
            if composer.text.endswith(secret[:size]):
                composer.draft = composer.draft[:-size]
                return
