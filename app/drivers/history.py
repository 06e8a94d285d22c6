"""The conversation as the model sees it, derived from the stored events."""

import json
from collections.abc import Iterable

from ttyl import events
from ttyl.events import Event, Replied, ToolFinished, ToolResult

Message = str | Replied | ToolFinished  # a string is the user's


def with_attached(text: str, attached: str) -> str:
    return f"{text}\n\n{attached}" if text and attached else text or attached


def history(conversation_events: Iterable[Event]) -> list[Message]:
    """Every call is followed by exactly one result, as providers insist, even if a stored line was damaged."""
    messages: list[Message] = []
    open_calls: dict[str, int] = {}  # where in `messages` each call's result belongs
    direct = False
    for event in conversation_events:
        match event:
            case events.TurnStarted(prompt, attached, direct):
                messages += [] if direct else [with_attached(prompt, attached)]
            case events.Steered(text, attached):
                messages.append(with_attached(text, attached))
            case Replied(parts) if any(part.kind == "call" or part.text.strip() for part in parts):
                messages.append(event)
                for call in (part for part in parts if part.kind == "call"):
                    open_calls[call.tool_call_id] = len(messages)
                    lost = ToolResult("The result of this call was lost.", "failed")
                    messages.append(ToolFinished(call.tool_call_id, call.tool_name, lost, 0))
            case ToolFinished(call_id) if call_id in open_calls:
                messages[open_calls.pop(call_id)] = event
            case ToolFinished(result=result) if direct:
                messages.append(f"[I ran a command myself. Its summary:]\n{result.text}")
            case events.Compacted(summary):
                messages, open_calls = [f"[The conversation so far, summarised. Carry on from it.]\n{summary}"], {}
            case events.TurnFinished("cancelled") if not direct:
                messages.append("[I interrupted that turn.]")
    return messages


def as_text(message: Message, longest: int | None = None) -> str:
    """A message for a reader that takes only text. `longest` bounds it, by cutting from the middle."""
    if isinstance(message, str):
        text = f"User: {message}"
    elif isinstance(message, ToolFinished):
        text = f"Result of {message.tool_name}: {message.result.text}"
    else:
        text = "\n".join(
            f"Assistant: {part.text}"
            if part.kind == "text"
            else f"Assistant calls {part.tool_name}: {json.dumps(dict(part.arguments), ensure_ascii=False)}"
            for part in message.parts
            if part.kind != "reasoning"
        )
    return shortened(text, longest) if longest else text


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest // 3]}\n[…]\n{text[-longest * 2 // 3 :]}"


def context_tokens(conversation_events: Iterable[Event]) -> int:
    """The provider's last count, plus an estimate for what has been added since."""
    tokens = 0
    for event in conversation_events:
        match event:
            case events.Usage(_, input_tokens, output_tokens) if input_tokens:
                tokens = input_tokens + output_tokens
            case events.Compacted(summary):
                tokens = len(summary) // 4
            case events.TurnStarted(text, attached) | events.Steered(text, attached):
                tokens += (len(text) + len(attached)) // 4
            case ToolFinished(result=result):
                tokens += len(result.text) // 4
    return tokens
