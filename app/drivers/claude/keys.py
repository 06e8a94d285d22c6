"""The keystrokes that put a message into Claude Code's input box as plain words, whatever it holds."""

import re

ENTER, ESCAPE = b"\r", b"\x1b"
_CLEAR_ROW = b"\x1b[C\x15"  # Ctrl+U, after an arrow key: a long run of bare ones would be taken for pasted text
_PASTE_CHARACTERS = 350  # a paste of over 800 UTF-16 units is presented to the model as somebody else's text
_UNTYPABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# Claude Code drops what is invisible, Hangul's fillers included, and only then looks for a command.
_LEAD = r"^(?:[^\w!-~]|[\u115f\u1160\u3164\uffa0])*"
_QUITS = {"exit", "quit", ":q", ":q!", ":wq", ":wq!"}
# A paste that holds an image's path is swapped for the image, and one that ends in [I or [O for a focus report.
_CUT = re.compile(r"(?<=\n)|(?<=\.)(?=png|jpe?g|gif|webp|bmp)|(?<=\[)(?=[IO])", re.IGNORECASE)


def typable(text: str) -> str:
    return _UNTYPABLE.sub("", text.replace("\r\n", "\n").replace("\r", "\n")).strip()


def as_words(text: str) -> str:
    """`text`, changed as little as it takes to be neither a slash command, a shell command nor a word that quits."""
    text = re.sub(f"({_LEAD})/", r"\1\\/", typable(text))
    if re.sub(r"[^!-~]", "", text).lower() in _QUITS:
        text += "."
    return f" {text}" if re.match(f"{_LEAD}[!&]", text) else text


def pastes(text: str) -> bytes:
    """The space at the end keeps Enter from completing a name, or from continuing after a backslash."""
    pieces = (
        part[start : start + _PASTE_CHARACTERS]
        for part in _CUT.split(f"{text} ")
        for start in range(0, len(part), _PASTE_CHARACTERS)
    )
    return "".join(f"\x1b[200~{piece}\x1b[201~" for piece in pieces).encode()


def has_leftovers(received: str, typed: str) -> bool:
    """Something stood in the box before `typed`. Only letters and digits are sure to arrive unchanged."""
    received, typed = (re.sub("[^0-9A-Za-z]", "", text) for text in (received, typed))
    return received != typed and received.endswith(typed)


def clearing(draft: str) -> bytes:
    """Enough to empty a box that may hold `draft`. Each key clears one row or one line break."""
    return _CLEAR_ROW * (2 * draft.count("\n") + len(draft) // 10 + 4) if draft else b""
