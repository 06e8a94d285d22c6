"""Putting dialogs on the screen, and deciding where each key goes while they come and go."""

import asyncio
import time
from typing import TYPE_CHECKING, Any, TypeVar

from textual import events

from ttyl.widgets.dialog import PAUSE_SECONDS, REACTION_SECONDS, Dialog, Typing

if TYPE_CHECKING:
    from ttyl.surfaces.tui.app import TtylApp

Result = TypeVar("Result")


class Dialogs:
    def __init__(self, app: "TtylApp") -> None:
        self._app = app
        self._typed_at = 0.0  # 0 after Enter
        self._withdrawn: Dialog[Any] | None = None

    @property
    def is_typing(self) -> bool:
        return time.monotonic() - self._typed_at < PAUSE_SECONDS

    def intercept(self, event: Typing) -> bool:
        """True if the dialog on top has dealt with this key."""
        top = self._app.screen
        is_text = isinstance(event, events.Paste) or event.is_printable or event.key == "backspace"
        # A key that answers a dialog, such as `y`, is not the start of anything.
        self._typed_at = time.monotonic() if is_text and (not isinstance(top, Dialog) or top.takes_text) else 0
        return isinstance(top, Dialog) and top.intercept(event)

    async def show(self, dialog: Dialog[Result]) -> Result | None:
        """A dialog that the user asked for. Cancelling the call withdraws it."""
        self._app.push_screen(dialog)
        try:
            return await asyncio.shield(dialog.result)
        except asyncio.CancelledError:
            if self._app.is_running and not dialog.result.done():
                self._withdrawn = dialog
                dialog.withdraw()
            raise

    async def interrupt_with(self, dialog: Dialog[Result], *, for_secret: bool = False) -> Result | None:
        """A dialog that the user did not ask for, and may be in the middle of typing something else."""
        if self._withdrawn:
            await asyncio.shield(self._withdrawn.result)  # it may be swallowing the rest of a secret
        over_the_draft = len(self._app.screen_stack) == 1 and not for_secret
        if self.is_typing or not for_secret:  # but a password that is typed in anticipation goes where it should
            wait = PAUSE_SECONDS if self.is_typing else REACTION_SECONDS
            dialog.wait_for_pause(wait, self._add_to_draft if over_the_draft else lambda event: None)
        return await self.show(dialog)

    def _add_to_draft(self, event: Typing) -> None:
        composer, controller = self._app.composer, self._app.controller
        if controller and controller.secret_is_expected():
            return
        if isinstance(event, events.Paste):
            composer.add_paste(event.text)
        elif event.is_printable:
            composer.add(event.character or "")
        elif event.key == "backspace":
            composer.action_delete_left()
