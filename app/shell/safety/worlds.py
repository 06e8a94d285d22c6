"""The states that the shell may be in while a command runs: its folder and its variables."""

import os
import re
from typing import NamedTuple

from ttyl.shell.safety import credentials
from ttyl.shell.safety.calls import FOUND, REMOTE_HOME, TOKEN, UNKNOWN, Glob, Site

MAX_WORLDS = 64

_NUMBERS = {"?", "$", "!", "#", "RANDOM", "SECONDS", "LINENO", "PPID", "BASHPID", "UID", "EUID", "PIPESTATUS"}
_SET_BY_BASH = re.compile(r"[-_0]|BASH.*|REPLY|OLDPWD|OPTARG|MAPFILE|FUNCNAME|DIRSTACK|HOSTNAME|\w+TYPE")


class World(NamedTuple):
    """One state that the shell may be in. Every variable is a tuple, as an array is; `@` holds the arguments."""

    site: Site
    variables: dict[str, tuple[str, ...]]
    exported: frozenset[str] = frozenset()

    def assign(self, name: str, *value: str) -> "World":
        return self._replace(variables={**self.variables, name: value})

    def lookup(self, name: str) -> tuple[str, ...]:
        """Empty if it is not set."""
        if name in self.variables:
            return self.variables[name]
        if name in _NUMBERS:
            return (TOKEN,)
        if name == "*" or (name.isdigit() and name != "0"):
            arguments = self.variables.get("@", ())
            if name == "*" or any(UNKNOWN in word or FOUND in word or isinstance(word, Glob) for word in arguments):
                return arguments
            return arguments[int(name[:6]) - 1 :][:1]
        if name == "IFS":
            return (" \t\n",)
        if name == "PWD":
            return (self.site.cwd,)
        if name == "HOME":
            return (REMOTE_HOME if self.site.host else os.path.expanduser("~"),)
        if self.site.host or _SET_BY_BASH.fullmatch(name) or credentials.is_secret_variable(name):
            return (UNKNOWN,)
        return (os.environ[name],) if name in os.environ else ()


def steers_programs(name: str, world: World) -> bool:
    """Whether a plain assignment to `name` reaches other programs, or changes how the shell finds and runs them."""
    special = r"PATH|CDPATH|HOME|ENV|PS4|GLOBIGNORE|EXECIGNORE|POSIXLY_CORRECT|BASH.*|(?:LD|DYLD|GIT)_.*"
    return name in world.exported or name in os.environ or bool(re.fullmatch(special, name))


def with_settings(world: World, settings: tuple[str, ...]) -> World:
    for name, _, value in (setting.partition("=") for setting in settings):
        world = world.assign(name, value)._replace(exported=world.exported | {name})
    return world


def without(world: World, name: str) -> World:
    return world._replace(variables={key: value for key, value in world.variables.items() if key != name})


def merged(worlds: list[World]) -> list[World]:
    distinct: list[World] = []
    for world in worlds:
        if world not in distinct:
            distinct.append(world)
    return distinct if len(distinct) <= MAX_WORLDS else [blend(distinct)]


def blend(worlds: list[World]) -> World:
    """One world that covers them all: whatever differs between them is unknown."""
    first = worlds[0]
    names = {name for world in worlds for name in world.variables}
    values = {name: {world.variables.get(name) for world in worlds} for name in names}
    variables = {name: first.variables[name] if len(values[name]) == 1 else (UNKNOWN,) for name in names}
    site = first.site if len({world.site.cwd for world in worlds}) == 1 else Site(f"/{UNKNOWN}", first.site.host)
    return World(site, variables, frozenset().union(*(world.exported for world in worlds)))
