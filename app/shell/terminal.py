"""A command's terminal as its user sees it: what stands on it, and typing into it."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ttyl.approvals import ScreenImage
from ttyl.shell import shapes
from ttyl.shell.probe import Modes, modes_of
from ttyl.shell.process import Process
from ttyl.shell.secrets import Vault
from ttyl.text import plain

if TYPE_CHECKING:
    from ttyl.shell.screen import Screen

_REPLAY_BYTES = 1 << 16  # enough to paint a screen again for an emulator that starts late
_VIEW_BYTES = 1 << 13
_MODE_CHANGE = re.compile(rb"\x1b\[\?([0-9;]{1,40})([hl])")
_QUERY = re.compile(rb"\x1b(?:\[(?:\??\d+n|[>=]?0?c|>0?q|\?u|\??\d+\$p|1[468]t)|\](?:1[012]|4;\d+);\?|P[+$]q)")
_MOVES_BETWEEN_ROWS = re.compile(rb"\x1b(?:\[[0-9;]*[ABEFHdfu]|[8M])")
_ALTERNATE_SCREEN, _KEYPAD, _CURSOR = {b"47", b"1047", b"1049"}, b"1", b"25"


@dataclass(frozen=True)
class View:
    text: str  # what has been printed since the last answer, or the screen if the program draws one
    cursor_line: str
    full_screen: bool = False
    cursor_hidden: bool = False

    @property
    def last_line(self) -> str:
        return self.text.rstrip().rpartition("\n")[2].strip()


class Terminal:
    """The emulator starts only when something needs it; most commands never do."""

    def __init__(self, process: Process, vault: Vault, size: tuple[int, int], held: Callable[[], bytes]) -> None:
        self._process, self._vault, self._size, self._held = process, vault, size, held
        self._recent = b""
        self._bytes_since_answer = 0
        self._private_modes = {_CURSOR}
        self._screen: Screen | None = None
        self._observers: list[Callable[[], None]] = []
        self._last_activity = time.monotonic()
        self._secret_line: list[str] | None = None
        self._secret_modes = Modes()
        self.last_typed = 0.0
        self.masked = False

    def feed(self, data: bytes, *, through_terminal: bool) -> None:
        self._last_activity = time.monotonic()
        if not through_terminal:  # do what the terminal would have done, to as much of a flood as can be seen
            data = data[-2 * _VIEW_BYTES :].replace(b"\n", b"\r\n")
        with_context = self._recent[-48:] + data  # a sequence may be split between two reads
        self._recent = (self._recent + data[-_REPLAY_BYTES:])[-_REPLAY_BYTES:]
        self._bytes_since_answer += len(data)
        has_sequences = b"\x1b" in with_context
        if has_sequences:
            for numbers, change in _MODE_CHANGE.findall(with_context):
                update = self._private_modes.update if change == b"h" else self._private_modes.difference_update
                update(numbers.split(b";"))
        if self._screen:
            self._screen.feed(data)
        elif has_sequences and _QUERY.search(with_context[-_VIEW_BYTES:]):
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
            self._process.write(reply)

    def modes(self) -> Modes:
        return Modes() if self._process.master is None else modes_of(self._process.master)

    @property
    def quiet_seconds(self) -> float:
        return time.monotonic() - self._last_activity

    def view(self) -> View:
        cursor_hidden, raw = _CURSOR not in self._private_modes, not self.modes().by_line
        full_screen = bool(self._private_modes & _ALTERNATE_SCREEN) or (
            cursor_hidden and _KEYPAD in self._private_modes
        )
        fresh = self._recent[len(self._recent) - min(self._bytes_since_answer, _VIEW_BYTES, len(self._recent)) :]
        if raw and (full_screen or _MOVES_BETWEEN_ROWS.search(fresh)):
            screen = self._emulator()
            return View(screen.text(), screen.text_to_cursor().rpartition("\n")[2], full_screen, cursor_hidden)
        # A prompt may end the way a secret begins. Two characters keep its shape and give nothing away.
        output = (fresh + self._held()[:2]).decode(errors="replace")
        text = plain(output)
        return View(text, "" if output.endswith("\r") else text.rpartition("\n")[2], False, cursor_hidden)

    def recent_text(self) -> str:
        view = self.view()
        return (view.text if view.full_screen else plain(self._recent[-2 * _VIEW_BYTES :].decode(errors="replace")))[
            -2000:
        ]

    def answer(self, text: str, *, secret: bool = False) -> None:
        if secret:
            self._vault.add(text.removesuffix("\r"))
        self._bytes_since_answer = 0
        self._send(text)

    def _send(self, text: str) -> None:
        self._last_activity = self.last_typed = time.monotonic()
        self._process.write(text.encode(errors="surrogateescape"))

    def expects_secret(self) -> bool:
        return self.modes().hides_a_line or shapes.is_secret_prompt(self.view().cursor_line)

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
        if self._emulator().brackets_pastes and not self.hides_typing:
            text = f"\x1b[200~{text}\x1b[201~"
        self.type(text)

    def type(self, keys: str) -> None:
        for line in re.findall(r"[^\r\n]*[\r\n]|[^\r\n]+", keys):
            if self.hides_typing:
                self._type_secret(line)
            else:
                (self.answer if line.endswith(("\r", "\n")) and self.modes().by_line else self._send)(line)

    def _type_secret(self, keys: str) -> None:
        """A secret is collected here and sent whole, so that no echo of its first letters gets past the redactor."""
        if self._secret_line is None:
            self._secret_line, self._secret_modes = [], self.modes()
        line = self._secret_line
        # A full-screen program has to see each key as it is pressed.
        collecting = self.masked or not self.view().full_screen
        self.last_typed = time.monotonic()
        for index, key in enumerate(keys):
            if key in "\r\n":
                still_asked = self.masked or (self.modes() == self._secret_modes and self.expects_secret())
                self._vault.add("".join(line))
                self._secret_line, self.masked = None, False
                if collecting and still_asked:
                    self.answer("".join(line) + "\r")
            elif key in "\x7f\b":
                del line[-1:]
            elif key == "\x15":
                line.clear()
            elif key < " " and key != "\t":
                self._secret_line = None
                self._send(keys[index:] if collecting else keys)
                return
            else:
                line.append(key)
        if not collecting:
            self._send(keys)
