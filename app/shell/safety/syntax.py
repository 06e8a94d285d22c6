"""Questions about a command that are no matter of permission."""

import re
from pathlib import Path

from ttyl.shell.safety import options
from ttyl.shell.safety.model import Place
from ttyl.shell.safety.tracer import trace
from ttyl.shell.safety.tree import TooComplex

_PROMPT_PRONE = re.compile(
    r"(?:ssh|scp|sftp|mosh|ssh-add|ssh-keygen|ssh-copy-id|telnet|ftp|sudo|sudoedit|su|doas|pkexec|run0|login|passwd"
    r"|chsh|chfn|gpasswd|newgrp|adduser|visudo|kinit|cryptsetup|dpkg-reconfigure|mysql_secure_installation"
    r"|htop|btop|iotop|ncdu|tig|nano|cfdisk|nmtui|alsamixer|make (?:menu|n)config"  # a pipe has no size
    r"|(?:gh|glab|gcloud) auth|aws (?:configure|sso)|op signin|(?:npm|pnpm|yarn) adduser"
    r"|(?:npm|pnpm|yarn|docker|podman|az|vault|heroku|vercel|netlify|firebase|wrangler|cargo|terraform) login)(?: |$)"
)


def is_prompt_prone(command: str) -> bool:
    """Whether any segment runs a program that wants a whole terminal for its questions."""
    try:
        calls = trace(command, Place(Path(), Path(), host="any")).calls  # with a host, no file is looked at
    except TooComplex:
        return False
    return any(_PROMPT_PRONE.match(" ".join([call.program, *options.parse(call.args).operands[:1]])) for call in calls)
