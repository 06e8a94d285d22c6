"""Files whose content runs later, outside any sandbox: git's hooks and config, and tools' settings."""

import os
import re
import subprocess

# Read by a shell or by git as soon as they exist in the home folder.
HOME_FILES = ".profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .zshenv .zshrc .zprofile .zlogin"
HOME_FILES += " .gitconfig"
PROJECT_FILES = (".ttyl", ".husky", ".envrc", ".claude", ".mcp.json", ".vscode/tasks.json", ".vscode/settings.json")

_ANYWHERE = re.compile(rf"/(?:{'|'.join(map(re.escape, ('.git', *PROJECT_FILES)))})(?:/|$)", re.IGNORECASE)


def runs_later(path: str, workspace: str) -> bool:
    """`path` and `workspace` are resolved."""
    home = os.path.realpath(os.path.expanduser("~"))
    if is_inside(home, workspace) and path.startswith((f"{home}/.", f"{home}/bin/")):
        return True
    if _ANYWHERE.search(path.removeprefix(workspace) if is_inside(path, workspace) else path):
        return True
    linked = [os.path.join(workspace, name) for name in (".git", ".git/hooks", ".git/config", *PROJECT_FILES)]
    return any(is_inside(path, os.path.realpath(named)) for named in [*linked, *named_by_git(workspace)])


def named_by_git(repository: str) -> list[str]:
    """The hooks folder and the included config files that git's settings name."""
    found = []
    settings = git(repository, "config", "-z", "--show-origin", "--get-regexp", r"^(core\.hookspath|include.*\.path)$")
    for origin, setting in zip(settings[::2], settings[1::2], strict=False):
        key, _, value = setting.partition("\n")
        base = "" if key == "core.hookspath" else os.path.dirname(origin.removeprefix("file:"))
        if value:
            found.append(os.path.normpath(os.path.join(repository, base, os.path.expanduser(value))))
    return found


def git(repository: str, *arguments: str) -> list[str]:
    """The NUL-separated answer of a git query; nothing where there is no git or no repository."""
    argv = ["git", "-C", repository, "-c", "core.fsmonitor=false", "--literal-pathspecs", *arguments]
    try:
        answer = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=5, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return []
    return os.fsdecode(answer.stdout).split("\0")[:-1]


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
