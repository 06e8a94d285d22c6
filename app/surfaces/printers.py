"""A turn's events as plain text, or as JSON lines."""

import json
import sys

from ttyl import events, records
from ttyl.events import ChunkKind, Event, ToolOutput
from ttyl.surfaces.console import Console
from ttyl.text import one_line, visible


def print_json(event: Event) -> None:
    sys.stdout.buffer.write(json.dumps(records.dump(event), ensure_ascii=False).encode() + b"\n")
    sys.stdout.buffer.flush()


class TextPrinter:
    """With `answer_only`, the console writes to stderr, and stdout gets nothing but the final answer."""

    def __init__(self, console: Console, *, answer_only: bool) -> None:
        self._console, self._answer_only = console, answer_only
        self._spoke: set[str | None] = set()  # the calls whose output was shown live

    def __call__(self, event: Event) -> None:
        match event:
            case events.TextDelta(text) if not self._answer_only:
                self._write(visible(text.replace("\r", "")))
            case events.Replied(parts):
                if self._answer_only and any(part.kind == "call" for part in parts):
                    self._write(visible("".join(part.text for part in parts if part.kind == "text")))
                self._console.end_line()
            case events.ToolStarted(_, name, title):
                self._say("notice", f"$ {title}" if name == "exec" else f"{name} {one_line(title)}")
            case ToolOutput():
                self._spoke.add(event.tool_call_id)
                self._console(event)
            case events.ToolFinished(call_id, _, result):
                self._write(visible(result.diff))
                if result.status != "ok":
                    detail = "" if call_id in self._spoke or not result.preview else f": {result.preview}"
                    self._say("warning", f"[{result.outcome}{detail}]")
                self._spoke.discard(call_id)
                self._console.end_line()
            case events.PlanUpdated(steps):
                self._say(
                    "notice", "\n".join(f"[{'x' if step.status == 'done' else ' '}] {step.text}" for step in steps)
                )
            case events.Retrying(reason, attempt, delay):
                self._say("warning", f"{reason} Retry {attempt} in {delay:.3g} s.")
            case events.Notice(text, level):
                self._say(level, text)
            case events.TurnFinished(status, error, answer):
                self._console.end_line()
                if status != "done":
                    self._say("error", f"ttyl: {error or 'cancelled'}")
                elif self._answer_only and answer:
                    sys.stdout.buffer.write(answer.encode().removesuffix(b"\n") + b"\n")

    def _write(self, text: str) -> None:
        self._console(ToolOutput("", None, "output", text))

    def _say(self, kind: ChunkKind, text: str) -> None:
        self._console(ToolOutput("", None, kind, text))
