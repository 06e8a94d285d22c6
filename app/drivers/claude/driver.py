"""The driver that keeps one interactive Claude Code for a conversation, and starts it again when it has gone."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from ttyl import events
from ttyl.drivers.base import Turn
from ttyl.drivers.claude import keys, launch, messages
from ttyl.drivers.claude.exchange import NOT_NOW, Exchange, refusal
from ttyl.drivers.claude.link import Hook, Link
from ttyl.drivers.claude.program import Program
from ttyl.drivers.claude.transcript import Transcript
from ttyl.errors import TtylError
from ttyl.events import Event, ToolResult
from ttyl.text import one_line
from ttyl.tools.shell_kit import shell_tools
from ttyl.tools.toolbox import Toolbox


class ClaudeDriver:
    def __init__(self, model: str, toolbox: Toolbox) -> None:
        self._model, self._toolbox, self._bench = model, toolbox, toolbox.bench
        self._settings = toolbox.bench.config.claude_code
        launch.executable(self._settings)
        self._link: Link | None = None
        self._program: Program | None = None
        self._transcript: Transcript | None = None
        self._exchange: Exchange | None = None
        self._known_turns: list[list[Event]] = list(self._bench.conversation.turns)

    async def run(self, turn: Turn) -> None:
        turn.check_limits()
        *earlier, current = self._bench.conversation.turns
        start = current[0]
        words, attached = (start.prompt, start.attached) if isinstance(start, events.TurnStarted) else (turn.prompt, "")
        async with self._exchanging(turn) as exchange:
            assert self._transcript
            past = [*self._undone(), messages.missed(earlier, has_session=self._transcript.path.exists())]
            text = messages.compose(self._bench, words, attached, "\n\n".join(filter(None, past)))
            self._known_turns = [*earlier, current]
            await exchange.converse(text)

    async def compact(self, turn: Turn) -> None:
        if not launch.stored_transcript(self._settings, self._bench.conversation.id):
            raise TtylError("There is nothing to compact yet.")
        focus = messages.without_mentions(self._bench, " ".join(keys.typable(turn.prompt).split()))
        async with self._exchanging(turn) as exchange:
            turn.emit(events.Notice("Summarising the conversation to free up context…"))
            await exchange.compact(f"/compact {focus}")

    async def close(self) -> None:
        await self._stop(politely=True)

    def _undone(self) -> list[str]:
        """Claude Code cannot forget a turn, so it is told."""
        kept = set(map(id, self._bench.conversation.turns))
        return [
            f'The user undid the turn "{one_line(turn[0].prompt)}" and its file edits. Disregard it.'
            for turn in self._known_turns
            if id(turn) not in kept and isinstance(turn[0], events.TurnStarted)
        ]

    @asynccontextmanager
    async def _exchanging(self, turn: Turn) -> AsyncIterator[Exchange]:
        """Whatever leaves Claude Code in an unknown state ends it, and the next turn resumes its session."""
        try:
            program, transcript = await self._ready()
            self._exchange = Exchange(turn, self._model, self._toolbox, program, transcript)
            yield self._exchange
        finally:
            exchange, self._exchange = self._exchange, None
            if not (exchange and exchange.left_clean):
                await self._stop(politely=False)

    async def _ready(self) -> tuple[Program, Transcript]:
        is_cold = not (self._link and self._link.serves_tools and self._program and not self._program.has_exited)
        if is_cold:
            await self._stop(politely=True)
            self._link = Link(shell_tools(self._bench), self._is_claude, self._hear, self._call)
            await self._link.open()
            name = self._model.partition(":")[2]
            argv = launch.arguments(self._settings, self._bench.conversation.id, name, self._link.path)
            self._program = Program(argv, self._bench)
        link, program = self._link, self._program
        assert link and program
        await program.wait_ready(lambda: bool(self._transcript) and link.serves_tools)
        assert self._transcript
        if is_cold:
            await asyncio.to_thread(self._transcript.read)  # skip the past, which is long after a resume
        return program, self._transcript

    async def _stop(self, *, politely: bool) -> None:
        program, link = self._program, self._link
        try:
            if program:
                await program.end(politely=politely)
        finally:
            self._program = self._link = self._transcript = None
            if link:
                await link.close()

    def _is_claude(self, pid: int) -> bool:
        return self._program is not None and self._program.includes(pid)

    async def _hear(self, hook: Hook) -> Hook:
        if hook["hook_event_name"] == "SessionStart" and self._program and not self._transcript:
            stored = launch.stored_transcript(self._settings, hook["session_id"])
            self._transcript = Transcript(stored or Path(hook["transcript_path"]))
            self._program.keeps_state_in(self._transcript.path.parents[2])
        return await self._exchange.hear(hook) if self._exchange else refusal(hook, NOT_NOW)

    async def _call(self, call_id: str | None, name: str, arguments: Mapping[str, Any]) -> ToolResult:
        if not self._exchange:
            return ToolResult(NOT_NOW, "cancelled")
        return await self._exchange.call(call_id, name, arguments)
