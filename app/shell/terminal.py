"""A command's terminal as its user sees it: what stands on it, and typing into it."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ttyl.approvals import ScreenImage
from ttyl.shell.modes import Modes, modes_of
from ttyl.shell.process import Process
from ttyl.shell.secrets import Vault
from ttyl.shell.view import View
from ttyl.text import plain

if TYPE_CHECKING:
    from ttyl.shell.screen import Screen

_REPLAY_BYTES = 1 << 16  # enough to paint a screen again for an emulator that starts late
_VIEW_BYTES = 1 << 13
_MODE_CHANGE = re.compile(rb"\x1b\[\?([0-9;]{1,40})([hl])")
_QUERY = re.compile(rb"\x1b(?:\[(?:\??\d+n|[>=]?0?c|>0?q|\?u|\??\d+\$p|1[468]t)|\](?:1[012]|4;\d+);\?|P[+$]q)")
_MOVES_BETWEEN_ROWS = re.compile(rb"\x1b(?:\[[0-9;]*[ABEFHdfu]|[8M])")
_TO_A_CELL, _KEYPAD_OFF = re.compile(rb"\x1b\[\d{1,3};\d{1,3}H"), b"\x1b[?1l"
_ALTERNATE_SCREEN, _MOUSE = {b"47", b"1047", b"1049"}, {b"1000", b"1002", b"1003"}
_KEYPAD, _CURSOR, _BRACKETED_PASTE = b"1", b"25", b"2004"
_KEY = re.compile(r"\x1b(?:\[[0-?]*[@-~]|O.)|.", re.DOTALL)
_RECENT_CHARACTERS = 2000


class Terminal:
    """The emulator starts only when something needs it; most commands never do."""

    def __init__(self, process: Process, vault: Vault, size: tuple[int, int], catch_up: Callable[[], object]) -> None:
        """`catch_up` feeds whatever the program has written and ttyl has not read yet."""
        self._process, self._vault, self._size, self.catch_up = process, vault, size, catch_up
        self._recent = b""
        self._bytes_since_answer = 0
        self._private_modes = {_CURSOR}
        self._screen: Screen | None = None
        self._observers: list[Callable[[], None]] = []
        self._last_activity = time.monotonic()
        self._secret_line: list[str] | None = None
        self._asked_as = (Modes(), "")
        self._typed = self._last_answer = ""
        self._kernel_echoes = False
        self.secret_is_asked = False  # the detector may see a mode that we cannot: that of a relay's terminal
        self.last_typed = self.last_replied = 0.0
        self.masked = False

    def feed(self, data: bytes, *, through_terminal: bool) -> None:
        self._last_activity = time.monotonic()
        before = self._recent[-48:]  # a sequence may be split between two reads
        has_sequences = b"\x1b" in data or b"\x1b" in before
        if has_sequences:
            for numbers, change in _MODE_CHANGE.findall(before + data):
                update = self._private_modes.update if change == b"h" else self._private_modes.difference_update
                update(numbers.split(b";"))
        if not through_terminal:  # do what the terminal would have done, to as much of a flood as can be seen
            data = data[-_REPLAY_BYTES if self._screen else -2 * _VIEW_BYTES :].replace(b"\n", b"\r\n")
        self._recent = (self._recent + data[-_REPLAY_BYTES:])[-_REPLAY_BYTES:]
        self._bytes_since_answer += len(data)
        if has_sequences and not through_terminal:  # curses sets its modes on stdout, which does nothing to a pipe
            self._process.set_key_modes(_KEYPAD in self._private_modes and self._is_full_screen())
        if self._typed and b"\n" in data:
            self._typed = ""
        if self._screen:
            self._screen.feed(data)
        elif has_sequences and _QUERY.search(before + data[-_VIEW_BYTES:]):
            self._emulator()
        for observer in self._observers:
            observer()

    def _emulator(self) -> "Screen":
        if not self._screen:
            from ttyl.shell.screen import Screen

            self._screen = Screen(*self._size, self._reply_to_query)
            self._screen.feed(self._recent)
        return self._screen

    def _reply_to_query(self, reply: bytes) -> None:
        modes = self.modes()
        if self._process.pty or not (modes.by_line and modes.echo):  # else it is a file's content, passing through
            self.last_replied = time.monotonic()
            self._process.write(reply)

    def modes(self) -> Modes:
        return Modes() if self._process.master is None else modes_of(self._process.master)

    @property
    def quiet_seconds(self) -> float:
        return time.monotonic() - self._last_activity

    def _is_full_screen(self) -> bool:
        if self._private_modes & (_ALTERNATE_SCREEN | _MOUSE):
            return True
        # Some curses programs, such as dialog, draw on the normal screen. Shells switch the keypad on too.
        return _KEYPAD in self._private_modes and (
            _CURSOR not in self._private_modes
            or bool(_TO_A_CELL.search(self._recent, max(0, self._recent.rfind(_KEYPAD_OFF))))
        )

    def view(self) -> View:
        cursor_hidden, raw = _CURSOR not in self._private_modes, not self.modes().by_line
        full_screen = self._is_full_screen()
        fresh = self._recent[len(self._recent) - min(self._bytes_since_answer, _VIEW_BYTES, len(self._recent)) :]
        features = (full_screen, cursor_hidden, _BRACKETED_PASTE in self._private_modes)
        if raw and (full_screen or _MOVES_BETWEEN_ROWS.search(fresh)):
            screen = self._emulator()
            *above, cursor_line = screen.text_to_cursor().split("\n")
            return View(screen.text(), cursor_line, *features, "\n".join(above[-3:]), self._typed)
        output = fresh.decode(errors="replace")
        text = self._without_echo(plain(output))
        cursor_line = "" if output.endswith("\r") else text.rpartition("\n")[2]
        return View(text, cursor_line, False, *features[1:], typed=self._typed)

    def _without_echo(self, text: str) -> str:
        """The echo of the last answer is no question. The kernel's may be overtaken by what comes through a pipe."""
        if self._kernel_echoes and not text.startswith(self._last_answer):
            return text.removesuffix(self._last_answer)
        return text.removeprefix(self._last_answer)

    def recent_text(self) -> str:
        view = self.view()
        drawn = view.full_screen or (view.form and not self.modes().by_line)
        text = self._emulator().text() if drawn else plain(self._recent[-2 * _VIEW_BYTES :].decode(errors="replace"))
        return text[-_RECENT_CHARACTERS:]

    def answer(self, text: str, *, secret: bool = False) -> None:
        if secret:
            self._keep_secret(text)
        self._bytes_since_answer, self._typed, self.secret_is_asked = 0, "", False
        self._last_answer = text.replace("\r", "\n") if text.endswith("\r") else ""
        self._kernel_echoes = self.modes().echo
        self._send(text)

    def _keep_secret(self, text: str) -> None:
        self._vault.add(text, redrawn=not self.modes().by_line)

    def _send(self, text: str) -> None:
        self._last_activity = self.last_typed = time.monotonic()
        self._process.write(text.encode(errors="surrogateescape"))

    def expects_secret(self) -> bool:
        return self.secret_is_asked or self.modes().hides_a_line or self.view().shows_secret_field

    # What follows is the LiveTerminal that surfaces use.

    @property
    def is_attached(self) -> bool:
        return bool(self._observers)

    @contextmanager
    def attached(self, on_change: Callable[[], None]) -> Iterator[None]:
        self._observers.append(on_change)
        try:
            yield
        finally:
            self._observers.remove(on_change)
            self._secret_line, self.masked = None, False

    def image(self) -> ScreenImage:
        return self._emulator().image()

    def resize(self, columns: int, rows: int) -> None:
        if (size := (max(columns, 2), max(rows, 2))) != self._size:
            self._emulator().resize(*size)
            self._size = size
            self._process.resize(*size)

    @property
    def hides_typing(self) -> bool:
        return self._secret_line is not None or self.masked or self.expects_secret()

    def paste(self, text: str) -> None:
        text = text.replace("\r\n", "\r").replace("\n", "\r").replace("\x1b", "")
        if _BRACKETED_PASTE in self._private_modes and not self.hides_typing:
            text = f"\x1b[200~{text}\x1b[201~"
        self.type(text)

    def type(self, keys: str) -> None:
        self.catch_up()
        for line in re.findall(r"[^\r\n]*[\r\n]|[^\r\n]+", keys):
            if self.hides_typing:
                self._type_secret(line)
            elif line.endswith(("\r", "\n")) and self.modes().by_line:
                self.answer(line)
            else:
                self._typed = "" if line.endswith(("\r", "\n")) else (self._typed + line)[-_RECENT_CHARACTERS:]
                self._send(line)

    def _type_secret(self, keys: str) -> None:
        """A secret is collected here and sent whole, so that no echo of its first letters gets past the redactor."""
        if self._secret_line is None:
            self._secret_line, self._asked_as = [], self._question()
        line = self._secret_line
        self.last_typed = time.monotonic()
        for key in _KEY.findall(keys):
            if key in ("\r", "\n") or (key == "\t" and self.view().full_screen):
                secret, masked = "".join(line), self.masked
                self._secret_line, self.masked = None, False
                self._keep_secret(secret)
                if masked or (self._question() == self._asked_as and self.expects_secret()):
                    self.answer(secret + key.replace("\n", "\r"))
            elif key in ("\x7f", "\b"):
                del line[-1:]
            elif key == "\x15":
                line.clear()
            elif len(key) > 1 and line:
                continue  # an arrow key: there is nothing to move through, and half a secret must not be sent
            elif key < " " and key != "\t":
                line.clear()
                self._secret_line = None
                self._send(key)
                return
            else:
                line.append(key)

    def _question(self) -> tuple[Modes, str]:
        return self.modes(), self.view().label
