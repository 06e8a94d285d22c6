"""Wires the session to the app's widgets, and answers the app's keys."""

import asyncio
import re
import time
from importlib import import_module
from typing import TYPE_CHECKING, get_args

from ttyl.approvals import Broker
from ttyl.errors import TtylError
from ttyl.providers import NoModelError
from ttyl.shell.safety.model import Mode
from ttyl.surfaces.launch import end_start_up
from ttyl.surfaces.tui import commands, desktop, outputs, settings
from ttyl.surfaces.tui.attention import Attention
from ttyl.surfaces.tui.input_history import add_to_history, load_history
from ttyl.surfaces.tui.job_control import JobControl
from ttyl.surfaces.tui.responder import DialogResponder
from ttyl.surfaces.tui.turns import Turns
from ttyl.text import count
from ttyl.tools.mentions import PathIndex, mention
from ttyl.tools.prompt_files import prompt_commands
from ttyl.turn import ToolSegment
from ttyl.widgets.bars import Hints
from ttyl.widgets.highlight import lexer_for
from ttyl.widgets.picker import Picker
from ttyl.widgets.viewer import Output, Viewer
from ttyl.widgets.welcome import help_blocks

if TYPE_CHECKING:
    from ttyl.surfaces.tui.app import TtylApp

_SLASH_COMMAND = re.compile(r"(/[\w:.-]+)(?:\s+(.*))?", re.DOTALL)
_INDEX_SECONDS = 10
_SECOND_PRESS_SECONDS = 2


