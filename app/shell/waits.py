"""Weighing the kernel's signals and the text on the terminal: is the command waiting, and for what?"""

import time
from dataclasses import dataclass

import psutil

from ttyl.approvals import PromptKind
from ttyl.shell import shapes
from ttyl.shell.probe import Probe, Signals
from ttyl.shell.terminal import Terminal
from ttyl.shell.view import View

_SETTLE = 0.03  # lets a prompt that is drawn in several writes arrive whole
_SHORT = 0.25
_ASKING = ("unmistakable", "question", "repl")
_LOOKING_SHARE = 0.15  # of one processor, at most, however many processes there are to look at


@dataclass(frozen=True)
class Wait:
    kind: PromptKind
    prompt: str
    certain: bool
    quiet: float  # how long the output must have stood still before this counts
    asker: psutil.Process | None = None
    wake_ups: int | None = None
    at_cursor: bool = False  # the prompt is the cursor's own line, and not just the last thing printed

    def continues(self, earlier: "Wait") -> bool:
        """It is the same question, of the same program."""
        if "keys" in (self.kind, earlier.kind):
            return self.kind == earlier.kind
        prompt_came_late = self.at_cursor and not earlier.at_cursor  # as through `tee`, or a relay
        never_woke = self.wake_ups is not None and self.wake_ups == earlier.wake_ups and not prompt_came_late
        return self.asker == earlier.asker and (
            never_woke or (self.kind, self.prompt) == (earlier.kind, earlier.prompt)
        )


def find_wait(signals: Signals, view: View, window: float) -> Wait | None:
    weight = _weigh(signals, view, window)
    if not weight:
        return None
    kind = _kind(signals, view)
    prompt = view.prompt_for_keys() if kind == "keys" else view.label
    return Wait(kind, prompt, *weight, signals.asker, signals.wake_ups, view.cursor_line.endswith(" "))


def _weigh(signals: Signals, view: View, window: float) -> tuple[bool, float] | None:
    """Whether the wait is certain and how long to let it stand, or None if there is no wait."""
    interest, raw, short = signals.interest, not signals.modes.by_line, min(_SHORT, window)
    drawing = short if view.full_screen and not view.text else 0  # it has cleared the screen, and no more as yet
    if interest == "needs":
        return True, drawing
    if interest == "none":  # a password box may belong to a daemon outside the command, as pinentry does
        return (False, short) if raw and view.full_screen and view.shows_secret_field else None
    if raw and view.full_screen:
        return (False, short) if interest == "unknown" else (True, drawing)
    if interest == "unknown" and signals.busy:
        return None
    shape, form = shapes.shape_of(view.cursor_line), raw and bool(view.form)
    if interest == "idles":
        return True, _SETTLE if shape or form else short
    if interest != "unknown" and shape and _runs_line_editor(signals, view):
        return True, _SETTLE
    if interest == "accepts":
        if form or signals.modes.hides_a_line or shape in _ASKING:
            return True, _SETTLE
        if raw and shape and view.cursor_line.endswith(" "):
            return True, short
    quiet = _guess(signals, view, short, window)
    return None if quiet is None else (False, quiet)


def _guess(signals: Signals, view: View, short: float, window: float) -> float | None:
    """How long the output must stand still for the text to count as a question, or None if it does not."""
    interest, raw, line = signals.interest, not signals.modes.by_line, view.cursor_line
    shape = shapes.shape_of(line)
    if raw and interest != "unknown" and not line.strip():
        # A library may draw a cursor of its own, and leave the real one below its question.
        may_have = view.cursor_hidden or (interest == "accepts" and not signals.busy)
        if shapes.is_field_heading(view.label) or (may_have and shapes.shape_of(view.last_line + " ") in _ASKING):
            return short
    if interest == "accepts":
        if shape and (line.endswith(" ") or signals.wake_ups is not None):
            return window if signals.busy else short
        return window if not line and shapes.is_question(view.last_line) else None
    if shape == "unmistakable" or _runs_line_editor(signals, view) or (raw and (view.form or view.shows_secret_field)):
        return short
    if signals.modes.hides_a_line and (shape or interest == "unknown"):
        return short if shape else window
    set_up_for_input = raw and not signals.relay and (interest == "unknown" or line.endswith(" "))
    if shape == "question" or (shape == "repl" and (raw or interest == "glances")) or (shape and set_up_for_input):
        return window
    return None


