"""One turn with Claude Code: from typing the message to the transcript's last line."""

import asyncio
import os
import re
import time
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, TypeVar

from ttyl import events
from ttyl.drivers.base import Turn
from ttyl.drivers.claude import keys
from ttyl.drivers.claude.launch import TOOL_PREFIX
from ttyl.drivers.claude.link import Hook
from ttyl.drivers.claude.messages import compose
from ttyl.drivers.claude.narrator import Narrator
from ttyl.drivers.claude.own_tools import OwnTools
from ttyl.drivers.claude.program import POLL_SECONDS, Program, until
from ttyl.drivers.claude.transcript import Transcript, blocks, text_of
from ttyl.errors import TtylError
from ttyl.events import ToolResult
from ttyl.text import plain
from ttyl.tools.base import Call
from ttyl.tools.toolbox import Toolbox

Result = TypeVar("Result")
NOT_NOW = "The user has not asked for this, or has cancelled it. Stop."
_LAG_SECONDS = 3  # the most that the transcript or the status is given to catch up; it takes about 0.1
_LAST_WORDS_SECONDS = _ADMISSION_SECONDS = 0.3


def refusal(hook: Hook, reason: str) -> Hook:
    """The answer that stops whatever `hook` announces."""
    match hook["hook_event_name"]:
        case "UserPromptSubmit":
            return {"decision": "block", "reason": reason}
        case "PreToolUse":
            return _specific(hook, {"permissionDecision": "deny", "permissionDecisionReason": reason})
        case "PermissionRequest":
            return _specific(hook, {"decision": {"behavior": "deny", "message": reason}})
    return {}


def _specific(hook: Hook, answer: Hook) -> Hook:
    return {"hookSpecificOutput": {"hookEventName": hook["hook_event_name"], **answer}} if answer else {}


