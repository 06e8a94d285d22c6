"""Code and diffs in the theme's colours."""

import re
from functools import lru_cache
from typing import Any

from rich.style import Style
from rich.text import Text

from ttyl.styles.themes import Palette
from ttyl.text import visible
from ttyl.widgets.rows import Row, filled, indented, wrapped

_LONGEST_HIGHLIGHTED = 8000  # lexers are regular expressions, and some are slow on freakish lines
_INKS = {
    "Comment": "muted",
    "Keyword": "secondary",
    "Operator.Word": "secondary",
    "Literal.String": "success",
    "Literal.Number": "warning",
    "Name.Builtin": "accent",
    "Name.Variable": "accent",
    "Name.Attribute": "accent",
    "Name.Decorator": "warning",
    "Name.Function": "primary",
    "Name.Class": "primary",
    "Name.Tag": "primary",
    "Generic.Inserted": "success",
    "Generic.Deleted": "error",
    "Generic.Heading": "primary",
    "Generic.Subheading": "primary",
}


@lru_cache(maxsize=64)
def lexer_for(language: str) -> Any:
    """By a language's name or a file name's ending."""
    from pygments.lexers import get_all_lexers, get_lexer_by_name

    for _, names, patterns, _ in get_all_lexers(plugins=False):
        if names and (language in names or f"*.{language}" in patterns):
            return get_lexer_by_name(names[0], stripnl=False, ensurenl=False)
    return None


@lru_cache(maxsize=256)
def _ink(token: Any) -> str | None:
    name = ".".join(token)
    return next((ink for prefix, ink in _INKS.items() if name.startswith(prefix)), None)


def highlighted(code: str, language: str, palette: Palette) -> Text:
    """`code` must have been through `visible`."""
    lexer = lexer_for(language.lower()) if language and len(code) < _LONGEST_HIGHLIGHTED else None
    text = Text(code)
    for start, token, piece in lexer.get_tokens_unprocessed(code + "\n") if lexer else ():
        if ink := _ink(token):
            text.stylize(getattr(palette, ink), start, start + len(piece))
    return text


def code_rows(code: str, language: str, width: int, palette: Palette) -> list[Row]:
    rows = wrapped(highlighted(code, language, palette), width - 2, by_words=False)
    return filled(indented(rows, " "), width, palette.surface)


def diff_language(diff: str) -> str:
    match = re.search(r"^\+\+\+ \S*\.(\w+)", diff[:2000], re.MULTILINE)
    return match[1] if match else ""


def diff_rows(lines: list[str], language: str, width: int, palette: Palette) -> list[Row]:
    rows: list[Row] = []
    for line in map(visible, lines):
        sign, code = line[:1], line[1:].removesuffix("␍")
        if line.startswith(("--- a/", "+++ b/", "--- /", "+++ /")):
            rows += wrapped(Text(line, Style(bold=True)), width, by_words=False)
        elif sign not in ("+", "-", " "):
            rows += wrapped(Text(line, palette.muted), width, by_words=False)
        else:
            ink, paper = {"+": (palette.success, palette.added), "-": (palette.error, palette.removed)}.get(
                sign, (palette.muted, Style())
            )
            body = wrapped(highlighted(code, language, palette), width - 2, by_words=False)
            rows += filled(indented(body, Text(f"{sign} ", ink), "  ", copied=True), width, paper)
    return rows