def _runs_line_editor(signals: Signals, view: View) -> bool:
    return not (signals.modes.by_line or signals.modes.echo or view.cursor_hidden) and view.brackets_pastes


def _kind(signals: Signals, view: View) -> PromptKind:
    modes, line = signals.modes, view.cursor_line
    if modes.hides_a_line:
        return "keys" if shapes.asks_for_key(line) and not shapes.names_secret(view.text) else "secret"
    if view.full_screen and not modes.by_line:
        return "keys"
    if view.shows_secret_field or (shapes.asks_for_secret(line) and not view.typed and not view.cursor_hidden):
        return "secret"
    # With the cursor on a fresh line, the line above counts only if it is a question and no mere mention.
    above = "" if line.strip() or shapes.has_options(view.form) else view.last_line
    if shapes.is_question(above) and shapes.asks_for_secret(above):
        return "secret"
    return "line" if modes.by_line or _edits_a_line(signals, view) else "keys"


def _edits_a_line(signals: Signals, view: View) -> bool:
    """With line mode off, a program either edits a line itself or takes single keys."""
    modes, line = signals.modes, view.cursor_line
    if modes.echo or view.cursor_hidden or shapes.has_options(view.form):
        return view.shows_text_field and not modes.echo
    if not line.strip() and view.shows_text_field:
        return True
    if modes.style == "editor":
        return bool(line.strip()) or view.brackets_pastes or not shapes.asks_for_key(view.last_line)
    if shapes.asks_for_key(line) or line.strip() == ":":  # a pager's
        return False
    if view.brackets_pastes or shapes.is_repl(line):
        return True
    if modes.style == "keys" or not line.strip():
        return False
    if modes.style == "bare":
        return signals.relay
    return signals.wake_ups is None or not shapes.offers_choice(line)


class WaitDetector:
    """Turns single looks, which can catch a program between two states, into a steady verdict."""

    def __init__(self, probe: Probe, terminal: Terminal, window: float) -> None:
        self._probe, self._terminal, self._window = probe, terminal, window
        self.wait: Wait | None = None
        self.is_certain = False
        """A wait that began as a guess can become certain, as when a program's last timer has run out."""
        self._candidate: Wait | None = None
        self._confirmed_at = self._looked_at = self._cost = 0.0

    @property
    def interval(self) -> float:
        """How soon to look again."""
        lively = self._terminal.quiet_seconds < 0.5 or (self._candidate and not self._candidate.quiet)
        return max(0.012 if lively and not self.wait else 0.05, min(self._cost / _LOOKING_SHARE, 0.5))

    def look(self) -> Wait | None:
        """One look, with no steadying."""
        began = time.thread_time()
        signals = self._probe.look()
        self._cost += (time.thread_time() - began - self._cost) / 4
        if signals.interest == "none" and signals.modes.by_line:
            return None
        if signals.interest == "needs" and not self.wait:
            self._terminal.catch_up()  # its question is written by now, but may not have been read
        return find_wait(signals, self._terminal.view(), self._window)

    def update(self) -> None:
        now, quiet = time.monotonic(), self._terminal.quiet_seconds
        if quiet < 0.008 and now - self._looked_at < 0.1:
            return  # in a flood, spend the time on the output
        if self._looked_at < self._terminal.last_replied + _SETTLE:
            self._candidate = None  # it was waiting for the terminal's reply to a query, and not for the user
        self._looked_at = now
        self._steady(self.look(), now, self._terminal.quiet_seconds)
        self._terminal.secret_is_asked = bool(self.wait and self.wait.kind == "secret")

    def _steady(self, found: Wait | None, now: float, quiet: float) -> None:
        if self.wait:
            if found and found.continues(self.wait):
                self._confirmed_at = now
                self.is_certain |= found.certain and quiet >= found.quiet
                return
            missed_for = now - self._confirmed_at
            between_keys = self.wait.kind == "keys" and missed_for < 0.5 and not self._terminal.modes().by_line
            if not found and (between_keys or missed_for < min(0.2, quiet)):
                return
            self.wait = None
        if found and self._candidate and found.continues(self._candidate) and quiet >= found.quiet:
            self.wait, self._candidate, self._confirmed_at, self.is_certain = found, None, now, found.certain
        else:
            self._candidate = found

    def forget(self) -> None:
        """The wait has been answered."""
        self.wait = self._candidate = None
