"""What a command boils down to: the programs it would start, with their arguments expanded."""

import os
import re
import shlex
from dataclasses import dataclass, field
from typing import NamedTuple, Self

# Characters that text never holds stand in for what only running the command would tell.
UNKNOWN = "\0"
FOUND = "\ufdd0"  # `src/<FOUND>*.py`: files found at any depth below src. Without a glob: all that is there.
TOKEN = "\ufdd1"  # a number, a commit or the like: never a path or an option
REMOTE_HOME = "/home/\ufdd2"
REMOTE_CWD = "/\ufdd3"

# Redirections appear as calls of these two.
READ, WRITE = "<", ">"

_SYSTEM_PROGRAM = re.compile(r"(?:/usr(?:/local)?|/opt/homebrew)?/s?bin/[^/]+")


class Glob(str):
    """A word that the shell would replace with the files that match `pattern`."""

    pattern: str

    def __new__(cls, text: str, pattern: str) -> Self:
        word = super().__new__(cls, text)
        word.pattern = pattern
        return word


class Site(NamedTuple):
    cwd: str
    host: str | None = None  # another machine or a container: its disk can't be looked at
    guessed: bool = False  # the folder only if an earlier `cd` fails


class Call(NamedTuple):
    argv: tuple[str, ...]
    site: Site
    via: tuple[str, ...] = ()  # wrappers and settings that change what it may do: `sudo`, `ssh host`, `PATH=...`
    stdin: str | None = None  # None is the terminal
    captured: bool = False  # its output goes to another command
    wraps: bool = False  # all it does is start other calls, which are listed too

    @property
    def program(self) -> str:
        return program_name(self.argv[0])

    @property
    def args(self) -> tuple[str, ...]:
        return self.argv[1:]

    def __str__(self) -> str:
        return shown(" ".join(word if isinstance(word, Glob) else _quoted(word) for word in self.via + self.argv))


@dataclass
class Trace:
    calls: list[Call] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)  # why it may run commands that are not in `calls`
    doubts: list[str] = field(default_factory=list)  # why else it can't be called read-only
    fork_bomb: bool = False


def program_name(word: str) -> str:
    return os.path.basename(word).lower()  # macOS finds `RM` too


def is_system_program(word: str) -> bool:
    """A bare name or a system folder's program. `./ls` could be anything."""
    return word == word.lower() and ("/" not in word or bool(_SYSTEM_PROGRAM.fullmatch(word)))


def is_exact(word: str) -> bool:
    return not re.search("[\0\ufdd0-\ufdd3]", word)


def shown(text: str, width: int = 100) -> str:
    """One short line for a message, with stand-ins and control characters made visible."""
    text = text.replace(REMOTE_HOME, "~").replace(f"{REMOTE_CWD}/", "").replace(REMOTE_CWD, ".").replace(FOUND, "**/")
    text = text.replace(UNKNOWN, "…").replace(TOKEN, "…")
    text = text if len(text) <= width else f"{text[: width - 1]}…"
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def _quoted(word: str) -> str:
    return shlex.quote(word) if not word or re.search(r"[\s;&|'\"]", word) else word
