"""The user's clipboard and editor."""

import asyncio
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from textual.app import App

from ttyl.errors import TtylError
from ttyl.text import well_formed

COPY_LIMIT = 1 << 20
_CLIPBOARD_PROGRAMS = (
    ("WAYLAND_DISPLAY", ["wl-copy"]),
    ("DISPLAY", ["xclip", "-selection", "clipboard"]),
    ("DISPLAY", ["xsel", "--clipboard", "--input"]),
    ("HOME", ["pbcopy"]),
    ("TMUX", ["tmux", "load-buffer", "-w", "-"]),
)


async def copy(app: App[int], text: str) -> None:
    """Through the terminal, which also works over ssh; and through a local program, as not every terminal does it."""
    if len(text) > COPY_LIMIT:
        raise TtylError(f"At most {COPY_LIMIT >> 20} MiB can be copied.")
    text = well_formed(text)
    app.copy_to_clipboard(text)
    usable = (argv for variable, argv in _CLIPBOARD_PROGRAMS if variable in os.environ and shutil.which(argv[0]))
    if argv := next(usable, None):
        quiet = subprocess.DEVNULL
        program = await asyncio.create_subprocess_exec(
            *argv, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
        )
        await program.communicate(text.encode())


def edit(app: App[int], text: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(prefix="ttyl-") as folder:
        file = Path(folder, "draft.md")
        file.write_text(text, encoding="utf-8")
        with app.suspend():
            status = subprocess.call(["/bin/sh", "-c", f'{editor} "$1"', "sh", file], stderr=subprocess.STDOUT)
        if status:
            raise TtylError(f"The editor ({editor}) ended with status {status}, so the draft is unchanged.")
        return file.read_text(encoding="utf-8-sig", errors="replace").rstrip("\n")
