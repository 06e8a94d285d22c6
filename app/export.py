"""A conversation as a Markdown document."""

import re
from collections.abc import Iterator

from ttyl.conversation import Conversation, replayed
from ttyl.events import Event, TurnStarted
from ttyl.text import one_line, plain, visible
from ttyl.turn import ToolSegment, fold_all


def as_markdown(conversation: Conversation) -> str:
    blocks = [f"# Conversation {conversation.id[:8]}", f"In {_code(str(conversation.workspace))}"]
    for turn in conversation.turns:
        blocks += _turn(turn)
    return visible("\n\n".join(block for block in blocks if block.strip())) + "\n"


def _turn(turn: list[Event]) -> Iterator[str]:
    view, speaker = fold_all(replayed(turn)), "You"
    yield "## You"
    yield _code(view.prompt) if view.direct else _closed(view.prompt)
    if isinstance(turn[0], TurnStarted) and turn[0].attached:
        yield f"*Attached: {len(turn[0].attached):,} characters.*"
    for segment in view.segments:
        author = "You" if view.direct or (not isinstance(segment, ToolSegment) and segment.kind == "user") else "ttyl"
        if author != speaker:
            yield f"## {(speaker := author)}"
        if isinstance(segment, ToolSegment):
            yield from _tool(segment)
        elif segment.kind in ("text", "user"):
            yield _closed(segment.text)
        elif segment.kind != "reasoning":
            yield "> " + segment.text.strip().replace("\n", "\n> ")


def _tool(segment: ToolSegment) -> Iterator[str]:
    call, result = segment.call, segment.result
    is_long = "\n" in call.title
    title = f" {_code(call.title)}" if call.title and not is_long else ""
    yield f"**{one_line(call.tool_name)}**{title}" + (f" ({result.outcome})" if result and result.outcome else "")
    yield _fenced(call.title, "sh") if is_long else ""
    yield _fenced(result.diff, "diff") if result and result.diff else _fenced(plain(segment.tail), "text")


def _backticks(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    ticks, pad = _backticks(text, 1), " " * ("`" in text)
    return _fenced(text, "text") if "\n" in text else f"{ticks}{pad}{text}{pad}{ticks}"


def _fenced(text: str, language: str) -> str:
    fence, text = _backticks(text, 3), text.strip("\r\n")
    return f"{fence}{language}\n{text}\n{fence}" if text.strip() else ""


def _closed(markdown: str) -> str:
    """A code block that was left open, as in a cancelled reply, must not swallow the rest of the document."""
    open_fence = ""
    for fence, rest in re.findall(r"^ {0,3}(`{3,}(?!.*`)|~{3,})(.*)", markdown, re.MULTILINE):
        if not open_fence:
            open_fence = fence
        elif fence.startswith(open_fence) and not rest.strip():
            open_fence = ""
    return f"{markdown.rstrip()}\n{open_fence}".strip("\n")
