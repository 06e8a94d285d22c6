"""What this machine remembers of the jobs that it has detached on other hosts: one private file for each."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ttyl import paths, records

KEEP_DAYS = 7  # after a job has ended
_KEEP_UNSEEN_DAYS = 90  # after its host last answered


def ledger_dir() -> Path:
    return paths.state_dir() / "remote-jobs"


@dataclass
class JobRecord:
    id: str
    host: str
    command: str
    folder: str  # on the host
    sudo: bool
    started: float
    noted: float  # when the rest was last written
    state: Literal["running", "finished", "lost"] = "running"
    exit_code: int | None = None
    output_bytes: int = 0

    def save(self) -> None:
        paths.private(paths.state_dir())
        paths.write_atomically(paths.private(ledger_dir()) / f"{self.id}.json", json.dumps(records.dump(self)).encode())

    def forget(self) -> None:
        (ledger_dir() / f"{self.id}.json").unlink(missing_ok=True)

    @property
    def is_expired(self) -> bool:
        return time.time() - self.noted > 86400 * (_KEEP_UNSEEN_DAYS if self.state == "running" else KEEP_DAYS)


def recorded_jobs() -> list[JobRecord]:
    """Oldest first. Expired records are removed on the way."""
    found = []
    for file in ledger_dir().glob("*.json"):
        with suppress(OSError, ValueError, records.RecordError):  # one damaged file must not hide the other jobs
            record = records.load(JobRecord, json.loads(file.read_bytes()))
            if record.is_expired:
                file.unlink()
            else:
                found.append(record)
    return sorted(found, key=lambda record: record.started)
