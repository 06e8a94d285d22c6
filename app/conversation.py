"""Stored conversations: a header line, then one event a line, appended as the turn goes."""

import fcntl
import json
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, get_args

from ttyl import events, paths, records
from ttyl.errors import TtylError
from ttyl.events import Event, ToolFinished, ToolResult
from ttyl.text import one_line

FORMAT, VERSION = "ttyl-conversation", 1
_FLEETING = (events.TextDelta, events.ReasoningDelta, events.ToolOutput, events.Retrying)
_EVENT_TYPES = {kind.type: kind for kind in get_args(Event)}


def _folder() -> Path:
    return paths.state_dir() / "conversations"


@dataclass(frozen=True)
class Listing:
    id: str
    workspace: str
    title: str
    updated: float


class Conversation:
    """No file exists until the first event. From then on this process alone may write to it."""

    def __init__(self, workspace: Path, conversation_id: str | None = None) -> None:
        self.workspace = workspace
        self.id = conversation_id or str(uuid.uuid4())
        self.turns: list[list[Event]] = []
        self.usage: list[events.Usage] = []  # also of turns that were undone: they were paid for
        self.damaged_lines = 0
        self.write_error: OSError | None = None
        self._file: IO[bytes] | None = None
        self._unwritten = _line({"format": FORMAT, "version": VERSION, "workspace": str(workspace), "at": time.time()})

    @property
    def path(self) -> Path:
        return _folder() / f"{self.id}.jsonl"

    @property
    def files_dir(self) -> Path:
        """For the copies of edited files."""
        return self.path.with_suffix(".files")

    def events(self) -> Iterator[Event]:
        return (event for turn in self.turns for event in turn)

    @classmethod
    def open(cls, id_prefix: str, *, read_only: bool = False) -> "Conversation":
        matches = [path for path in _folder().glob("*.jsonl") if id_prefix and path.stem.startswith(id_prefix)]
        if len(matches) != 1:
            problem = "Several conversations begin with" if matches else "There is no conversation"
            raise TtylError(f"{problem} {id_prefix!r}. `ttyl sessions` lists them.")
        conversation = cls(Path(), matches[0].stem)
        try:
            if not read_only:
                conversation._lock()
            conversation._load(matches[0].read_bytes())
        except BaseException:
            conversation.close()
            raise
        if conversation.turns and not isinstance(conversation.turns[-1][-1], events.TurnFinished):
            stopped = "ttyl stopped before this turn finished."
            ending: list[Event] = [*conversation.missing_results(stopped), events.TurnFinished("cancelled", stopped)]
            for event in ending:
                conversation._take(event) if read_only else conversation.append(event)
        return conversation

    def _load(self, data: bytes) -> None:
        first, *lines = data.split(b"\n")
        header = _parse(first)
        if header.get("format") != FORMAT or not isinstance(header.get("version"), int):
            raise TtylError(f"{self.path} is not a ttyl conversation.")
        if header["version"] > VERSION:
            raise TtylError(
                f"{self.path} was written by a newer ttyl (format {header['version']}). Upgrade to open it."
            )
        self.workspace = Path(str(header.get("workspace", "")))
        self._unwritten = b"" if data.endswith(b"\n") else b"\n"  # a torn line must not swallow the next
        for line in filter(None, lines):
            entry = _parse(line)
            kind = str(entry.pop("type", None))
            if kind == "undone":
                del self.turns[-1:]
                continue
            try:
                self._take(records.load(_EVENT_TYPES[kind], entry))
            except (KeyError, TtylError):
                self.damaged_lines += 1

    def append(self, event: Event) -> None:
        if not isinstance(event, _FLEETING):
            self._take(event)
            self._write(records.dump(event))

    def drop_last_turn(self) -> None:
        self.turns.pop()
        self._write({"type": "undone"})

    def missing_results(self, why: str) -> list[ToolFinished]:
        """A result for each call of the last turn that has none."""
        unanswered: dict[str, ToolFinished] = {}
        for event in self.turns[-1]:
            if isinstance(event, events.Replied):
                for call in (part for part in event.parts if part.kind == "call"):
                    result = ToolResult(f"{why} This call never started.", "cancelled", "not run")
                    unanswered[call.tool_call_id] = ToolFinished(call.tool_call_id, call.tool_name, result)
            elif isinstance(event, events.ToolStarted):
                result = ToolResult(f"{why} This call had started; what it did is unknown.", "cancelled", "interrupted")
                unanswered[event.tool_call_id] = ToolFinished(event.tool_call_id, event.tool_name, result, event.at)
            elif isinstance(event, ToolFinished):
                unanswered.pop(event.tool_call_id, None)
        return list(unanswered.values())

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _take(self, event: Event) -> None:
        if isinstance(event, events.TurnStarted) or not self.turns:
            self.turns.append([])
        if isinstance(event, events.Usage):
            self.usage.append(event)
        self.turns[-1].append(event)

    def _lock(self) -> IO[bytes]:
        paths.private(paths.state_dir())
        paths.private(_folder())
        file = open(self.path, "ab", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600))  # noqa: SIM115
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            raise TtylError(f"Conversation {self.id[:8]} is open in another ttyl. Close that one first.") from None
        self._file = file
        return file

    def _write(self, entry: dict[str, Any]) -> None:
        """What a full disk refuses is kept, and goes out with the next entry."""
        self._unwritten += _line(entry)
        try:
            file = self._file or self._lock()
            while self._unwritten:
                self._unwritten = self._unwritten[file.write(self._unwritten) :]
            self.write_error = None
        except OSError as error:
            self.write_error = error


def stored_conversations(workspace: Path | None = None) -> list[Listing]:
    """The latest first; those of one workspace, if it is given."""
    listings = []
    for path in _folder().glob("*.jsonl"):
        with suppress(OSError), path.open("rb") as file:
            header = _parse(file.readline())
            if header.get("format") == FORMAT and (not workspace or header.get("workspace") == str(workspace)):
                title = one_line(str(_parse(file.readline()).get("prompt", "")), 80)
                listings.append(Listing(path.stem, str(header.get("workspace")), title, path.stat().st_mtime))
    return sorted(listings, key=lambda listing: -listing.updated)


def replayed(turn: list[Event]) -> Iterator[Event]:
    """A stored turn as it once streamed: each reply is preceded by its deltas."""
    for event in turn:
        for part in event.parts if isinstance(event, events.Replied) else ():
            if part.kind != "call" and part.text:
                yield (events.TextDelta if part.kind == "text" else events.ReasoningDelta)(part.text)
        yield event


def _line(entry: dict[str, Any]) -> bytes:
    return json.dumps(entry, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace") + b"\n"


def _parse(line: bytes) -> dict[str, Any]:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return entry if isinstance(entry, dict) else {}
