"""Textual's key events as the bytes that a terminal would send."""

from textual import events

_PLAIN = {"enter": "\r", "tab": "\t", "escape": "\x1b", "backspace": "\x7f", "space": " "}
_CURSOR = {"up": "A", "down": "B", "right": "C", "left": "D", "home": "H", "end": "F"}
_LOW_FUNCTION = {"f1": "P", "f2": "Q", "f3": "R", "f4": "S"}
_NUMBERED = {"insert": 2, "delete": 3, "pageup": 5, "pagedown": 6} | {
    f"f{index}": code for index, code in enumerate((15, 17, 18, 19, 20, 21, 23, 24), start=5)
}
_PUNCTUATION = {"space": "@", "at": "@", "backslash": "\\", "circumflex_accent": "^", "underscore": "_", "slash": "_"}
_MODIFIER_BITS = {"shift": 1, "alt": 2, "ctrl": 4}


class Burst(events.Paste):
    """Several lines that came at once, as from a paste that the terminal did not bracket."""


Burst.handler_name = events.Paste.handler_name  # Textual names handlers after the class itself, not its bases


def encode(event: events.Key, *, application_keys: bool) -> str:
    *modifiers, name = event.key.split("+") if len(event.key) > 1 else [event.key]
    bits = sum(_MODIFIER_BITS.get(modifier, 0) for modifier in modifiers)
    if event.key == "shift+tab":
        return "\x1b[Z"
    if letter := _CURSOR.get(name) or _LOW_FUNCTION.get(name):
        introducer = "O" if application_keys or name in _LOW_FUNCTION else "["
        return f"\x1b[1;{bits + 1}{letter}" if bits else f"\x1b{introducer}{letter}"
    if name in _NUMBERED:
        return f"\x1b[{_NUMBERED[name]}{f';{bits + 1}' if bits else ''}~"
    escape = "\x1b" if "alt" in modifiers else ""
    if "ctrl" in modifiers and len(character := _PUNCTUATION.get(name, name)) == 1:
        return escape + chr(ord(character.upper()[0]) & 0x1F)
    return escape + (_PLAIN.get(name) or event.character or (name if len(name) == 1 else ""))
