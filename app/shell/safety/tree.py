"""A parsed shell command."""

from __future__ import annotations

from typing import NamedTuple


class TooComplex(Exception):
    """The command is past a limit. The message says which."""


class Text(NamedTuple):
    text: str
    quoted: bool


class Variable(NamedTuple):
    """`$name`, or `${name[subscript]<operator><operand>}`. The prefix is `#`, `!` or nothing."""

    name: str
    quoted: bool
    prefix: str = ""
    subscript: Word = ()
    operator: str = ""
    operand: Word = ()


class Substitution(NamedTuple):
    body: Node
    quoted: bool
    as_file: bool = False  # <(...) or >(...)


class Arithmetic(NamedTuple):
    expression: Word


Part = Text | Variable | Substitution | Arithmetic
Word = tuple[Part, ...]


class Redirect:
    """For a here-document, the target is its body, which is filled in when the line ends."""

    def __init__(self, descriptor: str, operator: str, target: Word) -> None:
        self.descriptor = descriptor
        self.operator = operator
        self.target = target


class Assignment(NamedTuple):
    name: str
    value: Word
    appends: bool


class Simple(NamedTuple):
    assignments: list[Assignment]
    words: list[Word]
    redirects: list[Redirect]


class Pipeline(NamedTuple):
    stages: list[Node]


class Chain(NamedTuple):
    """Commands, each with the operator before it: `;`, `&&` or `||`."""

    links: list[tuple[str, Node]]


class Subshell(NamedTuple):
    body: Node
    background: bool = False


class Redirected(NamedTuple):
    body: Node
    redirects: list[Redirect]


class Maybe(NamedTuple):
    """A branch that may or may not be taken."""

    body: Node


class Loop(NamedTuple):
    body: Node
    variable: str = ""
    items: tuple[Word, ...] = ()


class Function(NamedTuple):
    name: str
    body: Node


class Unparsed(NamedTuple):
    """The commands that could be made out in text that isn't valid bash."""

    body: Node


Node = Simple | Pipeline | Chain | Subshell | Redirected | Maybe | Loop | Function | Unparsed
