"""What the app says about itself: the greeting, the key hints and the help."""

from rich.style import Style
from rich.text import Text

from ttyl.styles.themes import Palette
from ttyl.widgets.bars import Hints
from ttyl.widgets.blocks import Block, text_block
from ttyl.widgets.rows import BLANK, Row, clipped, indented, wrapped

IDLE_HINTS: Hints = (
    ("^j", "new line"),
    ("shift+tab", "mode"),
    ("^o", "output"),
    ("^p", "commands"),
    ("?", "help"),
    ("^d", "quit"),
)
BUSY_HINTS: Hints = (("esc", "cancel"), ("^t", "terminal"), ("^b", "background"), ("^o", "output"), ("enter", "queue"))
_STARTERS = (("!", "run a command"), ("@", "attach a file"), ("/", "list ttyl's commands"))
_KEYS = (
    ("Enter", "send; during a turn, queue the message to steer it"),
    ("Ctrl+J, Shift+Enter", "new line (so does \\ before Enter)"),
    ("Esc", "cancel the turn"),
    ("Ctrl+C", "cancel the turn, or clear the draft; twice to quit"),
    ("Up, Down, Ctrl+R", "earlier messages; search them"),
    ("Ctrl+G", "edit the draft in $EDITOR"),
    ("Shift+Tab", "permission mode: ask, auto, plan"),
    ("Ctrl+O, click", "a call's whole output"),
    ("Ctrl+T, Ctrl+]", "open a running command's terminal; leave it"),
    ("Ctrl+B, F2", "move the running command to the background; jobs"),
    ("PgUp, PgDn", "scroll (Ctrl+Home and Ctrl+End go to the ends)"),
    ("Ctrl+F", "search the conversation"),
    ("Drag", "select text and copy it"),
    ("Ctrl+P", "command palette"),
    ("Ctrl+Z, Ctrl+D", "suspend; quit"),
)


def welcome_block(version: str) -> Block:
    def draw(width: int, palette: Palette) -> list[Row]:
        name = Text.assemble(("ttyl", palette.primary + Style(bold=True)), (f" {version}", palette.muted))
        pitch = Text("Ask for anything. When a command has a question, you get a dialog.", palette.muted)
        starters = [Text.assemble((f"{key}  ", palette.accent), (use, palette.muted)) for key, use in _STARTERS]
        rows = [
            clipped(name, width),
            *wrapped(pitch, width - 2),
            BLANK,
            *(clipped(line, width - 2) for line in starters),
        ]
        return [BLANK, *indented(rows, "  ")]

    return Block("", draw)


def help_blocks(commands: Hints) -> list[Block]:
    def entry(name: str, meaning: str) -> Block:
        def draw(width: int, palette: Palette) -> list[Row]:
            return indented(wrapped(Text(meaning), width - 24), Text(f"  {name:<22.21}", palette.accent), " " * 24)

        return Block(f"{name} {meaning}", draw)

    sections = (("Keys", _KEYS), ("Commands", commands))
    return [
        block
        for title, entries in sections
        for block in (text_block(title, "primary", bold=True, gap=True), *(entry(*each) for each in entries))
    ]
