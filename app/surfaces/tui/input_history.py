"""What the user has sent before, kept between runs."""

import json
import os
from contextlib import suppress
from pathlib import Path

from ttyl import paths

_MOST_ENTRIES, _LONGEST_ENTRY = 1000, 20_000


def _file() -> Path:
    return paths.state_dir() / "history.jsonl"


def load_history() -> list[str]:
    entries: list[str] = []
    with suppress(OSError):  # losing the history must not cost the user the app
        lines = _file().read_bytes().splitlines(keepends=True)
        if len(lines) > 2 * _MOST_ENTRIES:
            paths.write_atomically(_file(), b"".join(lines[-_MOST_ENTRIES:]))
        for line in lines[-_MOST_ENTRIES:]:
            with suppress(ValueError):
                entries.append(str(json.loads(line)))
    return entries


def add_to_history(entries: list[str], text: str) -> None:
    if entries[-1:] == [text]:
        return
    entries.append(text)
    if len(text) <= _LONGEST_ENTRY:
        with suppress(OSError):
            paths.private(paths.state_dir())
            with open(_file(), "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(json.dumps(text) + "\n")
