"""One MCP tool call at work: its progress, and its questions under either generation of the protocol."""

import asyncio
import os
import time
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any

import mcp_types as types
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from ttyl.events import ToolOutput, ToolResult
from ttyl.surfaces.serving.forms import Filled, Form
from ttyl.surfaces.serving.tail import UPDATE_SECONDS, Tail
from ttyl.tools.mcp_server import Context

_HEARTBEAT_SECONDS = 5  # many clients restart their timeout at each progress notification
_MOST_ROUNDS = 10  # the SDK's client gives up on a call that comes back more often for input


class McpCall:
    """Since protocol 2026-07-28 a server sends no requests. It answers the call with its question instead, and the
    client repeats the call with the answer. So one call can span several requests, and runs on between them.
    """

    def __init__(self, context: Context, work: Callable[[str], Coroutine[Any, Any, ToolResult]]) -> None:
        self.id = os.urandom(12).hex()
        self._context = context
        self._output, self._notice = Tail(4000), ""
        self._questions: dict[str, tuple[Form, asyncio.Future[Filled | None]]] = {}
        self._rounds = self._reports = 0
        self._changed = asyncio.Event()
        self.task = asyncio.create_task(work(self.id))
        self.task.add_done_callback(lambda _: self._changed.set())

    @property
    def has_progress(self) -> bool:
        return "progress_token" in (self._context.meta or {})

    def show(self, chunk: ToolOutput) -> None:
        self._output.add(chunk)
        self._changed.set()

    def stand_by(self, notice: str) -> None:
        """Say what the call waits for, at once and with every heartbeat. Empty when it no longer does."""
        if notice != self._notice:
            self._notice = notice
            self._changed.set()

    async def elicit(self, form: Form) -> Filled | None:
        """None if the client cannot show it."""
        session = self._context.session
        elicitation = session.client_capabilities and session.client_capabilities.elicitation
        if not elicitation or (elicitation.url is not None and elicitation.form is None):
            return None
        if self._context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            return await self._ask_with_result(form)
        with suppress(MCPError, ValidationError):
            return _filled(await session.elicit_form(form.message, form.schema, self._context.request_id))
        return None

    async def _ask_with_result(self, form: Form) -> Filled | None:
        if self._rounds >= _MOST_ROUNDS:
            return None
        key = os.urandom(6).hex()  # so that a late answer is never given to the next question
        self._questions[key] = form, asyncio.get_running_loop().create_future()
        self._changed.set()
        try:
            return await self._questions[key][1]
        finally:
            del self._questions[key]

    def resume(self, context: Context, responses: Mapping[str, Any]) -> None:
        self._context = context
        for key, (_, filled) in self._questions.items():
            if not filled.done() and (key in responses or self._rounds >= _MOST_ROUNDS):
                try:
                    filled.set_result(_filled(types.ElicitResult.model_validate(responses.get(key))))
                except ValidationError:
                    filled.set_result(None)

    async def attend(self) -> ToolResult | types.InputRequiredResult:
        """Report progress until there is a result or a question."""
        said, beat_at = "", time.monotonic() + _HEARTBEAT_SECONDS
        while not self.task.done():
            self._changed.clear()
            if forms := {key: form for key, (form, filled) in self._questions.items() if not filled.done()}:
                return self._input_required(forms)
            news = self._output.take()
            if news or self._notice != said or time.monotonic() >= beat_at:
                said, beat_at = self._notice, time.monotonic() + _HEARTBEAT_SECONDS
                self._reports += 1
                message = "\n".join(filter(None, (news, said))) or None
                await self._context.session.report_progress(self._reports, None, message)
                await asyncio.wait([self.task], timeout=UPDATE_SECONDS)
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout(beat_at - time.monotonic()):
                        await self._changed.wait()
        return self.task.result()

    def _input_required(self, forms: dict[str, Form]) -> types.InputRequiredResult:
        self._rounds += 1
        requests: types.InputRequests = {
            key: types.ElicitRequest(
                params=types.ElicitRequestFormParams(message=form.message, requested_schema=form.schema)
            )
            for key, form in forms.items()
        }
        return types.InputRequiredResult(input_requests=requests, request_state=self.id)


def _filled(result: types.ElicitResult) -> Filled:
    return Filled(result.action == "accept", result.content or {})
