"""One ACP session: an engine with its own channel and broker, so that sessions never see each other's output."""

import asyncio
from contextlib import aclosing
from pathlib import Path

from acp import schema

from ttyl import events
from ttyl.channel import Channel
from ttyl.config import Config, needs_trust
from ttyl.conversation import Conversation, replayed
from ttyl.errors import TtylError
from ttyl.session import Events, Session
from ttyl.shell.safety.model import Mode
from ttyl.surfaces.acp.editor import Editor, text_block
from ttyl.surfaces.acp.responder import EditorResponder
from ttyl.surfaces.acp.updates import Updates
from ttyl.surfaces.serving.asking import SideBySideBroker
from ttyl.surfaces.serving.desk import Desk
from ttyl.tools.prompt_files import prompt_commands

_MODES: dict[Mode, str] = {
    "ask": "Reading runs; everything else asks",
    "auto": "Edits in the workspace and sandboxed commands run",
    "plan": "Only what is read-only runs",
}
_STOP_REASONS: dict[str, schema.StopReason] = {
    "done": "end_turn",
    "cancelled": "cancelled",
    "limit": "max_turn_requests",
}


class Thread:
    def __init__(
        self, editor: Editor, desk: Desk, workspace: Path, config: Config, conversation: Conversation, *, yes: bool
    ) -> None:
        self.id, self._editor, self._workspace = editor.session_id, editor, workspace
        broker = SideBySideBroker()
        self._session = Session(workspace, config, broker, Channel(lambda chunk: None), yes=yes)
        self._session.bench.conversation = conversation
        self._policy, vault = self._session.bench.gate.policy, self._session.bench.runner.around.vault
        self._updates = Updates(editor, workspace, conversation.files_dir, vault.redact)
        broker.responder = EditorResponder(editor, self._updates, desk)
        self._turn = asyncio.Lock()
        self._cancels = 0
        self._is_untrusted = needs_trust(workspace)
        self._closing: asyncio.Task[None] | None = None
        self._session.extensions.start()

    @property
    def modes(self) -> schema.SessionModeState:
        modes = [schema.SessionMode(id=mode, name=mode.title(), description=text) for mode, text in _MODES.items()]
        return schema.SessionModeState(current_mode_id=self._policy.mode, available_modes=modes)

    def set_mode(self, name: str) -> None:
        if not (mode := next((mode for mode in _MODES if mode == name), None)):
            raise TtylError(f"There is no mode {name!r}. Modes: {', '.join(_MODES)}.")
        self._policy.mode = mode

    def offer_commands_soon(self) -> None:
        """An editor drops the updates of a session until it has the response that opens it."""

        async def offer() -> None:
            await asyncio.sleep(0.05)
            described = {name: file.description for name, file in prompt_commands(self._workspace).items()}
            described["compact"] = "Summarise the conversation to free up context"
            commands = [schema.AvailableCommand(name=name, description=text) for name, text in described.items()]
            await self._editor.update(schema.AvailableCommandsUpdate(available_commands=commands))

        self._offering = asyncio.create_task(offer())

    async def replay(self) -> None:
        async with self._turn:
            for event in (event for turn in self._session.conversation.turns for event in replayed(turn)):
                match event:
                    case events.TurnStarted(prompt=text) | events.Steered(text=text):
                        await self._editor.update(schema.UserMessageChunk(content=text_block(text)))
                    case events.TurnFinished(error=error) if error:
                        await self._editor.tell(error)
                    case _:
                        await self._updates.show(event)

    async def prompt(self, typed: str, attached: str) -> schema.StopReason:
        """Prompts take turns. A cancel ends the running one and those that wait."""
        cancels = self._cancels
        async with self._turn:
            if self._is_untrusted:
                self._is_untrusted = False
                await self._editor.tell("This repository's .ttyl settings are ignored until you run `ttyl trust`.")
            end = events.TurnFinished("cancelled")
            if cancels == self._cancels and not self._closing:
                async with aclosing(self._begin(typed, attached)) as turn:
                    async for event in turn:
                        if cancels != self._cancels:  # it may have come before the turn's task had started
                            self._session.cancel()
                        end = event if isinstance(event, events.TurnFinished) else end
                        await self._updates.show(event)
        if end.status == "failed" and cancels == self._cancels:
            raise TtylError(end.error)
        return _STOP_REASONS[end.status] if cancels == self._cancels else "cancelled"

    def _begin(self, typed: str, attached: str) -> Events:
        if typed.startswith("!"):
            return self._session.submit(typed)
        self._session.driver()  # so that a missing key leaves no failed turn behind
        word, *rest = typed.split(maxsplit=1)
        if word == "/compact":
            return self._session.compact("".join(rest))
        if word.startswith("/") and (command := prompt_commands(self._workspace).get(word[1:])):
            typed = command.expand("".join(rest))
        return self._session.ask(typed, attached)

    def cancel(self) -> None:
        self._cancels += 1
        self._session.cancel()

    async def close(self) -> None:
        self.cancel()
        self._closing = self._closing or asyncio.create_task(self._session.close())
        await asyncio.shield(self._closing)
