"""A command's processes on a host, behind the same face as a local `Process`."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from shlex import quote

from ttyl.shell.process import Process
from ttyl.shell.pump import Pump
from ttyl.shell.ssh.line import STDERR, STDOUT, TERMINAL, Line, LineLostError
from ttyl.shell.ssh.marks import Mark

_STRAGGLER_SECONDS = 0.05  # for the last words of `> >(tee log)` and the like
_ENDING_SECONDS = 4


class RemoteProcess(Process):
    def __init__(
        self, line: Line, code: str, command: str, deliver: Callable[[int, bytes], None],
        *, pty: bool, size: tuple[int, int],
    ) -> None:  # fmt: skip
        """Runs `code` in `sh`, with `command` as $1."""
        self._loop, self._line, self._deliver = asyncio.get_running_loop(), line, deliver
        self.pty = pty and bool(line.device)
        self.master, self.slave = TERMINAL, None
        self.outputs = {TERMINAL: "stdout" if self.pty else "stderr", STDOUT: "stdout", STDERR: "stderr"}
        self.exited, self.empty, self._ending = self._loop.create_future(), asyncio.Event(), None
        self.group = ""
        self.exit_code: int | None = None
        """Known a little before `exited`, which also waits for the end of the output."""
        self.confirmed_gone = self.host_is_silent = False
        self._started = asyncio.Event()
        self._unclosed = set() if self.pty else {STDOUT, STDERR}
        self._unended = set(self._unclosed)
        line.receiver, line.reusable = self._receive, False
        self.resize(*size)
        if not self.pty:
            line.send("start_relays")
        line.order(f"{'run_merged' if self.pty else 'run_apart'} {quote(code)} {quote(command)}")

    def write(self, data: bytes) -> None:
        if not self._ending and self.exit_code is None:
            self._line.typed_into = self._line.used_terminal = True
            self._line.terminal.write(data)

    def resize(self, columns: int, rows: int) -> None:
        if not self._ending and self._line.device and self._line.size != (columns, rows):
            self._line.size = columns, rows
            self._line.send(f"(stty cols {columns} rows {rows} <{quote(self._line.device)}) 2>/dev/null")

    def release(self, log: Path | None, log_bytes: int) -> None:
        """It cannot outlive the connection; only a command that was started detached does."""

    def _receive(self, source: int, piece: bytes | Mark) -> None:
        if isinstance(piece, bytes):
            self._line.used_terminal |= source == TERMINAL
            self._deliver(source, piece)
        elif piece.name == "started":
            self.group = piece.text
            self._started.set()
        elif not self._ending:  # an exit that we bring about is not the command's own
            self._note_ending(source, piece)

    def _note_ending(self, source: int, mark: Mark) -> None:
        if mark.name == "exit":
            self.exit_code = int(mark.text)
        elif mark.name in ("end", "closed"):
            self._unended.discard(source)
            self._unclosed -= {source} if mark.name == "closed" else set()
        if self.exit_code is not None and not self._unended:
            if self._unclosed:
                self._loop.call_later(_STRAGGLER_SECONDS, self._finish)
            else:
                self._finish()

    def _finish(self) -> None:
        if not self.exited.done() and not self._ending:
            assert self.exit_code is not None
            # What it left running would write into the next command's output.
            self._line.receiver, self._line.reusable = None, not self._unclosed and not self.pty
            self.empty.set()
            self.exited.set_result(self.exit_code)

    async def _end(self, pump: Pump) -> None:
        if self.exited.done():
            return
        line = self._line
        line.set_paused(False)
        try:
            async with asyncio.timeout(_ENDING_SECONDS):
                if self.exit_code is None and line.is_open:
                    await self._started.wait()
                if self.exit_code is None and self.group:
                    verdict = await line.ask(f"end_group {quote(self.group)} {quote(line.leader)} && echo gone")
                    self.confirmed_gone = verdict == "gone"
        except (LineLostError, TimeoutError):
            self.host_is_silent = True
        line.receiver = None
        self.empty.set()
