"""The agent loop over a model API: stream a reply, run its calls, repeat."""

import asyncio
from collections.abc import Sequence

from ttyl.drivers.base import Turn
from ttyl.drivers.history import Message, as_text, context_tokens, history, shortened
from ttyl.drivers.instructions import system_prompt
from ttyl.drivers.model import Model, ModelError
from ttyl.drivers.prices import Prices
from ttyl.events import Compacted, Emit, Event, Notice, ReasoningDelta, Replied, ReplyPart, Retrying, TextDelta
from ttyl.providers import Endpoint
from ttyl.tools.base import Call, Tool
from ttyl.tools.toolbox import Toolbox

_RETRIES = {"passing": 4, "unreachable": 2}
_LONGEST_WAIT = 300  # a server that asks for more has an outage or a spent quota, which the user should hear of
_COMPACT_AT = 0.85
_SMALLEST_KNOWN_WINDOW = 16_000
_SUMMARY_REQUEST = """\
Summarise the conversation below for yourself, so that you can carry on with the summary alone. Keep the user's \
requests and constraints (the latest word for word), decisions, the files and commands involved, what is done, \
what failed, and the next steps."""


class ApiDriver:
    def __init__(self, endpoint: Endpoint, toolbox: Toolbox, prices: Prices) -> None:
        self._endpoint, self._toolbox, self._prices, self._bench = endpoint, toolbox, prices, toolbox.bench
        self._model = Model(endpoint, toolbox.bench.config)

    async def run(self, turn: Turn) -> None:
        while True:
            turn.check_limits()
            reply = await self._next_reply(turn)
            turn.emit(reply)
            if not reply.parts:
                turn.emit(Notice("The model's reply was empty.", "warning"))
            calls = [part for part in reply.parts if part.kind == "call"]
            await self._toolbox.call_all([Call(c.tool_call_id, c.tool_name, c.arguments, turn.emit) for c in calls])
            steering = turn.take_steering()
            for message in steering:
                turn.emit(message)
            if not calls and not steering:
                return

    async def compact(self, turn: Turn) -> None:
        await self._compact(turn.emit, turn.prompt)

    async def close(self) -> None:
        await self._model.close()

    async def _next_reply(self, turn: Turn) -> Replied:
        if await self._is_nearly_full():
            await self._compact(turn.emit)
        try:
            return await self._converse(turn.emit)
        except ModelError as error:
            if error.kind != "too_long":
                raise
            await self._compact(turn.emit, cause=error)
            return await self._converse(turn.emit)

    async def _converse(self, emit: Emit) -> Replied:
        said: list[str] = []

        def listen(event: Event) -> None:
            if isinstance(event, TextDelta):
                said.append(event.text)
            elif isinstance(event, Retrying):
                said.clear()
            emit(event)

        messages, tools = history(self._bench.conversation.events()), list(self._toolbox.tools.values())
        try:
            return await self._request(system_prompt(self._bench), messages, tools, listen)
        except (asyncio.CancelledError, ModelError):
            if said:  # the user has read it, so the model should know that it was said
                emit(Replied((ReplyPart("text", "".join(said)),), self._endpoint.model))
            raise

    async def _request(self, system: str, messages: Sequence[Message], tools: Sequence[Tool], emit: Emit) -> Replied:
        attempt = 0
        while True:
            try:
                return await self._model.reply(system, messages, tools, emit)
            except ModelError as error:
                attempt += 1
                delay = 2 ** (attempt - 2) if error.retry_after is None else error.retry_after
                if delay > _LONGEST_WAIT:
                    raise ModelError(f"{error} It asks to wait {delay:.0f} s.", "final") from error
                if attempt > _RETRIES.get(error.kind, 0):
                    raise
                emit(Retrying(str(error), attempt, delay))
                await asyncio.sleep(delay)

    async def _is_nearly_full(self) -> bool:
        tokens, window = context_tokens(self._bench.conversation.events()), self._bench.config.context_window
        if not window and tokens > _SMALLEST_KNOWN_WINDOW:
            window = (await self._prices.look_up(self._endpoint.model)).context_window
        return bool(window) and tokens > _COMPACT_AT * (window or 0) and self._has_a_past()

    def _has_a_past(self) -> bool:
        return any(not isinstance(message, str) for message in history(self._bench.conversation.events()))

    async def _compact(self, emit: Emit, focus: str = "", cause: ModelError | None = None) -> None:
        messages = history(self._bench.conversation.events())
        if not self._has_a_past() and len(messages) < 2:
            raise cause or ModelError("There is nothing to compact yet.", "final")

        def unseen(event: Event) -> None:
            if not isinstance(event, TextDelta | ReasoningDelta):
                emit(event)

        emit(Notice("Summarising the conversation to free up context…"))
        # The message that is yet to be answered is kept word for word, unless it is what does not fit.
        latest = f"\n\n{as_text(messages[-1], 40_000)}" if isinstance(messages[-1], str) else ""
        transcript = "\n\n".join(as_text(message, 8000) for message in messages)
        while True:
            request = f"{_SUMMARY_REQUEST} {focus}\n\n<conversation>\n{transcript}\n</conversation>"
            try:
                reply = await self._request("You summarise conversations.", [request], [], unseen)
                break
            except ModelError as error:
                if error.kind != "too_long" or len(transcript) < 2000:
                    raise
                transcript = shortened(transcript, len(transcript) // 2)
        summary = "\n".join(part.text for part in reply.parts if part.kind == "text")
        if not summary.strip():
            raise ModelError("The model gave no summary, so the conversation is unchanged.", "final")
        emit(Compacted(summary + latest))
