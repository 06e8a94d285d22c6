"""The user's allow and deny rules, and where they are kept."""

import fcntl
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ttyl import paths
from ttyl.errors import TtylError
from ttyl.shell.safety import patterns

Effect = Literal["allow", "deny"]
Scope = Literal["conversation", "project", "config"]

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Rule:
    effect: Effect
    pattern: str
    scope: Scope


class Rules:
    """Project rules are read afresh each time, so that two ttyls in one project agree."""

    def __init__(self, workspace: Path, allow: Sequence[str] = (), deny: Sequence[str] = ()) -> None:
        self._workspace = os.path.realpath(workspace)
        self._file = paths.state_dir() / "permissions.json"
        self._config = [_rule("deny", pattern, "config") for pattern in deny]
        self._config += [_rule("allow", pattern, "config") for pattern in allow]
        self._conversation: list[Rule] = []

    def all(self) -> list[Rule]:
        return [*self._conversation, *self._load().get(self._workspace, []), *self._config]

    def add(self, effect: Effect, pattern: str, scope: Scope) -> None:
        rule = _rule(effect, pattern, scope)
        with self._editing(scope) as rules:
            if rule not in rules:
                rules.append(rule)

    def remove(self, rule: Rule) -> None:
        with self._editing(rule.scope) as rules:
            if rule in rules:
                rules.remove(rule)

    def forget_conversation(self) -> None:
        self._conversation.clear()

    @contextmanager
    def _editing(self, scope: Scope) -> Iterator[list[Rule]]:
        if scope == "config":
            raise TtylError("Rules from the config file are changed in its [permissions] table.")
        if scope == "conversation":
            yield self._conversation
            return
        try:
            paths.private(self._file.parent)
            with open(os.open(self._file.with_suffix(".lock"), os.O_WRONLY | os.O_CREAT, 0o600), "wb") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                projects = self._load()
                yield projects.setdefault(self._workspace, [])
                self._save(projects)
        except OSError as error:
            raise TtylError(f"Can't save the rule in {self._file}: {error.strerror or error}") from error

    def _load(self) -> dict[str, list[Rule]]:
        try:
            stored = json.loads(self._file.read_bytes())
            if stored["version"] != FORMAT_VERSION:
                raise ValueError(f"it has format {stored['version']}, and this ttyl reads format {FORMAT_VERSION}")
            return {
                project: [_rule(rule["effect"], rule["pattern"], "project") for rule in rules]
                for project, rules in stored["projects"].items()
            }
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, LookupError, TypeError, AttributeError, TtylError) as error:
            # Going on without the file would drop its deny rules.
            raise TtylError(f"Can't read the rules in {self._file} ({error}). Mend or delete the file.") from error

    def _save(self, projects: dict[str, list[Rule]]) -> None:
        stored = {
            project: [{"effect": rule.effect, "pattern": rule.pattern} for rule in rules]
            for project, rules in projects.items()
            if rules
        }
        text = json.dumps({"version": FORMAT_VERSION, "projects": stored}, indent=2)
        paths.write_atomically(self._file, f"{text}\n".encode())


def _rule(effect: Effect, pattern: str, scope: Scope) -> Rule:
    if effect not in ("allow", "deny"):
        raise TtylError(f"A rule allows or denies; {effect!r} is neither.")
    patterns.validate(pattern)
    return Rule(effect, pattern.strip(), scope)
