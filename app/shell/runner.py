"""Runs batches of local commands, and makes sure that none outlives ttyl unasked."""

import asyncio
import math
import os
import shutil
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ttyl.errors import TtylError
from ttyl.shell.command import Command, Origin, Surroundings
from ttyl.shell.environment import environment
from ttyl.shell.jobs import Jobs
from ttyl.shell.logs import log_dir, prune_logs
from ttyl.shell.safety.syntax import is_prompt_prone
from ttyl.shell.summary import CommandResult, Summary

LONGEST_COMMAND = 128 * 1024 - 1  # Linux's limit for one argument


@dataclass(frozen=True)
class RunOptions:
    cwd: Path
    timeout: float = math.inf  # for each command
    interactive: bool = False
    detach: bool = False
    by_user: bool = False  # `!cmd`: the user's own credentials, pager and editor apply
    sandboxed: Collection[str] = ()  # the commands that run inside the sandbox


def check_batch(commands: list[str], *, detach: bool) -> None:
    if not commands or not all(command.strip() for command in commands):
        raise TtylError("A command is empty.")
    if detach and len(commands) > 1:
        raise TtylError("`detach` takes one command, not a list.")
    for command in commands:
        if "\0" in command:
            raise TtylError("A command cannot hold a NUL character.")
        try:
            size = len(os.fsencode(command))
        except UnicodeEncodeError as error:
            raise TtylError(f"A command cannot hold {command[error.start]!a}, which is no character.") from None
        if size > LONGEST_COMMAND:
            raise TtylError("A command can be at most 128 KiB long. Put it in a script file.")


class Runner:
    def __init__(self, workspace: Path, around: Surroundings) -> None:
        self.workspace, self.around = workspace, around
        self.jobs = Jobs()
        self._commands: dict[Command, asyncio.Task[None]] = {}  # all that still have a process, and their clean-up
        self._logged_since_pruning = math.inf

    @property
    def running(self) -> list[Command]:
        """Oldest first, jobs included."""
        return [command for command in self._commands if not command.finished.done()]

    def folder(self, cwd: str | None) -> Path:
        folder = self.workspace / os.path.expanduser(cwd or ".")
        if not os.path.isdir(folder):
            raise TtylError(f"The working directory {folder} does not exist.")
        return folder

    async def run(self, summary: Summary, options: RunOptions, origin: Origin) -> None:
        """Run the summary's commands in order, and fill in their results. A cancel leaves them truthful."""
        for result in summary.commands:
            if len(summary.commands) > 1 and origin.tool_call_id:
                self.around.channel.emit(origin.chunk("notice", f"$ {result.command}"))
            await self.see_through(self._start(result, options, origin), summary, detach=options.detach)
            if result.exit_code is None or summary.job_id:
                return

    async def see_through(self, command: Command, summary: Summary, *, detach: bool = False) -> None:
        """Wait until `command` has ended or become a job."""
        if detach:
            command.move_to_background()
        try:
            await asyncio.wait([command.finished, command.in_background], return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            await command.stop()
            raise
        if command.finished.done():
            command.finished.result()
            return
        summary.job_id = self.jobs.adopt(command).id
        # The job goes on writing its own result; this answer is a copy of how things stand.
        position = next(index for index, result in enumerate(summary.commands) if result is command.result)
        answer = summary.commands[position] = CommandResult(**vars(command.result))
        command.capture.report(answer)
        if command.delegated and command.detector.wait:
            answer.pending_prompt = command.detector.wait.prompt
            answer.warn("The user leaves this question to you: answer it with job_type.")

    def _start(self, result: CommandResult, options: RunOptions, origin: Origin) -> Command:
        settings = self.around.config.exec
        argv = ["bash" if shutil.which("bash") else "/bin/sh", "-c", "--", result.command]
        env = environment(options.cwd, settings.pass_env, by_user=options.by_user, interactive=options.interactive)
        pty = options.interactive or options.by_user or is_prompt_prone(result.command)
        with ExitStack() as resources:
            if result.command in options.sandboxed:
                from ttyl.shell import sandbox

                argv = resources.enter_context(sandbox.wrap(argv, self.workspace, options.cwd))
            command = Command(result, argv, env, options.cwd, self.around, origin, pty=pty, timeout=options.timeout)
            self.track(command, resources.pop_all())
        return command

    def track(self, command: Command, resources: ExitStack | None = None) -> None:
        """Clean up after `command` once its last process is gone, which may be long after its shell."""

        async def clean_up() -> None:
            with resources or ExitStack():
                await asyncio.wait([command.finished])
                await command.process.empty.wait()
                await command.stop()
            await self._prune_after(command)
            del self._commands[command]

        self._commands[command] = asyncio.create_task(clean_up())

    async def _prune_after(self, command: Command) -> None:
        """After the first command, and then whenever a tenth of the allowance, or a hundred logs, have come since."""
        allowance = self.around.config.exec.all_logs_bytes
        self._logged_since_pruning += max(command.capture.log.size, allowance / 1000)
        if self._logged_since_pruning >= allowance / 10:
            self._logged_since_pruning = 0
            await asyncio.to_thread(prune_logs, log_dir(), allowance)

    async def close(self) -> None:
        for job in self.jobs.local():
            if job.kept and job.is_running:
                job.running.release()
        clean_ups = list(self._commands.values())
        await asyncio.gather(*(command.stop() for command in self._commands), *clean_ups)
