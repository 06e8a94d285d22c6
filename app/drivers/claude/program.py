"""One running Claude Code, as its keyboard sees it: when it can be typed at, and how it is stopped."""

import asyncio
import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from ttyl.approvals import PromptAsk, Reply
from ttyl.drivers.claude import keys, launch
from ttyl.errors import TtylError
from ttyl.shell.process import Process, pty_unavailable
from ttyl.shell.pump import Pump
from ttyl.shell.terminal import Terminal
from ttyl.tools.base import Workbench

POLL_SECONDS = 0.01
_SIZE = (120, 40)
_SCREEN_SECONDS = 2  # a screen that stands this long is waiting for somebody
_SETTLE_SECONDS = 3


async def until(condition: Callable[[], object], seconds: float) -> bool:
    """False if the time ran out first."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(POLL_SECONDS)
    return True


class Program:
    def __init__(self, argv: list[str], bench: Workbench) -> None:
        if reason := pty_unavailable():
            raise TtylError(f"Claude Code needs a terminal, and {reason}.")
        self._bench, self._settings = bench, bench.config.claude_code
        env = launch.variables(self._settings, bench.workspace)
        self._process = Process(argv, env, bench.workspace, pty=True, size=_SIZE)
        self._terminal = Terminal(self._process, bench.runner.around.vault, _SIZE, bytes)
        always = asyncio.Event()  # Claude Code stalls if its terminal is not read
        always.set()
        self._pump = Pump(self._process.outputs, self._on_output, lambda: always)
        self._status_folder = launch.config_dir(self._settings) / "sessions"
        self._status_file: Path | None = None
        self._status: str | None = None
        self._draft = ""  # what may be standing in the input box

    def _on_output(self, source: int, data: bytes) -> None:
        self._terminal.feed(data, through_terminal=True)

    def includes(self, pid: int) -> bool:
        """The keeper adopts orphans, and ttyl's commands have keepers of their own."""
        with suppress(psutil.Error):
            while pid > 1 and pid != self._process.pid:
                pid = psutil.Process(pid).ppid()
        return pid == self._process.pid

    @property
    def has_exited(self) -> bool:
        return self._process.exited.done()

    def check_alive(self) -> None:
        if self.has_exited:
            raise self.failure(f"Claude Code exited with code {self._process.exited.result()}.")

    def failure(self, what: str) -> TtylError:
        """With the end of the screen, where Claude Code says why."""
        self._pump.drain()
        rows = [row.strip() for row in self._terminal.recent_text().splitlines() if any(map(str.isalnum, row))]
        shown = self._bench.runner.around.vault.redact("".join(f"\n  {row}" for row in rows[-8:]))
        return TtylError(f"{what} Its screen ends:{shown}" if shown else what)

    def keeps_state_in(self, config_dir: Path) -> None:
        """A wrapper script may have chosen another folder than the one that ttyl expected."""
        self._status_folder = config_dir / "sessions"

    @property
    def status(self) -> str | None:
        """As Claude Code publishes it: idle, busy, or waiting at a dialog. None until it takes messages."""
        if not self._status_file:
            files = self._status_folder.glob("*.json")
            self._status_file = next((f for f in files if f.stem.isdecimal() and self.includes(int(f.stem))), None)
        if self._status_file:
            with suppress(OSError, ValueError):  # caught while it is being written
                self._status = json.loads(self._status_file.read_bytes()).get("status")
        return self._status

    async def wait_ready(self, is_connected: Callable[[], bool]) -> None:
        """Until a message can be typed. A screen that is in the way goes to the user."""
        limit = self._settings.ready_timeout
        deadline = time.monotonic() + limit
        drawn_at: float | None = None
        while not (is_connected() and self.status == "idle"):
            self.check_alive()
            now = time.monotonic()
            in_the_way = self.status in (None, "waiting") and self._terminal.view().text.strip()
            drawn_at = (drawn_at or now) if in_the_way else None
            # Without a screen to hand over, be sure that this is more than a slow start.
            is_sure = self._has_screen or self._terminal.quiet_seconds > _SCREEN_SECONDS
            if drawn_at and now > drawn_at + _SCREEN_SECONDS and is_sure:
                await self.hand_over()
                deadline = time.monotonic() + limit
            elif now > deadline:
                hint = " Do its settings forbid hooks or MCP servers?" * (self.status == "idle")
                raise self.failure(f"Claude Code was not ready within {limit:g} s (claude_code.ready_timeout).{hint}")
            await asyncio.sleep(2 * POLL_SECONDS)

    @property
    def _has_screen(self) -> bool:
        return bool(getattr(self._bench.broker.responder, "has_screen", False))

    async def hand_over(self) -> None:
        """Let the user work Claude Code's own screen, until it is out of the way. ttyl never answers one."""
        if not self._has_screen:
            raise self.failure(
                "Claude Code is waiting at a screen of its own, such as first-run, login or folder trust. "
                f"Answer it once, by running `{self._settings.executable}` or the full-screen ttyl in this folder."
            )
        where, prompt = str(self._bench.workspace), "Claude Code needs an answer from you."
        ask = PromptAsk(self._settings.executable, where, prompt, "", "keys", "Claude Code", terminal=self._terminal)
        asking: asyncio.Task[Reply | None] | None = None
        try:
            while not self.has_exited and self.status in (None, "waiting"):
                if asking and asking.done():
                    reply = asking.result()
                    if not reply or reply.action != "answer":
                        raise TtylError("Claude Code's screen was left unanswered.")
                    self._terminal.type(reply.text)
                if not asking or asking.done():
                    asking = asyncio.create_task(self._bench.broker.reply(ask))
                await asyncio.sleep(5 * POLL_SECONDS)
        finally:
            if asking:
                asking.cancel()
            self._terminal.resize(*_SIZE)

    async def log_in(self) -> str:
        """Open the login screen, if the user can be handed it. Returns what is left for them to do."""
        if not self._has_screen:
            return f"Log in by running `{self._settings.executable}` or the full-screen ttyl."
        await self.submit("/login", lambda: self.status == "waiting")
        await self.hand_over()
        return "If you are logged in now, send the message again."

    async def submit(self, text: str, is_heard: Callable[[], bool]) -> None:
        """Type `text` into an empty box, and wait until `is_heard`."""
        self._process.write(keys.clearing(self._draft) + keys.pastes(text) + keys.ENTER)
        self._draft = text
        deadline = time.monotonic() + self._settings.ready_timeout
        while not await until(lambda: is_heard() or self.has_exited, 1):
            if time.monotonic() > deadline:
                raise self.failure("Claude Code did not take the message.")
            if self.status == "idle" and not is_heard():  # at any other time, Enter could approve something
                self._process.write(keys.ENTER)
        self.check_alive()
        self._draft = ""

    async def interrupt(self, prompt: str) -> bool:
        """True if Claude Code is idle afterwards. An early ESC puts `prompt` back in the box."""
        self._draft += prompt
        if self.status != "idle":  # on an idle box, ESC would be half of the key that opens the rewind dialog
            self._process.write(keys.ESCAPE)
        await until(lambda: self.status == "idle" or self.has_exited, _SETTLE_SECONDS)
        return self.status == "idle" and not self.has_exited

    async def end(self, *, politely: bool) -> None:
        try:
            if politely and not self.has_exited and self.status == "idle":
                self._process.write(keys.clearing(self._draft) + keys.pastes("/quit") + keys.ENTER)
                await until(lambda: self.has_exited, _SETTLE_SECONDS)
        finally:
            await self._process.end(self._pump)
