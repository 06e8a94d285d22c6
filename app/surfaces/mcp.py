"""`ttyl mcp`: the shell's tools for any MCP client."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, cast

from mcp.server.stdio import stdio_server
from mcp_types import INVALID_REQUEST, InputRequiredResult

from ttyl.approvals import Approval, ChoiceAsk, PermissionAsk, PromptAsk, Reply
from ttyl.channel import Channel
from ttyl.events import ToolOutput, ToolResult
from ttyl.surfaces.launch import Launch
from ttyl.surfaces.serving import forms
from ttyl.surfaces.serving.advice import with_advice
from ttyl.surfaces.serving.asking import SideBySideBroker, first_answer
from ttyl.surfaces.serving.desk import Desk, how_to_answer
from ttyl.surfaces.serving.mcp_call import McpCall
from ttyl.surfaces.serving.stdio import LONGEST_MESSAGE, serve_stdio
from ttyl.tools.base import Call, Workbench
from ttyl.tools.mcp_server import Context, build_server
from ttyl.tools.shell_kit import shell_tools
from ttyl.tools.toolbox import Toolbox

_INSTRUCTIONS = """\
A shell whose commands never hang on a question. Prefer it for whatever may prompt: sudo, ssh, installers, REPLs.
Never ask the user for a password, and never put one in a command. When a result says that a command waits for one, \
tell the user to run `ttyl answer` in another terminal, then call job_wait."""
# How long a call waits for somebody to start `ttyl answer`, with and without progress to tell them of it.
_PATIENCE_SECONDS = {True: 20, False: 5}
_ABANDONED_SECONDS = 3600  # after which a result is dropped if the client has not come back for it


class _UnattendedError(Exception):
    pass


def run(launch: Launch) -> int:
    return asyncio.run(_run(launch))


async def _run(launch: Launch) -> int:
    server = _Server(launch)
    await server.desk.open()
    return await serve_stdio(server.serve, server.close)


class _Server:
    def __init__(self, launch: Launch) -> None:
        self.desk = Desk()
        self._calls: dict[str, McpCall] = {}
        self._left_to_desk: list[PromptAsk] = []  # the asks that the client cannot show
        self._job_calls: set[str] = set()
        self._bench = Workbench.assemble(
            launch.workspace, launch.config(), SideBySideBroker(self), Channel(self._route)
        )
        self._bench.runner.around.agent_attending = True  # a client can call job_type at any time
        self._toolbox = Toolbox(self._bench, shell_tools(self._bench))

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        server = build_server(list(self._toolbox.tools.values()), self._on_request, instructions=_INSTRUCTIONS)
        lines = cast(Any, _Lines(reader, writer))
        async with stdio_server(lines, lines) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    async def close(self) -> None:
        self.desk.close()
        tasks = [call.task for call in self._calls.values()]
        for task in tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._bench.close()

    def _route(self, chunk: ToolOutput) -> None:
        if call := self._calls.get(chunk.tool_call_id or ""):
            call.show(chunk)

    async def _on_request(
        self, name: str, arguments: dict[str, Any], context: Context
    ) -> ToolResult | InputRequiredResult:
        params = context.params or {}
        if not (state := params.get("requestState")):
            call = McpCall(context, lambda call_id: self._work(Call(call_id, name, arguments, _ignore, "program")))
            self._calls[call.id] = call
        elif state in self._calls:
            call = self._calls[state]
            call.resume(context, params.get("inputResponses") or {})
        else:
            return ToolResult("The call that this answers is over. Nothing was run again.", "failed")
        try:
            outcome = await call.attend()
        except asyncio.CancelledError:
            call.task.cancel()
            call.task.add_done_callback(lambda _: self._calls.pop(call.id, None))
            raise
        if isinstance(outcome, ToolResult):
            self._calls.pop(call.id, None)
        else:
            later = asyncio.get_running_loop().call_later
            call.task.add_done_callback(lambda _: later(_ABANDONED_SECONDS, self._calls.pop, call.id, None))
        return outcome

    async def _work(self, call: Call) -> ToolResult:
        if call.name.startswith("job_"):
            self._job_calls.add(call.id)
            self._post_notices()
        try:
            return with_advice(await self._toolbox.call(call), self._asks_behind(call.id))
        finally:
            self._job_calls.discard(call.id)

    def _asks_behind(self, call_id: str) -> list[PromptAsk]:
        """Those of the call's own commands; for a job tool, also those of the jobs."""
        jobs = [job.running.terminal for job in self._bench.runner.jobs.local()] * (call_id in self._job_calls)
        return [ask for ask in self._left_to_desk if ask.tool_call_id == call_id or ask.terminal in jobs]

    def _post_notices(self) -> None:
        for call in self._calls.values():
            call.stand_by("\n".join(map(how_to_answer, self._asks_behind(call.id))))

    # What follows is the Responder.

    async def approve(self, ask: PermissionAsk) -> Approval | None:
        """Only the guard asks here: the client has permissions of its own."""
        call = self._calls.get(ask.tool_call_id or "")
        with suppress(TimeoutError):
            async with asyncio.timeout(self._bench.config.prompts.expiry):
                if call and (filled := await call.elicit(forms.permission_form(ask))):
                    return Approval(filled.accepted and filled.values.get("allow") is True)
        return None

    async def reply(self, ask: PromptAsk) -> Reply | None:
        with suppress(_UnattendedError):
            return await first_answer(self.desk.reply(ask), self._ask_client(ask))
        return None

    async def choose(self, ask: ChoiceAsk) -> None:
        """None of the shell's tools asks this."""

    async def _ask_client(self, ask: PromptAsk) -> Reply | None:
        call, form = self._calls.get(ask.tool_call_id or ""), forms.prompt_form(ask)
        if call and form and (filled := await call.elicit(form)):
            return forms.prompt_reply(ask, filled)
        self._left_to_desk.append(ask)
        self._post_notices()
        try:
            while True:  # until the ask is answered at the desk, or withdrawn
                await asyncio.sleep(_PATIENCE_SECONDS[bool(call and call.has_progress)])
                if not self.desk.is_attended:
                    self._turn_into_job(ask)
        finally:
            self._left_to_desk.remove(ask)
            self._post_notices()

    def _turn_into_job(self, ask: PromptAsk) -> None:
        """The call returns, so that the agent can tell the user. The question stays open."""
        for command in self._bench.runner.running:
            if command.terminal is ask.terminal and command.origin.by_agent:
                return command.move_to_background()
        raise _UnattendedError  # an ssh login, which cannot be a job; nothing has run yet


def _ignore(event: object) -> None:
    """The client learns of a call's start and end from the protocol itself."""


class _Lines:
    """Streams as the text files that the SDK's transport expects."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def __aiter__(self) -> AsyncIterator[str]:
        while True:
            try:
                line = await self._reader.readline()
            except ValueError:
                error = {"code": INVALID_REQUEST, "message": f"A message can be at most {LONGEST_MESSAGE >> 20} MiB."}
                await self.write(json.dumps({"jsonrpc": "2.0", "id": None, "error": error}) + "\n")
                continue
            if not line:
                return
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        with suppress(ConnectionError):
            await self._writer.drain()
