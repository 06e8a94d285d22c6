"""Typed, immutable events: the only language between the engine and the surfaces."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

ChunkKind = Literal["notice", "output", "warning", "error"]
Stream = Literal["stdout", "stderr"]
# "refused" is a denial because nobody could be asked; "denied" is a person's or a rule's.
ToolStatus = Literal["ok", "failed", "denied", "refused", "cancelled"]
TurnStatus = Literal["done", "cancelled", "failed", "limit"]


@dataclass(frozen=True)
class Image:
    media_type: str
    base64: str


@dataclass(frozen=True)
class ReplyPart:
    kind: Literal["text", "reasoning", "call"]
    text: str = ""
    tool_call_id: str = ""
    tool_name: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    provider_state: tuple[Mapping[str, Any], ...] = ()  # opaque: signatures that the provider wants back


@dataclass(frozen=True)
class PlanStep:
    text: str
    status: Literal["pending", "in_progress", "done"]


@dataclass(frozen=True)
class ToolResult:
    text: str  # for the model; the other fields are for people and programs
    status: ToolStatus = "ok"
    outcome: str = ""  # a few words, such as "exit 2"
    preview: str = ""  # the end of the output, for a card that was not watched live
    diff: str = ""
    log_paths: tuple[str, ...] = ()
    images: tuple[Image, ...] = ()


@dataclass(frozen=True)
class TurnStarted:
    type: ClassVar = "turn_started"
    prompt: str
    attached: str = ""  # sent to the model with the prompt, but not shown: piped input, @files
    direct: bool = False  # the user's own command, with no model involved


@dataclass(frozen=True)
class Steered:
    """A message that was typed during the turn has reached the model."""

    type: ClassVar = "steered"
    text: str
    attached: str = ""


@dataclass(frozen=True)
class TextDelta:
    type: ClassVar = "text_delta"
    text: str


@dataclass(frozen=True)
class ReasoningDelta:
    type: ClassVar = "reasoning_delta"
    text: str


@dataclass(frozen=True)
class Replied:
    """One whole reply of the model, after its deltas."""

    type: ClassVar = "replied"
    parts: tuple[ReplyPart, ...]
    model: str = ""


@dataclass(frozen=True)
class Retrying:
    """The request failed and will be sent again. Deltas since the last whole reply are void."""

    type: ClassVar = "retrying"
    reason: str
    attempt: int
    delay: float


@dataclass(frozen=True)
class ToolStarted:
    type: ClassVar = "tool_started"
    tool_call_id: str
    tool_name: str
    title: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    at: float = field(default_factory=time.time)


@dataclass(frozen=True)
class ToolOutput:
    """A chunk of live output. `text` is verbatim: bytes that are not UTF-8 ride as lone surrogates."""

    type: ClassVar = "tool_output"
    tool_name: str
    tool_call_id: str | None
    kind: ChunkKind
    text: str
    stream: Stream = "stdout"


@dataclass(frozen=True)
class ToolFinished:
    type: ClassVar = "tool_finished"
    tool_call_id: str
    tool_name: str
    result: ToolResult
    at: float = field(default_factory=time.time)


@dataclass(frozen=True)
class FileChanged:
    """A file tool wrote `path`. `before` and `after` name stored copies; None means that there was no file."""

    type: ClassVar = "file_changed"
    path: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class PlanUpdated:
    type: ClassVar = "plan_updated"
    steps: tuple[PlanStep, ...]


@dataclass(frozen=True)
class Usage:
    """What one request used. `input_tokens` includes the cached ones."""

    type: ClassVar = "usage"
    model: str
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


@dataclass(frozen=True)
class Compacted:
    """From here on the model sees `summary` in place of everything before."""

    type: ClassVar = "compacted"
    summary: str


@dataclass(frozen=True)
class Notice:
    type: ClassVar = "notice"
    text: str
    level: Literal["notice", "warning", "error"] = "notice"


@dataclass(frozen=True)
class TurnFinished:
    type: ClassVar = "turn_finished"
    status: TurnStatus
    error: str = ""
    answer: str = ""


Event = (
    TurnStarted
    | Steered
    | TextDelta
    | ReasoningDelta
    | Replied
    | Retrying
    | ToolStarted
    | ToolOutput
    | ToolFinished
    | FileChanged
    | PlanUpdated
    | Usage
    | Compacted
    | Notice
    | TurnFinished
)
Emit = Callable[[Event], None]
