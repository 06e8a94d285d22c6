"""Commands that go on in the background."""

import asyncio
import codecs
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from ttyl.errors import TtylError
from ttyl.shell.command import Command
from ttyl.text import is_binary, plain

_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


@dataclass(frozen=True)
class JobStatus:
    job_id: str
    command: str
    host: str | None
    state: Literal["running", "finished", "lost"]
    exit_code: int | None = None
    pending_prompt: str | None = None
    output_bytes: int = 0
    warning: str | None = None  # its log is incomplete, or its host is out of reach and the rest is old news


class Job(Protocol):
    id: str
    command: str
    host: str | None

    async def status(self, *, log_in: bool = False) -> JobStatus:
        """Quick, and with no question to the user, unless it may `log_in` to the job's host."""

    async def read(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes of its redacted output."""

    async def wait(self, timeout: float) -> None:
        """Until it ends or waits for input, or the time is up."""

    def check_typing(self) -> None:
        """Raise TtylError if the model may not type into it now."""

    async def type(self, text: str) -> None: ...
    async def stop(self) -> None: ...


async def read_text(job: Job, offset: int, size: int) -> tuple[str, int]:
    """Clean text from `offset`, and the offset at which to go on. A character is never split."""
    data = await job.read(offset, size)
    if is_binary(data):
        return f"[binary output, {len(data)} bytes]", offset + len(data)
    start = len(data[:3]) - len(data[:3].lstrip(_CONTINUATION_BYTES)) if offset else 0
    text, used = codecs.utf_8_decode(data[start:], "replace", False)
    if start + used < len(data) < size and (await job.status()).state != "running":  # the rest will never come
        text, used = codecs.utf_8_decode(data[start:], "replace", True)
    return plain(text), offset + start + used


class LocalJob:
    host: str | None = None

    def __init__(self, job_id: str, running: Command) -> None:
        self.id, self.command, self.running = job_id, running.result.command, running
        self.kept = False
        """The user wants it to outlive ttyl."""
        self._delegated = running.detector.wait if running.delegated else None

    @property
    def awaits_the_agent(self) -> bool:
        """It still asks the question that the user has left to the model."""
        return self._delegated is not None and self._delegated is self.running.detector.wait

    @property
    def is_running(self) -> bool:
        return not self.running.finished.done()

    @property
    def log_path(self) -> Path | None:
        return self.running.capture.log.path

    async def status(self, *, log_in: bool = False) -> JobStatus:
        result, wait = self.running.result, self.running.detector.wait
        pending = result.pending_prompt
        if self.is_running and wait:
            pending = self.running.terminal.recent_text() if wait.kind == "keys" else wait.prompt
        state: Literal["running", "finished"] = "running" if self.is_running else "finished"
        log = self.running.capture.log
        return JobStatus(self.id, self.command, self.host, state, result.exit_code, pending, log.size, log.problem)

    async def read(self, offset: int, size: int) -> bytes:
        if not self.log_path or offset >= self.running.capture.log.size:
            return b""
        try:
            with self.log_path.open("rb") as log:
                log.seek(offset)
                return log.read(size)
        except FileNotFoundError:
            raise TtylError(f"The output of job {self.id} is gone: its log has been removed.") from None

    async def wait(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while self.is_running and (left := deadline - time.monotonic()) > 0:
            wait = self.running.detector.wait
            if wait and wait.kind != "secret":  # a secret is the user's to answer, so that wait goes on
                return
            await asyncio.wait([self.running.finished], timeout=min(left, 0.02))

    def check_typing(self) -> None:
        if not self.is_running:
            raise TtylError(f"Job {self.id} has ended.")
        wait = self.running.detector.look()
        if (wait and wait.kind == "secret") or self.running.terminal.expects_secret():
            raise TtylError(f"Job {self.id} asks for a secret, which only the user can answer.")

    async def type(self, text: str) -> None:
        self.check_typing()
        self.running.agent_types = True
        self.running.terminal.answer(text.replace("\r\n", "\r").replace("\n", "\r"))
        self.running.detector.forget()

    async def stop(self) -> None:
        await self.running.stop()


class Jobs:
    def __init__(self) -> None:
        self._local: list[LocalJob] = []
        self.detached: Callable[[], Sequence[Job]] = list
        """Lists the jobs on other hosts, those of earlier runs too, without connecting."""

    def adopt(self, running: Command) -> LocalJob:
        self._local.append(LocalJob(f"j{len(self._local) + 1}", running))
        return self._local[-1]

    def all(self) -> list[Job]:
        return [*self._local, *self.detached()]

    def local(self) -> list[LocalJob]:
        """Those that end with this run."""
        return list(self._local)

    def get(self, job_id: str) -> Job:
        jobs = {job.id: job for job in self.all()}
        if job_id not in jobs:
            raise TtylError(f"There is no job {job_id!r}. Jobs: {', '.join(jobs) or 'none'}.")
        return jobs[job_id]
