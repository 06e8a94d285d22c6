"""Expanding words as bash would, as far as that can be known without running anything."""

import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from itertools import islice, pairwise

from ttyl.shell.safety import credentials
from ttyl.shell.safety.calls import FOUND, TOKEN, UNKNOWN, Glob, Trace, is_exact
from ttyl.shell.safety.files import WILDCARD
from ttyl.shell.safety.patterns import literal
from ttyl.shell.safety.tree import Arithmetic, Part, Substitution, Text, TooComplex, Variable, Word
from ttyl.shell.safety.worlds import World, steers_programs

MAX_WORDS = 20_000
MAX_TEXT = 256 * 1024
TOO_LARGE = "it expands to too much text"

_INTEGER = re.compile(rf"\s*-?[\d{TOKEN}]*\s*")
_SEQUENCE = re.compile(r"(-?\d+\.\.-?\d+|[a-zA-Z]\.\.[a-zA-Z])(?:\.\.-?\d+)?")
_OPEN, _CLOSE, _COMMA = (Text(character, False) for character in "{},")


class Expander:
    """Expands the words of one command. `world` takes up the assignments that expanding them makes."""

    def __init__(self, world: World, trace: Trace, substitute: Callable[[Substitution, World], str]) -> None:
        self.world = world
        self._trace = trace
        self._substitute = substitute

    def words(self, words: list[Word] | tuple[Word, ...]) -> list[str]:
        fields = (field for word in words for variant in _braces(word) for field in self._fields(variant))
        found = list(islice(fields, MAX_WORDS + 1))
        if len(found) > MAX_WORDS or sum(map(len, found)) > MAX_TEXT:
            raise TooComplex(TOO_LARGE)
        return found

    def text(self, word: Word) -> str:
        """Without splitting or globbing, as in an assignment."""
        values = [" ".join(self._values(part)) for part in self._tilde(word)]
        if sum(map(len, values)) > MAX_TEXT:
            raise TooComplex(TOO_LARGE)
        return values[0] if len(values) == 1 else "".join(values)

    def evaluate(self, expression: str) -> None:
        """Arithmetic evaluates the text in its variables, and `a[$(cmd)]` in there runs the command."""
        names = re.findall(r"(?<![\w#])[A-Za-z_]\w*", expression)
        values = [value for name in names for value in self.world.lookup(name)]
        if re.search(f"[$`{UNKNOWN}{FOUND}]", expression) or not all(map(_INTEGER.fullmatch, values)):
            self._trace.doubts.append("it does arithmetic on text that could hold a command")
        if re.search(r"(?<![=!<>])=(?!=)|<<=|>>=|\+\+|--", expression):
            for name in names:
                self._set(name, TOKEN)

    def _set(self, name: str, value: str) -> None:
        if steers_programs(name, self.world):
            self._trace.doubts.append(f"it changes ${name}")
        self.world = self.world.assign(name, value)

    def _fields(self, word: Word) -> Iterator[str]:
        pieces: list[tuple[str, str]] = []  # the field so far, as text and as a glob
        for part in self._tilde(word):
            splits = not isinstance(part, Arithmetic) and not part.quoted
            for position, value in enumerate(self._values(part)):
                if splits and "IFS" in self.world.variables and not isinstance(part, Text):
                    value = UNKNOWN
                chunks = re.split(r"[ \t\n]+", value) if splits else [value]
                for index, chunk in enumerate(chunks):
                    if (position or index) and pieces:
                        yield _field(pieces)
                        pieces = []
                    if isinstance(value, Glob) and len(chunks) == 1:
                        pieces.append((value, value.pattern))
                    elif chunk or not splits:
                        pieces.append((chunk, chunk if splits else literal(chunk)))
        if pieces:
            yield _field(pieces)

    def _tilde(self, word: Word) -> Word:
        first = word[0] if word else None
        found = isinstance(first, Text) and not first.quoted and re.match(r"(\w+=)?~([^/]*)(.*)", first.text)
        if not found or (len(word) > 1 and not found[3]):
            return word
        if variable := {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(found[2]):
            folder = "".join(self.world.lookup(variable))
        elif re.fullmatch(r"[+-]?\d+", found[2]):
            folder = UNKNOWN
        else:
            folder = f"/home/{found[2]}" if self.world.site.host else os.path.expanduser(f"~{found[2]}")
            folder = f"/home/{found[2]}" if folder.startswith("~") else folder
        return (Text((found[1] or "") + folder, True), Text(found[3], False), *word[1:])

    def _values(self, part: Part) -> tuple[str, ...]:
        if isinstance(part, Text):
            return (part.text,)
        if isinstance(part, Substitution):
            return (self._substitute(part, self.world),)
        if isinstance(part, Arithmetic):
            self.evaluate(self.text(part.expression))
            return (TOKEN,)
        return self._variable(part)

    def _variable(self, part: Variable) -> tuple[str, ...]:
        subscript, operand = self.text(part.subscript), self.text(part.operand)
        every = subscript in ("@", "*") or part.name in ("@", "*")
        if subscript and not every:
            self.evaluate(subscript)
        if part.operator == ":":
            self.evaluate(operand)
        if part.prefix == "!" or part.operator == "@":
            self._trace.doubts.append(f"it expands ${part.name} indirectly, which can run a command")
            return (UNKNOWN,)
        if part.prefix:
            return (TOKEN,)
        kind = part.operator.removeprefix(":")
        if credentials.is_secret_variable(part.name) and part.name not in self.world.variables and kind != "+":
            self._trace.doubts.append(f"it uses the secret in ${part.name}")
        values = self.world.lookup(part.name)
        if len(values) > 1 and not every:
            values = (UNKNOWN,) if subscript or part.name.isdigit() else values[:1]
        is_set = any(values) if part.operator.startswith(":") else bool(values)
        if kind in ("-", "=") and not is_set:
            if kind == "=":
                self._set(part.name, operand)
            return (operand,)
        if kind == "+":
            return (operand if is_set and values != (UNKNOWN,) else UNKNOWN if is_set else "",)
        if not values:
            return () if every else (UNKNOWN,)  # a variable that was never set is a mistake, not an empty word
        if part.operator and kind not in ("-", "=", "?"):
            return tuple(_trimmed(value, part.operator, operand) for value in values)
        return values


def _field(pieces: list[tuple[str, str]]) -> str:
    text, pattern = ("".join(column) for column in zip(*pieces, strict=True))
    is_glob = pattern != literal(text) and FOUND not in text and WILDCARD.search(pattern)
    return Glob(text, pattern) if is_glob else text


def _trimmed(value: str, operator: str, pattern: str) -> str:
    if operator[0] not in "#%" or isinstance(value, Glob) or not is_exact(value + pattern) or len(value) > 256:
        return UNKNOWN
    cuts = range(len(value) + 1)
    for cut in cuts if operator in ("#", "%%") else reversed(cuts):
        removed, kept = (value[:cut], value[cut:]) if operator[0] == "#" else (value[cut:], value[:cut])
        if fnmatchcase(removed, pattern):
            return kept
    return value


def _braces(word: Word) -> Iterator[Word]:
    if _OPEN not in word:
        yield word
        return
    if word.count(_OPEN) > 64:
        raise TooComplex(TOO_LARGE)
    pending = [tuple(piece for part in word for piece in _split_at_commas(part))]
    budget = 10 * MAX_WORDS
    while pending:
        word = pending.pop()
        budget -= len(word) + 1
        if budget < 0:
            raise TooComplex(TOO_LARGE)
        if variants := _first_braces(word):
            pending += reversed(variants)
        else:
            yield word


def _split_at_commas(part: Part) -> list[Part]:
    if isinstance(part, Text) and not part.quoted:
        return [Text(piece, False) for piece in re.split("(,)", part.text) if piece]
    return [part]


def _first_braces(word: Word) -> list[Word]:
    opened: list[list[int]] = []  # for each open brace, its position and those of its commas
    for position, part in enumerate(word):
        if part == _OPEN:
            opened.append([position])
        elif part == _COMMA and opened:
            opened[-1].append(position)
        elif part == _CLOSE and opened:
            marks = [*opened.pop(), position]
            choices = [word[start + 1 : end] for start, end in pairwise(marks)]
            if choices := choices if len(choices) > 1 else _sequence(choices[0]):
                return [_joined(word[: marks[0]] + choice + word[position + 1 :]) for choice in choices]
    return []


def _joined(word: Word) -> Word:
    """`{~,x}/y` begins with `~/y`, which tilde expansion must see as one piece."""
    if len(word) > 1 and word[0] == Text("~", False) and isinstance(word[1], Text) and word[1].text.startswith("/"):
        return (Text(f"~{word[1].text}", word[1].quoted), *word[2:])
    return word


def _sequence(inside: Word) -> list[Word]:
    only = inside[0] if len(inside) == 1 else None
    found = isinstance(only, Text) and not only.quoted and _SEQUENCE.fullmatch(only.text)
    if not found:
        return []
    first, last = sorted(found[1].split(".."))
    if not first.isalpha():
        return [(Text(first, True),), (Text(last, True),)]  # the numbers between are judged like the ends
    return [(Text(chr(code), True),) for code in range(ord(first), ord(last) + 1)]
