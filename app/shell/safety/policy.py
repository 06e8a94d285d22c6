"""The whole decision: the guard, then deny rules, the mode, and allow rules."""

import os
from dataclasses import replace
from pathlib import Path

from ttyl.shell import sandbox
from ttyl.shell.safety import effects, git, guard, needs, patterns
from ttyl.shell.safety.calls import UNKNOWN, Call, Trace, shown
from ttyl.shell.safety.model import Decision, Mode, Place
from ttyl.shell.safety.needs import Need
from ttyl.shell.safety.rules import Rules
from ttyl.shell.safety.startup_files import is_inside
from ttyl.shell.safety.tracer import trace
from ttyl.shell.safety.tree import TooComplex

MAX_PATTERNS = 8  # more than this is too much to agree to with one key

_YES = "--yes allows it."
_ALLOWED = "Your rules allow it."
_FIRST_USE = {"host": "connects to the host", "tool": "calls the tool", "type": "types into"}


class Policy:
    def __init__(self, workspace: Path, rules: Rules, mode: Mode = "ask", yes: bool = False) -> None:
        self.workspace = workspace
        self.rules = rules
        self.mode = mode
        self.yes = yes
        self._root = os.path.realpath(workspace)

    def command(self, command: str, place: Place, *, leave_sandbox: bool = False) -> Decision:
        try:
            traced = trace(command, place)
        except TooComplex as limit:
            return guard.refusal(limit)
        findings = guard.findings(traced, place)
        guarded = guard.decide(findings)
        if guarded.verdict == "block":
            return guarded
        allow, deny = self._patterns()
        assessor = needs.Assessor(self._root, place)
        wanted = [need for call in traced.calls if not call.wraps for need in assessor.needs(call)]
        if refusal := self._denial(traced, assessor.touched, place, deny) or self._plan_refusal(traced, wanted):
            return Decision("block", refusal, guarded.warning)

        unmet = [need for need in wanted if not self._is_allowed(need, allow)]
        outside = self._why_outside(traced, wanted, place, leave_sandbox) if self.mode == "auto" else None
        sandboxed = self.mode == "auto" and not outside
        discards = [finding.text for finding in findings if finding.level == "discard"]
        if guarded.verdict == "ask":
            return replace(guarded, sandboxed=sandboxed)
        if self.yes:
            decision = Decision("allow", _YES)
        elif discards:
            decision = Decision("ask", discards[0])
        elif traced.hidden or (traced.doubts and not sandboxed):
            decision = Decision("ask", f"The command can't be judged: {(traced.hidden + traced.doubts)[0]}.")
        elif sandboxed:
            decision = Decision("allow", "It runs in the sandbox.")
        elif unmet:
            reason = " ".join(filter(None, (f"{unmet[0].why}.", outside)))
            decision = Decision("ask", reason, patterns=_offer(unmet))
        elif leave_sandbox and outside and not wanted:
            decision = Decision("ask", outside)
        else:
            decision = Decision("allow", _ALLOWED if wanted else "It is read-only.")
        return replace(decision, warning=guarded.warning, sandboxed=sandboxed)

    def path(self, path: Path, *, write: bool) -> Decision:
        if UNKNOWN in str(path):
            return Decision("block", "A path can't hold a NUL character.")
        spelled = os.path.normpath(os.path.join(self._root, path))
        resolved = os.path.realpath(os.path.join(self._root, path))
        allow, deny = self._patterns()
        for name in {spelled, resolved}:
            if refusal := self._path_denial(needs.Access("edit" if write else "read", name), deny):
                return Decision("block", refusal)
        if write and self.mode == "plan":
            return Decision("block", "Plan mode changes no files.")
        need = needs.for_path(resolved, self._root, write=write)
        if need is None:
            return Decision("allow", "It reads inside the workspace.")
        if self.yes or self._is_allowed(need, allow):
            return Decision("allow", _YES if self.yes else _ALLOWED)
        if not need.sensitive and write and is_inside(resolved, self._root):
            if self.mode == "auto":
                return Decision("allow", "Auto mode allows edits in the workspace.")
            need = need._replace(pattern="edit(**)")
        return Decision("ask", f"It {need.why}.", patterns=_offer([need]))

    def other(self, kind: str, name: str) -> Decision:
        allow, deny = self._patterns()
        for pattern in deny:
            if patterns.matches_name(pattern, kind, name):
                return Decision("block", _denied_by(pattern))
        action = f"{_FIRST_USE[kind]} {shown(name)}"
        if self.mode == "plan" and kind != "host":
            return Decision("block", f"Plan mode runs only what is read-only, and this {action}.")
        if self.yes or any(patterns.matches_name(pattern, kind, name) for pattern in allow):
            return Decision("allow", _YES if self.yes else _ALLOWED)
        return Decision("ask", f"It {action}.", patterns=(f"{kind}({patterns.literal(name)})",))

    def _patterns(self) -> tuple[list[str], list[str]]:
        rules = self.rules.all()
        return [rule.pattern for rule in rules if rule.effect == "allow"], [
            rule.pattern for rule in rules if rule.effect == "deny"
        ]

    def _is_allowed(self, need: Need, allow: list[str]) -> bool:
        if not need.subject:
            return False
        if need.kind == "run":
            return self.mode != "plan" and any(patterns.allows_command(pattern, need.subject) for pattern in allow)
        usable = filter(patterns.names_one_path, allow) if need.sensitive else allow
        return any(patterns.matches_path(pattern, need.kind, need.subject[0], self._root) for pattern in usable)

    def _denial(self, traced: Trace, touched: list[needs.Access], place: Place, deny: list[str]) -> str | None:
        for pattern in deny:
            for call in traced.calls:
                on_host = call.site.host and patterns.matches_name(pattern, "host", call.site.host.rpartition("@")[2])
                if on_host or any(patterns.denies_command(pattern, words) for words in _spellings(call, place)):
                    return _denied_by(pattern)
        return next(filter(None, (self._path_denial(access, deny) for access in touched)), None)

    def _path_denial(self, access: needs.Access, deny: list[str]) -> str | None:
        denying = (pattern for pattern in deny if patterns.matches_path(pattern, *access, self._root))
        return next(map(_denied_by, denying), None)

    def _plan_refusal(self, traced: Trace, wanted: list[Need]) -> str | None:
        if self.mode != "plan":
            return None
        objections = traced.hidden + traced.doubts + [need.why for need in wanted if need.kind != "read"]
        return f"Plan mode runs only what is read-only, and {objections[0]}." if objections else None

    def _why_outside(self, traced: Trace, wanted: list[Need], place: Place, leave_sandbox: bool) -> str | None:
        """Why the command can't run in the sandbox, if it can't."""
        if place.host:
            return "There is no sandbox on another host."
        if leave_sandbox:
            return "It is to run outside the sandbox."
        for call in traced.calls:
            if needed := effects.leaves_sandbox(call):
                return f"It has to leave the sandbox, since `{shown(call.program)}` needs {needed}."
        for need in wanted:
            path = need.subject[0] if need.kind == "edit" and need.subject else self._root
            if need.sensitive or not (is_inside(path, self._root) or is_inside(path, os.path.realpath("/tmp"))):
                return f"It has to leave the sandbox, since {need.why}."
        if why := sandbox.unavailable():
            return f"Auto mode asks because the sandbox is unavailable: {why}."
        return None


def _spellings(call: Call, place: Place) -> list[tuple[str, ...]]:
    found = [call.argv, call.via + call.argv]
    if place.host:
        found.append(("ssh", place.host, *call.via, *call.argv))
    if call.program == "git":
        name, args = git.subcommand(call.args)
        found.append(("git", name, *args))
    return found


def _denied_by(pattern: str) -> str:
    return f"Your rule `{shown(pattern)}` denies it."


def _offer(unmet: list[Need]) -> tuple[str, ...]:
    offered = tuple(dict.fromkeys(need.pattern or "" for need in unmet))
    return offered if all(offered) and len(offered) <= MAX_PATTERNS else ()
