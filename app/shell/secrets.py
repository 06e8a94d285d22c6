"""Secrets that the user has typed, kept in memory only so that they can be struck from output."""

import re
from collections.abc import Iterable

MASK = "[redacted]"
# Anything shorter turns up in ordinary text all the time, so it is struck from its own command's output alone.
_SHORTEST_LASTING = 4
_SHORTEST_KEY = 16  # local servers take placeholders such as "none" or "ollama"


class Vault:
    def __init__(self, keys: Iterable[str] = (), parent: "Vault | None" = None) -> None:
        self._own: frozenset[bytes] = frozenset()
        self._parent = parent
        self.has_typed_secrets = False
        self.add_keys(keys)

    def add_keys(self, keys: Iterable[str]) -> None:
        self._own |= {key.encode(errors="surrogateescape") for key in keys if len(key) >= _SHORTEST_KEY}

    def add(self, secret: str) -> None:
        if not secret:
            return
        # A shell's `read` drops the blanks at either end, and what is left is still the secret.
        self._own |= {form.encode(errors="surrogateescape") for form in (secret, secret.strip()) if form}
        self.has_typed_secrets = True
        if self._parent and len(secret.strip()) >= _SHORTEST_LASTING:
            self._parent.add(secret)

    @property
    def secrets(self) -> frozenset[bytes]:
        return self._own | self._parent.secrets if self._parent else self._own

    def redact(self, text: str) -> str:
        if not self.secrets:
            return text
        redactor = Redactor(self)
        return (redactor.feed(text.encode(errors="surrogatepass")) + redactor.flush()).decode(errors="replace")


class Redactor:
    """Strikes secrets from one stream. What may be the start of one is held back until the next bytes decide."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self.held = b""

    def feed(self, data: bytes, *, final: bool = False) -> bytes:
        secrets = self._vault.secrets
        if not secrets:
            return data
        data = self.held + data
        undecided = [] if final else _possible_starts(data, secrets)
        pieces, position = [], 0
        if present := sorted((secret for secret in secrets if secret in data), key=len, reverse=True):
            for match in re.finditer(b"|".join(map(re.escape, present)), data):
                if any(position <= start <= match.start() for start in undecided):
                    break
                pieces += [data[position : match.start()], MASK.encode()]
                position = match.end()
        hold_from = min((start for start in undecided if start >= position), default=len(data))
        self.held = data[hold_from:]
        return b"".join([*pieces, data[position:hold_from]])

    def flush(self) -> bytes:
        return self.feed(b"", final=True)


def _possible_starts(data: bytes, secrets: frozenset[bytes]) -> list[int]:
    """Where a secret may have begun that the end of `data` cuts short."""
    starts = []
    for secret in secrets:
        start = data.find(secret[:1], max(0, len(data) - len(secret) + 1))
        while start >= 0:
            if secret.startswith(data[start:]):
                starts.append(start)
            start = data.find(secret[:1], start + 1)
    return starts
