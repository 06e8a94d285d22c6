"""How the app holds the user's terminal, and the only place where Textual is patched."""

import codecs
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from textual import events
from textual._xterm_parser import XTermParser
from textual.drivers import linux_driver
from textual.message import Message

from ttyl.widgets.keys import Burst

_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
_TEXT_AFTER_ENTER = re.compile(r"[^\r]\r+[^\r]")
_CONTROL_KEY = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


class PasteParser(XTermParser):
    """Takes a paste in one piece. Textual reads it a character at a time, and turns an escape in it into keys."""

    _paste: list[str] | None = None
    _unfinished = ""

    def feed(self, data: str) -> Iterable[Message]:
        if not data:
            yield from super().feed(data)
        elif self._paste is None and _TEXT_AFTER_ENTER.search(data) and not _CONTROL_KEY.search(data):
            yield Burst(data)  # nobody types that fast
            return
        data, self._unfinished = self._unfinished + data, ""
        while data:
            mark = _PASTE_START if self._paste is None else _PASTE_END
            before, found, data = data.partition(mark)
            # The mark may be split between two reads. But a lone ESC outside a paste is a key, and cannot wait.
            shortest = 3 if self._paste is None else 1
            for size in () if found else range(len(mark) - 1, shortest - 1, -1):
                if before.endswith(mark[:size]):
                    before, self._unfinished = before[:-size], mark[:size]
                    break
            if self._paste is None:
                yield from super().feed(before) if before else ()
                self._paste = [] if found else None
                continue
            self._paste.append(before)
            if found:
                text, self._paste = "".join(self._paste), None
                yield events.Paste(text)


def _lenient_decoder(encoding: str) -> "partial[codecs.IncrementalDecoder]":
    return partial(codecs.getincrementaldecoder(encoding), "replace")


@contextmanager
def holding_the_terminal() -> Iterator[None]:
    """The frame gets a descriptor of its own, and whatever else writes to stderr, in any process, writes to nothing."""
    vars(linux_driver).update(XTermParser=PasteParser, getincrementaldecoder=_lenient_decoder)
    # Keys are read and frames written by threads. A thread gets the interpreter by force only if it is not released
    # for this long, and a busy event loop releases it, too briefly to be had, every few hundred microseconds.
    sys.setswitchinterval(0.0001)
    stderr, usual = os.dup(2), sys.__stderr__
    with open(os.dup(1), "w", encoding="utf-8", errors="replace") as frame, open(os.devnull, "wb") as nothing:
        vars(sys)["__stderr__"] = frame  # where Textual draws
        os.dup2(nothing.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            vars(sys)["__stderr__"] = usual
