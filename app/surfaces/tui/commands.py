"""The slash commands. Each is a function of the controller and the text after its name."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ttyl.conversation import Conversation, replayed, stored_conversations
from ttyl.errors import TtylError
from ttyl.export import as_markdown
from ttyl.surfaces.tui import settings
from ttyl.surfaces.tui.outputs import output_of, text_of
from ttyl.text import count
from ttyl.tools.changes import conversation_diff, undo_last_turn
from ttyl.turn import fold_all
from ttyl.widgets.blocks import diff_blocks
from ttyl.widgets.picker import Picker
from ttyl.widgets.viewer import Viewer

if TYPE_CHECKING:
    from ttyl.surfaces.tui.controller import Controller

_COPYABLE_TURNS = 10


class SlashCommand(NamedTuple):
    description: str
    run: Callable[["Controller", str], Awaitable[None]]


async def _clear(ui: "Controller", _: str) -> None:
    ui.turns.require_idle()
    await ui.session.switch_conversation(Conversation(ui.session.bench.workspace))
    ui.turns.show_conversation()


async def resume(ui: "Controller", id_prefix: str) -> None:
    ui.turns.require_idle()
    if not id_prefix:
        stored = [
            each for each in stored_conversations(ui.session.bench.workspace) if each.id != ui.session.conversation.id
        ]
        if not stored:
            raise TtylError("There is no other conversation in this folder.")
        entries = [
            (each.title, f"{time.strftime('%d %b %H:%M', time.localtime(each.updated))}  {each.id[:8]}")
            for each in stored
        ]
        index = await ui.app.dialogs.show(Picker("Resume a conversation", entries, verb="resume"))
        if not isinstance(index, int):
            return
        id_prefix = stored[index].id
    await ui.session.switch_conversation(Conversation.open(id_prefix))
    ui.turns.show_conversation()


async def _compact(ui: "Controller", focus: str) -> None:
    ui.turns.start(lambda: ui.session.compact(focus))


async def _diff(ui: "Controller", _: str) -> None:
    if not (diff := await asyncio.to_thread(conversation_diff, ui.session.conversation)):
        raise TtylError("The file tools have changed nothing in this conversation.")
    viewer = Viewer("What this conversation changed", diff_blocks(diff), copy=lambda: ui.app.action_do("copy", diff))
    await ui.app.dialogs.show(viewer)


async def _undo(ui: "Controller", _: str) -> None:
    ui.turns.require_idle()
    undo = undo_last_turn(ui.session.conversation)
    ui.turns.show_conversation()
    ui.app.composer.draft = ui.app.composer.draft or undo.prompt
    restored = f" and restored {', '.join(undo.restored)}" if undo.restored else ""
    ui.app.transcript.note(f"Took back the last turn{restored}. What its commands did is not undone.")
    if undo.kept:
        ui.app.transcript.note(f"Changed since, and so left alone: {', '.join(undo.kept)}.", "warning")


async def _copy(ui: "Controller", _: str) -> None:
    from ttyl.widgets.markdown import code_blocks

    pieces: list[tuple[str, str]] = []
    for turn in reversed(ui.session.conversation.turns[-_COPYABLE_TURNS:]):
        answer = fold_all(replayed(turn)).answer
        pieces += [(answer, "answer")] * bool(answer) + [(code, "code block") for code in code_blocks(answer)]
    tools = ui.app.transcript.tools()[::-1][:_COPYABLE_TURNS]
    entries = [*pieces, *((tool.call.title, "output") for tool in tools)]
    if not entries:
        raise TtylError("There is nothing to copy yet.")
    index = await ui.app.dialogs.show(Picker("Copy", [(text[:200], kind) for text, kind in entries], verb="copy"))
    if isinstance(index, int) and index < len(pieces):
        await ui.copy(pieces[index][0])
    elif isinstance(index, int):
        await ui.copy(text_of(output_of(tools[index - len(pieces)], ui.session.bench.runner)))


async def _export(ui: "Controller", name: str) -> None:
    conversation = ui.session.conversation
    file = ui.session.bench.workspace / Path(name or f"ttyl-{conversation.id[:8]}.md").expanduser()
    try:
        with file.open("x", encoding="utf-8", errors="replace") as markdown:
            markdown.write(as_markdown(conversation))
    except FileExistsError:
        raise TtylError(f"{file} exists already. Give /export another name.") from None
    ui.app.transcript.note(f"Wrote {count(len(conversation.turns), 'turn')} to {file}.")


COMMANDS = {
    "/help": SlashCommand("keys and commands", lambda ui, _: ui.show_help()),
    "/model": SlashCommand("switch to another model", settings.switch_model),
    "/clear": SlashCommand("start a new conversation", _clear),
    "/resume": SlashCommand("go on with a stored conversation", resume),
    "/compact": SlashCommand("summarise the conversation to free up context", _compact),
    "/diff": SlashCommand("what this conversation has changed", _diff),
    "/undo": SlashCommand("take back the last turn and its file edits", _undo),
    "/copy": SlashCommand("copy an answer, a code block or an output", _copy),
    "/export": SlashCommand("write the conversation to a Markdown file", _export),
    "/search": SlashCommand("search the conversation", lambda ui, _: ui.search_transcript()),
    "/jobs": SlashCommand("the background jobs", lambda ui, _: ui.show_jobs()),
    "/permissions": SlashCommand("list and remove permission rules", settings.manage_rules),
    "/theme": SlashCommand("choose the colours", settings.choose_theme),
    "/setup": SlashCommand("set up a provider and its key", settings.set_up),
    "/quit": SlashCommand("leave ttyl", lambda ui, _: ui.quit()),
}
ALIASES = {"/new": "/clear", "/exit": "/quit"}
