"""A remote command's terminal as its user sees it."""

import time

from ttyl.shell.modes import Modes
from ttyl.shell.process import Process
from ttyl.shell.secrets import Vault
from ttyl.shell.ssh.line import TERMINAL
from ttyl.shell.terminal import Terminal

_SKEW_SECONDS = 0.15  # by how much one stream may overtake another on the way
_LONGEST_LINE = 2000
_ERASE_LINE = b"\r\x1b[K"


class RemoteTerminal(Terminal):
    def __init__(self, process: Process, vault: Vault, size: tuple[int, int]) -> None:
        super().__init__(process, vault, size, lambda: None)
        self.last_modes = Modes()
        self._unfinished: dict[int, bytes] = {}  # the cursor's line, by who wrote which part
        self._fed_at = 0.0

    def modes(self) -> Modes:
        return self.last_modes

    def feed_from(self, source: int, data: bytes) -> None:
        """A question may overtake the lines printed before it, so those go in above it, and it stays at the cursor."""
        if self.quiet_seconds > _SKEW_SECONDS or self.last_typed > self._fed_at or self._is_full_screen():
            self._unfinished.clear()
        self._fed_at = time.monotonic()
        lines, newline, rest = data.rpartition(b"\n")
        begun = self._unfinished.pop(source, b"") if newline else b""
        if newline and self._unfinished:
            data = b"".join([_ERASE_LINE, begun, lines, newline, *self._unfinished.values(), rest])
        if rest:
            self._unfinished[source] = (self._unfinished.get(source, b"") + rest)[-_LONGEST_LINE:]
        self.feed(data, through_terminal=source == TERMINAL)
