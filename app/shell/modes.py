"""How a program has set its terminal up, which says much about the input it wants."""

import termios
from collections.abc import Collection
from typing import Literal, NamedTuple


class Modes(NamedTuple):
    by_line: bool = True
    echo: bool = True
    timed_reads: bool = False
    style: Literal["editor", "keys", "raw", "bare"] = "raw"
    """With line mode off, who tends to choose these flags.

    editor: readline, libedit and zsh. keys: `read -n1` and pagers. raw: Node and most prompt libraries, for lines and
    keys alike. bare: relays, and programs that take one key with everything switched off.
    """

    @property
    def hides_a_line(self) -> bool:
        return self.by_line and not self.echo


def modes_of(terminal: int) -> Modes:
    input_flags, output_flags, _, local_flags, _, _, characters = termios.tcgetattr(terminal)
    fields = [(input_flags, "ICRNL INLCR"), (output_flags, "OPOST"), (local_flags, "ICANON ECHO ISIG")]
    off = {name.lower() for flags, names in fields for name in names.split() if not flags & getattr(termios, name)}
    return modes_without(off, timed_reads=characters[termios.VMIN] == 0)


def modes_without(off: Collection[str], *, timed_reads: bool) -> Modes:
    """From the flags that are off, as `stty` names them."""
    echo = "echo" not in off
    if "icanon" not in off:
        return Modes(True, echo)
    if "isig" in off:
        return Modes(False, echo, timed_reads, "bare" if "opost" in off else "raw")
    tells_enter_apart = "inlcr" not in off or "icrnl" in off
    return Modes(False, echo, timed_reads, "editor" if tells_enter_apart and not echo else "keys")
