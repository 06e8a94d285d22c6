"""One remote command, from its start to its result. Questions, capture and jobs work as for a local one."""

import asyncio

from ttyl.shell.capture import Capture
from ttyl.shell.command import Command, Origin, Surroundings
from ttyl.shell.pump import Pump
from ttyl.shell.questions import Questions
from ttyl.shell.secrets import Vault
from ttyl.shell.ssh.line import Line
from ttyl.shell.ssh.probe import RemoteBroker, RemoteProbe
from ttyl.shell.ssh.process import RemoteProcess
from ttyl.shell.ssh.terminal import RemoteTerminal
from ttyl.shell.summary import CommandResult
from ttyl.shell.waits import WaitDetector

TIMEOUT_CODE = 124  # as timeout(1) reports


class RemoteCommand(Command):
    process: RemoteProcess
    terminal: RemoteTerminal

    def __init__(
        self, result: CommandResult, code: str, line: Line, around: Surroundings, origin: Origin,
        pty: bool, timeout: float,
    ) -> None:  # fmt: skip
        """Runs `code`, which finds the command as $1."""
        self.result, self.origin, self.where = result, origin, line.login.host
        self._around, self._time_left, self._line = around, timeout, line
        self._vault = Vault(parent=around.vault)
        self._bytes_left = around.config.ssh.transfer_bytes
        self._resuming: asyncio.Task[None] | None = None
        self.process = RemoteProcess(line, code, result.command, self._on_output, pty=pty, size=around.size)
        result.not_run, result.pty, result.stdout, result.stderr = False, self.process.pty, "", ""
        if pty and not result.pty:
            result.warn("The host grants no terminal, so it ran without one.")
        self.capture = Capture(self._vault, around.config.exec, self._show_live)
        self.terminal = terminal = RemoteTerminal(self.process, self._vault, around.size)
        prompts = around.config.prompts
        self._probe = RemoteProbe(line, self.process, terminal, kernel_signals=prompts.kernel_signals)
        self.detector = WaitDetector(self._probe, terminal, prompts.quiet_window)
        broker = RemoteBroker(around.broker, self._probe)
        self._questions = Questions(terminal, self.detector, broker, self._blank_ask, prompts.expiry)
        self._pump = Pump({}, self._on_output, self._has_room)  # the line does the reading
        self.in_background = asyncio.get_running_loop().create_future()
        self.agent_types = self.delegated = self._stop_requested = self._was_cut_off = False
        self.finished = asyncio.create_task(self._run())

    def _on_output(self, source: int, data: bytes) -> None:
        if len(data) > self._bytes_left:
            data = data[: self._bytes_left]
            self.result.truncated = self._stop_requested = True
        self._bytes_left -= len(data)
        self.terminal.feed_from(source, self.capture.feed(self.process.outputs[source], data, source))
        if not self._resuming and not self._stop_requested and not self._has_room().is_set():
            self._line.set_paused(True)
            self._resuming = asyncio.create_task(self._resume())

    async def _resume(self) -> None:
        try:
            await self._has_room().wait()
        finally:
            self._resuming = None
            self._line.set_paused(False)

    async def _watch(self) -> None:
        looking = asyncio.create_task(
            self._probe.keep_looking(lambda: bool(self.detector.wait) or self.terminal.is_attached)
        )
        endings = (self._line.terminal.ended, self._line.control.ended)
        for ended in endings:
            ended.add_done_callback(self._on_line_lost)
        try:
            await super()._watch()
        finally:
            looking.cancel()
            if self._resuming:
                self._resuming.cancel()
            for ended in endings:
                ended.remove_done_callback(self._on_line_lost)
        self._was_cut_off = not self.process.exited.done() and not self._line.is_open
        if self._was_cut_off and self.process.exit_code is not None:
            self.result.truncated = True

    def _on_line_lost(self, _: object) -> None:
        self._stop_requested = True

    async def _run(self) -> None:
        await super()._run()
        result, process = self.result, self.process
        if self._was_cut_off:
            result.warn(f"The connection to {self.where} was lost.")
        elif result.truncated:
            cap = self._around.config.ssh.transfer_bytes
            result.warn(f"Its output passed the transfer cap of {cap} bytes (`transfer_bytes` under [ssh]).")
        if process.exit_code is not None:
            result.exit_code = process.exit_code
        elif process.confirmed_gone:
            result.warn(f"Its processes on {self.where} were ended, which is confirmed.")
            if result.timed_out and result.pending_prompt is None:
                result.exit_code = TIMEOUT_CODE
        else:
            result.warn(f"It may still be running on {self.where}.")
