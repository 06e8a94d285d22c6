"""One local command, from its start to its result."""

import asyncio
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ttyl.approvals import Broker, PromptAsk
from ttyl.channel import Channel
from ttyl.config import Config
from ttyl.events import ChunkKind, Stream, ToolOutput
from ttyl.shell.capture import Capture
from ttyl.shell.probe import Probe
from ttyl.shell.process import Process
from ttyl.shell.pump import Pump
from ttyl.shell.questions import Questions, Unanswered
from ttyl.shell.secrets import Vault
from ttyl.shell.summary import CommandResult
from ttyl.shell.terminal import Terminal
from ttyl.shell.waits import WaitDetector

_STRAGGLER_SECONDS = 0.05  # for the last words of `> >(tee log)` and the like
_ALWAYS = asyncio.Event()
_ALWAYS.set()


@dataclass
class Surroundings:
    """What all the commands of one conversation share."""

    config: Config
    channel: Channel
    broker: Broker
    vault: Vault
    size: tuple[int, int] = (100, 30)
    agent_attending: bool = False  # a turn is running, so the model may answer its jobs' plain questions


@dataclass(frozen=True)
class Origin:
    """The call that a command belongs to."""

    tool_name: str = "exec"
    tool_call_id: str | None = None
    by_agent: bool = False

    def chunk(self, kind: ChunkKind, text: str, stream: Stream = "stdout") -> ToolOutput:
        return ToolOutput(self.tool_name, self.tool_call_id, kind, text, stream)


class Command:
    """Starts at once. `finished` is the task that sees it through; cancelling that ends the process tree."""

    def __init__(
        self,
        result: CommandResult,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        around: Surroundings,
        origin: Origin,
        *,
        pty: bool,
        timeout: float = math.inf,
        where: str | None = None,
    ) -> None:
        self.result, self.origin, self.where = result, origin, where or str(cwd)
        self._around, self._time_left = around, timeout
        self._vault = Vault(parent=around.vault)
        self.process = Process(argv, env, cwd, pty=pty, size=around.size)
        result.not_run, result.pty, result.stdout, result.stderr = False, self.process.pty, "", ""
        self.capture = Capture(self._vault, around.config.exec, self._show_live)
        self.terminal = Terminal(self.process, self._vault, around.size, lambda: self._pump.drain())
        prompts = around.config.prompts
        probe = Probe(self.process, kernel_signals=prompts.kernel_signals)
        self.detector = WaitDetector(probe, self.terminal, prompts.quiet_window)
        self._questions = Questions(self.terminal, self.detector, around.broker, self._blank_ask, prompts.expiry)
        self._pump = Pump(self.process.outputs, self._on_output, self._has_room)
        self.in_background: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.agent_types = False
        self.delegated = False
        self._stop_requested = False
        self.finished = asyncio.create_task(self._run())

    def move_to_background(self) -> None:
        """From now on the output goes to the log alone, and there is no time limit."""
        if not self.in_background.done() and not self.finished.done():
            self._pump.drain()
            self.capture.watcher, self._time_left = None, math.inf
            self.in_background.set_result(None)

    async def stop(self) -> None:
        """End the process tree, and wait until the result is complete."""
        self._stop_requested = True
        await asyncio.wait([self.finished])
        await self.process.end(self._pump)

    def release(self) -> None:
        """Let it outlive ttyl. Nobody would redact its output then, so after a secret none is logged."""
        self._pump.drain()
        self._pump.stop()
        log = None if self._vault.has_typed_secrets else self.capture.log.path
        self.process.release(log, self._around.config.exec.log_bytes)

    def _has_room(self) -> asyncio.Event:
        return self._around.channel.has_room if self.capture.watcher else _ALWAYS

    def _show_live(self, stream: Stream, text: str) -> None:
        self._around.channel.emit(self.origin.chunk("output", text, stream))

    def _on_output(self, source: int, data: bytes) -> None:
        if not self.finished.done():
            redacted = self.capture.feed(self.process.outputs[source], data, source)
            self.terminal.feed(redacted, through_terminal=source == self.process.master)

    def _blank_ask(self) -> PromptAsk:
        can_delegate = self.origin.by_agent and not self.in_background.done()
        return PromptAsk(
            self.result.command, self.where, "", "", "line",
            can_delegate=can_delegate, tool_call_id=self.origin.tool_call_id,
        )  # fmt: skip

    async def _run(self) -> None:
        try:
            await self._watch()
        finally:
            self._questions.withdraw()
            if self.process.exited.done():
                self.result.exit_code = self.process.exited.result()
                await self._wait_for_stragglers()
            try:
                if self.result.exit_code is None or self.process.empty.is_set():
                    await self.process.end(self._pump)
            finally:
                self._pump.drain()
                self.capture.close()
                self.capture.report(self.result)
                if survivors := ", ".join(map(str, self.process.survivors)):
                    self.result.warn(f"Processes of another user could not be ended, and still run: {survivors}.")

    async def _wait_for_stragglers(self) -> None:
        give_up = time.monotonic() + _STRAGGLER_SECONDS
        while not self.process.empty.is_set() and time.monotonic() < give_up:
            await asyncio.sleep(0.001)

    async def _watch(self) -> None:
        """Until the command exits, or has to be ended."""
        while not self._stop_requested:
            open_ask, began = self._questions.open_ask, time.monotonic()
            awaited: list[asyncio.Future[Any]] = [self.process.exited, *([open_ask] if open_ask else [])]
            timeout = min(self.detector.interval, self._time_left) if not open_ask else self.detector.interval
            await asyncio.wait(awaited, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
            if self.process.exited.done():
                return
            if not open_ask and not self.terminal.is_attached:
                self._time_left -= time.monotonic() - began
            self.detector.update()
            unanswered = self._questions.step(may_ask=self._is_for_the_user())
            if unanswered and self._ends_over(unanswered):
                return
            if self._time_left <= 0:
                self._time_left = 0.05  # only a wait for the next look, should an ask have opened just now
                if not self._questions.open_ask:
                    self.result.timed_out = True
                    self.result.pending_prompt = self.detector.wait.prompt if self.detector.wait else None
                    return

    def _is_for_the_user(self) -> bool:
        """While a turn runs, a job's plain questions are the model's; a REPL that it drives stays its own."""
        wait = self.detector.wait
        if not wait or wait.kind == "secret" or not (self.in_background.done() and self._around.agent_attending):
            return True
        if self.agent_types:
            self._questions.set_aside()
        return False

    def _ends_over(self, why: Unanswered) -> bool:
        if why == "delegated":
            self.delegated = True
            self.move_to_background()
            return False
        if why == "nobody" and self.in_background.done():
            return False
        assert self._questions.asked
        self.result.pending_prompt = self._questions.asked.prompt
        self.result.prompt_declined, self.result.timed_out = why == "declined", why == "expired"
        return True
