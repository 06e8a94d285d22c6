"""Weighing the kernel's signals and the text on the terminal: is the command waiting, and for what?"""

import time
from dataclasses import dataclass

import psutil

from ttyl.approvals import PromptKind
from ttyl.shell import shapes
from ttyl.shell.probe import Probe, Signals
from ttyl.shell.terminal import Terminal, View

_SETTLE = 0.03  # lets a prompt that is drawn in several writes arrive whole
_SHORT = 0.25


@dataclass(frozen=True)
class Wait:
    kind: PromptKind
    prompt: str
    certain: bool
    quiet: float  # how long the output must have stood still before this counts
    asker: psutil.Process | None = None
    wake_ups: int | None = None

    def continues(self, earlier: "Wait") -> bool:
        """It is the same question, of the same program."""
        if "keys" in (self.kind, earlier.kind):
            return self.kind == earlier.kind
        never_woke = self.wake_ups is not None and self.wake_ups == earlier.wake_ups
        return self.asker == earlier.asker and (
            never_woke or (self.kind, self.prompt) == (earlier.kind, earlier.prompt)
        )


def find_wait(signals: Signals, view: View, window: float) -> Wait | None:
    weight = _weigh(signals, view, window)
    if not weight:
        return None
    kind = _kind(signals, view)
    prompt = view.cursor_line.strip() or view.last_line
    return Wait(kind, prompt[-shapes.LONGEST_PROMPT :], *weight, signals.asker, signals.wake_ups)


def _weigh(signals: Signals, view: View, window: float) -> tuple[bool, float] | None:
    """Whether the wait is certain and how long to let it stand, or None if there is no wait."""
    interest, raw, short = signals.interest, not signals.modes.by_line, min(_SHORT, window)
    if interest == "needs":
        return True, 0
    if raw and view.full_screen:
        return interest not in ("unknown", "none"), 0
    if interest == "none" or (interest == "unknown" and signals.busy):
        return None
    shape = shapes.shape_of(view.cursor_line)
    menu = raw and shapes.is_menu(view.text, cursor_hidden=view.cursor_hidden)
    question_above = not view.cursor_line and shapes.shape_of(view.last_line) in ("unmistakable", "question")
    if interest == "idles":
        return True, _SETTLE if shape or menu else short
    if interest == "accepts":
        if menu or signals.modes.hides_a_line or shape in ("unmistakable", "question", "repl"):
            return True, _SETTLE
        if shape or question_above:
            return raw and view.cursor_line.endswith(" "), short
        return None
    # The rest is guesswork: the program only glances at the terminal, or the kernel cannot tell.
    if menu or shape == "unmistakable":
        return False, short
    if signals.modes.hides_a_line and interest == "unknown":
        return False, short if shape else window
    line_editor = raw and interest == "unknown" and not signals.relay
    if shape == "question" or (shape == "repl" and (raw or interest == "glances")) or (shape and line_editor):
        return False, window
    return None


def _kind(signals: Signals, view: View) -> PromptKind:
    modes, line = signals.modes, view.cursor_line
    if modes.hides_a_line:
        return "keys" if shapes.asks_for_key(line) and not shapes.asks_for_secret(view.last_line) else "secret"
    if modes.by_line:
        # With the cursor on a fresh line, the line above counts only if it is a question and no mere mention.
        above = shapes.shape_of(view.last_line) == "unmistakable" and shapes.asks_for_secret(view.last_line)
        return "secret" if (shapes.asks_for_secret(line) if line.strip() else above) else "line"
    if view.full_screen:
        return "keys"
    if shapes.asks_for_secret(line):
        return "secret"
    shape = shapes.shape_of(line)
    if modes.echo or not line.strip() or shapes.asks_for_key(line) or view.cursor_hidden:
        return "keys"
    if shapes.is_menu(view.text, cursor_hidden=False):
        return "keys"
    # A line editor polls, since it also handles resizes; a bare read in this mode takes one key.
    takes_one_key = signals.interest == "needs" and signals.wake_ups is not None and shape != "repl"
    return "keys" if takes_one_key else "line"


class WaitDetector:
    """Turns single looks, which can catch a program between two states, into a steady verdict."""

    def __init__(self, probe: Probe, terminal: Terminal, window: float) -> None:
        self._probe, self._terminal, self._window = probe, terminal, window
        self.wait: Wait | None = None
        self._candidate: Wait | None = None
        self._confirmed_at = self._looked_at = 0.0

    @property
    def interval(self) -> float:
        """How soon to look again."""
        lively = self._terminal.quiet_seconds < 0.5 or (self._candidate and not self._candidate.quiet)
        return 0.012 if lively and not self.wait else 0.05

    def look(self) -> Wait | None:
        """One look, with no steadying."""
        signals = self._probe.look()
        if signals.interest == "none" and signals.modes.by_line:
            return None
        return find_wait(signals, self._terminal.view(), self._window)

    def update(self) -> None:
        now, quiet = time.monotonic(), self._terminal.quiet_seconds
        if quiet < 0.008 and now - self._looked_at < 0.1:
            return  # in a flood, spend the time on the output
        self._looked_at = now
        found = self.look()
        if self.wait:
            if found and found.continues(self.wait):
                self._confirmed_at = now
                return
            missed_for = now - self._confirmed_at
            between_keys = self.wait.kind == "keys" and missed_for < 0.5 and not self._terminal.modes().by_line
            if not found and (between_keys or missed_for < min(0.2, quiet)):
                return
            self.wait = None
        if found and self._candidate and found.continues(self._candidate) and quiet >= found.quiet:
            self.wait, self._candidate, self._confirmed_at = found, None, now
        else:
            self._candidate = found

    def forget(self) -> None:
        """The wait has been answered."""
        self.wait = self._candidate = None
