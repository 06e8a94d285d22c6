"""The end of a call's live output. However much is printed, a client gets a bounded piece a few times a second."""

from ttyl.events import ToolOutput
from ttyl.text import plain

UPDATE_SECONDS = 0.1


class Tail:
    def __init__(self, characters: int) -> None:
        self._limit, self._raw, self._is_cut = characters, "", False

    def add(self, chunk: ToolOutput) -> None:
        text = chunk.text
        if chunk.kind != "output":
            text = "\n" * (self._raw[-1:] not in ("", "\n")) + text.rstrip("\n") + "\n"
        self._is_cut |= len(self._raw) + len(text) > self._limit
        self._raw = (self._raw + text[-self._limit :])[-self._limit :]

    @property
    def text(self) -> str:
        if not self._is_cut:
            return plain(self._raw)
        return "…\n" + plain(self._raw.partition("\n")[2] or self._raw)

    def take(self) -> str:
        text, self._raw, self._is_cut = self.text, "", False
        return text
