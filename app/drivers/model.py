"""One streamed request to a model API: the only module that knows lm15."""

import asyncio
import json
import os
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import lm15
from lm15 import serde
from lm15.transports import StdlibAsyncTransport

from ttyl import __version__, records
from ttyl.config import Config
from ttyl.drivers.history import Message
from ttyl.errors import TtylError
from ttyl.events import Emit, Notice, ReasoningDelta, Replied, ReplyPart, TextDelta, ToolFinished, Usage
from ttyl.providers import PROVIDERS, Endpoint
from ttyl.text import one_line, well_formed
from ttyl.tools.arguments import UNPARSED
from ttyl.tools.base import Tool

_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")  # OpenSSL reads SSL_CERT_* itself
_TOO_LONG = re.compile(r"context (length|window|size)|too many tokens|prompt is too long", re.IGNORECASE)
_BREATH_SECONDS = 0.0003  # a fast answer arrives in one read, and must not keep the event loop from the keyboard
_PASSING_STREAM_ERRORS = ("rate_limit", "server", "timeout", "transport", "provider")


class ModelError(TtylError):
    def __init__(
        self, message: str, kind: Literal["passing", "unreachable", "too_long", "final"], wait: float | None = None
    ) -> None:
        super().__init__(message)
        self.kind, self.retry_after = kind, wait


