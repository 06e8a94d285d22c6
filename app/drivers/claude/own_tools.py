"""Claude Code's own tools under ttyl's rules: permission, questions, the record of edits, and redaction."""

import json
import os
import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from ttyl.approvals import ChoiceAsk, PermissionAsk
from ttyl.drivers.claude.link import Hook
from ttyl.drivers.claude.messages import attachments_folder
from ttyl.drivers.claude.narrator import Narrator
from ttyl.errors import TtylError
from ttyl.events import Emit, FileChanged, Notice, PlanStep, PlanUpdated
from ttyl.shell.gate import DeniedError
from ttyl.shell.safety.model import Decision
from ttyl.shell.secrets import MASK
from ttyl.tools.base import Workbench
from ttyl.tools.changes import keep_copy
from ttyl.tools.diffs import tally, unified_diff
from ttyl.tools.disk import read_if_present, resolve, shown
from ttyl.tools.files import for_the_card, judge
from ttyl.tools.rewriting import replaced
from ttyl.tools.search import privacy_filter

_READERS = {"Read": "file_path", "Glob": "path", "Grep": "path"}
_WRITERS = {"Write": "file_path", "Edit": "file_path", "NotebookEdit": "notebook_path"}
# These act only through other tools, or on Claude Code's own notes.
_HARMLESS = {"Agent", "Skill", "ToolSearch", "TodoWrite"}
_LONGEST_PATH = 1024


