"""The one answer to running commands, local or remote: for the model, `--json` and MCP."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ttyl import records


@dataclass
class CommandResult:
    """Filled in as the command runs, so that it is truthful at whatever moment a cancel comes."""

    command: str
    exit_code: int | None = None
    timed_out: bool = False
    blocked: bool = False
    blocked_reason: str | None = None
    not_run: bool = True
    truncated: bool = False
    warning: str | None = None
    stdout: str | None = None
    stderr: str | None = None
    clipped_bytes: int = 0
    pty: bool = False
    pending_prompt: str | None = None
    prompt_declined: bool = False
    log_path: str | None = None

    def warn(self, warning: str | None) -> None:
        if warning and warning not in (self.warning or ""):
            self.warning = f"{self.warning} {warning}" if self.warning else warning

    @property
    def has_no_flag(self) -> bool:
        """It has not reported back, and no flag says why: it was interrupted, or goes on as a job."""
        flags = (self.timed_out, self.blocked, self.not_run, self.truncated, self.pending_prompt is not None)
        return self.exit_code is None and not any(flags)


_LEGEND: tuple[tuple[str, Callable[[CommandResult], object], str], ...] = (
    (
        "timed_out",
        lambda result: result.timed_out,
        "Time ran out, and the output is what had arrived. A remote command with no exit code may still be running.",
    ),
    ("blocked", lambda result: result.blocked, "It was refused (see blocked_reason), so nothing in this call ran."),
    ("not_run", lambda result: result.not_run, "It was never started: the call ended first."),
    ("truncated", lambda result: result.truncated, "The end of the output never arrived; only its head is here."),
    ("warning", lambda result: result.warning, "Something to know about that command."),
    ("clipped_bytes", lambda result: result.clipped_bytes, "Cut from the middle to fit; log_path has all the output."),
    ("pty", lambda result: result.pty, "It ran on a terminal, so stdout holds both streams and what was typed."),
    (
        "pending_prompt",
        lambda result: result.pending_prompt is not None,
        "It was waiting for an answer to this question (empty if it printed none), and got no answer.",
    ),
    ("prompt_declined", lambda result: result.prompt_declined, "The user declined the question, which ended it."),
)


@dataclass
class Summary:
    commands: list[CommandResult] = field(default_factory=list)
    job_id: str | None = None

    @classmethod
    def of(cls, commands: list[str]) -> "Summary":
        return cls([CommandResult(command) for command in commands])

    def as_json(self) -> dict[str, Any]:
        entries = [
            {key: value for key, value in entry.items() if value is not None or key not in ("stdout", "stderr")}
            for entry in records.dump(self.commands)
        ]
        legend = {key: meaning for key, occurs, meaning in _LEGEND if any(map(occurs, self.commands))}
        if self.job_id:
            legend["job_id"] = "The command without an exit code goes on as this job; use the job tools."
        elif any(result.has_no_flag for result in self.commands):
            legend["interrupted"] = (
                "An exit_code of null with no flag: it started, and was cancelled or lost its connection "
                "before it reported back. It may have done part of its work."
            )
        return {"commands": entries, "job_id": self.job_id, "legend": legend}

    @property
    def exit_status(self) -> int:
        """The status with which `ttyl exec` ends."""
        return self._verdict()[0]

    @property
    def outcome(self) -> str:
        return self._verdict()[1]

    @property
    def last_tried(self) -> CommandResult | None:
        """Connecting to its host may have timed out or met a question, so that it was tried but never sent."""
        tried = (
            each for each in self.commands if not each.not_run or each.timed_out or each.pending_prompt is not None
        )
        return next(reversed(list(tried)), None)

    def _verdict(self) -> tuple[int, str]:
        if not (last := self.last_tried):
            return 255 if any(result.warning for result in self.commands) else 130, "not run"
        if last.blocked:
            return 126, "blocked"
        if self.job_id:
            return 0, f"goes on as job {self.job_id}"
        if last.timed_out:
            return 124, "timed out"
        if last.pending_prompt is not None:
            return 125, "question declined" if last.prompt_declined else "question unanswered"
        if last.exit_code is None:
            return (255, "output cut off") if last.truncated else (130, "interrupted")
        return last.exit_code, f"exit {last.exit_code}"


def _property(kind: str | list[str], description: str) -> dict[str, Any]:
    return {"type": kind, "description": description}


_COMMAND_PROPERTIES = {
    "command": _property("string", "As sent."),
    "exit_code": _property(["integer", "null"], "A number if and only if it reported back; the flags say why not."),
    "timed_out": _property("boolean", "Time ran out."),
    "blocked": _property("boolean", "It was refused, and nothing in the call ran."),
    "blocked_reason": _property(["string", "null"], "Why it was refused."),
    "not_run": _property("boolean", "Never started, because the call ended first."),
    "truncated": _property("boolean", "The end of the output never arrived; only its head is kept."),
    "warning": _property(["string", "null"], "About this command."),
    "stdout": _property("string", "Absent if it never ran."),
    "stderr": _property("string", "Absent if it never ran."),
    "clipped_bytes": _property("integer", "Bytes cut from the middle of the output."),
    "pty": _property("boolean", "It ran on a terminal, and stdout is the merged transcript."),
    "pending_prompt": _property(["string", "null"], "The question that was left unanswered."),
    "prompt_declined": _property("boolean", "The user declined that question."),
    "log_path": _property(["string", "null"], "The file that holds the whole output."),
}
SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "commands": {
            "type": "array",
            "description": "One entry for each command sent, in order.",
            "items": {
                "type": "object",
                "properties": _COMMAND_PROPERTIES,
                "required": [name for name in _COMMAND_PROPERTIES if name not in ("stdout", "stderr")],
                "additionalProperties": False,
            },
        },
        "job_id": _property(["string", "null"], "The job, if a command goes on in the background."),
        "legend": _property("object", "Explains what occurs in this answer.")
        | {"additionalProperties": {"type": "string"}},
    },
    "required": ["commands", "job_id", "legend"],
    "additionalProperties": False,
}
