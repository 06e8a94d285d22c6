"""Reading bash's words: quotes, escapes, expansions and substitutions."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from ttyl.shell.safety.tree import Arithmetic, Node, Part, Substitution, Text, TooComplex, Variable, Word

MAX_DEPTH = 40
TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"
WORD_END = " \t\n;&|()<>"

_PLAIN = re.compile(r"[^\\'\"`$ \t\n;&|()<>{}\[\]]+")
_NAME = re.compile(r"[A-Za-z_]\w*|[\d@*#?$!-]", re.ASCII)
_BRACED_NAME = re.compile(r"([#!](?=[\w@*]))?([A-Za-z_]\w*|\d+|[@*#?$!-])", re.ASCII)
_OPERATOR = re.compile(r":?[-=?+]|##?|%%?|//?|\^\^?|,,?|[:@]|")
_ANSI_STRING = re.compile(r"((?:[^\\']|\\.)*)'", re.DOTALL)
_BACKTICKS = re.compile(r"((?:[^\\`]|\\.)*)`", re.DOTALL)
_ESCAPE = re.compile(r"\\(x[\da-fA-F]{1,2}|u[\da-fA-F]{1,4}|U[\da-fA-F]{1,8}|[0-7]{1,3}|c.|.)", re.DOTALL)
_ESCAPED = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


def unescape(text: str) -> str:
    """Backslash escapes as `$'...'` and printf read them."""

    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        if code[0] in "01234567":
            return chr(int(code, 8) & 0xFF)
        if len(code) == 1:
            return _ESCAPED.get(code, escape[0])
        return chr(ord(code[1]) & 0x1F if code[0] == "c" else min(int(code[1:], 16), 0xD7FF))

    return _ESCAPE.sub(character, text)


class Lexer(ABC):
    def __init__(self, source: str, depth: int = 0) -> None:
        self.source = source
        self.at = 0
        self.depth = depth
        self.broken = False

    @abstractmethod
    def script(self, *, in_parentheses: bool = False) -> Node:
        """Read commands up to the end, or past the closing parenthesis."""

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.source, self.at):
            self.at = found.end()
        return found

    def take(self, text: str) -> bool:
        if found := self.source.startswith(text, self.at):
            self.at += len(text)
        return found

    def expect(self, text: str) -> None:
        if not self.take(text):
            self.broken = True

    @contextmanager
    def deeper(self) -> Iterator[None]:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooComplex(TOO_DEEP)
        yield
        self.depth -= 1

    @contextmanager
    def reading(self, source: str) -> Iterator[Self]:
        """A lexer for text that bash reads a second time."""
        inner = type(self)(source, self.depth)
        with inner.deeper():
            yield inner
        self.broken |= inner.broken

    def word(self, stop: str = WORD_END, *, quoted: bool = False, brackets: str = "") -> Word:
        """Read up to a character of `stop`. Within a pair of `brackets`, the closing one doesn't stop it."""
        parts: list[Part] = []
        open_brackets = 0
        while self.at < len(self.source):
            if plain := self.match(_PLAIN):
                parts.append(Text(plain[0], quoted))
                continue
            if not quoted and (self.take("<(") or self.take(">(")):
                parts.append(self._substitution(quoted=True, as_file=True))
                continue
            character = self.source[self.at]
            if character in stop and not open_brackets:
                break
            self.at += 1
            if character in brackets:
                open_brackets += 1 if character == brackets[0] else -1
            parts += self._special(character, quoted, stop)
        return tuple(parts)

    def arithmetic(self) -> Word | None:
        """Read on from `((`. None, with nothing read, when it turns out to open two subshells."""
        start, broken = self.at, self.broken
        if not self.take("(("):
            return None
        with self.deeper():
            expression = self.word(")", quoted=True, brackets="()")
        if self.take("))"):
            return expression
        # Reading the text again doubles the work at each level, so it counts as several.
        self.at, self.broken = start, broken
        if self.source.count("((", start) > 8:
            raise TooComplex("it has too many ambiguous double parentheses")
        return None

    def _special(self, character: str, quoted: bool, stop: str) -> Word:
        if character == "\\":
            return self._escape(quoted, stop)
        if character == "$":
            return self._dollar(quoted)
        if character == "`":
            return (self._backticks(quoted),)
        if character == '"' and stop:
            return self._double_quotes()
        if character == "'" and not quoted:
            end = self.source.find("'", self.at)
            if end < 0:
                self.broken = True
                end = len(self.source)
            text, self.at = self.source[self.at : end], end + 1
            return (Text(text, True),)
        if character == "'" and stop != '"' and stop:
            self.broken = True  # in "${x:-'...'}", whether it quotes depends on the operator and bash's version
        return (Text(character, quoted),)

    def _escape(self, quoted: bool, stop: str) -> Word:
        following = self.source[self.at : self.at + 1]
        if not following or (quoted and following not in "$`\\\n" + (stop and stop + '"')):
            return (Text("\\", True),)
        self.at += 1
        return () if following == "\n" else (Text(following, True),)

    def _double_quotes(self) -> Word:
        parts = self.word('"', quoted=True)
        self.expect('"')
        return parts or (Text("", True),)

    def _dollar(self, quoted: bool) -> Word:
        while self.take("\\\n"):
            pass
        if (expression := self.arithmetic()) is not None:
            return (Arithmetic(expression),)
        if self.take("("):
            return (self._substitution(quoted),)
        if self.take("{"):
            return (self._braced(quoted),)
        if self.take("["):
            return (Arithmetic(self._subscript()),)
        if name := self.match(_NAME):
            self.broken |= self.source.startswith("\\\n", self.at) and self.source[self.at + 2 : self.at + 3].isalnum()
            return (Variable(name[0], quoted),)
        if not quoted and self.take('"'):
            return self._double_quotes()
        if not quoted and self.take("'"):
            string = self.match(_ANSI_STRING)
            self.broken |= not string
            return (Text(unescape(string[1]).partition("\0")[0] if string else "", True),)
        return (Text("$", quoted),)

    def _substitution(self, quoted: bool, as_file: bool = False) -> Substitution:
        with self.deeper():
            return Substitution(self.script(in_parentheses=True), quoted, as_file)

    def _backticks(self, quoted: bool) -> Part:
        body = self.match(_BACKTICKS)
        if not body:
            self.broken = True
            return Text("`", quoted)
        with self.reading(re.sub(r'\\([$`\\"])' if quoted else r"\\([$`\\])", r"\1", body[1])) as inner:
            return Substitution(inner.script(), quoted)

    def _subscript(self) -> Word:
        with self.deeper():
            subscript = self.word("]", quoted=True, brackets="[]")
        self.expect("]")
        return subscript

    def _braced(self, quoted: bool) -> Variable:
        name = self.match(_BRACED_NAME)
        subscript = self._subscript() if self.take("[") else ()
        operator = self.match(_OPERATOR)
        assert operator
        with self.deeper():
            operand = self.word("}", quoted=quoted)
        self.expect("}")
        self.broken |= not name or bool(operand and not operator[0])
        prefix, variable = name.groups("") if name else ("", "")
        return Variable(variable, quoted, prefix, subscript, operator[0], operand)