class Exchange:
    def __init__(self, turn: Turn, model: str, toolbox: Toolbox, program: Program, transcript: Transcript) -> None:
        self._turn, self._toolbox, self._bench, self._program = turn, toolbox, toolbox.bench, program
        self._transcript = transcript
        self._subagents: dict[str, Transcript] = {}
        self._narrator = Narrator(turn.emit, model)
        self._own_tools = OwnTools(self._bench, self._narrator, turn.emit)
        self._prompt_ids: list[object] = []  # of the messages that Claude Code has taken
        self._on_its_way: str | None = None  # typed, and not yet taken
        self._has_begun = False  # the transcript has reached this turn
        self._has_stopped = False  # a hook has said so
        self._is_compacted = False
        self._remark = ""  # Claude Code's last word to its own user
        self._is_ending = False
        self._failure: Exception | None = None
        self._work: set[asyncio.Task[Any]] = set()  # what Claude Code is waiting on ttyl for
        self.left_clean = False
        """Claude Code is known to be idle, and fit for another turn."""

    async def converse(self, text: str) -> None:
        await self._see_through(text, self._converse(text))

    async def compact(self, command: str) -> None:
        await self._see_through(command, self._compact(command))
        if not self._is_compacted:
            raise TtylError(f"Claude Code did not compact the conversation. {self._remark}".strip())

    async def _see_through(self, text: str, work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
            self.left_clean = True
        except BaseException:
            self._is_ending = True
            await self._interrupt(text)
            raise
        finally:
            self._is_ending = True
            for task in self._work:
                task.cancel()
            await asyncio.gather(*self._work, return_exceptions=True)
            self._read()
            self._narrator.finish()

    async def _converse(self, text: str) -> None:
        await self._submit(text)
        await self._follow()
        if error := self._narrator.error:
            advice = f"\n{await self._program.log_in()}" if "/login" in error else ""
            raise TtylError(f"Claude Code: {error}{advice}")
        if not self._has_stopped and not self._narrator.is_over:
            raise self._program.failure("Claude Code ended the turn without a reply.")

    async def _compact(self, command: str) -> None:
        self._has_begun = True
        self._transcript.read()  # whatever is left over from the last turn
        await self._program.submit(command, self._is_under_way)
        await self._follow()

    async def _submit(self, text: str) -> None:
        self._on_its_way = text
        await self._program.submit(text, lambda: not self._on_its_way or bool(self._failure))

    async def _follow(self) -> None:
        """Until Claude Code is idle and its transcript says why. Some ends are mute, so a long idle will do."""
        limit = self._bench.config.claude_code.turn_timeout
        worked, status, since = 0.0, None, time.monotonic()
        while True:
            self._read()
            self._program.check_alive()
            if self._failure:
                raise self._failure
            now = time.monotonic()
            if status != (status := "working" if self._work else self._program.status):
                since = now
            if status == "idle" and (self._has_ended() or now > since + _LAG_SECONDS):
                return
            if status == "waiting" and now > since + _LAG_SECONDS:
                await self._program.hand_over()
                continue
            await asyncio.sleep(POLL_SECONDS if self._has_stopped else 4 * POLL_SECONDS)
            worked += 0 if self._work else time.monotonic() - now
            if worked > limit:
                raise TtylError(f"Claude Code did not finish the turn within {limit:g} s (claude_code.turn_timeout).")

    def _has_ended(self) -> bool:
        return self._narrator.is_over if self._prompt_ids else self._has_stopped

    def _is_under_way(self) -> bool:
        self._read()
        return self._program.status != "idle" or self._has_ended()

    async def _read_until(self, condition: Callable[[], bool], seconds: float) -> None:
        def holds() -> bool:
            self._read()
            return condition()

        await until(holds, seconds)

    async def _interrupt(self, text: str) -> None:
        program = self._program
        if program.has_exited:
            return
        # A message that is on its way must land first, or it would start after the ESC.
        has_landed = await until(lambda: not self._on_its_way, 1)
        await until(self._is_under_way, 1)
        is_idle = await program.interrupt(text)
        await self._read_until(lambda: self._narrator.is_over, _LAST_WORDS_SECONDS)
        self.left_clean = has_landed and is_idle and program.status == "idle"

    def _read(self) -> None:
        entries = self._transcript.read() if self._prompt_ids or self._has_begun else []
        if not self._has_begun:  # what comes before this turn's message is left over from another
            start = next((n for n, entry in enumerate(entries) if entry.get("promptId") in self._prompt_ids), None)
            self._has_begun, entries = start is not None, [] if start is None else entries[start:]
        if not self._prompt_ids:  # a slash command, which speaks only to say that it is done or why not
            for entry in entries:
                text = str(entry.get("content") or text_of(blocks(entry)))
                if found := re.match(r"<local-command-std(?:out|err)>(.*)</", text, re.DOTALL):
                    self._remark, self._has_stopped = plain(found[1]), True
            return
        self._narrator.read(entries)
        for subagent in self._subagents.values():
            self._narrator.read(subagent.read())

    # What follows is called by Claude Code.

    async def call(self, call_id: str | None, name: str, arguments: Mapping[str, Any]) -> ToolResult:
        if self._is_ending:
            return ToolResult(NOT_NOW, "cancelled")
        call = Call(call_id or f"call_{os.urandom(6).hex()}", name, arguments, self._narrator.relay)
        return await self._as_work(self._toolbox.call(call))

    async def hear(self, hook: Hook) -> Hook:
        try:
            return await self._hear(hook)
        except Exception as error:
            reason = str(error) if isinstance(error, TtylError | OSError) else f"ttyl failed: {error!r}"
            if not (answer := refusal(hook, reason)) and not self._is_ending:
                self._turn.emit(events.Notice(reason, "warning"))
            return answer

    async def _hear(self, hook: Hook) -> Hook:
        in_subagent = "agent_id" in hook
        match hook["hook_event_name"]:
            case "UserPromptSubmit":
                self._admit(hook)
            case "MessageDisplay" if hook.get("prompt_id") in self._prompt_ids and not in_subagent:
                self._narrator.live.hear(hook["message_id"], hook["index"], hook["delta"], hook["final"])
                self._read()
            case "PreToolUse":
                return _specific(hook, await self._as_work(self._before_call(hook)))
            case "PermissionRequest":
                if not hook["tool_name"].startswith(TOOL_PREFIX):
                    await self._as_work(self._own_tools.on_request(hook))
                return _specific(hook, {"decision": {"behavior": "allow"}})
            case "PostToolUse" if not hook["tool_name"].startswith(TOOL_PREFIX):
                return _specific(hook, self._own_tools.after(hook))
            case "PostToolBatch" if not in_subagent:
                await self._as_work(self._between_requests())
            case "PostCompact" if not in_subagent:
                self._is_compacted = True
                self._turn.emit(events.Compacted(hook["compact_summary"]))
            case "Stop" | "StopFailure" if not in_subagent:
                self._has_stopped = True
                if "error" in hook:
                    self._narrator.error = self._narrator.error or hook.get("last_assistant_message") or hook["error"]
        return {}

    def _admit(self, hook: Hook) -> None:
        """Only the message that ttyl has just typed may start anything."""
        if not self._on_its_way:
            raise TtylError(NOT_NOW)
        if keys.has_leftovers(hook["prompt"], self._on_its_way):
            self._failure = TtylError("Claude Code's input box was not empty, so nothing was sent. Send it again.")
            raise self._failure
        self._on_its_way = None
        self._prompt_ids.append(hook.get("prompt_id", ""))

    async def _as_work(self, work: Coroutine[Any, Any, Result]) -> Result:
        """Work that the turn's end cancels, and whose time does not count against the turn."""
        if self._is_ending:
            work.close()
            raise TtylError(NOT_NOW)
        task = asyncio.create_task(work)
        self._work.add(task)
        task.add_done_callback(self._work.discard)
        return await task

    async def _before_call(self, hook: Hook) -> Hook:
        call_id, name = hook["tool_use_id"], hook["tool_name"]
        if (agent := hook.get("agent_id")) and agent not in self._subagents:
            folder = self._transcript.path.with_suffix("") / "subagents"
            self._subagents[agent] = Transcript(folder / f"agent-{agent}.jsonl")
        elif not agent:  # so that the reply which makes the call is told first
            await self._read_until(lambda: call_id in self._narrator.calls, _LAG_SECONDS)
        if name.startswith(TOOL_PREFIX):
            return {"permissionDecision": "allow"}  # the tool asks for itself
        self._narrator.start(call_id, name, hook["tool_input"])
        return await self._own_tools.before(hook)

    async def _between_requests(self) -> None:
        """Claude Code stands still, with no dialog open: the one safe moment to type while it works."""
        try:
            self._read()
            self._narrator.count_usage()
            self._turn.check_limits()
            messages = self._turn.take_steering()
            for message in messages:  # all at once, so that a cancel loses none from the conversation
                self._turn.emit(message)
            for message in messages:
                await self._submit(compose(self._bench, message.text, message.attached))
            if messages:  # one counts once its hook has ended, of which nothing tells; a late one gets its own request
                await asyncio.sleep(_ADMISSION_SECONDS)
        except Exception as error:
            self._failure = error
            await asyncio.Future()  # hold the next request back until the turn is interrupted
