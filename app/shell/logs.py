"""The private files that hold commands' whole output."""

import os
import time
from contextlib import suppress
from pathlib import Path

from ttyl import paths

_MOST_LOGS = 2000
_RECENT_SECONDS = 600  # a log this fresh may belong to a command that is still running


def log_dir() -> Path:
    return paths.state_dir() / "logs"


class Log:
    """Made at the first byte. When it cannot grow it stops, and `problem` says why."""

    def __init__(self, cap: int) -> None:
        self.path: Path | None = None
        self.size = 0
        self.problem: str | None = None
        self._cap = cap
        self._descriptor: int | None = None

    def write(self, data: bytes) -> None:
        if self.problem or not data:
            return
        try:
            if self._descriptor is None:
                paths.private(paths.state_dir())
                path = paths.private(log_dir()) / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(4).hex()}.log"
                self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o600)
                self.path = path
            if len(data) > self._cap - self.size:
                data = data[: self._cap - self.size]
                self.problem = f"The log stops at its cap of {self._cap} bytes."
            while data:
                written = os.write(self._descriptor, data)
                self.size += written
                data = data[written:]
        except OSError as error:
            self.problem = f"The log is incomplete: {error.strerror or error}."

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


def prune_logs(total_bytes: int) -> None:
    """Remove the oldest logs until the rest fit."""
    with suppress(OSError):  # no logs yet, or another ttyl is pruning too
        newest_first = sorted(((entry.stat(), entry.path) for entry in os.scandir(log_dir())), key=_age)
        for number, (status, path) in enumerate(newest_first):
            total_bytes -= status.st_size
            if (total_bytes < 0 or number >= _MOST_LOGS) and time.time() - status.st_mtime > _RECENT_SECONDS:
                os.unlink(path)


def _age(log: tuple[os.stat_result, str]) -> float:
    return -log[0].st_mtime
