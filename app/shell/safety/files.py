"""From a command's words to the files they name."""

import os
import re
from fnmatch import fnmatchcase

from ttyl.shell.safety.calls import UNKNOWN, Glob, Site
from ttyl.shell.safety.patterns import literal

MAX_GLOB_ENTRIES = 20_000
WILDCARD = re.compile(r"[*?]|\[.+\]")
HARMLESS_DEVICES = re.compile(r"/dev/(?:null|zero|u?random|tty|stdin|stdout|stderr|fd/\d+)")


def absolute(word: str, site: Site) -> str:
    """Not normalised: `link/..` depends on where the link leads."""
    path = os.path.join(site.cwd, word)
    return Glob(path, os.path.join(literal(site.cwd), word.pattern)) if isinstance(word, Glob) else path


def expand(word: str, site: Site) -> list[str]:
    """The absolute paths that a word stands for on this machine. Too many to look at are `UNKNOWN`."""
    path = absolute(word, site)
    if not isinstance(path, Glob) or site.host or UNKNOWN in path:
        return [path]
    found = [""]
    budget = MAX_GLOB_ENTRIES
    # fnmatch has no [[:alpha:]] and spells [^a] as [!a].
    parts = re.sub(r"\[[^][]*\[:\w+:\][^]]*\]", "?", path.pattern).replace("[^", "[!").split("/")[1:]
    for position, part in enumerate(parts, start=1):
        is_last = position == len(parts)
        if not WILDCARD.search(part):
            found = [f"{folder}/{part}" for folder in found]
            continue
        matches = []
        for folder in found:
            names = _names(folder or "/") + ([".."] if part.startswith(".") and not is_last else [])  # before bash 5.2
            budget -= len(names) + 1
            if budget < 0:
                return [UNKNOWN]
            visible = (name for name in names if part.startswith(".") or not name.startswith("."))
            matches += [f"{folder}/{name}" for name in visible if fnmatchcase(name, part)]
        found = matches
    return sorted(filter(os.path.lexists, found)) or [str(path)]


def repository_root(folder: str) -> str | None:
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == "/":
            return None
        folder = os.path.dirname(folder)
    return folder


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
