"""The private files that hold commands' whole output."""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path

from ttyl import paths

_MOST_LOGS = 2000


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
                mark_in_use(self._descriptor)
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


def mark_in_use(log: int) -> None:
    """No ttyl prunes the log for as long as this descriptor, or a copy of it, is open."""
    with suppress(OSError):  # some network file systems have no locks
        fcntl.flock(log, fcntl.LOCK_SH | fcntl.LOCK_NB)


def prune_logs(folder: Path, total_bytes: int) -> None:
    """Remove the oldest logs until the rest fit. The newest stays in any case: a summary has just named it."""
    logs = []
    for path in folder.glob("*.log"):
        with suppress(OSError):  # another ttyl may be pruning too
            logs.append((path.stat(), path))
    for number, (status, path) in enumerate(sorted(logs, key=_age)):
        total_bytes -= status.st_size
        if number and (total_bytes < 0 or number >= _MOST_LOGS):
            with suppress(OSError), path.open("ab") as log:
                if not _is_in_use(log.fileno()):
                    path.unlink()


def _is_in_use(log: int) -> bool:
    try:
        fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _age(log: tuple[os.stat_result, Path]) -> float:
    return -log[0].st_mtime
