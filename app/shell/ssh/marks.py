"""Messages that ttyl's scripts on the host put into a stream, in between a command's output."""

from collections.abc import Iterator
from typing import NamedTuple

_END = b"\037"
_LONGEST = 1 << 16


class Mark(NamedTuple):
    name: str
    text: str


def mark_function(token: str) -> str:
    """Shell code that defines `mark NAME [TEXT]`."""
    return f'mark() {{ printf "\\036{token}%s %s\\037" "$1" "${{2-}}"; }}'


class MarkReader:
    """Takes one stream apart. No output can pass for a mark, since that begins with a random token."""

    def __init__(self, token: str) -> None:
        self._start = b"\036" + token.encode()
        self._held = b""

    def feed(self, data: bytes) -> Iterator[bytes | Mark]:
        data, self._held = self._held + data, b""
        position = 0
        while (start := data.find(self._start, position)) >= 0 and (end := data.find(_END, start)) >= 0:
            if start > position:
                yield data[position:start]
            name, _, text = data[start + len(self._start) : end].decode(errors="replace").partition(" ")
            yield Mark(name, text)
            position = end + 1
        if start < 0:  # the end of the data may still be the beginning of a mark
            start = data.rfind(self._start[:1], max(position, len(data) - len(self._start)))
            start = start if start >= 0 and self._start.startswith(data[start:]) else len(data)
        elif len(data) - start > _LONGEST:
            start = len(data)
        self._held = data[start:]
        if start > position:
            yield data[position:start]
