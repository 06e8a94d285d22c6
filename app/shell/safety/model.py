"""What a judgement is asked about, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Mode = Literal["ask", "auto", "plan"]
Verdict = Literal["allow", "ask", "block"]


@dataclass(frozen=True)
class Place:
    """Where a command would run. With a host, nothing is resolved on the local disk."""

    workspace: Path
    cwd: Path
    host: str | None = None
    remote_paths: Mapping[str, str] = field(default_factory=dict)  # "~" and `remote_targets`, resolved on the host


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    reason: str
    warning: str | None = None
    guard: bool = False  # the guard's verdict: it holds under --yes, and no rule lifts it
    sandboxed: bool = False
    patterns: tuple[str, ...] = ()  # what "always" would save; empty when it can't be offered
