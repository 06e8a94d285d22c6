"""`@path` in a message: completing it, and sending the file along."""

import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ttyl.errors import TtylError
from ttyl.shell.safety.credentials import is_credentials, own_folders
from ttyl.tools.base import Workbench
from ttyl.tools.disk import resolve, shown
from ttyl.tools.files import judge, view
from ttyl.tools.finder import Finder
from ttyl.tools.fuzzy import Ranker
from ttyl.tools.search import listing

_ENOUGH_CHARACTERS, _MOST_FILES = 128_000, 20
_MENTION = re.compile(r"""(?<![^\s(\["'])@(?:"([^"\n]+)"|((?:\\ |\S)+))""")
_LINES = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?:-L?(\d{1,9}))?")


class PathIndex:
    """The workspace's files and folders. Folders end in a slash."""

    def __init__(self, workspace: Path) -> None:
        self._workspace, self._ranker = workspace, Ranker([])

    def load(self) -> None:
        """Blocks. Until it returns, `complete` answers from the last load."""
        with suppress(TtylError, OSError):  # with no index there is no completion, and nothing worse
            files, folders = Finder(self._workspace).files(), set[str]()
            for path in files:
                while (path := path.rpartition("/")[0]) and path not in folders:
                    folders.add(path)
            self._ranker = Ranker([*files, *(f"{folder}/" for folder in folders)])

    def complete(self, query: str, limit: int = 8) -> list[str]:
        query = query.removeprefix('"').removeprefix("./")[:100]
        ranked = (path for path in self._ranker.best(query, 2 * limit) if path != query or path[-1] != "/")
        return list(islice((path for path in ranked if not is_credentials(self._workspace / path)), limit))


def mention(path: str) -> str:
    """How to write `path` in a message."""
    return f'@"{path}"' if re.search(r"\s", path) else f"@{path}"


def attachments(text: str, bench: Workbench) -> str:
    """What the message's mentions name. A word that names none, such as @decorator, is just a word."""
    named = dict.fromkeys(filter(None, (_named(bench.workspace, *match) for match in _MENTION.findall(text))))
    blocks: list[str] = []
    for path, lines in named:
        is_full = len(blocks) >= _MOST_FILES or sum(map(len, blocks)) > _ENOUGH_CHARACTERS
        try:
            content = "[Not attached: the message is full. Use read.]" if is_full else _content(bench, path, lines)
        except (TtylError, OSError) as error:
            content = f"[Not attached: {error}]"
        blocks.append(f'<file path="{shown(bench.workspace, path)}">\n{content}\n</file>')
    return "\n\n".join(blocks)


def _named(workspace: Path, quoted: str, bare: str) -> tuple[Path, tuple[int, ...]] | None:
    """The path, and the first line and the number of lines if they are given."""
    word = quoted or bare.replace("\\ ", " ")
    for name in (word, re.sub(r"""(?:'s)?[.,;:!?)\]"']*$""", "", word[:4096])):
        readings: list[tuple[str, tuple[int, ...]]] = [(name, ())]
        if ranged := _LINES.fullmatch(name):
            first = max(1, int(ranged[2]))
            readings.append((ranged[1], (first, max(1, int(ranged[3]) - first + 1)) if ranged[3] else ()))
        for spelled, lines in readings:
            if spelled and "\0" not in spelled and os.path.exists(path := resolve(workspace, spelled)):
                return path, lines
    return None


def _content(bench: Workbench, path: Path, lines: tuple[int, ...]) -> str:
    """The message may be pasted or piped, so naming a path is no approval: what would ask is left to `read`."""
    if is_credentials(path) or any(map(path.is_relative_to, own_folders())):
        raise TtylError("it may hold credentials.")
    if (decision := judge(bench, path)).verdict != "allow":
        raise TtylError(decision.reason + " Use read, which asks the user." * (decision.verdict == "ask"))
    if path.is_dir() and not path.is_relative_to(bench.workspace):  # it could be the whole disk
        raise TtylError("it is a folder outside the workspace. Use list.")
    result = listing(bench, Finder(path), path) if path.is_dir() else view(bench, path, *lines)
    return "[An image. Use read to look at it.]" if result.images else result.text
