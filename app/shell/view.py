"""What stands on a command's terminal, read as a question."""

import re
from dataclasses import dataclass
from functools import cached_property

from ttyl.shell import shapes

_LONGEST_SCREEN_PROMPT = 600
_FRAME = re.compile(r"[─-▟]+|_{2,}|^~\s*$")
_EMPTY_FIELD_IN_BOX = re.compile(r"\s*│[│\s_*]*")


@dataclass(frozen=True)
class View:
    text: str  # what has been printed since the last answer, or the screen if the program draws one
    cursor_line: str
    full_screen: bool = False
    cursor_hidden: bool = False
    brackets_pastes: bool = False  # only a line editor or the like asks for that
    above_cursor: str = ""  # on a full screen, the few rows before the cursor's
    typed: str = ""  # the user's own part of the cursor's line

    @property
    def last_line(self) -> str:
        return self.text.rstrip().rpartition("\n")[2].strip()

    @cached_property
    def form(self) -> list[str]:
        """The menu or input field that a prompt library has drawn."""
        return [] if self.full_screen else shapes.form_of(self.text, cursor_hidden=self.cursor_hidden)

    @property
    def label(self) -> str:
        """The line that asks. A library that draws its own cursor leaves the real one anywhere."""
        if self.cursor_hidden and self.form:
            return self.form[0].strip()
        return (self.cursor_line.strip() or self.last_line)[-shapes.LONGEST_PROMPT :]

    @property
    def shows_text_field(self) -> bool:
        label = self.label
        is_plain = (
            len(self.form) <= shapes.FIELD_LINES
            and not shapes.has_options(self.form)
            and not shapes.offers_choice(label)
        )
        return is_plain and shapes.is_field_heading(label)

    @property
    def shows_secret_field(self) -> bool:
        """Going by the words alone, what is typed now is a secret."""
        if shapes.asks_for_secret(self.typed):
            return False
        if self.full_screen:  # a dialog's box, and not a file in an editor that happens to hold the word
            if self.cursor_hidden or not self.cursor_line.lstrip().startswith("│"):
                return False
            if _EMPTY_FIELD_IN_BOX.fullmatch(self.cursor_line):
                return shapes.asks_for_secret(_words(self.above_cursor))
            return shapes.shape_of(label := _words(self.cursor_line)) != "open" and shapes.asks_for_secret(label)
        if self.cursor_hidden:
            asks = self.form or shapes.is_secret_prompt(self.cursor_line or self.label)
            return bool(asks) and not shapes.has_options(self.form) and shapes.asks_for_secret(self.label)
        return shapes.is_secret_prompt(self.cursor_line)

    def prompt_for_keys(self) -> str:
        """A screen or menu as one line of words, for a reader who cannot see it."""
        if not self.full_screen and not self.form:
            return self.label
        words = _words(self.text if self.full_screen else "\n".join(self.form))
        if len(words) > _LONGEST_SCREEN_PROMPT:  # the title is at the top, and the keys to press are at the bottom
            words = f"{words[: _LONGEST_SCREEN_PROMPT // 2]} … {words[-_LONGEST_SCREEN_PROMPT // 2 :]}"
        return f"[full-screen program] {words}".strip() if self.full_screen else words


def _words(text: str) -> str:
    lines = (" ".join(_FRAME.sub(" ", line).split()) for line in text.split("\n"))
    return " | ".join(filter(None, lines))