class Model:
    def __init__(self, endpoint: Endpoint, config: Config) -> None:
        self._endpoint, self._api = endpoint, PROVIDERS[endpoint.provider].api
        self._transport = StdlibAsyncTransport(
            read_timeout=config.stall_timeout,
            ca_bundle=next(filter(None, map(os.environ.get, _CA_VARIABLES)), None),
            user_agent=f"ttyl/{__version__}",
        )
        # Always with a key: without one, lm15 would go looking for other programs' saved logins.
        options: dict[str, Any] = {"api_key": endpoint.key or "none", "base_url": endpoint.url}
        if endpoint.provider in ("openrouter", "ollama"):
            options["compat"] = endpoint.provider
        client = {
            "anthropic": lm15.AsyncAnthropicLM,
            "responses": lm15.AsyncOpenAILM,
            "chat": lm15.AsyncOpenAIChatLM,
            "gemini": lm15.AsyncGeminiLM,
        }[self._api]
        self._client = client(transport=self._transport, **options)
        self._takes_images = True
        routed_to_claude = endpoint.provider == "openrouter" and "anthropic/" in endpoint.name
        self._settings = lm15.Config(
            cache=lm15.CacheConfig(prefix="history") if self._api == "anthropic" else None,  # the others cache unasked
            reasoning=lm15.Reasoning(config.reasoning, summary=None if config.reasoning == "off" else "auto")
            if config.reasoning
            else None,
            extensions={"cache_control": {"type": "ephemeral"}} if routed_to_claude else None,
        )

    async def close(self) -> None:
        await self._transport.aclose()

    async def reply(self, system: str, messages: Sequence[Message], tools: Sequence[Tool], emit: Emit) -> Replied:
        """Emits the deltas and the usage, and returns the whole reply."""
        has_images = any(isinstance(message, ToolFinished) and message.result.images for message in messages)
        if has_images and self._takes_images:
            try:
                return await self._reply(system, messages, tools, emit)
            except ModelError as error:
                if not isinstance(error.__cause__, lm15.InvalidRequestError) or error.kind != "final":
                    raise
                self._takes_images = False  # or one image would fail every later request too
                emit(Notice(f"{error} Going on without images.", "warning"))
        return await self._reply(system, list(map(_without_images, messages)), tools, emit)

    async def _reply(self, system: str, messages: Sequence[Message], tools: Sequence[Tool], emit: Emit) -> Replied:
        try:
            offered = tuple(lm15.FunctionTool(tool.name, tool.description, tool.parameters) for tool in tools)
            request = lm15.Request(
                self._endpoint.name, self._wire(messages), well_formed(system), offered, self._settings
            )
            response, arguments = await self._stream(request, emit)
        except lm15.LM15Error as error:
            raise self._explained(error) from error
        except (ValueError, TypeError, AttributeError, KeyError, RecursionError) as error:
            raise ModelError(f"{self._endpoint.url} sent a reply that cannot be read ({error}).", "passing") from error
        except OSError as error:
            raise ModelError(f"The request could not be sent ({error}). Check the CA variables.", "final") from error
        emit(self._usage(response.usage))
        if response.finish_reason in ("length", "content_filter"):
            why = "its length limit" if response.finish_reason == "length" else "the provider's content filter"
            emit(Notice(f"The reply was cut off by {why}.", "warning"))
        used_ids = {message.tool_call_id for message in messages if isinstance(message, ToolFinished)}
        parts = (_own_part(part, arguments, used_ids) for part in response.message.parts)
        return Replied(tuple(filter(None, parts)), self._endpoint.model)

    async def _stream(self, request: lm15.Request, emit: Emit) -> tuple[lm15.Response, list[str]]:
        """The response, and the text of each call's arguments."""
        fragments: dict[int, list[str]] = {}

        async def without_argument_text() -> Any:
            # lm15 would parse a call's arguments anew at every fragment, which is quadratic for a large file.
            async for event in source:
                if event.type == "delta" and event.delta.type == "tool_call":
                    fragments.setdefault(event.delta.part_index, []).append(event.delta.input)
                    event = replace(event, delta=replace(event.delta, input=""))
                yield event

        source: Any = self._client.stream(request)
        try:
            async with lm15.AsyncResponseStream(without_argument_text(), request) as stream:
                next_breath = 0.0
                async for event in stream.events():
                    if event.type == "delta" and event.delta.type in ("text", "thinking"):
                        text = well_formed(getattr(event.delta, "text", ""))
                        emit(TextDelta(text) if event.delta.type == "text" else ReasoningDelta(text))
                    if time.monotonic() > next_breath:
                        await asyncio.sleep(0)
                        next_breath = time.monotonic() + _BREATH_SECONDS
                return await stream.response(), ["".join(fragments[index]) for index in sorted(fragments)]
        finally:
            await source.aclose()

    def _wire(self, messages: Sequence[Message]) -> tuple[lm15.Message, ...]:
        turns: list[tuple[lm15.Role, list[Any]]] = []
        loose_images: list[lm15.ImagePart] = []  # Chat Completions takes images only from the user
        for message in [*messages, None]:
            role: lm15.Role
            parts: list[Any]
            if loose_images and not isinstance(message, ToolFinished):
                turns.append(("user", [lm15.TextPart("[The images that you read:]"), *loose_images]))
                loose_images = []
            if message is None:
                break
            if isinstance(message, str):
                role, parts = "user", [lm15.TextPart(well_formed(message))]
            elif isinstance(message, Replied):
                # Reasoning and its signatures mean something only to the model that wrote them.
                own = message.model == self._endpoint.model
                role, parts = "assistant", list(filter(None, (_wire_part(part, own) for part in message.parts)))
            else:
                result = message.result
                images = [lm15.ImagePart(media_type=image.media_type, data=image.base64) for image in result.images]
                if self._api == "chat":
                    loose_images, images = loose_images + images, []
                content: tuple[Any, ...] = (lm15.TextPart(well_formed(result.text) or "(empty)"), *images)
                is_error = result.status not in ("ok", "cancelled") and not result.text.startswith("{")
                role, parts = "tool", [lm15.ToolResultPart(message.tool_call_id, content, message.tool_name, is_error)]
            if turns and turns[-1][0] == role:
                turns[-1][1].extend(parts)
            elif parts:
                turns.append((role, parts))
        return tuple(lm15.Message(role, tuple(parts)) for role, parts in turns)

    def _usage(self, usage: lm15.Usage) -> Usage:
        read, written = usage.cache_read_tokens or 0, usage.cache_write_tokens or 0
        input_tokens = (usage.input_tokens or 0) + (read + written if self._api == "anthropic" else 0)
        output_tokens = (usage.output_tokens or 0) + (usage.reasoning_tokens or 0 if self._api == "gemini" else 0)
        return Usage(self._endpoint.model, input_tokens, output_tokens, read, written)

    def _explained(self, error: lm15.LM15Error) -> ModelError:
        endpoint = self._endpoint
        detail = one_line(error.message.partition("\n\n")[0], 400).rstrip(".")
        detail = detail.replace(endpoint.key, "[key]") if len(endpoint.key) > 7 else detail
        status = f" (HTTP {error.status})" if error.status else ""
        if isinstance(error, lm15.ContextLengthError) or (error.status in (400, 413) and _TOO_LONG.search(detail)):
            return ModelError(f"The conversation is too long for {endpoint.model}: {detail}.", "too_long")
        if isinstance(error, lm15.AuthError):
            variable = (*PROVIDERS[endpoint.provider].key_variables, "the server's settings")[0]
            return ModelError(f"{endpoint.url} rejected the API key{status}: {detail}. Check {variable}.", "final")
        if isinstance(error, lm15.StreamAssemblyError):
            return ModelError(f"The reply from {endpoint.url} was cut short or is not a model's stream.", "passing")
        if isinstance(error, lm15.TransportError) and re.search(r"to connect|connecting to|TLS|proxy", detail):
            return ModelError(f"Cannot reach {endpoint.url}: {detail}.", "unreachable")
        if isinstance(error, lm15.TransportError):
            return ModelError(f"The reply from {endpoint.url} stalled or was cut short: {detail}.", "passing")
        passing = isinstance(error, lm15.RETRYABLE_ERRORS) or (
            not error.status and error.code in _PASSING_STREAM_ERRORS
        )
        message = f"{endpoint.model} answered with an error{status}: {detail}."
        return ModelError(message, "passing" if passing else "final", error.retry_after)


