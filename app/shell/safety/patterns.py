"""The language of rules: `npm test *` for commands, `edit(src/**)` and the like for everything else."""

import os
import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from ttyl.errors import TtylError

TAGS = ("edit", "read", "host", "tool", "type")
_TAGGED = re.compile(r"(\w+)\((.*)\)", re.DOTALL)


def validate(pattern: str) -> None:
    if tagged := _TAGGED.fullmatch(pattern.strip()):
        if tagged[1] not in TAGS:
            raise TtylError(f"The rule {pattern!r} has an unknown kind. Write a command, or use {', '.join(TAGS)}.")
        return
    try:
        if not _words(pattern):
            raise ValueError("it is empty")
    except ValueError as error:
        raise TtylError(f"The rule {pattern!r} can't be read: {str(error).lower()}.") from error


def literal(text: str) -> str:
    """A pattern that matches only `text`."""
    return re.sub(r"[*?[]", r"[\g<0>]", text)


def for_command(words: Sequence[str], *, any_arguments: bool) -> str:
    return shlex.join(map(literal, words)) + (" *" if any_arguments else "")


def for_path(tag: str, path: str, workspace: str) -> str:
    return f"{tag}({literal(path.removeprefix(workspace + '/'))})"


def matches_name(pattern: str, tag: str, name: str) -> bool:
    inner = _inner(pattern, tag)
    return inner is not None and fnmatchcase(name, inner)


def matches_path(pattern: str, tag: str, path: str, workspace: str) -> bool:
    """`path` is resolved, and begins with `host:` when remote. `*` stays within a folder and `**` crosses them."""
    inner = _inner(pattern, tag)
    if inner is None:
        return False
    if inner.endswith("/"):
        inner += "**"
    if re.match(r"[^/]+:/", inner):
        return _matches_sequence(inner.split("/"), path.split("/"), "**")
    full = os.path.join(literal(workspace), os.path.expanduser(inner))
    fixed = re.split(r"/[^/]*[*?[]", full)[0]
    spellings = {os.path.normpath(full), os.path.realpath(fixed or "/").rstrip("/") + full[len(fixed) :]}
    return any(_matches_sequence(spelling.split("/"), path.split("/"), "**") for spelling in spellings)


def names_one_path(pattern: str) -> bool:
    return not re.search(r"[*?]|/\)$", re.sub(r"\[.\]", "", pattern))


def allows_command(pattern: str, words: Sequence[str]) -> bool:
    """Word for word. A lone `*` stands for any number of words."""
    return not _TAGGED.fullmatch(pattern) and _matches_sequence(_words(pattern), words, "*")


def denies_command(pattern: str, words: Sequence[str]) -> bool:
    """Looser than `allows_command`: the program's folder and the order and bundling of options don't matter."""
    if _TAGGED.fullmatch(pattern) or not words:
        return False
    program, *wanted = _words(pattern)
    if program != "*" and not fnmatchcase(os.path.basename(words[0]), os.path.basename(program)):
        return False
    if allows_command(pattern, words):
        return True
    given = _options(words[1:])
    if not all(any(fnmatchcase(option, want) for option in given) for want in _options(wanted)):
        return False
    operands = [word for word in wanted if not word.startswith("-")]
    for start in range(1, len(words) + 1):
        if _matches_sequence(operands, [word for word in words[start:] if not word.startswith("-")], "*"):
            return True
        # Only an option, or what may be its value, can stand before the subcommand.
        if start > 16 or not any(word.startswith("-") for word in words[start - 1 : start + 1]):
            break
    return False


def _options(words: Sequence[str]) -> set[str]:
    found = {word.partition("=")[0] for word in words if word.startswith("--")}
    found |= {word for word in words if word.startswith("--")}
    return found | {f"-{letter}" for word in words if re.match(r"-[^-]", word) for letter in word[1:]}


def _inner(pattern: str, tag: str) -> str | None:
    tagged = _TAGGED.fullmatch(pattern)
    return tagged[2] if tagged and tagged[1] == tag else None


@lru_cache(maxsize=1024)
def _words(pattern: str) -> tuple[str, ...]:
    return tuple(shlex.split(pattern))


def _matches_sequence(wanted: Sequence[str], items: Sequence[str], any_number: str) -> bool:
    reached = {0}
    for want in wanted:
        if want == any_number:
            reached = set(range(min(reached), len(items) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(items) and fnmatchcase(items[at], want)}
        if not reached:
            return False
    return len(items) in reached
