"""The shell code that starts a command on a host. The command itself is always $1, and never part of the code."""

from dataclasses import dataclass
from shlex import quote

_NO_PAGER = "PAGER=cat GIT_PAGER=cat MANPAGER=cat SYSTEMD_PAGER=cat"
_NO_EDITOR = "EDITOR=true VISUAL=true GIT_EDITOR=true"
RUN_COMMAND = 'command -v bash >/dev/null && exec bash --norc -c -- "$1"; exec sh -c -- "$1"'


def path_word(path: str) -> str:
    """`path` as one shell word that is no option. A leading ~ or ~user is a home folder; nothing else expands."""
    first, slash, rest = path.partition("/")
    if first.startswith("~") and (first == "~" or quote(first[1:]) == first[1:]):
        return first + slash + (quote(rest) if rest else "")
    return quote(path if path.startswith("/") else f"./{path}")


@dataclass(frozen=True)
class Launch:
    cwd: str | None = None
    sudo: bool = False
    interactive: bool = False

    def code(self, action: str = RUN_COMMAND) -> str:
        steps = [f"export TTYL_COMMAND=1 {_NO_PAGER} {'' if self.interactive else _NO_EDITOR}", action]
        if self.cwd:
            steps.insert(0, 'cd "$2" 2>/dev/null || { printf "ttyl: cannot enter %s\\n" "$2" >&2; exit 1; }')
        code = "\n".join(steps)
        # The folder is spelled out before sudo, which changes the meaning of ~, and entered after, as root may.
        arguments = f'set -- "$1" {path_word(self.cwd or "~")}'
        return f'{arguments}\nexec sudo -- sh -c {quote(code)} sh "$@"' if self.sudo else f"{arguments}\n{code}"
