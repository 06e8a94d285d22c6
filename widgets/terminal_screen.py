"""A running program's terminal, embedded."""

from contextlib import ExitStack
from functools import lru_cache
from itertools import zip_longest

from rich.style import Style
from textual import events
from textual.app import ComposeResult
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from ttyl.approvals import LiveTerminal, ScreenImage
from ttyl.widgets.dialog import Dialog, Typing
from ttyl.widgets.keys import Burst, encode
from ttyl.widgets.rows import from_ansi, marked, strip_of

LEAVE_KEY, MASK_KEY = "ctrl+right_square_bracket", "ctrl+s"


@lru_cache(maxsize=256)
def _strip(row: str) -> Strip:
    return strip_of(from_ansi(row))


class TerminalView(Widget):
    ALLOW_SELECT = False

    def __init__(self, terminal: LiveTerminal) -> None:
        super().__init__()
        self._terminal = terminal
        self.image = ScreenImage((), None, False)
        self._frame_due = False

    def on_resize(self) -> None:
        self._terminal.resize(*self.size)
        self.changed()

    def changed(self) -> None:
        if not self._frame_due and self.is_attached:
            self._frame_due = True
            self.set_timer(1 / 120, self._frame)

    def _frame(self) -> None:
        before, self._frame_due, self.image = self.image, False, self._terminal.image()
        changed = {y for y, (old, new) in enumerate(zip_longest(before.rows, self.image.rows)) if old != new}
        if before.cursor != self.image.cursor:
            changed |= {cursor[1] for cursor in (before.cursor, self.image.cursor) if cursor}
        if changed:
            self.refresh(*(Region(0, y, self.size.width, 1) for y in changed))
        self.screen.call_next(self.screen.run_action, "show_hints")

    def render_line(self, y: int) -> Strip:
        rows, cursor = self.image.rows, self.image.cursor
        strip = _strip(rows[y] if y < len(rows) else "").adjust_cell_length(self.size.width, Style())
        if cursor and cursor[1] == y:
            strip = marked(strip, cursor[0], cursor[0] + 1, Style(reverse=True))
        return strip.apply_style(self.rich_style)


class TerminalScreen(Dialog[bool]):
    """Every key goes to the program, but for the one that leaves. The result is True if the user left."""

    def __init__(self, terminal: LiveTerminal, title: str) -> None:
        super().__init__(title, classes="-full")
        self._terminal, self._view = terminal, TerminalView(terminal)
        self._attachment = ExitStack()
        self._mid_secret = self._answered = self._secret_was_asked = False
        self._hiding = False

    def content(self) -> ComposeResult:
        yield self._view

    def on_mount(self) -> None:
        self._attachment.enter_context(self._terminal.attached(self._view.changed))
        self.action_show_hints()

    def on_unmount(self) -> None:
        self._attachment.close()

    def action_show_hints(self) -> None:
        self._hiding = self._terminal.hides_typing
        self._secret_was_asked |= self._hiding
        masking = [("●", "what you type is kept secret")] if self._hiding else [("^s", "type a secret")]
        self.hints.show([("^]", "leave"), *masking * (self._hiding or self.takes_text)])

    def intercept(self, event: Typing) -> bool:
        if super().intercept(event):
            return True
        if isinstance(event, Burst):
            self._terminal.type(event.text)
        elif isinstance(event, events.Paste):
            self._terminal.paste(event.text)
        elif event.key == LEAVE_KEY:
            self.close(True)
        elif event.key == MASK_KEY and self.takes_text:
            self._terminal.masked = not self._terminal.masked
        else:
            self._terminal.type(encode(event, application_keys=self._view.image.application_keys))
        self.action_show_hints()
        is_enter = isinstance(event, events.Key) and event.key == "enter"
        self._mid_secret = not is_enter and (self._mid_secret or self._hiding)
        self._answered = is_enter
        return True

    @property
    def takes_text(self) -> bool:
        """Not for editors and pagers, which set that mode: their keys are commands, Ctrl+S included."""
        return not self._view.image.application_keys

    def withdraw(self) -> None:
        if self._mid_secret or (self._secret_was_asked and not self._answered):
            self.linger(mid_line=self._mid_secret)
        else:
            self.close()
