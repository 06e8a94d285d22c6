"""The App: the layout and the keys. It shows its first frame before the engine is even imported."""

import asyncio
import os
import signal
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Static

from ttyl import __version__, paths, providers, styles
from ttyl.channel import Channel
from ttyl.errors import TtylError
from ttyl.styles.themes import ANSI_DARK, ANSI_LIGHT, DARK, LIGHT
from ttyl.surfaces.launch import Launch
from ttyl.surfaces.tui.dialogs import Dialogs
from ttyl.surfaces.tui.terminal_io import holding_the_terminal
from ttyl.widgets.bars import Activity, KeyHints, Status, StatusLine, Suggestions
from ttyl.widgets.block_view import BlockView
from ttyl.widgets.composer import Composer
from ttyl.widgets.dialog import Covers
from ttyl.widgets.transcript import Transcript
from ttyl.widgets.welcome import IDLE_HINTS, welcome_block

if TYPE_CHECKING:
    from ttyl.surfaces.tui.controller import Controller

_STYLES = Path(styles.__file__).parent
_KEYS = {  # each names a method of the Controller
    "ctrl+o": "show_output",
    "ctrl+t": "open_terminal",
    "ctrl+b": "move_to_background",
    "ctrl+r": "search_history",
    "ctrl+g": "edit_draft",
    "shift+tab": "next_mode",
    "ctrl+p": "show_palette",
    "ctrl+f": "search_transcript",
    "f1": "show_help",
    "f2": "show_jobs",
}


class TtylApp(App[int], inherit_bindings=False):
    CSS_PATH = [_STYLES / "main.tcss", _STYLES / "dialogs.tcss"]
    TITLE = "ttyl"
    AUTO_FOCUS = "Composer"
    ENABLE_COMMAND_PALETTE = False  # ours lists the slash commands
    VERTICAL_BREAKPOINTS = [(0, "-tiny"), (10, "-roomy")]
    BINDINGS = [
        *(Binding(key, f"do('{method}')", priority=True) for key, method in _KEYS.items()),
        Binding("escape", "do('cancel')"),
        Binding("pageup", "page(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("ctrl+home", "jump(False)", priority=True),
        Binding("ctrl+end", "jump(True)", priority=True),
        Binding("ctrl+c", "interrupt", priority=True),
        Binding("ctrl+z", "suspend_process", priority=True),
        Binding("ctrl+q", "quit", priority=True),
    ]

    def __init__(self, launch: Launch) -> None:
        super().__init__()
        self.launch, self.config, self.channel = launch, launch.config(), Channel()
        self.earlier = launch.earlier_conversation()
        self.controller: Controller | None = None
        self.dialogs = Dialogs(self)
        self.ready = asyncio.Event()
        self.failure: BaseException | None = None
        self.animation_level = "none"
        for theme in (DARK, LIGHT):
            self.register_theme(theme)
        self.ansi_theme_dark, self.ansi_theme_light = ANSI_DARK, ANSI_LIGHT
        self.theme = self._first_theme()
        model, folder = providers.chosen_model(self.config), paths.shortened(launch.workspace)
        self.transcript = Transcript([welcome_block(__version__)])
        self.activity, self.suggestions, self.hints = Activity(), Suggestions(), KeyHints(IDLE_HINTS)
        self.composer = Composer(self.suggestions)
        self.status_line = StatusLine(Status(folder, self.config.mode, launch.options.yes, model))

    @property
    def theme_names(self) -> list[str]:
        return sorted(
            (name for name in self.available_themes if "ansi" not in name), key=lambda name: "ttyl" not in name
        )

    def _first_theme(self) -> str:
        if self.config.theme and self.config.theme not in self.theme_names:
            raise TtylError(f"There is no theme {self.config.theme!r}. Themes: {', '.join(self.theme_names)}.")
        is_light = os.environ.get("COLORFGBG", "").endswith((";7", ";15"))
        return self.config.theme or (LIGHT if is_light else DARK).name

    def compose(self) -> ComposeResult:
        yield from (self.transcript, self.activity, self.suggestions)
        yield Horizontal(Static("❯", id="sigil"), self.composer, id="compose-box")
        yield from (self.status_line, self.hints)

    def on_ready(self) -> None:
        # After `fg`, Textual draws again only if the terminal has changed size.
        self.app_resume_signal.subscribe(self, lambda _: self.screen.refresh(layout=True))
        self.run_worker(self._start_engine(), name="start")

    async def _start_engine(self) -> None:
        module = await asyncio.to_thread(import_module, "ttyl.surfaces.tui.controller")
        self.controller = controller = await module.Controller.start(self)
        self.ready.set()
        await controller.settle_in()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded and self.dialogs.intercept(event):
            return
        await super().on_event(event)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return len(self.screen_stack) == 1 or action not in ("do", "page", "jump")

    def action_do(self, method: str, *arguments: Any) -> None:
        async def do() -> None:
            await self.ready.wait()
            try:
                await getattr(self.controller, method)(*arguments)
            except (TtylError, OSError) as error:
                self.transcript.note(str(error), "error")

        self.run_worker(do(), name=method)

    def action_interrupt(self) -> None:
        self.action_do("interrupt")

    def action_page(self, direction: int) -> None:
        self.transcript.page(direction)

    def action_jump(self, to_end: bool) -> None:
        self.transcript.go_to(None if to_end else (0, 0))

    def on_composer_submitted(self, event: Composer.Submitted) -> None:
        self.action_do("submit", event.text)

    def on_composer_refused(self, event: Composer.Refused) -> None:
        self.transcript.note(event.why, "error")

    def on_composer_key_pressed(self, event: Composer.KeyPressed) -> None:
        self.action_do("quit" if event.key == "ctrl+d" else "show_help")

    def on_text_area_changed(self) -> None:
        if self.composer.parent:
            self.composer.parent.set_class(self.composer.document[0].startswith("!"), "-shell")

    def on_covers(self, event: Covers) -> None:
        rows_below = self.size.height - self.transcript.size.height
        self.transcript.hidden_rows = max(0, event.rows + 1 - rows_below)
        self.transcript.redraw()

    def on_block_view_selected(self, event: BlockView.Selected) -> None:
        self.action_do("copy", event.text)

    def on_block_view_clicked(self, event: BlockView.Clicked) -> None:
        if event.block.tool and len(self.screen_stack) == 1:
            self.action_do("show_output", event.block.tool)

    def _handle_exception(self, error: Exception) -> None:
        """Textual would print every local variable, and one of them may hold a secret."""
        self.failure = self.failure or getattr(error, "error", error)
        self.exit(1)


async def run_app(app: TtylApp, **options: Any) -> int:
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, app.exit, 128 + number)
    with app.channel.suppressed():
        try:
            return await app.run_async(**options) or 0
        finally:
            if app.controller:
                await app.controller.close()


def run(launch: Launch) -> int:
    with holding_the_terminal():
        app = TtylApp(launch)
        status = asyncio.run(run_app(app))
    if isinstance(app.failure, TtylError):
        raise app.failure
    if app.failure:
        traceback.print_exception(app.failure)
    if app.controller and app.controller.session.conversation.turns:
        with suppress(OSError):
            print(f"To go on: ttyl --resume {app.controller.session.conversation.id[:8]}", flush=True)
    return status
