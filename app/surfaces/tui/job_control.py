"""The user's hold on running commands: their terminals, the background, and the jobs panel."""

import asyncio
from typing import TYPE_CHECKING

from ttyl.approvals import LiveTerminal
from ttyl.errors import TtylError
from ttyl.shell.command import Command
from ttyl.shell.jobs import Job, LocalJob
from ttyl.shell.runner import Runner
from ttyl.surfaces.tui.outputs import LogOutput, TextOutput
from ttyl.widgets.jobs_panel import JobAction, JobLine, JobsPanel
from ttyl.widgets.picker import Picker
from ttyl.widgets.terminal_screen import TerminalScreen
from ttyl.widgets.viewer import Output, Viewer

if TYPE_CHECKING:
    from ttyl.surfaces.tui.app import TtylApp

_REMOTE_OUTPUT_BYTES = 1 << 20


class JobControl:
    def __init__(self, app: "TtylApp", runner: Runner) -> None:
        self._app, self._runner = app, runner

    def _in_foreground(self) -> list[Command]:
        return [command for command in self._runner.running if not command.in_background.done()]

    def move_to_background(self) -> None:
        if not (commands := self._in_foreground()):
            raise TtylError("No local command is running in the foreground.")
        for command in commands:
            command.move_to_background()

    async def open_terminal(self) -> None:
        if not (commands := self._in_foreground() or self._runner.running):
            raise TtylError("No local command is running.")
        entries = [(command.result.command, command.where) for command in commands]
        index = await self._app.dialogs.show(Picker("Whose terminal?", entries)) if len(commands) > 1 else 0
        if isinstance(index, int):
            await self._visit(commands[index])

    def visit(self, terminal: LiveTerminal) -> asyncio.Future[None] | None:
        command = next((command for command in self._runner.running if command.terminal is terminal), None)
        return asyncio.ensure_future(self._visit(command)) if command else None

    async def _visit(self, command: Command) -> None:
        showing = asyncio.ensure_future(
            self._app.dialogs.show(TerminalScreen(command.terminal, command.result.command))
        )
        try:
            await asyncio.wait([showing, command.finished], return_when=asyncio.FIRST_COMPLETED)
        finally:
            showing.cancel()

    async def show_panel(self) -> None:
        lines = {job.id: JobLine(job.id, _where(job), "…") for job in self._runner.jobs.all()}
        selected = None
        while True:
            panel = JobsPanel(list(lines.values()), selected)
            watchers = [asyncio.create_task(self._watch(job, lines, panel)) for job in self._runner.jobs.all()]
            try:
                chosen = await self._app.dialogs.show(panel)
            finally:
                for watcher in watchers:
                    watcher.cancel()
            if not chosen:
                return
            action, selected = chosen
            await self._act(action, self._runner.jobs.get(selected))

    @staticmethod
    async def _watch(job: Job, lines: dict[str, JobLine], panel: JobsPanel) -> None:
        while True:
            try:
                status = await job.status()
            except TtylError:
                line = JobLine(job.id, _where(job), "unreachable")
            else:
                state = status.state if status.exit_code is None else f"exit {status.exit_code}"
                if status.state == "running":
                    state = "running" if status.pending_prompt is None else "waiting"
                    state += ", kept" if isinstance(job, LocalJob) and job.kept else ""
                line = JobLine(job.id, _where(job), state, status.state == "running")
            if line != lines.get(job.id):
                lines[job.id] = line
                panel.show(list(lines.values()))
            await asyncio.sleep(5 if job.host else 0.25)

    async def _act(self, action: JobAction, job: Job) -> None:
        if action == "stop":
            await job.stop()
        elif action == "output":
            await self._app.dialogs.show(Viewer(f"{job.id}  {_where(job)}", await _output(job)))
        elif isinstance(job, LocalJob) and job.is_running:
            if action == "keep":
                job.kept = not job.kept
            else:
                await self._visit(job.running)


def _where(job: Job) -> str:
    return f"{job.host}: {job.command}" if job.host else job.command


async def _output(job: Job) -> Output:
    if isinstance(job, LocalJob):
        return LogOutput([str(job.log_path)] if job.log_path else [])
    size = (await job.status()).output_bytes
    return TextOutput(await job.read(max(0, size - _REMOTE_OUTPUT_BYTES), _REMOTE_OUTPUT_BYTES))
