"""Unified diffs, in time that grows with the files and not with their square."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from io import BytesIO

from ttyl.text import is_binary

_CONTEXT, _BLOCK = 3, 1 << 14
_LARGEST_EXACT_GAP = 40_000  # old lines times new lines


def unified_diff(name: str, before: bytes | None, after: bytes | None) -> str:
    """None stands for no file."""
    if before == after:
        return ""
    old_name = "/dev/null" if before is None else f"a/{name.lstrip('/')}"
    new_name = "/dev/null" if after is None else f"b/{name.lstrip('/')}"
    if is_binary(before or b"") or is_binary(after or b""):
        return f"Binary files {old_name} and {new_name} differ\n"
    skipped, old, new = _without_common_ends(before or b"", after or b"")
    body: list[bytes] = []
    for hunk in _Matcher(old, new).get_grouped_opcodes(_CONTEXT):
        old_span = _span(skipped + hunk[0][1], skipped + hunk[-1][2])
        new_span = _span(skipped + hunk[0][3], skipped + hunk[-1][4])
        body.append(f"@@ -{old_span} +{new_span} @@\n".encode())
        for tag, old_start, old_end, new_start, new_end in hunk:
            body += _marked(b" " if tag == "equal" else b"-", old[old_start:old_end])
            body += _marked(b"+", [] if tag == "equal" else new[new_start:new_end])
    return f"--- {old_name}\n+++ {new_name}\n" + b"".join(body).decode(errors="replace")


def tally(diff: str) -> str:
    """Such as "+3 -1"."""
    hunks = diff.partition("\n@@")[2]
    added, removed = hunks.count("\n+"), hunks.count("\n-")
    return f"+{added} -{removed}"


def common_lines(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[tuple[int, int]]:
    """The positions of the lines that stay, in order."""
    old_at = new_at = 0
    for old_anchor, new_anchor in [*_anchors(old, new), (len(old), len(new))]:
        for i, j in _common_in_gap(old[old_at:old_anchor], new[new_at:new_anchor]):
            yield old_at + i, new_at + j
        if old_anchor < len(old):
            yield old_anchor, new_anchor
        old_at, new_at = old_anchor + 1, new_anchor + 1


def _without_common_ends(before: bytes, after: bytes) -> tuple[int, list[bytes], list[bytes]]:
    """How many lines are skipped, and the lines around the changes. This keeps a small edit to a large file quick."""
    shortest, head, tail = min(len(before), len(after)), 0, 0
    while head + _BLOCK <= shortest and before[head : head + _BLOCK] == after[head : head + _BLOCK]:
        head += _BLOCK
    while head + tail + _BLOCK <= shortest and before.endswith(
        after[-tail - _BLOCK : -tail or None], 0, len(before) - tail
    ):
        tail += _BLOCK
    end = len(before) - tail
    for _ in range(_CONTEXT + 1):
        head = before.rfind(b"\n", 0, max(head - 1, 0)) + 1
        end = before.find(b"\n", end) + 1 or len(before)
    old, new = before[head:end], after[head : end + len(after) - len(before)]
    return before.count(b"\n", 0, head), list(BytesIO(old)), list(BytesIO(new))


def _anchors(old: Sequence[bytes], new: Sequence[bytes]) -> list[tuple[int, int]]:
    """Patience diff: the longest run, in order on both sides, of the lines that occur once in each."""
    in_old, in_new = Counter(old), Counter(new)
    unique = {line: j for j, line in enumerate(new) if in_new[line] == 1 == in_old.get(line)}
    pairs = [(i, unique[line]) for i, line in enumerate(old) if line in unique]
    pile_tops: list[int] = []
    piles = []
    for _, j in pairs:
        piles.append(pile := bisect_left(pile_tops, j))
        pile_tops[pile : pile + 1] = [j]
    run: list[tuple[int, int]] = []
    for pair, pile in zip(reversed(pairs), reversed(piles), strict=True):
        if pile == len(pile_tops) - len(run) - 1:
            run.append(pair)
    return run[::-1]


def _common_in_gap(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[tuple[int, int]]:
    shortest = min(len(old), len(new))
    if not shortest:
        return
    head = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    tail = next((n for n in range(shortest - head) if old[-1 - n] != new[-1 - n]), shortest - head)
    yield from ((n, n) for n in range(head))
    old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
    if 1 < len(old_middle) * len(new_middle) <= _LARGEST_EXACT_GAP:
        for i, j, size in SequenceMatcher(None, old_middle, new_middle, autojunk=False).get_matching_blocks():
            yield from ((head + i + n, head + j + n) for n in range(size))
    else:
        yield from ((n, n) for n in range(head, shortest - tail) if old[n] == new[n])
    yield from ((len(old) - n, len(new) - n) for n in range(tail, 0, -1))


class _Matcher(SequenceMatcher[bytes]):
    """difflib's grouping into hunks, over our own matching."""

    def __init__(self, old: Sequence[bytes], new: Sequence[bytes]) -> None:
        super().__init__(None, (), ())
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[list[int]] = []
        for i, j in common_lines(self._old, self._new):
            if blocks and i - blocks[-1][0] == j - blocks[-1][1] == blocks[-1][2]:
                blocks[-1][2] += 1
            else:
                blocks.append([i, j, 1])
        return [*map(Match._make, blocks), Match(len(self._old), len(self._new), 0)]


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _marked(mark: bytes, lines: Sequence[bytes]) -> Iterator[bytes]:
    return (mark + line + b"\n\\ No newline at end of file\n" * (not line.endswith(b"\n")) for line in lines)
