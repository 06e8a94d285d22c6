"""Making text from a model or a command safe to show and plain to read."""

import re

# CSI; OSC, DCS and their kin (an unfinished one stops at the line's end); any other escape.
ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]?|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~]?)")
_ESCAPE_BUT_COLOUR = re.compile(r"(?!\x1b\[[0-9;:]*m)" + ESCAPE.pattern)
_FULL_SCREEN = re.compile(r"\x1b\[\?(?:1049|1047|47)h.*?(?:\x1b\[\?(?:1049|1047|47)l|\Z)", re.DOTALL)
_TO_LINE_START = re.compile(r"\x1b\[[01]?G")
_ERASE_LINE = re.compile(r"\r\x1b\[0?[KJ]|\x1b\[2K")
_ERASED = "\x01"  # stands for an erased line until the control characters go
_CONTROL = re.compile(r"[\x01-\x08\x0b-\x1a\x1c-\x1f\x7f-\x9f]")
_CONTROL_BYTES = re.compile(rb"[\x01-\x06\x0e-\x1a\x1c-\x1f]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_UNSEEN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff"
    r"\U000e0000-\U000e001f]"
)


def is_binary(sample: bytes) -> bool:
    """NULs between names (`find -print0`) and text in another encoding still count as text."""
    sample = sample[:8192]
    nuls, controls = sample.count(0), len(_CONTROL_BYTES.findall(sample))
    odd = nuls + controls + sample.decode(errors="replace").count("\ufffd")
    return bool(nuls and controls) or bool((nuls or controls) and odd > 0.3 * len(sample))


def plain(output: str, *, keep_colour: bool = False) -> str:
    """Output as it would stand on a terminal afterwards: redraws collapsed, control sequences gone."""
    if "\x1b" in output:
        output = _FULL_SCREEN.sub("", output)
        output = _ERASE_LINE.sub("\r" + _ERASED, _TO_LINE_START.sub("\r", output))
        output = (_ESCAPE_BUT_COLOUR if keep_colour else ESCAPE).sub("", output)
    output = output.replace("\r\n", "\n")
    if "\r" in output or "\b" in output:
        output = "\n".join(map(_last_drawing, output.split("\n")))
    return well_formed(_CONTROL.sub("", output).replace("\0", "␀"))


def _last_drawing(line: str) -> str:
    line = line.rstrip("\r").rpartition("\r")[2]
    if "\b" not in line:
        return line
    # Colours go, or backspaces could rewrite one into a sequence of another kind.
    first, *after_backspaces = ESCAPE.sub("", line).split("\b")
    characters = list(first)
    for piece in after_backspaces:
        characters[-1:] = piece
    return "".join(characters)


def well_formed(text: str) -> str:
    """`text` with a replacement character for each byte that was not UTF-8."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def visible(text: str) -> str:
    """`text` with whatever could steer a terminal, or hide part of a command, spelled out."""
    return _UNSEEN.sub(_spell, text.replace("\r\n", "\n"))


def _spell(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else f"\\u{code:04x}"


def one_line(text: str, limit: int = 200) -> str:
    line = visible(" ".join(text[: limit * 4].split()))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