class OwnTools:
    def __init__(self, bench: Workbench, narrator: Narrator, emit: Emit) -> None:
        self._bench, self._narrator, self._emit = bench, narrator, emit
        self._policy = bench.gate.policy
        self._calls: dict[str, str] = {}  # ids by name and input, which is all that a permission request gives
        self._approved: set[str] = set()
        self._edits: dict[str, tuple[Path, bytes | None]] = {}

    async def before(self, hook: Hook) -> Hook:
        """The decision on a call, or none to leave it to Claude Code's rules. Raises to deny it."""
        name, arguments, call_id = hook["tool_name"], hook["tool_input"], hook["tool_use_id"]
        self._calls[_signature(hook)] = call_id
        if name == "AskUserQuestion":
            return {"permissionDecision": "allow", "updatedInput": arguments | {"answers": await self._ask(arguments)}}
        if name in _HARMLESS:
            return {}
        if name not in _READERS | _WRITERS:
            if (decision := self._policy.other("tool", name)).verdict == "block":
                await self._permit(decision, _general_ask(hook), call_id)
            return {}
        spelled = _target(name, arguments)
        path, decision = resolve(self._bench.workspace, spelled), judge(self._bench, spelled, write=name in _WRITERS)
        if decision.verdict != "block" and _is_claudes_own(path, hook):
            return {}
        if name in _WRITERS:
            await self._permit_edit(decision, path, name, arguments, call_id)
        elif not path.is_relative_to(attachments_folder(self._bench).resolve()):
            await self._permit(decision, PermissionAsk("Read this?", str(path)), call_id)
        return {"permissionDecision": "allow"}

    async def on_request(self, hook: Hook) -> None:
        """Claude Code would open a dialog of its own. Raises to deny."""
        call_id = self._calls.get(_signature(hook), "")
        if call_id not in self._approved:
            await self._permit(self._policy.other("tool", hook["tool_name"]), _general_ask(hook), call_id)

    def after(self, hook: Hook) -> Hook:
        """Record what a call did. The answer replaces its output, if that holds what the model may not see."""
        try:
            self._record(hook)
        except (TtylError, OSError) as error:  # a full disk must not let the output through unredacted
            self._emit(Notice(f"This edit cannot be undone: {error}", "warning"))
        output = self._redacted(hook.get("tool_response"))
        if hook["tool_name"] == "Grep" and output.get("content"):
            output["content"] = self._permitted_matches(output["content"], hook["tool_input"])
        return {} if output == hook.get("tool_response") else {"updatedToolOutput": output}

    def _record(self, hook: Hook) -> None:
        vault, call_id = self._bench.runner.around.vault, hook["tool_use_id"]
        if edit := self._edits.pop(call_id, None):
            path, before = edit
            after = read_if_present(path)
            diff = self._diff(path, before, after)
            self._narrator.known_results[call_id] = {"diff": for_the_card(diff), "outcome": tally(diff)}
            secrets = [secret.value for secret in vault.secrets]
            old, new = (
                None if data is None else keep_copy(self._bench.conversation, data, secrets) for data in (before, after)
            )
            self._emit(FileChanged(str(path), old, new))
        elif hook["tool_name"] == "TodoWrite" and "agent_id" not in hook:
            todos = hook["tool_input"]["todos"]
            self._emit(
                PlanUpdated(tuple(PlanStep(t["content"], t["status"].replace("completed", "done")) for t in todos))
            )

    def _permitted_matches(self, content: str, arguments: Hook) -> str:
        """Leave to search a folder does not cover every file in it. A line begins with its file's name, then : or -."""
        workspace = self._bench.workspace
        folder = resolve(workspace, _target("Grep", arguments))
        if not folder.is_dir():
            return content
        may_show = privacy_filter(self._bench, folder)

        @cache
        def is_barred(name: str) -> bool:
            return os.path.isfile(workspace / name) and not may_show(str(workspace / name))

        return "\n".join(
            line
            for line in content.split("\n")
            if not any(is_barred(line[: mark.start()]) for mark in re.finditer("[:-]", line[:_LONGEST_PATH]))
        )

    async def _permit_edit(self, decision: Decision, path: Path, name: str, arguments: Hook, call_id: str) -> None:
        before = read_if_present(path)
        ask = PermissionAsk("Edit this file?" if before is not None else "Create this file?", str(path))
        if (after := _edited(before, name, arguments)) is None:
            ask = replace(ask, subject=f"{path}\n{json.dumps(arguments, indent=1, ensure_ascii=False)}")
        elif name == "Write" and MASK.encode() in after and self._holds_secret(before):
            raise TtylError(f"The file holds a secret that you saw as {MASK}, which this would destroy. Use Edit.")
        else:
            ask = replace(ask, diff=self._diff(path, before, after))
        await self._permit(decision, ask, call_id)
        self._edits[call_id] = path, read_if_present(path)

    async def _permit(self, decision: Decision, ask: PermissionAsk, call_id: str) -> None:
        try:
            await self._bench.gate.permit(decision, replace(ask, tool_call_id=call_id))
        except DeniedError as denial:
            result = {"status": denial.status, "outcome": "denied", "preview": str(denial)}
            self._narrator.known_results[call_id] = result
            raise
        if decision.verdict == "ask" and call_id:
            self._approved.add(call_id)

    async def _ask(self, arguments: Hook) -> dict[str, str]:
        answers = {}
        for question in arguments["questions"]:
            options = tuple((option["label"], option.get("description", "")) for option in question["options"])
            ask = ChoiceAsk(question["question"], options, bool(question.get("multiSelect")))
            chosen = await self._bench.broker.choose(ask)
            if chosen is None:
                raise TtylError("There is nobody to ask. Decide yourself, and say what you assumed.")
            if not chosen:
                raise TtylError("The user declined to answer.")
            answers[question["question"]] = self._redacted(", ".join(chosen))
        return answers

    def _holds_secret(self, data: bytes | None) -> bool:
        return any(secret.value in (data or b"") for secret in self._bench.runner.around.vault.secrets)

    def _diff(self, path: Path, before: bytes | None, after: bytes | None) -> str:
        return self._bench.runner.around.vault.redact(unified_diff(shown(self._bench.workspace, path), before, after))

    def _redacted(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._redacted(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(self._redacted, value))
        return self._bench.runner.around.vault.redact(value) if isinstance(value, str) else value


def _signature(hook: Hook) -> str:
    return json.dumps([hook["tool_name"], hook["tool_input"]], sort_keys=True)


def _general_ask(hook: Hook) -> PermissionAsk:
    subject = json.dumps(hook["tool_input"], indent=1, ensure_ascii=False)
    return PermissionAsk(f"Let Claude Code use {hook['tool_name']}?", subject)


def _target(name: str, arguments: Hook) -> str:
    path = str(arguments.get((_READERS | _WRITERS)[name]) or ".")
    if name == "Glob":  # its pattern can lead out of the folder
        fixed_part = re.split(r"[*?\[{]", str(arguments.get("pattern", "")))[0]
        return str(Path(path, os.path.dirname(fixed_part)))
    return path


def _is_claudes_own(path: Path, hook: Hook) -> bool:
    """Its memory, scratch pad, skills and long tool results, for which it has rules of its own."""
    project = Path(hook["transcript_path"]).parent
    folders = [project / "memory", project / hook["session_id"], hook.get("scratchpad_dir")]
    if hook["tool_name"] in _READERS:
        folders += [project.parents[1] / "skills", project.parents[1] / "plugins"]
    return any(path.is_relative_to(Path(folder).resolve()) for folder in folders if folder)


def _edited(before: bytes | None, name: str, arguments: Hook) -> bytes | None:
    """What the file will hold, if that can be told."""
    if name == "Write":
        return str(arguments["content"]).encode(errors="replace")
    if name == "Edit" and before:
        with suppress(TtylError):  # Claude Code matches more loosely than this
            old, new = arguments["old_string"], arguments["new_string"]
            return replaced(before, old, new, everywhere=bool(arguments.get("replace_all")))
    return None
