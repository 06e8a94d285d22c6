"""The pure fold from a turn's events to what a surface draws."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal

from ttyl import events
from ttyl.events import Event, ToolResult, TurnStatus

TAIL_CHARACTERS = 8192


@dataclass(frozen=True)
class TextSegment:
    kind: Literal["text", "reasoning", "user", "notice", "warning", "error"]
    text: str
    streaming: bool = False


@dataclass(frozen=True)
class ToolSegment:
    call: events.ToolStarted
    tail: str = ""  # the end of the output, verbatim; the whole of it is in the logs
    result: ToolResult | None = None
    seconds: float = 0


Segment = TextSegment | ToolSegment


@dataclass(frozen=True)
class TurnViewModel:
    prompt: str = ""
    direct: bool = False
    segments: tuple[Segment, ...] = ()
    status: TurnStatus | Literal["running"] = "running"

    @property
    def answer(self) -> str:
        """What the model said after its last tool call."""
        texts: list[str] = []
        for segment in self.segments:
            if isinstance(segment, ToolSegment):
                texts.clear()
            elif segment.kind == "text":
                texts.append(segment.text)
        return "\n\n".join(texts)


def fold(turn: TurnViewModel, event: Event) -> TurnViewModel:
    match event:
        case events.TextDelta(text):
            return _stream(turn, "text", text)
        case events.ReasoningDelta(text):
            return _stream(turn, "reasoning", text)
        case events.ToolOutput():
            return _add_output(turn, event)
        case events.TurnStarted():
            return TurnViewModel(event.prompt, event.direct)
        case events.Steered(text):
            return _append(turn, TextSegment("user", text))
        case events.Replied():
            return _settle(turn)
        case events.Retrying(reason, attempt, delay):
            kept = tuple(segment for segment in turn.segments if not _is_streaming(segment))
            notice = TextSegment("warning", f"{reason} Retry {attempt} in {delay:.3g} s.")
            return replace(turn, segments=(*kept, notice))
        case events.ToolStarted():
            return _append(_settle(turn), ToolSegment(event))
        case events.ToolFinished(result=result) if found := _running_call(turn, event.tool_call_id, event.tool_name):
            index, tool = found
            tail = tool.tail or result.preview
            return _put(turn, index, replace(tool, result=result, tail=tail, seconds=event.at - tool.call.at))
        case events.Compacted():
            return _append(turn, TextSegment("notice", "The conversation so far was summarised to free up context."))
        case events.Notice(text, level):
            return _append(turn, TextSegment(level, text))
        case events.TurnFinished(status, error):
            turn = replace(_settle(turn), status=status)
            if status == "cancelled":
                return _append(turn, TextSegment("notice", error or "Cancelled."))
            return _append(turn, TextSegment("error", error)) if error else turn
    return turn


def fold_all(turn_events: Iterable[Event]) -> TurnViewModel:
    return reduce(fold, turn_events, TurnViewModel())


def _is_streaming(segment: Segment) -> bool:
    return isinstance(segment, TextSegment) and segment.streaming


def _append(turn: TurnViewModel, segment: Segment) -> TurnViewModel:
    return replace(turn, segments=(*turn.segments, segment))


def _put(turn: TurnViewModel, index: int, segment: Segment) -> TurnViewModel:
    return replace(turn, segments=(*turn.segments[:index], segment, *turn.segments[index + 1 :]))


def _settle(turn: TurnViewModel) -> TurnViewModel:
    settled = (
        replace(segment, streaming=False) if isinstance(segment, TextSegment) and segment.streaming else segment
        for segment in turn.segments
    )
    return replace(turn, segments=tuple(settled))


def _stream(turn: TurnViewModel, kind: Literal["text", "reasoning"], text: str) -> TurnViewModel:
    last = turn.segments[-1] if turn.segments else None
    if isinstance(last, TextSegment) and last.streaming and last.kind == kind:
        return _put(turn, len(turn.segments) - 1, TextSegment(kind, last.text + text, streaming=True))
    return _append(turn, TextSegment(kind, text, streaming=True)) if text else turn


def _running_call(turn: TurnViewModel, call_id: str | None, name: str) -> tuple[int, ToolSegment] | None:
    """The unfinished call with this id or, for want of an id, the latest one of this tool."""
    for index in reversed(range(len(turn.segments))):
        segment = turn.segments[index]
        if isinstance(segment, ToolSegment) and not segment.result:
            call = segment.call
            if call.tool_call_id == call_id or (call_id is None and call.tool_name == name):
                return index, segment
    return None


def _add_output(turn: TurnViewModel, chunk: events.ToolOutput) -> TurnViewModel:
    found = _running_call(turn, chunk.tool_call_id, chunk.tool_name)
    if not found:
        return turn if chunk.kind == "output" else _append(turn, TextSegment(chunk.kind, chunk.text))
    index, tool = found
    text = chunk.text[-TAIL_CHARACTERS:]
    if chunk.kind != "output":
        text = ("\n" if tool.tail and not tool.tail.endswith("\n") else "") + text.rstrip("\n") + "\n"
    return _put(turn, index, replace(tool, tail=(tool.tail + text)[-TAIL_CHARACTERS:]))
