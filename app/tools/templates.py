"""Command templates whose values are always data.

The right quoting depends on where a placeholder stands. ttyl's own bash parser decides: each way of quoting is tried
with an awkward value, and the one after which that value is still plain text is kept.
"""

import json
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ttyl.errors import TtylError
from ttyl.shell.safety.parser import parse
from ttyl.shell.safety.tree import Arithmetic, Loop, Redirect, Simple, Text, TooComplex, Unparsed, Variable, Word

_PLACEHOLDER = re.compile(r"(?<![$@^%])\{([A-Za-z_][\w-]*)\}")  # not ${HOME}, @{u}, HEAD^{tree} or %{http_code}
_SHELL = re.compile(r"(.*/)?((ba|da|z|k|fi)?sh|su)")
_ARITHMETIC_TEST = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-v"}


class Template:
    def __init__(self, source: str, names: Collection[str], numbers: Collection[str] = ()) -> None:
        """`numbers` are the names whose values are always numbers, which are safe anywhere."""
        self._source = source
        self._quotes: dict[int, str] = {}  # by a placeholder's position: the quote that it stands in, if any
        if any(isinstance(node, Unparsed) for node in _nodes(_PLACEHOLDER.sub("x", source))):
            raise TtylError("it is not a valid shell command")
        for match in _PLACEHOLDER.finditer(source):
            quote = "" if match[1] in numbers else self._quote_around(match)
            if match[1] not in names:
                if quote == "":  # inside quotes it may well be awk's or jq's
                    raise TtylError(f"{match[0]} is not one of the parameters")
            elif quote is None:
                raise TtylError(
                    f"{match[0]} stands where its value could be run as code. Pass it as an argument or a variable, "
                    f"""as in: sh -c 'echo "$1"' sh {match[0]}"""
                )
            elif match[1] not in numbers:
                self._quotes[match.start()] = quote
        self._names = set(names)
        for name in sorted(self._names - set(_PLACEHOLDER.findall(source))):
            raise TtylError(f"it has no {{{name}}} for the parameter `{name}`")

    def fill(self, values: Mapping[str, Any]) -> str:
        def substitute(match: re.Match[str]) -> str:
            if match[1] not in self._names:
                return match[0]
            value, quote = values.get(match[1]), self._quotes.get(match.start())
            items = value if isinstance(value, list) else [] if value is None else [value]
            words = [item if isinstance(item, str) else json.dumps(item, ensure_ascii=False) for item in items]
            if quote is None:
                return "".join(words)
            around = self._source[match.start() - 1 : match.start()] + self._source[match.end() : match.end() + 1]
            if not quote and re.fullmatch(r"\s[\s;&|)]?", around):
                return " ".join(map(_quoted, words))
            return quote + _quoted(" ".join(words)) + quote

        return _PLACEHOLDER.sub(substitute, self._source)

    def _quote_around(self, placeholder: re.Match[str]) -> str | None:
        probe = "\ue000 ' \" `a` $b \\ ; \n \ue001"
        before, after = self._source[: placeholder.start()], self._source[placeholder.end() :]
        for quote in ("", '"', "'"):
            nodes = list(_nodes(before + quote + _quoted(probe) + quote + after))
            commands = [node for node in nodes if isinstance(node, Simple)]
            words = [word for command in commands for word in command.words if not _is_code(word, command)]
            words += [assignment.value for command in commands for assignment in command.assignments]
            words += [node.target for node in nodes if isinstance(node, Redirect) and node.operator != ">&"]
            words += [item for node in nodes if isinstance(node, Loop) for item in node.items]
            if not any(isinstance(node, Unparsed) for node in nodes) and any(probe in _text(word) for word in words):
                return quote
        return None


def _quoted(value: str) -> str:
    """Even a harmless word is quoted if the shell could take it for an assignment, a descriptor or a brace list."""
    return f"'{value}'" if shlex.quote(value) == value else shlex.quote(value)


def _text(word: Word) -> str:
    return "".join(part.text if isinstance(part, Text) else "\0" for part in word)


def _is_code(word: Word, command: Simple) -> bool:
    """The shell, or one that it starts, reads this word a second time."""
    position = next(index for index, each in enumerate(command.words) if each is word)
    texts = [_text(each) for each in command.words]
    earlier = texts[:position]
    if texts[0] == "[[":
        return bool(_ARITHMETIC_TEST.intersection(texts[max(0, position - 1) : position + 2]))
    is_script = bool(earlier and re.fullmatch(r"-\w*c\w*", earlier[-1]) and any(map(_SHELL.fullmatch, earlier)))
    return is_script or (
        texts[0] in ("eval", "let", "trap", "ssh", "watch") and not (texts[0] == "ssh" and position == 1)
    )


def _nodes(source: str) -> Iterator[object]:
    """Every node of the command, except those within arithmetic and ${...}."""
    try:
        pending: list[object] = [parse(source)]
    except TooComplex as error:
        raise TtylError(str(error)) from None
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Redirect):
            pending.append(node.target)
        elif isinstance(node, tuple | list) and not isinstance(node, Arithmetic | Variable):
            pending += node
