"""Commands that are detached on a host, and so outlive the connection and ttyl."""

import asyncio
import os
import time
from contextlib import suppress
from shlex import quote

from ttyl.errors import TtylError
from ttyl.shell.command import Origin
from ttyl.shell.jobs import JobStatus
from ttyl.shell.runner import Runner
from ttyl.shell.ssh.batch import Batch
from ttyl.shell.ssh.host import Allowance, Host
from ttyl.shell.ssh.launch import RUN_COMMAND, Launch
from ttyl.shell.ssh.ledger import KEEP_DAYS, JobRecord
from ttyl.shell.ssh.line import script
from ttyl.shell.summary import Summary

_PATIENCE = 30  # seconds for the host to answer, the user's part of a login aside
_ORIGIN = Origin("job")


async def detach(batch: Batch, summary: Summary, launch: Launch, shown_command: str) -> None:
    job_id, host, result = f"r{os.urandom(4).hex()}", batch.host.name, summary.commands[0]
    folder = (await batch.fetch(f"{script('job')}prepare_job {job_id} {KEEP_DAYS} 2>&1")).strip()
    if not folder.endswith(f"/{job_id}"):
        raise TtylError(f"The job's folder could not be made on {host}: {folder}")
    record = JobRecord(job_id, host, shown_command, folder, launch.sudo, time.time(), time.time())
    record.save()  # first, so that the job can be found whatever happens to this run
    try:
        await batch.run(summary, launch.code(f'{script("job")}start_job {quote(folder)} {quote(RUN_COMMAND)} "$1"'))
    finally:
        if result.exit_code == 0:
            result.exit_code, summary.job_id = None, job_id
        elif result.not_run or result.pending_prompt is not None or (result.exit_code and not result.timed_out):
            record.forget()
        else:
            result.warn(f"It may have started, as job {job_id}.")


class RemoteJob:
    def __init__(self, record: JobRecord, host: Host, runner: Runner) -> None:
        self.id, self.command = record.id, record.command
        self.host: str | None = record.host
        self._record, self._host, self._runner = record, host, runner
        self._folder = quote(record.folder)

    async def status(self, *, log_in: bool = False) -> JobStatus:
        record, warning = self._record, None
        code = f"{script('job')}job_state {self._folder}"
        if log_in:
            self._note(await self._fetch(code))
        elif record.state != "finished":
            try:
                self._note(await self._host.peek(code))
            except (TtylError, OSError) as error:
                warning = f"{error} This is the last state known."
        return JobStatus(
            self.id, self.command, self.host, record.state, record.exit_code, None, record.output_bytes, warning
        )

    async def read(self, offset: int, size: int) -> bytes:
        """A secret is struck byte for byte, so that offsets hold. One may lie across either end of the piece."""
        secrets = [secret.value for secret in self._runner.around.vault.secrets]
        margin = max(map(len, secrets), default=0)
        start = max(0, offset - margin)
        data = await self._fetch(f"tail -c +{start + 1} {self._folder}/out | head -c {offset - start + size + margin}")
        for secret in sorted(secrets, key=len, reverse=True):
            data = data.replace(secret, b"*" * len(secret))
        return data[offset - start :][:size]

    async def wait(self, timeout: float) -> None:
        deadline, pause = time.monotonic() + timeout, 0.02
        while (await self.status(log_in=True)).state == "running" and (left := deadline - time.monotonic()) > 0:
            await asyncio.sleep(min(left, pause))
            pause = min(1.5 * pause, 1)

    def check_typing(self) -> None:
        raise TtylError(f"Job {self.id} is detached on {self.host}, where it has no terminal to type into.")

    async def type(self, text: str) -> None:
        self.check_typing()

    async def stop(self) -> None:
        if (await self.status(log_in=True)).state != "running":
            return
        summary = Summary.of([f"stop job {self.id}: {self.command:.200}"])
        code = Launch(sudo=self._record.sudo).code(f"{script('processes')}{script('job')}stop_job {self._folder}")
        await Batch(self._host, self._runner, _ORIGIN, _PATIENCE).run(summary, code)
        if summary.exit_status:
            raise TtylError(
                f"Job {self.id} may still be running on {self.host}: stopping it ended as {summary.outcome}."
            )

    async def _fetch(self, code: str) -> bytes:
        return await self._host.fetch(code, Allowance(_PATIENCE), _ORIGIN)

    def _note(self, printed: bytes) -> None:
        life, size, *code = printed.split()
        record, was = self._record, self._record.state
        record.output_bytes = int(size)
        if code and code[0].isdigit():
            record.state, record.exit_code = "finished", int(code[0])
        elif record.state != "finished":  # its files may have been cleaned up since
            record.state = "running" if life == b"alive" else "lost"
        if record.state != was or (record.state == "running" and time.time() - record.noted > 3600):
            record.noted = time.time()
            with suppress(OSError):  # the host has the truth, and is asked again next time
                record.save()
