"""Command templates whose values are always data.

The right quoting depends on where a placeholder stands. ttyl's own bash parser decides: each way of quoting is tried
with an awkward value, and the one after which that value is still plain text is kept.
"""

import json
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from ttyl.errors import TtylError
from ttyl.shell.safety.model import Place
from ttyl.shell.safety.parser import parse
from ttyl.shell.safety.tracer import trace
from ttyl.shell.safety.tree import Arithmetic, Loop, Redirect, Simple, Text, TooComplex, Unparsed, Variable, Word

_PLACEHOLDER = re.compile(r"(?<![$@^%])\{([A-Za-z_][\w-]*)\}")  # not ${HOME}, @{u}, HEAD^{tree} or %{http_code}
_WORD_OF_ITS_OWN = re.compile(r"(?<=\s)(?<![<>\\]\s)\{[^}]+\}(?![^\s;&|)])")  # and not the target of a redirection
_PROBES = ("\ue000 \ue001", "\ue000 ' \" `a` $b \\ ; \n \ue001")
_CANARY = "$(canary) '$(canary)'"  # shows up as a call if eval, sh -c, ssh or the like reads the value again
_ARITHMETIC_TEST = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-v"}


class Template:
    def __init__(self, source: str, names: Collection[str], numbers: Collection[str] = ()) -> None:
        """`numbers` are the names whose values are always numbers, which are safe anywhere."""
        self._source, self._names = source, set(names)
        self._quotes: dict[int, str] = {}  # by a placeholder's position: the quote that it stands in, if any
        try:
            if any(isinstance(node, Unparsed) for node in _nodes(_PLACEHOLDER.sub("x", source))):
                raise TtylError("it is not a valid shell command")
            for match in _PLACEHOLDER.finditer(source):
                if match[1] not in numbers:
                    self._place(match)
        except TooComplex as error:
            raise TtylError(str(error)) from None
        for name in sorted(self._names - set(_PLACEHOLDER.findall(source))):
            raise TtylError(f"it has no {{{name}}} for the parameter `{name}`")

    def _place(self, match: re.Match[str]) -> None:
        before = self._filled(self._source[: match.start()], dict.fromkeys(self._names, "1"))
        quote = _quote_between(before, self._source[match.end() :])
        if match[1] not in self._names:
            if quote == "":  # inside quotes it may well be awk's or jq's
                raise TtylError(f"{match[0]} is not one of the parameters")
        elif quote is None:
            raise TtylError(
                f"{match[0]} stands where its value could be run as code. Pass it as an argument or a variable, "
                f"""as in: sh -c 'echo "$1"' sh {match[0]}"""
            )
        else:
            self._quotes[match.start()] = quote

    def fill(self, values: Mapping[str, Any]) -> str:
        return self._filled(self._source, values)

    def _filled(self, start_of_source: str, values: Mapping[str, Any]) -> str:
        def substitute(match: re.Match[str]) -> str:
            if match[1] not in self._names:
                return match[0]
            value, quote = values.get(match[1]), self._quotes.get(match.start())
            items = value if isinstance(value, list) else [] if value is None else [value]
            words = [item if isinstance(item, str) else json.dumps(item, ensure_ascii=False) for item in items]
            if quote is None:
                return "".join(words)
            if not quote and _WORD_OF_ITS_OWN.match(self._source, match.start()):
                return " ".join(map(_quoted, words))
            return quote + _quoted(" ".join(words)) + quote

        return _PLACEHOLDER.sub(substitute, start_of_source)


def _quote_between(before: str, after: str) -> str | None:
    """The quote that is open between two halves of a command. None if a value there is not just data."""
    for quote in ("", '"', "'"):
        if all(_stays_text(f"{before}{quote}{_quoted(probe)}{quote}{after}", probe) for probe in _PROBES):
            second_reading = trace(f"{before}{quote}{_quoted(_CANARY)}{quote}{after}", Place(Path("/"), Path("/")))
            return None if any(call.program == "canary" for call in second_reading.calls) else quote
    return None


def _stays_text(source: str, value: str) -> bool:
    words: list[Word] = []
    for node in _nodes(source):
        if isinstance(node, Unparsed):
            return False
        if isinstance(node, Simple):
            words += [word for position, word in enumerate(node.words) if not _is_arithmetic(position, node)]
            words += [assignment.value for assignment in node.assignments]
        elif isinstance(node, Redirect) and node.operator != ">&":
            words.append(node.target)
        elif isinstance(node, Loop):
            words += node.items
    return any(value in _text(word) for word in words)


def _quoted(value: str) -> str:
    """Even a harmless word is quoted if the shell could take it for an assignment, a descriptor or a brace list."""
    return f"'{value}'" if shlex.quote(value) == value else shlex.quote(value)


def _text(word: Word) -> str:
    return "".join(part.text if isinstance(part, Text) else "\0" for part in word)


def _is_arithmetic(position: int, command: Simple) -> bool:
    """There bash would run a command that hides in a subscript, however it is quoted."""
    program, neighbours = _text(command.words[0]), map(_text, command.words[max(0, position - 1) : position + 2])
    return program == "let" or (program == "[[" and not _ARITHMETIC_TEST.isdisjoint(neighbours))


def _nodes(source: str) -> Iterator[object]:
    """Every node of the command, except those within arithmetic and ${...}."""
    pending: list[object] = [parse(source)]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Redirect):
            pending.append(node.target)
        elif isinstance(node, tuple | list) and not isinstance(node, Arithmetic | Variable):
            pending += node
