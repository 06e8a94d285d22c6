"""Splitting a program's arguments into options and operands, the way getopt does."""

from collections.abc import Sequence
from typing import NamedTuple


class Options(NamedTuple):
    given: list[tuple[str, str]]  # each option with its value
    operands: list[str]

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for option, value in self.given if _is_one_of(option, wanted)]

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def only(self, names: str) -> bool:
        return {option for option, _ in self.given} <= set(names.split())


def parse(args: Sequence[str], valued: str = "", *, in_order: bool = False) -> Options:
    """`valued` names the options that take a value. With `in_order`, options end at the first operand."""
    takes_value = valued.split()
    options = Options([], [])
    words = iter(args)
    for word in words:
        if word == "--":
            options.operands.extend(words)
        elif word.startswith("--"):
            name, equals, value = word.partition("=")
            options.given.append((name, next(words, "") if not equals and name in takes_value else value))
        elif word in takes_value:
            options.given.append((word, next(words, "")))
        elif word.startswith("-") and word != "-":
            for index, letter in enumerate(word[1:], start=2):
                if f"-{letter}" in takes_value:
                    options.given.append((f"-{letter}", word[index:] or next(words, "")))
                    break
                options.given.append((f"-{letter}", ""))
        else:
            options.operands.append(word)
            if in_order:
                options.operands.extend(words)
    return options


def _is_one_of(option: str, names: list[str]) -> bool:
    """Long options may be cut short: `--rec` is `--recursive`."""
    return option in names or (len(option) > 2 and option[1] == "-" and any(name.startswith(option) for name in names))
