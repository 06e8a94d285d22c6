"""The environment that a command gets."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from ttyl.providers import KEY_VARIABLES

# These lead to the user's own terminal, or describe it in place of the command's.
_USERS_TERMINAL = re.compile(
    r"TMUX(_PANE)?|STY|(SSH|GPG)_TTY|TTY|LINES|COLUMNS|TERM(INFO|CAP|_PROGRAM.*|_SESSION_ID)|WINDOWID|VTE_VERSION"
    r"|(KITTY|WEZTERM|ITERM|ZELLIJ|ALACRITTY|KONSOLE|GHOSTTY)(_.*)?"
)
_CREDENTIAL_NAME = re.compile(
    r"SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|(API|ACCESS|PRIVATE)KEY|TOKEN(?!S|IZ)"
    r"|(^|_)(KEY|PASS|PAT|AUTH|AUTHORIZATION|COOKIE|DSN|JWT|WEBHOOK)($|_)|._PWD$|^(BW|OP)_SESSION",
    re.IGNORECASE,
)
_NAMES_A_PLACE = re.compile(r"_(SOCK|FILE|PATH|DIR)$|^GIT_CONFIG_KEY_\d+$")
_CREDENTIAL_VALUE = re.compile(r"://[^/\s:@]*:[^/\s@]+@|PRIVATE KEY-----|^(sk-|gh[pousr]_|github_pat_|xox[abp]-)\S{16}")
_PAGERS = ("PAGER", "GIT_PAGER", "MANPAGER", "GH_PAGER", "GLAB_PAGER", "AWS_PAGER", "BAT_PAGER", "SYSTEMD_PAGER")
_EDITORS = ("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "HGEDITOR")


def withheld_names(allowed: Collection[str]) -> list[str]:
    """The variables that look like credentials and are kept from the model's commands."""
    return sorted(
        name
        for name, value in os.environ.items()
        if name in KEY_VARIABLES or (name not in allowed and _looks_like_credential(name, value))
    )


def _looks_like_credential(name: str, value: str) -> bool:
    by_name = _CREDENTIAL_NAME.search(name) and not _NAMES_A_PLACE.search(name)
    return bool(value and (by_name or _CREDENTIAL_VALUE.search(value)))


def environment(cwd: Path, allowed: Collection[str], *, by_user: bool, interactive: bool) -> dict[str, str]:
    hidden = KEY_VARIABLES if by_user else set(withheld_names(allowed))
    env = {
        name: value for name, value in os.environ.items() if name not in hidden and not _USERS_TERMINAL.fullmatch(name)
    }
    env |= {"TERM": "xterm-256color", "PWD": str(cwd), "TTYL_COMMAND": "1", "SSH_ASKPASS_REQUIRE": "never"}
    if not by_user:
        # Each program's own variable outranks PAGER and EDITOR, so those that the user has set are overridden too.
        env |= dict.fromkeys([*_PAGERS, *(name for name in env if name.endswith("PAGER"))], "cat")
        if not interactive:
            env |= dict.fromkeys([*_EDITORS, *(name for name in env if name.endswith(("EDITOR", "FCEDIT")))], "true")
    return env
