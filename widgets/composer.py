"""The input: several lines, with history and completion. A paste never sends."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.widgets import TextArea

from ttyl.text import count, plain
from ttyl.widgets.bars import Hints, Suggestions

PASTE_LIMIT = 10 << 20
_LONGEST_INLINE, _MOST_INLINE_LINES = 2000, 20  # a larger paste stands in the draft as a label
_COMPLETABLE = re.compile(r"\A/[\w:.-]*\Z|(?<!\S)@\S*\Z")
_NEW_LINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter", "newline")


class Composer(TextArea):
    @dataclass
    class Submitted(Message):
        text: str

    @dataclass
    class Refused(Message):
        why: str

    @dataclass
    class KeyPressed(Message):
        """A key that edits text in other inputs, and means something else here."""

        key: str

    def __init__(self, suggestions: Suggestions) -> None:
        super().__init__(placeholder="Ask anything, or ! to run a command", highlight_cursor_line=False)
        self.cursor_blink = False
        self.sent: list[str] = []
        self.complete: Callable[[str], Hints] = lambda word: ()
        self._suggestions = suggestions
        self._pastes: dict[str, str] = {}
        self._recalled: int | None = None
        self._unsent = ""

    @property
    def draft(self) -> str:
        """The text, with the large pastes in place of their labels."""
        if not self._pastes:
            return self.text
        return re.sub("|".join(map(re.escape, self._pastes)), lambda match: self._pastes[match[0]], self.text)

    @draft.setter
    def draft(self, text: str) -> None:
        self._pastes.clear()
        self.load_text(self._labelled(text) if len(text) > 10 * _LONGEST_INLINE else text)
        self.move_cursor(self.document.end)

    def add(self, text: str) -> None:
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def _labelled(self, text: str) -> str:
        label = (
            f"[paste {len(self._pastes) + 1}: {count(len(text.splitlines()), 'line')}, {count(len(text), 'character')}]"
        )
        self._pastes[label] = text
        return label

    async def _on_paste(self, event: events.Paste) -> None:
        event.stop()
        event.prevent_default()
        self.add_paste(event.text)

    def add_paste(self, pasted: str) -> None:
        if len(pasted) + sum(map(len, self._pastes.values())) > PASTE_LIMIT:
            limit = f"{PASTE_LIMIT >> 20} MiB"
            self.post_message(self.Refused(f"A message can hold at most {limit}. Save that to a file, and name it."))
            return
        text = plain(pasted.replace("\r\n", "\n").replace("\r", "\n"))
        is_large = len(text) > _LONGEST_INLINE or text.count("\n") > _MOST_INLINE_LINES
        self.add(self._labelled(text) if is_large else text)

    async def _on_key(self, event: events.Key) -> None:
        if self._handle(event.key):
            event.stop()
            event.prevent_default()

    def _handle(self, key: str) -> bool:
        if key in ("enter", "tab"):
            self.suggest()  # in a burst of keys, the list is not yet that of the last one
        if self._suggestions.options and self._handle_in_suggestions(key):
            return True
        row, column = self.cursor_location
        if key == "enter" and self.document[row][:column].endswith("\\"):
            self.replace("\n", (row, column - 1), (row, column), maintain_selection_offset=False)
        elif key == "enter":
            self._submit()
        elif key in _NEW_LINE_KEYS:
            self.add("\n")
        elif key == "backspace":
            self.action_delete_left()  # as a binding, it would be overtaken by the letters typed after it
        elif key == "ctrl+u":
            self.action_delete_to_start_of_line()
        elif key == "up" and self.navigator.is_first_wrapped_line(self.cursor_location):
            self._recall(-1)
        elif key == "down" and self.navigator.is_last_wrapped_line(self.cursor_location):
            self._recall(1)
        elif key in ("ctrl+d", "question_mark") and not self.text:
            self.post_message(self.KeyPressed(key))
        else:
            return key == "tab"
        return True

    def _handle_in_suggestions(self, key: str) -> bool:
        suggestions = self._suggestions
        if key in ("up", "down"):
            suggestions.step(1 if key == "down" else -1)
        elif key == "escape":
            suggestions.show(())
        elif key in ("tab", "enter"):
            value, typed = suggestions.options[suggestions.index][0], self._word()
            row, column = self.cursor_location
            ending = "" if value.endswith("/") else " "
            self.replace(value + ending, (row, column - len(typed)), (row, column), maintain_selection_offset=False)
            suggestions.show(())
            return not (key == "enter" and (value.startswith("/") or value == typed))
        else:
            return False
        return True

    def _word(self) -> str:
        row, column = self.cursor_location
        match = _COMPLETABLE.search(self.document[row][:column])
        return match[0] if match and (row == 0 or match[0].startswith("@")) else ""

    def suggest(self) -> None:
        word = self._word() if self._recalled is None or self.text != self.sent[self._recalled] else ""
        self._suggestions.show(self.complete(word) if word else ())

    def on_text_area_changed(self) -> None:
        self.suggest()

    def _submit(self) -> None:
        if text := self.draft.strip():
            self.draft, self._recalled = "", None
            self.post_message(self.Submitted(text))

    def _recall(self, direction: int) -> None:
        if self._recalled is None:
            self._unsent = self.draft
        index = (len(self.sent) if self._recalled is None else self._recalled) + direction
        if 0 <= index <= len(self.sent):
            self._recalled = index if index < len(self.sent) else None
            self.draft = self._unsent if self._recalled is None else self.sent[index]
