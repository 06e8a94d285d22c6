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
        self._anchor = bytearray()  # from the last entry up to there; if that has moved, the file was rewritten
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
                    self._offset, self._anchor = file.seek(0), bytearray()
                for line in file:
                    if not line.endswith(b"\n"):
                        break
                    if entry := _entry(line):
                        self._anchor.clear()
                        entries.append(entry)
                    self._anchor += line
                    self._offset += len(line)
        except FileNotFoundError:
            return []
        self._version = version
        return list(filter(self._is_new, entries))

    def _is_new(self, entry: Entry) -> bool:
        is_new = (name := str(entry.get("uuid"))) not in self._seen
        self._seen.add(name)
        return is_new


def _entry(line: bytes) -> Entry | None:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return entry if isinstance(entry, dict) and entry.get("type") in _KINDS else None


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