def _without_images(message: Message) -> Message:
    if not (isinstance(message, ToolFinished) and message.result.images):
        return message
    text = f"{message.result.text}\n[The image is left out: this model's API refused it.]"
    return replace(message, result=replace(message.result, text=text, images=()))


def _own_part(part: Any, arguments: list[str], used_ids: set[str]) -> ReplyPart | None:
    state = tuple(serde.continuation_to_dict(each) for each in part.continuation)
    if part.type != "tool_call":
        text = well_formed(part.text) if part.type in ("text", "thinking", "refusal") else ""
        kind: Literal["text", "reasoning"] = "reasoning" if part.type == "thinking" else "text"
        return ReplyPart(kind, text, provider_state=state) if text or state else None
    # Some servers number their calls afresh in each reply, and a later provider may be strict about the alphabet.
    is_usable = part.id not in used_ids and re.fullmatch(r"[\w-]{1,64}", part.id, re.ASCII)
    call_id = part.id if is_usable else f"call_{os.urandom(8).hex()}"
    used_ids.add(call_id)
    return ReplyPart("call", "", call_id, well_formed(part.name), _parsed(arguments.pop(0)), state)


def _parsed(arguments: str) -> dict[str, Any]:
    try:
        parsed = records.dump(json.loads(arguments.strip() or "{}"))
        json.dumps(parsed, allow_nan=False)
    except (ValueError, RecursionError):
        parsed = None
    return parsed if isinstance(parsed, dict) else {UNPARSED: well_formed(arguments)}


def _wire_part(part: ReplyPart, own: bool) -> Any:
    state = tuple(serde.continuation_from_dict(dict(each)) for each in part.provider_state) if own else ()
    if part.kind == "call":
        return lm15.ToolCallPart(part.tool_call_id, part.tool_name, dict(part.arguments), state)
    if part.kind == "reasoning":
        return lm15.ThinkingPart(part.text, state) if state else None
    return lm15.TextPart(part.text, state) if part.text.strip() or state else None
