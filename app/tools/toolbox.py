"""Calling tools. Whatever happens, a call that starts gets a truthful result."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ttyl.errors import TtylError
from ttyl.events import ToolFinished, ToolResult, ToolStarted
from ttyl.shell.gate import DeniedError
from ttyl.tools.arguments import checked
from ttyl.tools.base import Call, Tool, Workbench

_MOST_AT_ONCE = 8


class Toolbox:
    def __init__(self, bench: Workbench, tools: Iterable[Tool]) -> None:
        self.bench = bench
        self.tools: dict[str, Tool] = {}
        self.add(tools)

    def add(self, tools: Iterable[Tool]) -> None:
        for tool in tools:
            if self.tools.setdefault(tool.name, tool) is not tool:
                raise TtylError(f"There is already a tool called {tool.name!r}. Give the new one another name.")

    async def call_all(self, calls: Sequence[Call]) -> None:
        """In order; but neighbours that change nothing run side by side."""
        if len(calls) == 1:
            await self.call(calls[0])
            return
        groups: list[list[Call]] = []
        group_is_harmless = False
        for call in calls:
            harmless = self._changes_nothing(call)
            if not (harmless and group_is_harmless and len(groups[-1]) < _MOST_AT_ONCE):
                groups.append([])
            groups[-1].append(call)
            group_is_harmless = harmless
        for group in groups:
            async with asyncio.TaskGroup() as tasks:
                for call in group:
                    tasks.create_task(self.call(call))

    async def call(self, call: Call) -> ToolResult:
        try:
            tool = self._resolve(call)
        except TtylError as error:
            call.emit(ToolStarted(call.id, call.name, "", call.arguments))
            return self._finish(call, ToolResult(str(error), "failed", "invalid call", preview=str(error)))
        call.emit(ToolStarted(call.id, call.name, tool.title(call.arguments), call.arguments))
        try:
            result = await tool.run(call)
        except asyncio.CancelledError:
            unfinished = ToolResult("The user cancelled this call before it finished.", "cancelled", "cancelled")
            self._finish(call, call.if_cancelled or unfinished)
            raise
        except DeniedError as denial:
            result = ToolResult(str(denial), denial.status, "denied", preview=str(denial))
        except Exception as error:  # even a fault of our own must not cost the conversation its result
            message = str(error) if isinstance(error, TtylError | OSError) else f"The tool failed: {error!r}"
            result = ToolResult(message, "failed", "failed", preview=message)
        if not tool.output_schema:
            redact = self.bench.runner.around.vault.redact
            result = replace(result, text=redact(result.text), preview=redact(result.preview), diff=redact(result.diff))
        return self._finish(call, result)

    def _resolve(self, call: Call) -> Tool:
        if call.name not in self.tools:
            raise TtylError(f"There is no tool called {call.name!r}. Tools: {', '.join(self.tools)}.")
        tool = self.tools[call.name]
        call.arguments = checked(call.arguments, tool.parameters)
        return tool

    def _changes_nothing(self, call: Call) -> bool:
        try:
            return self._resolve(call).changes_nothing(call.arguments)
        except TtylError:
            return False

    @staticmethod
    def _finish(call: Call, result: ToolResult) -> ToolResult:
        call.emit(ToolFinished(call.id, call.name, result))
        return result
