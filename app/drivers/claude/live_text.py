"""Reconciling the two tellings of a reply's text: the display hook's, early and unordered, and the transcript's."""

import time
from dataclasses import dataclass, field

_VOID_SECONDS = 2  # a message that ended this long ago, and that the transcript still lacks, was thrown away


@dataclass
class _Draft:
    text: str = ""
    waiting: dict[int, tuple[str, bool]] = field(default_factory=dict)  # pieces that came before their turn
    next_index: int = 0
    ended_at: float | None = None

    def tells(self, text: str) -> bool:
        """Whether this is `text` as far as it has come."""
        mine = self.text.lstrip()
        return mine.rstrip() == text.strip() or (bool(mine) and not self.ended_at and text.lstrip().startswith(mine))


class LiveText:
    """Each character is given out once, by `take` or by `settle`. The transcript has the last word."""

    def __init__(self) -> None:
        self.shown = ""  # of the first draft
        self._drafts: dict[str, _Draft] = {}
        self._closed: set[str] = set()
        self._early: list[str] = []  # texts that the transcript told first

    def hear(self, message_id: str, index: int, delta: str, final: bool) -> None:
        if message_id in self._closed:
            return
        draft = self._drafts.setdefault(message_id, _Draft())
        draft.waiting[index] = delta, final
        while draft.next_index in draft.waiting:
            delta, final = draft.waiting.pop(draft.next_index)
            draft.text, draft.next_index = draft.text + delta, draft.next_index + 1
            draft.ended_at = time.monotonic() if final else None
        if told := next(filter(draft.tells, self._early), None):
            self._early.remove(told)
            self._close(message_id)
        elif draft.ended_at and not draft.text.strip():
            self._close(message_id)

    def take(self) -> str:
        """What can be shown now, and has not been."""
        text = next((draft.text for draft in self._drafts.values()), "")
        fresh = text[len(self.shown) :] if text.strip() else ""
        self.shown += fresh
        return fresh

    def drop_void(self, text: str | None = None) -> bool:
        """Forget a first draft that was abandoned: the transcript goes on with `text`, or is overdue. True if shown."""
        if not self.shown:
            return False
        message_id, draft = next(iter(self._drafts.items()))
        overdue = len(self._drafts) > 1 and draft.ended_at and time.monotonic() > draft.ended_at + _VOID_SECONDS
        if is_void := bool(overdue) if text is None else not draft.tells(text):
            self._close(message_id)
        return is_void

    def settle(self, text: str) -> str:
        """The transcript has this block. Returns the part of it that is yet to be shown."""
        order = list(self._drafts)
        teller = next((message_id for message_id in order if self._drafts[message_id].tells(text)), None)
        if not teller:
            self._early.append(text)
            return text
        shown = self.shown.lstrip()
        for message_id in order[: order.index(teller) + 1]:
            self._close(message_id)
        return text.lstrip()[len(shown) :] if shown else text

    def _close(self, message_id: str) -> None:
        if message_id == next(iter(self._drafts)):
            self.shown = ""
        del self._drafts[message_id]
        self._closed.add(message_id)
