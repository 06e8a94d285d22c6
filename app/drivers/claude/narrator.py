"""One turn of Claude Code, told as ttyl's events."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ttyl import events
from ttyl.drivers.claude.launch import TOOL_PREFIX
from ttyl.drivers.claude.live_text import LiveText
from ttyl.drivers.claude.transcript import Entry, as_blocks, blocks, text_of
from ttyl.events import Emit, Event, ReplyPart, ToolFinished, ToolResult, ToolStarted
from ttyl.providers import CLAUDE_CODE
from ttyl.text import one_line

_TITLE_ARGUMENTS = ("pattern", "file_path", "notebook_path", "url", "query", "description", "skill", "subject")
_PREVIEW_CHARACTERS = 1000


class Narrator:
    """A reply is told before the calls that it makes, and each call starts and finishes once."""

    def __init__(self, emit: Emit, model: str) -> None:
        self._emit, self._model = emit, model
        self.live = LiveText()
        self.calls: dict[str, ReplyPart] = {}  # those that a transcript has told of
        self.known_results: dict[str, Mapping[str, Any]] = {}  # fields of results that ttyl knows better
        self.is_over = False  # the transcript has the turn's last line
        self.error = ""
        self._started: set[str] = set()
        self._relayed: set[str] = set()  # calls of ttyl's own tools, which report for themselves
        self._finished: set[str] = set()
        self._parts: list[ReplyPart] = []
        self._message_id: object = None
        self._usage: dict[object, events.Usage] = {}
        self._counted: set[object] = set()
        self._held_reasoning = ""

    def read(self, entries: list[Entry]) -> None:
        for entry in entries:
            if entry["type"] == "assistant" and isinstance(entry.get("message"), dict):
                self._read_assistant(entry)
            elif entry["type"] == "user":
                self._read_user(entry)
            elif entry.get("subtype") == "turn_duration" and not entry.get("isSidechain"):
                self.is_over = True
            elif entry.get("subtype") == "model_fallback" and entry.get("content"):
                self._emit(events.Notice(str(entry["content"]), "warning"))
        if any(part.kind == "call" for part in self._parts):
            self._reply()
        self.show()

    def show(self) -> None:
        """Pass on what the display hook has said."""
        self._drop_void()
        if fresh := self.live.take():
            if any(part.kind != "reasoning" for part in self._parts):
                self._reply()
            self._emit(events.TextDelta(fresh))

    def start(self, call_id: str, name: str, arguments: Mapping[str, Any]) -> None:
        if call_id not in self._started:
            self._started.add(call_id)
            title = next((arguments[key] for key in _TITLE_ARGUMENTS if key in arguments), "")
            self._emit(ToolStarted(call_id, name, str(title), arguments))

    def relay(self, event: Event) -> None:
        """An event from one of ttyl's own tools."""
        if isinstance(event, ToolStarted):
            self._relayed.add(event.tool_call_id)
        self._emit(event)

    @property
    def awaits_results(self) -> bool:
        return bool(self._started - self._finished)

    def count_usage(self) -> None:
        """Every line of a message repeats its usage, and only the last has all of it. Call this between requests."""
        for usage in self._usage.values():
            self._emit(usage)
        self._counted |= self._usage.keys()
        self._usage.clear()

    def finish(self) -> None:
        if self.live.shown.strip():  # the user has read it, so it belongs to the conversation
            self._parts.append(ReplyPart("text", self.live.shown))
        self._reply()
        self.count_usage()

    def _read_assistant(self, entry: Entry) -> None:
        message, aside = entry["message"], bool(entry.get("isSidechain"))
        if entry.get("isApiErrorMessage") and not aside:
            self.error, self.is_over = text_of(blocks(entry)), True
        if entry.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            return
        if not aside:
            self.error, self.is_over = "", False
            if message.get("id") != self._message_id:
                self._reply()
                self._message_id = message.get("id")
        if isinstance(message.get("usage"), dict) and message.get("id") not in self._counted:
            self._usage[message.get("id")] = _usage(f"{CLAUDE_CODE}:{message.get('model')}", message["usage"])
        for part in filter(None, map(_part, blocks(entry))):
            if part.kind == "call":
                self.calls[part.tool_call_id] = part
            if not aside:
                self._add(part)

    def _add(self, part: ReplyPart) -> None:
        if part.kind == "text":
            self._drop_void(part.text)
            if rest := self.live.settle(part.text):
                self._emit(events.TextDelta(rest))
        elif part.kind == "reasoning":
            self._held_reasoning += part.text
        if self._held_reasoning and not self.live.shown:  # or it would cut the text in two
            self._emit(events.ReasoningDelta(self._held_reasoning))
            self._held_reasoning = ""
        self._parts.append(part)

    def _drop_void(self, text: str | None = None) -> None:
        if self.live.drop_void(text):
            self._emit(events.Retrying("Claude Code's reply broke off.", 1, 0))

    def _read_user(self, entry: Entry) -> None:
        content = blocks(entry)
        if text_of(content).startswith("[Request interrupted by user") and not entry.get("isSidechain"):
            self.is_over = True
        for block in content:
            call = self.calls.get(str(block.get("tool_use_id")))
            if call and call.tool_call_id not in self._relayed and call.tool_call_id not in self._finished:
                self._reply()
                self.start(call.tool_call_id, call.tool_name, call.arguments)
                self._finished.add(call.tool_call_id)
                result = replace(_result(block), **self.known_results.get(call.tool_call_id, {}))
                self._emit(ToolFinished(call.tool_call_id, call.tool_name, result))

    def _reply(self) -> None:
        parts, self._parts = self._parts, []
        if parts:
            self._emit(events.Replied(tuple(parts), self._model))


def _part(block: Entry) -> ReplyPart | None:
    match block:
        case {"type": "text", "text": str(text)} if text.strip():
            return ReplyPart("text", text)
        case {"type": "thinking", "thinking": str(text)} if text.strip():
            return ReplyPart("reasoning", text)
        case {"type": "tool_use", "id": str(call_id), "name": str(name), "input": dict(arguments)}:
            return ReplyPart("call", "", call_id, name.removeprefix(TOOL_PREFIX), arguments)
    return None


def _result(block: Entry) -> ToolResult:
    text = text_of(as_blocks(block.get("content")))
    if not block.get("is_error"):
        return ToolResult(text)
    message = text.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    if message.startswith("The user doesn't want to proceed"):
        return ToolResult(text, "cancelled", "cancelled")
    return ToolResult(text, "failed", "failed", preview=one_line(message, _PREVIEW_CHARACTERS))


def _usage(model: str, usage: Entry) -> events.Usage:
    names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    fresh, output, read, written = (number if isinstance(number := usage.get(name), int) else 0 for name in names)
    return events.Usage(model, fresh + read + written, output, read, written)
