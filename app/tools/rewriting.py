"""A file's new bytes, from the model's text. It sees neither line ends nor a byte-order mark, so both are kept."""

import re
from codecs import BOM_UTF8
from io import BytesIO

from ttyl.errors import TtylError
from ttyl.tools.diffs import common_lines
from ttyl.tools.disk import LARGEST_FILE


def replaced(data: bytes, old: str, new: str, *, everywhere: bool) -> bytes:
    if not old:
        raise TtylError("`old_string` is empty. To create or replace a whole file, use write.")
    wanted, replacement = _encoded(old.removeprefix("\ufeff")), _encoded(new.removeprefix("\ufeff"))
    line_end = rb"(?:\r\n|(?<!\r)\n)" if b"\n" in data else rb"\r"
    pattern = re.compile(
        line_end.join(map(re.escape, re.split(rb"\r?\n", wanted))) if b"\r" in data else re.escape(wanted)
    )
    first = pattern.search(data)
    if not first:
        raise TtylError(f"`old_string` is not in the file. {_hint(data, old)}")
    second = pattern.search(data, first.start() + 1 + first[0].startswith(b"\r\n"))
    if second and not everywhere:
        lines = " and ".join(str(data.count(b"\n", 0, match.start()) + 1) for match in (first, second))
        raise TtylError(
            f"`old_string` occurs more than once, first on lines {lines}. "
            "Include more of the text around it, or set `replace_all`."
        )
    usual, size = _usual_end(data), len(data)

    def substitute(match: re.Match[bytes]) -> bytes:
        nonlocal size
        size += len(replacement) - len(match[0])
        if size > LARGEST_FILE:
            raise TtylError(f"The file would grow past the limit of {LARGEST_FILE >> 20} MiB.")
        return _with_line_ends(match[0], replacement, usual)

    return pattern.sub(substitute, data)


def overwritten(data: bytes, content: str) -> bytes:
    if "\ufffd" in content and "\ufffd".encode() not in data and "\ufffd" in data.decode(errors="replace"):
        raise TtylError("The file has bytes that are not UTF-8, which this would destroy. Use edit around them.")
    mark = BOM_UTF8 if data.startswith(BOM_UTF8) else b""
    return mark + _with_line_ends(data.removeprefix(mark), _encoded(content).removeprefix(mark), _usual_end(data))


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _usual_end(data: bytes) -> bytes:
    if b"\n" not in data:
        return b"\r" if b"\r" in data else b"\n"
    return b"\r\n" if 2 * data.count(b"\r\n") > data.count(b"\n") else b"\n"


def _with_line_ends(original: bytes, text: bytes, usual: bytes) -> bytes:
    """Each line of `text` ends as the line of `original` that it keeps or replaces did, or else in the usual way."""
    if b"\n" not in text or b"\r\n" in text:  # a CR that the model spells out is meant
        return text
    if b"\n" not in original or b"\r\n" not in original:
        return text if b"\n" in original else text.replace(b"\n", usual)
    old, new = list(BytesIO(original)), list(BytesIO(text))
    kept = {j: i for i, j in common_lines([line.replace(b"\r\n", b"\n") for line in old], new)}
    last_ended, i = original.count(b"\n") - 1, -1
    for j, line in enumerate(new):
        i = kept.get(j, min(i + 1, last_ended))
        new[j] = line.replace(b"\n", b"\r\n") if old[i].endswith(b"\r\n") else line
    return b"".join(new)


def _hint(data: bytes, old: str) -> str:
    if "\ufffd" in old:
        return "\ufffd stands for bytes that are not UTF-8: match the text on either side of them."
    if b"".join(_encoded(old).split()) in data.translate(None, b" \t\r\n"):
        return "It is there with other whitespace: copy the tabs, spaces and line breaks exactly."
    return "Copy it exactly from what read shows, without the line numbers."
