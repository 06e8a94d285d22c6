"""The dialogs that change settings: the model, its key, the theme, permission rules and folder trust."""

from typing import TYPE_CHECKING

from ttyl import config, providers
from ttyl.approvals import ChoiceAsk
from ttyl.errors import TtylError
from ttyl.widgets.blocks import code_blocks, text_block
from ttyl.widgets.choice_dialog import ChoiceDialog
from ttyl.widgets.picker import Picker
from ttyl.widgets.setup_screen import Setup, SetupScreen

if TYPE_CHECKING:
    from ttyl.surfaces.tui.app import TtylApp
    from ttyl.surfaces.tui.controller import Controller

_TRUST = "Trust it"


async def ask_for_trust(app: "TtylApp") -> None:
    workspace = app.launch.workspace
    if not (folder := config.project_folder(workspace)) or not config.needs_trust(workspace):
        return
    file = folder / "config.toml"
    why = "They can define tools, start MCP servers, allow commands and choose where your conversation is sent."
    details = [text_block(why, "muted", gap=True), text_block("")]
    details += code_blocks(file.read_text(errors="replace").rstrip(), "toml") if file.is_file() else []
    ask = ChoiceAsk(f"Use the settings in {folder}?", (("Not now", "run without them"), (_TRUST, "until they change")))
    if await app.dialogs.interrupt_with(ChoiceDialog(ask, "This repository has its own settings", details)) == (
        _TRUST,
    ):
        config.trust(workspace)


async def set_up(ui: "Controller", _: str = "") -> None:
    async def apply(setup: Setup) -> str | None:
        model = f"{setup.provider}:{setup.model}".removesuffix(":")
        try:
            if setup.key:
                config.remember("keys", {setup.provider: setup.key})
            await _use_model(ui, model, setup.address or None)
            config.remember("choices", {"model": model, "base_url": setup.address or None})
        except providers.NoModelError:
            return "It needs a key."
        except (TtylError, OSError) as error:
            return str(error)
        return None

    ui.turns.require_idle()
    await ui.app.dialogs.show(SetupScreen(apply))


async def switch_model(ui: "Controller", model: str) -> None:
    ui.turns.require_idle()
    if not model:
        usual = (f"{name}:{each.default_model}" for name, each in providers.PROVIDERS.items() if each.default_model)
        used = (usage.model for usage in reversed(ui.session.conversation.usage))
        models = list(dict.fromkeys(filter(None, (ui.session.model, *used, *usual, providers.CLAUDE_CODE))))
        entries = [(name, "in use" * (name == ui.session.model)) for name in models]
        picker = Picker("Model", entries, placeholder="Type to search, or any PROVIDER:NAME", takes_text=True)
        if (chosen := await ui.app.dialogs.show(picker)) is None:
            return
        model = chosen if isinstance(chosen, str) else models[chosen]
    await _use_model(ui, model)


async def _use_model(ui: "Controller", model: str, address: str | None = None) -> None:
    await ui.session.switch_model(model, address)
    ui.turns.show_status()
    ui.app.transcript.note(f"The model is now {ui.session.model}.")


async def choose_theme(ui: "Controller", name: str) -> None:
    app, before = ui.app, ui.app.theme
    names = sorted(app.theme_names, key=lambda each: each != before)
    if not name:
        entries = [(each, "dark" if app.available_themes[each].dark else "light") for each in names]
        index = await app.dialogs.show(Picker("Theme", entries, on_highlight=lambda i: setattr(app, "theme", names[i])))
        name = names[index] if isinstance(index, int) else before
    if name not in names:
        raise TtylError(f"There is no theme {name!r}. Themes: {', '.join(names)}.")
    app.theme = name
    if name != before:
        config.remember("choices", {"theme": name})


async def manage_rules(ui: "Controller", _: str) -> None:
    rules = ui.session.bench.gate.policy.rules
    while listed := rules.all():
        entries = [(rule.pattern, f"{rule.effect}, {rule.scope}") for rule in listed]
        index = await ui.app.dialogs.show(Picker("Permission rules", entries, verb="remove"))
        if not isinstance(index, int):
            return
        rules.remove(listed[index])
    ui.app.transcript.note('There are no permission rules. "Always" in a permission dialog adds one.')
