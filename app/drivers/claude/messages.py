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
_MENTION = re.compile(r'(?<![\w\\])@(?=("[^"]{1,1024}"|\S{1,1024}))', re.ASCII)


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
    typed = keys.typable(words)
    if len(typed) > _LONGEST_TYPED:
        typed = f"My message is too long to type. Read all of it, and take it as my own words: {_file(bench, words)}"
    else:
        typed = without_mentions(bench, typed)
        typed += f"\n\n(This message with its tabs intact: {_file(bench, words)} )" if "\t" in typed else ""
    lines = [
        typed,
        attached and f"(Attached; read it if it is not shown in full: {_file(bench, attached)} )",
        past and f"(What happened in this conversation before this message, unseen by you: {_file(bench, past)} )",
    ]
    if not (typed or attached):
        raise TtylError("The message is empty.")
    return keys.as_words("\n\n".join(filter(None, lines)))


def without_mentions(bench: Workbench, text: str) -> str:
    """Claude Code would read an @path past every rule; ttyl attaches what may be attached. A backslash stops it."""

    def escaped(match: re.Match[str]) -> str:
        name = match[1].strip('"').partition("#")[0]
        up_to_a_word = re.match(r".*\w", name, re.ASCII)  # Claude Code leaves out what follows the last word
        readings = {name, name.strip(), up_to_a_word[0] if up_to_a_word else ""} - {""}
        return "\\@" if any(os.path.lexists(resolve(bench.workspace, each)) for each in readings) else "@"

    return _MENTION.sub(escaped, text)


def attachments_folder(bench: Workbench) -> Path:
    return bench.conversation.files_dir / "attached"


def _file(bench: Workbench, text: str) -> str:
    data, folder = well_formed(text).encode(), attachments_folder(bench)
    for each in (folder.parent, folder):
        paths.private(each)
    file = folder / f"{digest(data)[:16]}.txt"
    paths.write_atomically(file, data)
    return f'@"{file}"'
