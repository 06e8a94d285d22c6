"""The life of a command's asks: opened when it waits, withdrawn when it moves on, answered, declined or expired."""

import asyncio
import re
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from ttyl.approvals import Broker, PromptAsk, Reply
from ttyl.shell import shapes
from ttyl.shell.programs import describe, may_ask_for_sudo
from ttyl.shell.terminal import Terminal
from ttyl.shell.waits import Wait, WaitDetector

Unanswered = Literal["declined", "expired", "nobody", "delegated"]
_LONGEST_LINE = 4095 if sys.platform == "linux" else 1023  # the kernel silently drops the rest of a longer line
_CLAIMS_SUDO = re.compile(r"\bsudo\b", re.IGNORECASE)


class Questions:
    def __init__(
        self,
        terminal: Terminal,
        detector: WaitDetector,
        broker: Broker,
        blank_ask: Callable[[], PromptAsk],
        expiry: float,
    ) -> None:
        self._terminal, self._detector, self._broker = terminal, detector, broker
        self._blank_ask, self._expiry = blank_ask, expiry
        self._asking: asyncio.Task[Reply | None] | None = None
        self._shown_at: float | None = None
        self._set_aside: Wait | None = None
        self._gave_up: Unanswered | None = None
        self._complaint: str | None = None
        self._unsent: Reply | None = None
        self.asked: Wait | None = None

    @property
    def open_ask(self) -> "asyncio.Task[Reply | None] | None":
        return self._asking

    def set_aside(self) -> None:
        """Ask nothing about the present wait."""
        self._set_aside = self._detector.wait

    def step(self, *, may_ask: bool = True) -> Unanswered | None:
        """Bring the ask in line with what the program does now. A result says why `asked` gets no answer."""
        if self._asking and self._asking.done():
            reply, self._asking = self._asking.result(), None
            return self._act_on(reply)
        wait = self._detector.wait
        if unsent := self._unsent:
            self._unsent = None
            if wait is self.asked:
                return self._act_on(unsent)
        if self._asking:
            if wait is not self.asked:
                self.withdraw()
            elif self._shown_at and time.monotonic() - max(self._shown_at, self._terminal.last_typed) > self._expiry:
                self.withdraw()
                return self._give_up("expired")
        if self._gave_up and wait is self.asked and self._detector.is_certain:
            return self._give_up(self._gave_up)
        if may_ask and wait and wait is not self._set_aside and not self._asking and not self._terminal.is_attached:
            self.asked, self._shown_at, self._gave_up = wait, None, None
            self._asking = asyncio.create_task(self._broker.reply(self._ask_for(wait), self._on_shown))
        return None

    def withdraw(self) -> None:
        if self._asking:
            self._asking.cancel()
            self._asking = None

    def _on_shown(self) -> None:
        self._shown_at = time.monotonic()

    def _ask_for(self, wait: Wait) -> PromptAsk:
        blank = self._blank_ask()
        program = describe(wait.asker) if wait.asker else None
        warning, self._complaint = self._complaint, None
        if wait.kind == "secret" and _CLAIMS_SUDO.search(wait.prompt):
            if wait.asker and not may_ask_for_sudo(wait.asker):
                warning = f"This looks like sudo's question, but it comes from {program}."
            elif not wait.asker and blank.where.startswith("/"):  # on another host, the asker is never known
                warning = "This looks like sudo's question, but ttyl cannot tell which program asks."
        return replace(
            blank,
            prompt=wait.prompt,
            recent=self._terminal.recent_text(),
            kind=wait.kind,
            program=program,
            yes_no=shapes.yes_no(wait.prompt) if wait.kind == "line" else None,
            warning=warning,
            can_delegate=blank.can_delegate and not self._is_secret(wait),
            terminal=self._terminal,
        )

    def _is_secret(self, wait: Wait) -> bool:
        """A full-screen program's password box takes keys, and those are a secret too."""
        return wait.kind == "secret" or (wait.kind == "keys" and self._terminal.expects_secret())

    def _give_up(self, why: Unanswered) -> Unanswered | None:
        """A guess never ends a command, so that has to wait until the wait is certain."""
        self._set_aside, self._gave_up = self.asked, None if self._detector.is_certain else why
        return why if self._detector.is_certain else None

    def _act_on(self, reply: Reply | None) -> Unanswered | None:
        asked = self.asked
        assert asked
        if reply and reply.action == "decline":
            return "declined"
        if reply and reply.action in ("ignore", "delegate"):
            self._set_aside = asked
            return "delegated" if reply.action == "delegate" and not self._is_secret(asked) else None
        self._terminal.catch_up()
        # A program that polls in a loop is now and then seen between two polls, so look more than once.
        if not any((found := self._detector.look()) and found.continues(asked) for _ in range(5)):
            self._unsent = reply  # and again at the next step, if the question still stands then
            return None
        if not reply:
            return self._give_up("nobody")
        keys = "\x04" if reply.action == "eof" else reply.text if asked.kind == "keys" else reply.text + "\r"
        lines = keys.encode(errors="replace").splitlines()
        if self._terminal.modes().by_line and any(len(line) > _LONGEST_LINE for line in lines):
            self._complaint = f"That answer was not sent: a terminal takes at most {_LONGEST_LINE} bytes a line."
            return None
        self._terminal.answer(keys, secret=reply.action == "answer" and (reply.secret or self._is_secret(asked)))
        self._detector.forget()
        return None
