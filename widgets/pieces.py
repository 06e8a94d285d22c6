"""Cutting Markdown into small pieces that render on their own, so that a frame costs only what is visible."""

import re
from typing import NamedTuple

_LINE = re.compile(r"[^\n]{1,2000}\n|[^\n]{1,2000} (?=[^\n]{200})|[^\n]{1,2400}\n?|\n")
_FENCE = re.compile(r" *(`{3,}(?!.*`)|~{3,})")
_LIST_ITEM = re.compile(r"([-*+]|\d{1,9}[.)]) ")
_TABLE_RULE = re.compile(r" *\|? *:?-+:? *\|[-:| ]*$")
_MOST_LINES, _MOST_CHARACTERS = 40, 4000


class Piece(NamedTuple):
    start: int
    source: str
    context: str = ""  # what it carries on from: a code fence's opening line, or a table's two header lines
    joined: bool = False  # no blank row goes before it


def split(text: str, resume: Piece | None = None) -> list[Piece]:
    """The pieces of `text`; or, for a text that has grown, from its former last piece on."""
    start, _, context, joined = resume or Piece(0, "")
    fence, header = (context, "") if _FENCE.match(context) else ("", context)
    pieces: list[Piece] = []
    lines, previous = 0, ""
    for match in _LINE.finditer(text, start):
        line = match[0]
        is_long = lines >= _MOST_LINES or match.start() - start >= _MOST_CHARACTERS
        is_closing = bool(fence) and _closes(line, fence)
        if fence:
            begins_block, is_cut = False, is_long and not is_closing
        else:
            begins_block = not line[0].isspace() and (previous.isspace() or bool(_FENCE.match(line)))
            is_cut = begins_block or is_long or (lines >= _MOST_LINES // 2 and bool(_LIST_ITEM.match(line)))
            header = "" if begins_block or "|" not in line else header
        if is_cut and lines:
            pieces.append(Piece(start, text[start : match.start()], context, joined))
            start, context, joined, lines = match.start(), fence or header, not begins_block, 0
        if fence:
            fence = "" if is_closing else fence
        elif _FENCE.match(line):
            fence = line.lstrip()
        elif not header and _TABLE_RULE.match(line):
            header = previous + line
        lines, previous = lines + 1, line
    return [*pieces, Piece(start, text[start:], context, joined)]


def _closes(line: str, fence: str) -> bool:
    opening, mark = _FENCE.match(fence), line.strip()
    return bool(opening and mark.startswith(opening[1]) and not mark.strip(fence[0]))
