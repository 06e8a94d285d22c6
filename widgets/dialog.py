"""What all modal screens share: a frame, and protection from keys that were meant for something else."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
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
_ROOMY = 14  # rows
_LINGER_SECONDS, _LINGER_WHILE_TYPING_SECONDS = 2.0, 15.0


@dataclass
class Covers(Message):
    """A dialog hides so many rows at the bottom of the screen."""

    rows: int


class _Frame(Vertical):
    def on_resize(self) -> None:
        if isinstance(self.screen, AskDialog):
            self.post_message(Covers(self.outer_size.height))


class Dialog(ModalScreen[None], Generic[Result]):
    """`result` is set when it closes; to None if it was dismissed or withdrawn."""

    BINDINGS = [("escape", "close"), ("pageup", "page(-1)"), ("pagedown", "page(1)")]
    VERTICAL_BREAKPOINTS = [(0, "-tiny"), (_ROOMY, "-roomy")]
    controls_height = 4
    """Rows below the scrolling part, which gives way to them on a small screen."""

    def __init__(self, title: str, hints: Hints = (), *, classes: str = "") -> None:
        super().__init__(classes=classes)
        self.result: asyncio.Future[Result | None] = asyncio.get_running_loop().create_future()
        self._title, self.hints = title, KeyHints(hints)
        self._arming: asyncio.TimerHandle | None = None
        self._on_stray: Callable[[Typing], None] = lambda event: None
        self._early: list[Typing] | None = []
        self._lingering: Timer | None = None

    @property
    def takes_text(self) -> bool:
        """Letters pressed now are part of a line, and not each a choice."""
        return isinstance(self.focused, Input) or bool(self._arming)

    def content(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with _Frame(id="frame") as frame:
            frame.border_title = Content(one_line(self._title))
            yield from self.content()
            yield self.hints

    def on_resize(self, event: events.Resize) -> None:
        if not self.has_class("-full"):
            height = event.size.height
            for view in self.query(BlockView):
                view.styles.max_height = max(1, height - self.controls_height - 7) if height >= _ROOMY else height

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
        self._on_stray = on_stray
        self._disarm(seconds, "")

    def _disarm(self, seconds: float, why: str) -> None:
        if self._arming:
            self._arming.cancel()
        self._arming = asyncio.get_running_loop().call_later(seconds, self._arm)
        self.hints.cover(why)

    def _arm(self) -> None:
        self._arming = None
        if not self._lingering:
            self.hints.cover(None)

    def intercept(self, event: Typing) -> bool:
        """The app offers every key here first. True means that it must go no further."""
        ends_a_line = isinstance(event, events.Key) and event.key in ("enter", "escape", "ctrl+c", "ctrl+q")
        if self._lingering:
            self.close() if ends_a_line else self._linger(_LINGER_WHILE_TYPING_SECONDS)
        elif self._arming:
            self._disarm(PAUSE_SECONDS, "You were typing, so this takes no keys until you pause.")
            self._on_stray(event)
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
        self.hints.cover("The program no longer asks. What you type is thrown away; Enter closes this.")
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


class AskDialog(Dialog[Result]):
    """Stands at the bottom, so that what led to the question can be read above it."""

    def on_screen_suspend(self) -> None:
        self.app.post_message(Covers(0))