class Controller:
    @classmethod
    async def start(cls, app: "TtylApp") -> "Controller":
        await settings.ask_for_trust(app)
        return cls(app)

    def __init__(self, app: "TtylApp") -> None:
        self.app = app
        self._attention = Attention(app)
        responder = DialogResponder(app, self._attention)
        self.session = app.launch.session(Broker(responder), app.channel, app.earlier)
        self.turns = Turns(app, self.session, self._attention)
        self._runner = self.session.bench.runner
        self._jobs = JobControl(app, self._runner)
        responder.open_terminal = self._jobs.visit
        self._paths, self._indexed_at = PathIndex(app.launch.workspace), -float(_INDEX_SECONDS)
        self._interrupted_at = 0.0
        app.composer.sent, app.composer.complete = load_history(), self._complete
        app.composer.suggest()
        self.turns.show_conversation()

    async def settle_in(self) -> None:
        """What the command line asked for; then, while the user types, what the first turn would wait for."""
        launch = self.app.launch
        await asyncio.to_thread(_preload)
        end_start_up()
        self.session.extensions.start()
        if launch.options.resume == "":
            self.app.action_do("run_command", "/resume", "")
        elif launch.prompt:
            self.app.action_do("submit", launch.prompt)
        elif not self.session.model and not self.app.composer.text and not self.turns.busy:
            self.app.action_do("run_command", "/setup", "")

    async def close(self) -> None:
        await self.session.close()
        self._attention.close()

    def secret_is_expected(self) -> bool:
        return any(
            command.terminal.expects_secret() for command in self._runner.running if not command.in_background.done()
        )

    async def submit(self, text: str) -> None:
        if self.secret_is_expected():  # its dialog is a moment away, and this may well be the answer
            raise TtylError(
                "A command is asking for a secret, so what you typed was not sent anywhere. Ctrl+T opens its terminal."
            )
        text = self._runner.around.vault.redact(text)
        add_to_history(self.app.composer.sent, text)
        try:
            if slash := _SLASH_COMMAND.fullmatch(text):
                await self.run_command(slash[1], (slash[2] or "").strip())
            else:
                await self._send(text)
        except TtylError:
            if not slash:
                self.app.composer.draft = self.app.composer.draft or text
            raise

    async def _send(self, text: str) -> None:
        if not text.startswith("!") and not self.turns.busy:
            try:
                self.session.driver()
            except NoModelError:
                await settings.set_up(self)
                self.session.driver()
        self.turns.submit(text)

    async def run_command(self, name: str, argument: str) -> None:
        if command := commands.COMMANDS.get(commands.ALIASES.get(name, name)):
            await command.run(self, argument)
        elif prompt := prompt_commands(self.app.launch.workspace).get(name[1:]):
            await self._send(re.sub(r"^!", " !", prompt.expand(argument)))  # it is a message, whatever it begins with
        else:
            raise TtylError(f"There is no command {name}. /help lists them; Up brings back what you typed.")

    def _command_list(self) -> Hints:
        own = {f"/{name}": prompt.description for name, prompt in prompt_commands(self.app.launch.workspace).items()}
        built_in = {name: command.description for name, command in commands.COMMANDS.items()}
        return list((built_in | own | built_in).items())

    def _complete(self, word: str) -> Hints:
        if word.startswith("/"):
            matches = [entry for entry in self._command_list() if entry[0].startswith(word)]
            return sorted(matches, key=lambda entry: entry[0] != word)
        if time.monotonic() - self._indexed_at > _INDEX_SECONDS:
            self._indexed_at = time.monotonic()
            self.app.run_worker(self._index_paths(), name="paths")
        return [(mention(path), "") for path in self._paths.complete(word[1:])]

    async def _index_paths(self) -> None:
        await asyncio.to_thread(self._paths.load)
        self._indexed_at = time.monotonic()
        self.app.composer.suggest()

    async def cancel(self) -> None:
        if self.turns.busy:
            self.session.cancel()
        else:
            self.app.transcript.go_to(None)

    async def interrupt(self) -> None:
        """Ctrl+C: whichever is the smallest thing to stop."""
        app = self.app
        if self.turns.busy and not isinstance(app.screen, Viewer | Picker):
            self.session.cancel()
        elif len(app.screen_stack) > 1:
            await app.screen.run_action("close")
        elif app.composer.text:
            app.composer.draft = ""
        elif time.monotonic() - self._interrupted_at < _SECOND_PRESS_SECONDS:
            await self.quit()
        else:
            self._interrupted_at = time.monotonic()
            self.turns.flash("press ^c again to quit")

    async def quit(self) -> None:
        self.app.exit(0)

    async def next_mode(self) -> None:
        policy, modes = self.session.bench.gate.policy, get_args(Mode)
        policy.mode = modes[(modes.index(policy.mode) + 1) % len(modes)]
        self.turns.show_status()

    async def copy(self, text: str) -> None:
        await desktop.copy(self.app, text)
        self.turns.flash(f"copied {count(len(text), 'character')}")

    async def copy_output(self, output: Output) -> None:
        await self.copy(outputs.text_of(output))

    async def show_output(self, tool: ToolSegment | None = None) -> None:
        await outputs.show_calls(self.app, self._runner, tool)

    async def open_terminal(self) -> None:
        await self._jobs.open_terminal()

    async def move_to_background(self) -> None:
        self._jobs.move_to_background()

    async def show_jobs(self) -> None:
        await self._jobs.show_panel()

    async def show_help(self) -> None:
        await self.app.dialogs.show(Viewer("Help", help_blocks(self._command_list())))

    async def search_transcript(self) -> None:
        await self.app.dialogs.show(Viewer("Search the conversation", self.app.transcript.blocks, searching=True))

    async def show_palette(self) -> None:
        entries = self._command_list()
        index = await self.app.dialogs.show(Picker("Commands", entries, verb="run"))
        if isinstance(index, int):
            await self.run_command(entries[index][0], "")

    async def search_history(self) -> None:
        sent = list(dict.fromkeys(reversed(self.app.composer.sent)))
        index = await self.app.dialogs.show(Picker("Earlier messages", [(text, "") for text in sent]))
        if isinstance(index, int):
            self.app.composer.draft = sent[index]

    async def edit_draft(self) -> None:
        self.turns.require_idle()  # the editor has the terminal, and nothing could be answered meanwhile
        self.app.composer.draft = desktop.edit(self.app, self.app.composer.draft)


def _preload() -> None:
    for module in ("ttyl.drivers.api", "ttyl.widgets.markdown"):
        import_module(module)
    for language in ("bash", "python"):
        lexer_for(language)
