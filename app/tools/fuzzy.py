"""Ranking paths against what has been typed, fast enough for every keystroke in a very large tree."""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice

_CANDIDATES = 48  # of each kind of match; the shortest paths come first, and only these are scored
_NO_MATCH = 1000
_COMMON = b"abcdefghijklmnopqrstuvwxyz0123456789./_-"
_NONZERO = bytes([0] + [1] * 255)
_WORD_START = re.compile(r"(?<![^\W_])[^\W_]|(?<=[a-z])[A-Z]|[./]")


class _Haystack:
    """Many lines as one string, searched by the C library and by arithmetic on very long integers."""

    def __init__(self, lines: Iterable[str]) -> None:
        folded = [_folded(line) for line in lines]
        self._text = b"\n" + b"\n".join(folded) + b"\n"
        self._line_starts = list(accumulate((len(line) + 1 for line in folded), initial=0))
        self._absent: deque[bytes] = deque(maxlen=16)  # so is any query that these are part of
        self._masks: dict[int, int] = {}
        self._inside = ((1 << len(self._text)) - 1) ^ self._mask(ord("\n"))
        self._trail = [(b"", self._mask(ord("\n")) << 1)]  # the last query's prefixes, and the cursors after each
        for byte in _COMMON:
            self._mask(byte)

    def containing(self, query: bytes) -> Iterator[int]:
        at = -1 if any(absent in query for absent in self._absent) else self._text.find(query)
        if at < 0:
            self._absent.append(query)
        while at >= 0:
            yield (line := self._line_at(at))
            at = self._text.find(query, self._line_starts[line + 1])

    def follow(self, query: bytes) -> None:
        """Find the lines that hold the query's bytes in order. A keystroke costs one step.

        Each line has one cursor, a set bit. Adding a mask of the bytes to pass over carries every cursor at once
        to its line's next wanted byte, or else to the line's end, where it is dropped.
        """
        while not query.startswith(self._trail[-1][0]):
            self._trail.pop()
        done, cursors = self._trail[-1]
        for length in range(len(done), len(query)):
            wanted = self._mask(query[length]) if cursors else 0
            cursors = cursors and ((cursors + (self._inside ^ wanted)) & wanted) << 1
            self._trail.append((query[: length + 1], cursors))

    def followed(self) -> Iterator[int]:
        cursors = self._trail[-1][1]
        bits = cursors.to_bytes(cursors.bit_length() // 8 + 1, "little")
        occupied, at = bits.translate(_NONZERO), -1
        while (at := occupied.find(1, at + 1)) >= 0:
            yield from (self._line_at(at * 8 + bit - 1) for bit in range(8) if bits[at] >> bit & 1)

    def _line_at(self, position: int) -> int:
        return bisect_right(self._line_starts, position) - 1

    def _mask(self, byte: int) -> int:
        """Bit n is set where the text has `byte`."""
        if byte not in self._masks:
            digits = b"0" * byte + b"1" + b"0" * (255 - byte)
            self._masks[byte] = int(self._text.translate(digits)[::-1], 2) if byte in self._text else 0
        return self._masks[byte]


class Ranker:
    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = sorted(paths, key=lambda path: (path.count("/", 0, -1), len(path), path))
        self._names, self._wholes = _Haystack(map(_name, self._paths)), _Haystack(self._paths)

    def best(self, query: str, enough: int) -> list[str]:
        """Matches, best first: at least `enough` if there are that many."""
        if not query:
            return sorted(self._paths[: max(enough, _CANDIDATES)], key=lambda p: (p.count("/", 0, -1), p[0] == ".", p))
        needle, found = _folded(query), dict[int, None]()
        self._names.follow(needle)
        self._wholes.follow(needle)
        # From the best kind of match to the worst; a search runs only if those before it found too little.
        for searches in (
            [self._names.containing(b"\n" + needle + end) for end in (b"\n", b".", b"")],
            [self._names.containing(needle), self._wholes.containing(needle)],
            [self._names.followed(), self._wholes.followed()],
        ):
            for search in searches if len(found) < enough else ():
                found |= dict.fromkeys(islice(search, max(enough, _CANDIDATES)))
        return [
            self._paths[index] for index in sorted(found, key=lambda index: (_rank(query, self._paths[index]), index))
        ]


def _folded(text: str) -> bytes:
    return text.lower().encode(errors="replace").replace(b"\n", b" ")


def _name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def _rank(query: str, path: str) -> tuple[int, ...]:
    """Lower is better."""
    query, whole, name = query.lower(), path.lower(), _name(path).lower()
    kinds = (
        query in (name, whole),
        name.startswith(f"{query}."),
        name.startswith(query),
        whole.startswith(query),
        query in name,
        query in whole,
    )
    if any(kinds):
        return (kinds.index(True),)
    in_name = _scatter(query, _name(path))
    return len(kinds), in_name if in_name < _NO_MATCH else _scatter(query, path) + 2, len(name)


def _scatter(query: str, text: str) -> int:
    """The least cost of finding the query's characters in order: 1 to jump to a word's start, 3 to jump into one."""
    starts, lower = {match.start() for match in _WORD_START.finditer(text)}, text.lower()
    costs = {-2: 0}  # by where the last character was found
    for character in query:
        earlier, costs, at = costs, {}, min(costs, default=len(lower))
        while (at := lower.find(character, max(at + 1, 0))) >= 0:
            jump = min(cost for end, cost in earlier.items() if end < at) + (1 if at in starts else 3)
            costs[at] = min(jump, earlier.get(at - 1, jump))
    return min(costs.values(), default=_NO_MATCH)
