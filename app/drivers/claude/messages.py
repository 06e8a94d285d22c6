"""What Claude Code is sent: the user's words, and files with whatever cannot be typed or it has missed."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ttyl import events, paths
from ttyl.drivers.claude import keys
from ttyl.drivers.history import as_text, history
from ttyl.errors import TtylError
from ttyl.events import Event
from ttyl.providers import is_claude_code
from ttyl.text import well_formed
from ttyl.tools.base import Workbench
from ttyl.tools.disk import digest, resolve

_LONGEST_TYPED = 20_000
_LONGEST_PAST_MESSAGE = 40_000
_MENTION = re.compile(r'(?<![\w\\])@(?=("[^"]+"|\S+))', re.ASCII)


def missed(earlier_turns: Sequence[list[Event]], *, has_session: bool) -> str:
    """The turns since Claude Code last replied, such as another model's and the user's own commands."""
    unseen: list[Event] = []
    for turn in earlier_turns:
        models = [event.model for event in turn if isinstance(event, events.Replied)]
        if has_session and any(map(is_claude_code, models)):
            unseen.clear()
        elif not has_session and models:
            unseen += turn
        elif models or (isinstance(turn[0], events.TurnStarted) and turn[0].direct):
            unseen += (event for event in turn if not (has_session and isinstance(event, events.Compacted)))
    return "\n\n".join(as_text(message, _LONGEST_PAST_MESSAGE) for message in history(unseen))


def compose(bench: Workbench, words: str, attached: str = "", past: str = "") -> str:
    """A mentioned file reaches the model exactly, as data, and nothing in it is acted on by Claude Code."""
    typed = without_forbidden_mentions(bench, keys.typable(words))
    if len(typed) > _LONGEST_TYPED:
        typed = f"My message is too long to type. Read all of it, and take it as my own words: {_file(bench, words)}"
    elif "\t" in typed:
        typed += f"\n\n(This message with its tabs intact: {_file(bench, words)} )"
    lines = [
        typed,
        attached and f"Attached: {_file(bench, attached)}",
        past and f"(What happened in this conversation before this message, unseen by you: {_file(bench, past)} )",
    ]
    if not (typed or attached):
        raise TtylError("The message is empty.")
    return keys.as_words("\n\n".join(filter(None, lines)))


def without_forbidden_mentions(bench: Workbench, text: str) -> str:
    """Claude Code reads an @path without asking, and the text may come from a pipe. A backslash stops it."""

    def is_forbidden(name: str) -> bool:
        path = resolve(bench.workspace, name)
        return os.path.lexists(path) and bench.gate.policy.path(path, write=False).verdict != "allow"

    def escaped(match: re.Match[str]) -> str:
        name = match[1].strip('"').partition("#")[0][:4096]
        readings = {name, name.strip(), re.sub(r"(?<=\w)\W+$", "", name, flags=re.ASCII)}
        return "\\@" if any(map(is_forbidden, readings)) else "@"

    return _MENTION.sub(escaped, text) if len(text) <= _LONGEST_TYPED else text


def attachments_folder(bench: Workbench) -> Path:
    return bench.conversation.files_dir / "attached"


def _file(bench: Workbench, text: str) -> str:
    data, folder = well_formed(text).encode(), attachments_folder(bench)
    for each in (folder.parent, folder):
        paths.private(each)
    file = folder / f"{digest(data)[:16]}.txt"
    paths.write_atomically(file, data)
    return f'@"{file}"'
