"""Secrets that the user has typed, kept in memory only so that they can be struck from output."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

MASK = "[redacted]"
# Anything shorter turns up in ordinary text all the time, so it is struck from its own command's output alone.
_SHORTEST_LASTING = 4
_SHORTEST_KEY = 16  # local servers take placeholders such as "none" or "ollama"
_HARMLESS_BYTES = 2  # so little of a secret's start may show

# What may stand between a secret's characters and is gone from the clean text: colours, as from `grep --color`,
# and a line editor's step to the next row.
_COLOUR = re.compile(rb"\x1b\[[0-9;:]{0,40}[mK]")
_GAP = rb"(?>(?:%s| ?\r){0,6})" % _COLOUR.pattern  # not {0,6}+, which Python before 3.11.5 gets wrong
_CUT_SHORT = rb"(?:\x1b(?:\[[0-9;:]{0,40})?| )?\Z"
_GAPS = re.compile(rb"%s|\x1b\[?[0-9;:]*\Z|\r" % _COLOUR.pattern)
_REDRAW_FOLLOWS = rb"(?=[\x00-\x1f\xc0-\xff])"


class Secret(NamedTuple):
    value: bytes
    redrawn: bool = False  # a line editor got it, and may draw it anew after every key: `sec`, `secr`, `secre`


class Vault:
    def __init__(self, keys: Iterable[str] = (), parent: "Vault | None" = None) -> None:
        self._own: frozenset[Secret] = frozenset()
        self._parent = parent
        self.has_typed_secrets = False
        self.add_keys(keys)

    def add_keys(self, keys: Iterable[str]) -> None:
        words = (word for key in keys for word in key.split() if len(word) >= _SHORTEST_KEY)
        self._own |= {Secret(word.encode(errors="surrogateescape")) for word in words}

    def add(self, secret: str, *, redrawn: bool = False) -> None:
        for line in filter(str.strip, re.split(r"[\r\n]", secret)):
            # A shell's `read` drops backslashes and the blanks at either end, and what is left is still the secret.
            forms = {line, line.strip(), re.sub(r"\\(.)", r"\1", line).strip()} - {""}
            self._own |= {Secret(form.encode(errors="surrogateescape"), redrawn) for form in forms}
            self.has_typed_secrets = True
            if self._parent and len(line.strip()) >= _SHORTEST_LASTING:
                self._parent.add(line)

    @property
    def secrets(self) -> frozenset[Secret]:
        return self._own | self._parent.secrets if self._parent else self._own

    def redact(self, text: str) -> str:
        if not self.secrets:
            return text
        return Redactor(self).feed(text.encode(errors="surrogatepass"), final=True).decode(errors="replace")


class Redactor:
    """Strikes secrets from one stream. What may be the start of one is held back until the next bytes decide."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._shown_early = b""
        self.held = b""

    def feed(self, data: bytes, *, final: bool = False) -> bytes:
        secrets = self._vault.secrets
        if not secrets:
            return data
        if final:  # no secret holds a newline, so one decides whatever is held
            return self.feed(data + b"\n")[:-1]
        data, self.held = self.held + data, b""
        suspect = _heads(secrets).search(data, _first_suspect(data, secrets))
        if not suspect:
            return data
        pieces, position = [], 0
        for match in _pattern(secrets).finditer(data, suspect.start()):
            if match.end() == len(data) and not match.lastindex:
                self.held = match[0]
                break
            pieces += [data[position : match.start()], MASK.encode(), *_COLOUR.findall(match[0])]
            position = match.end()
        return b"".join([*pieces, data[position : len(data) - len(self.held)]])

    def flush(self) -> bytes:
        return self.feed(b"", final=True)

    def for_screen(self, released: bytes) -> bytes:
        """What to draw, given what `feed` has just returned.

        A screen cannot wait for the next bytes, or the echo of a key would lag whenever a secret starts with it.
        So the very start of what is held is drawn at once, and rubbed out if it does turn out to be a secret.
        """
        shown, undo = self._shown_early, b""
        if not shown and not self.held:
            return released
        if not (released + self.held).startswith(shown):
            shown, undo = b"", b"\b" * len(_GAPS.sub(b"", shown).decode(errors="replace"))
        harmless = len(_GAPS.sub(b"", self.held)) <= _HARMLESS_BYTES
        self._shown_early = self.held if harmless else shown[len(released) :]
        return undo + (released + self._shown_early)[len(shown) :]


def _first_suspect(data: bytes, secrets: frozenset[Secret]) -> int:
    """No secret starts before this. It spares a plain flood the slower search."""
    if b"\x1b" in data or b"\r" in data or any(secret.redrawn or secret.value in data for secret in secrets):
        return 0
    return max(0, len(data) - max(len(secret.value) for secret in secrets))


@lru_cache(maxsize=16)
def _heads(secrets: frozenset[Secret]) -> re.Pattern[bytes]:
    """A long key's whole pattern is slow to compile, and seldom needed."""
    return _pattern(frozenset(secret._replace(value=secret.value[:8]) for secret in secrets))


@lru_cache(maxsize=16)
def _pattern(secrets: frozenset[Secret]) -> re.Pattern[bytes]:
    """Matches a secret, with a group on its last byte, or the start of one that the data's end cuts short."""
    alternatives = []
    for value, redrawn in sorted(secrets, key=lambda secret: (-len(secret.value), not secret.redrawn, secret.value)):
        *leading, last = (re.escape(bytes([byte])) for byte in value)
        first, *others = (*leading, last + b"()")
        for position, byte in enumerate(others, start=1):
            or_redraw = b"|" + _REDRAW_FOLLOWS if redrawn and position > _HARMLESS_BYTES else b""
            others[position - 1] = b"(?>%s(?:%s|%s)%s)" % (_GAP, byte, _CUT_SHORT, or_redraw)
        alternatives.append(b"".join([first, *others]))
    return re.compile(b"|".join(alternatives))
