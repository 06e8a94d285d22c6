"""Following one of Claude Code's transcripts as it grows."""

import json
import os
from pathlib import Path
from typing import Any

Entry = dict[str, Any]
_KINDS = ("user", "assistant", "system")


class Transcript:
    """Gives each entry of the conversation once. The file may be missing, end mid-line, or have lines taken back."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._offset = 0  # of the first line not yet read
        self._anchor = b""  # the line before it; if that has moved, the file was rewritten
        self._version: tuple[int, int] | None = None
        self._seen: set[str] = set()

    def read(self) -> list[Entry]:
        try:
            status = os.stat(self.path)
            if self._version == (version := (status.st_size, status.st_mtime_ns)):
                return []
            entries = []
            with self.path.open("rb") as file:
                file.seek(self._offset - len(self._anchor))
                if file.read(len(self._anchor)) != self._anchor:
                    self._offset, self._anchor = file.seek(0), b""
                for line in file:
                    if not line.endswith(b"\n"):
                        break
                    self._offset, self._anchor = self._offset + len(line), line
                    if entry := self._fresh(line):
                        entries.append(entry)
        except FileNotFoundError:
            return []
        self._version = version
        return entries

    def _fresh(self, line: bytes) -> Entry | None:
        try:
            entry = json.loads(line)
        except (ValueError, RecursionError):
            return None
        if not isinstance(entry, dict) or entry.get("type") not in _KINDS or str(entry.get("uuid")) in self._seen:
            return None
        self._seen.add(str(entry.get("uuid")))
        return entry


def blocks(entry: Entry) -> list[Entry]:
    """The content of a user's or an assistant's entry."""
    message = entry.get("message")
    return as_blocks(message.get("content") if isinstance(message, dict) else None)


def as_blocks(content: object) -> list[Entry]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def text_of(content: list[Entry]) -> str:
    return "\n".join(str(block.get("text", "")) for block in content if block.get("type") == "text")
