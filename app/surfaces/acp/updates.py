"""A turn's events as session updates."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from acp import schema

from ttyl import events, records
from ttyl.events import Event, ToolResult
from ttyl.surfaces.acp.editor import Editor, text_block, verbatim
from ttyl.surfaces.serving.tail import UPDATE_SECONDS, Tail
from ttyl.text import is_binary, one_line

_SHOWN_CHARACTERS = 16_000
_LARGEST_DIFFED_FILE = 1 << 20  # a diff travels as both whole files
_KINDS: dict[str, schema.ToolKind] = {  # ttyl's tools and Claude Code's
    **dict.fromkeys(("exec", "ssh_exec", "job_type", "job_stop"), "execute"),
    **dict.fromkeys(("read", "skill", "job_list", "job_read", "job_wait"), "read"),
    **dict.fromkeys(("edit", "multiedit", "write", "notebookedit"), "edit"),
    **dict.fromkeys(("grep", "glob", "search", "list", "websearch"), "search"),
    "webfetch": "fetch",
    "plan": "think",
}


@dataclass
class _Card:
    output: Tail = field(default_factory=lambda: Tail(_SHOWN_CHARACTERS))
    diffs: list[schema.FileEditToolCallContent] = field(default_factory=list)
    is_stale: bool = False

    def content(self, text: str) -> list[Any]:
        return [*self.diffs, *([verbatim(text)] if text.strip() else [])]


class Updates:
    def __init__(self, editor: Editor, workspace: Path, copies: Path, redact: Callable[[str], str]) -> None:
        self._editor, self._workspace, self._copies, self._redact = editor, workspace, copies, redact
        self._cards: dict[str, _Card] = {}  # of the calls that are running
        self._card_opened = asyncio.Event()
        self._refreshing: asyncio.Task[None] | None = None

    async def card(self, tool_call_id: str | None) -> str | None:
        """The same id once the editor has that call's card, since an ask can overtake its event; else None."""
        with suppress(TimeoutError):
            async with asyncio.timeout(0.5):
                while tool_call_id and tool_call_id not in self._cards:
                    self._card_opened.clear()
                    await self._card_opened.wait()
                return tool_call_id
        return None

    async def restore(self, tool_call_id: str) -> None:
        """After an ask has taken the place of a card's content."""
        if card := self._cards.get(tool_call_id):
            content = card.content(card.output.text)
            await self._editor.update(
                schema.ToolCallProgress(tool_call_id=tool_call_id, status="in_progress", content=content)
            )

    async def show(self, event: Event) -> None:
        update = self._editor.update
        match event:
            case events.TurnStarted():
                self._cards.clear()  # of a turn whose request the editor withdrew
            case events.TextDelta(text):
                await update(schema.AgentMessageChunk(content=text_block(text)))
            case events.ReasoningDelta(text):
                await update(schema.AgentThoughtChunk(content=text_block(text)))
            case events.ToolStarted():
                await update(self._start(event))
                self._cards[event.tool_call_id] = _Card()
                self._card_opened.set()
            case events.ToolOutput() if card := self._cards.get(event.tool_call_id or ""):
                card.output.add(event)
                card.is_stale = True
                if not self._refreshing or self._refreshing.done():
                    self._refreshing = asyncio.create_task(self._refresh())
            case events.FileChanged() if self._cards:  # calls that change files run one at a time
                next(reversed(self._cards.values())).diffs += self._diff(event)
            case events.ToolFinished() if card := self._cards.pop(event.tool_call_id, None):
                await update(_finish(event.tool_call_id, card, event.result))
            case events.PlanUpdated(steps):
                await update(schema.AgentPlanUpdate(entries=[_plan_entry(step) for step in steps]))
            case events.Retrying(reason, _, delay):
                await self._editor.tell(f"{reason} The reply starts again in {delay:g} s.")
            case events.Compacted():
                await self._editor.tell("The conversation so far has been summarised.")
            case events.Notice(text) | events.ToolOutput(kind="warning" | "error", text=text):
                await self._editor.tell(text)

    async def _refresh(self) -> None:
        """An update replaces a card's content, so a flood costs the same as a trickle."""
        while stale := [name for name, card in self._cards.items() if card.is_stale]:
            for name in stale:
                if card := self._cards.get(name):
                    card.is_stale = False
                    content = card.content(card.output.text)
                    await self._editor.update(schema.ToolCallProgress(tool_call_id=name, content=content))
            await asyncio.sleep(UPDATE_SECONDS)

    def _start(self, event: events.ToolStarted) -> schema.ToolCallStart:
        kind = _KINDS.get(event.tool_name.lower(), "other")
        is_command = event.tool_name == "exec" and event.title
        arguments = records.dump(event.arguments)
        path = arguments.get("path") or arguments.get("file_path")
        names_a_file = kind in ("read", "edit") and isinstance(path, str)
        return schema.ToolCallStart(
            tool_call_id=event.tool_call_id,
            title=one_line(event.title.replace("\n", "; ") if is_command else f"{event.tool_name} {event.title}"),
            kind=kind,
            status="in_progress",
            raw_input=arguments,
            locations=[schema.ToolCallLocation(path=str(self._workspace / path))] if names_a_file else None,
        )

    def _diff(self, change: events.FileChanged) -> list[schema.FileEditToolCallContent]:
        """Empty for a file that is large, binary or has no copy; the result's own diff then stands in."""
        try:
            before, after = self._copy(change.before), self._copy(change.after)
        except (OSError, ValueError):
            return []
        return [schema.FileEditToolCallContent(path=change.path, old_text=before, new_text=after or "")]

    def _copy(self, name: str | None) -> str | None:
        if name is None:
            return None
        copy = self._copies / name
        if copy.stat().st_size > _LARGEST_DIFFED_FILE or is_binary(data := copy.read_bytes()):
            raise ValueError(name)
        return self._redact(data.decode(errors="replace"))


def _finish(tool_call_id: str, card: _Card, result: ToolResult) -> schema.ToolCallProgress:
    structured = None
    with suppress(ValueError):
        structured = json.loads(result.text) if result.text.startswith("{") else None
    text = card.output.text or result.preview or ("" if structured or result.diff else result.text)
    outcome = f"[{result.outcome}]" if result.outcome and (result.status != "ok" or not (text or result.diff)) else ""
    content = card.content(f"{text[: _SHOWN_CHARACTERS + 2].rstrip()}\n{outcome}".lstrip("\n"))
    if result.diff and not card.diffs:
        content.append(verbatim(result.diff[:_LARGEST_DIFFED_FILE], "diff"))
    return schema.ToolCallProgress(
        tool_call_id=tool_call_id,
        status="completed" if result.status == "ok" else "failed",
        content=content,
        raw_output=records.dump(structured),
    )


def _plan_entry(step: events.PlanStep) -> schema.PlanEntry:
    return schema.PlanEntry(
        content=one_line(step.text, 1000),
        priority="medium",
        status="completed" if step.status == "done" else step.status,
    )
