"""What all modal screens share: a frame, and protection from keys that were meant for something else."""

import asyncio
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.timer import Timer
from textual.widgets import Input

from ttyl.text import one_line
from ttyl.widgets.bars import Hints, KeyHints
from ttyl.widgets.block_view import BlockView

Result = TypeVar("Result")
Typing = events.Key | events.Paste

REACTION_SECONDS = 0.35  # a key that comes sooner was not pressed because of the dialog
PAUSE_SECONDS = 0.6
_LINGER_SECONDS, _LINGER_WHILE_TYPING_SECONDS = 2.0, 15.0


class Dialog(ModalScreen[None], Generic[Result]):
    """`result` is set when it closes; to None if it was dismissed or withdrawn."""

    BINDINGS = [("escape", "close"), ("pageup", "page(-1)"), ("pagedown", "page(1)")]
    VERTICAL_BREAKPOINTS = [(0, "-tiny"), (14, "-roomy")]
    controls_height = 4
    """Rows below the scrolling part, which gives way to them on a small screen."""

    def __init__(self, title: str, hints: Hints = (), *, classes: str = "") -> None:
        super().__init__(classes=classes)
        self.result: asyncio.Future[Result | None] = asyncio.get_running_loop().create_future()
        self._title, self.hints = title, KeyHints(hints)
        self._armed_at = 0.0
        self._on_stray: Callable[[Typing], None] = lambda event: None
        self._early: list[Typing] | None = []
        self._lingering: Timer | None = None

    @property
    def takes_text(self) -> bool:
        """Letters pressed now are part of a line, and not each a choice."""
        return isinstance(self.focused, Input) or self.has_class("-unarmed")

    def content(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Vertical(id="frame") as frame:
            frame.border_title = Content(one_line(self._title))
            yield from self.content()
            yield self.hints

    def on_resize(self, event: events.Resize) -> None:
        if not self.has_class("-full"):
            room = event.size.height - self.controls_height - (7 if event.size.height >= 14 else 1)
            for view in self.query(BlockView):
                view.styles.max_height = max(1, room)

    def on_screen_resume(self) -> None:
        if self.result.done():
            self.close()
        else:
            self.call_after_refresh(self._replay_early_keys)

    def _replay_early_keys(self) -> None:
        early, self._early = self._early or [], None
        for event in early:
            self.app.post_message(event)

    def wait_for_pause(self, seconds: float, on_stray: Callable[[Typing], None]) -> None:
        """Take no keys until none has come for a while. Those that do come go to `on_stray`."""
        self._armed_at, self._on_stray = time.monotonic() + seconds, on_stray

    def intercept(self, event: Typing) -> bool:
        """The app offers every key here first. True means that it must go no further."""
        ends_a_line = isinstance(event, events.Key) and event.key in ("enter", "escape", "ctrl+c")
        if self._lingering:
            self.close() if ends_a_line else self._linger(_LINGER_WHILE_TYPING_SECONDS)
        elif time.monotonic() < self._armed_at:
            self._armed_at = time.monotonic() + PAUSE_SECONDS
            self._on_stray(event)
            self.add_class("-unarmed")
            self.set_timer(PAUSE_SECONDS, lambda: self.set_class(time.monotonic() < self._armed_at - 0.05, "-unarmed"))
        elif self._early is not None:
            self._early.append(event)  # nothing has the focus yet
        else:
            return False
        return True

    def withdraw(self) -> None:
        """The question no longer stands."""
        self.close()

    def linger(self, *, mid_line: bool) -> None:
        """Stay, and swallow keys up to the end of the line or a long pause: they may be the rest of a secret."""
        self.add_class("-withdrawn")
        self.hints.show([("", "The program no longer asks, and what you type is thrown away."), ("enter", "close")])
        self._linger(_LINGER_WHILE_TYPING_SECONDS if mid_line or self._early else _LINGER_SECONDS)

    def _linger(self, seconds: float) -> None:
        if self._lingering:
            self._lingering.stop()
        self._lingering = self.app.set_timer(seconds, self.close)

    def close(self, result: Result | None = None) -> None:
        if not self.result.done():
            self.result.set_result(result)
        if self._lingering:
            self._lingering.stop()
        if self.app.screen_stack[-1:] == [self]:  # else it goes when it is next on top
            self.app.pop_screen()

    def action_close(self) -> None:
        self.close()

    def action_page(self, direction: int) -> None:
        for view in self.query(BlockView):
            view.page(direction)
