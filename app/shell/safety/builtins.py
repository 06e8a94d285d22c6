"""The commands that change the shell itself: its folder and its variables."""

import os
import re

from ttyl.shell.safety import files, options
from ttyl.shell.safety.calls import FOUND, UNKNOWN, Call, Glob, is_exact
from ttyl.shell.safety.worlds import World

DECLARATIONS = {"export", "declare", "typeset", "local", "readonly"}
MAX_FOLDERS = 64

_HARMLESS_SETTING = re.compile(
    r"(?:LC_\w+|LANG|LANGUAGE|TZ|TERM|COLUMNS|LINES|CI|NO_COLOR|FORCE_COLOR|CLICOLOR\w*|DEBUG|VERBOSE|NODE_ENV|IFS"
    r"|RUST_BACKTRACE|RUST_LOG|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE|PYTHONHASHSEED|CGO_ENABLED|GIT_OPTIONAL_LOCKS"
    r"|GIT_TERMINAL_PROMPT|DEBIAN_FRONTEND)=(?![/.])[^\0]*|(?:GIT_|MAN)?PAGER=(?:cat)?"
)


def is_harmless_setting(setting: str) -> bool:
    return bool(_HARMLESS_SETTING.fullmatch(setting))


def change_folder(call: Call, world: World) -> tuple[list[World], list[World]]:
    """The worlds in which `cd`, `pushd` or `popd` succeeds, and those in which it fails."""
    parsed = options.parse(call.args, in_order=True)
    if call.program == "popd":
        *stack, target = world.variables.get("DIRSTACK") or (world.site.cwd,)
        return [move(world.assign("DIRSTACK", *stack), UNKNOWN if call.args else target)], []
    target = parsed.operands[0] if parsed.operands else "".join(world.lookup("HOME"))
    if target == "-":
        target = "".join(world.lookup("OLDPWD"))
    searched = not world.site.host and any(world.lookup("CDPATH")) and not target.startswith(("/", "."))
    if searched or not parsed.only("-L -P") or (call.program == "pushd" and not re.match(r"[^+]", "".join(call.args))):
        target = UNKNOWN
    start = world.assign("DIRSTACK", *world.variables.get("DIRSTACK", ()), world.site.cwd)
    start = start if call.program == "pushd" else world
    folders = files.expand(target, world.site)
    local = not world.site.host and all(map(is_exact, folders))
    if len(folders) > MAX_FOLDERS or (isinstance(target, Glob) and not local):
        folders, local = [UNKNOWN], False
    if local:
        logical = [os.path.normpath(folder) for folder in folders]
        physical = parsed.has("-P") or not all(map(os.path.isdir, logical))
        folders = [os.path.realpath(folder) for folder in folders] if physical else logical
    certain = local and len(parsed.operands) < 2 and all(os.access(f"{folder}/", os.X_OK) for folder in folders)
    stayed = world._replace(site=world.site._replace(guessed=True))
    return [move(start, folder) for folder in folders], [] if certain else [stayed]


def move(world: World, folder: str) -> World:
    site = world.site._replace(cwd=os.path.join(world.site.cwd, folder), guessed=False)
    moved = world.assign("OLDPWD", world.site.cwd)._replace(site=site)
    moved.variables.pop("PWD", None)
    return moved


def assignments(call: Call) -> list[tuple[str, str]] | None:
    """The variables that a builtin sets, or None if the call is no such builtin."""
    if call.program == "read":
        parsed = options.parse(call.args, "-a -d -i -n -N -p -t -u", in_order=True)
        names = parsed.operands + parsed.values("-a") or ["REPLY"]
        lines = (call.stdin or "").splitlines()
        is_listing = len(names) == len(lines) == 1 and FOUND in lines[0] and parsed.only("-r -d")
        return [(name, lines[0] if is_listing else UNKNOWN) for name in names]
    if call.program == "printf" and call.args[:1] and call.args[0].startswith("-v"):
        return [(name, UNKNOWN) for name in options.parse(call.args, "-v", in_order=True).values("-v")]
    if call.program in ("unset", "mapfile", "readarray", "getopts"):
        return [(name, UNKNOWN) for name in options.parse(call.args).operands]
    if call.program in DECLARATIONS:
        settings = (word.partition("=") for word in options.parse(call.args).operands)
        return [(name, value) for name, equals, value in settings if equals]
    return None
