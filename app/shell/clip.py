"""One stream of a command, reduced to the clean text that the model gets, in constant memory."""

import re
from collections import deque

from ttyl.text import is_binary, plain

# Raw bytes kept at each end. Far more than the clipped text needs, as colours and redraws shrink to little.
_RAW_MARGIN = 1 << 19
_UNFINISHED_SEQUENCE = re.compile(rb"\x1b(?:\[[0-?]*|\()?\Z")
_SCREEN_SWITCH = re.compile(rb"\x1b\[\?(?:1049|1047|47)([hl])")
_ENTER_SCREEN, _LEAVE_SCREEN = b"\x1b[?1049h", b"\x1b[?1049l"


class Merger:
    """Joins a stream's writers, the stderr pipe and the terminal, so that cleaning one does not eat the other."""

    def __init__(self) -> None:
        self._unfinished: dict[int, bytes] = {}
        self._drawing: int | None = None  # the writer that has a full screen up, which the clean text leaves out

    def feed(self, source: int, data: bytes, final: bool) -> bytes:
        data = self._unfinished.pop(source, b"") + data
        if not final and (cut := _UNFINISHED_SEQUENCE.search(data, max(0, len(data) - 48))):
            data, self._unfinished[source] = data[: cut.start()], cut[0]
        if data and self._drawing not in (None, source):
            return _LEAVE_SCREEN + data + _ENTER_SCREEN
        if b"\x1b" in data and (switches := _SCREEN_SWITCH.findall(data)):
            self._drawing = source if switches[-1] == b"h" else None
        return data


class Clip:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._margin = max(_RAW_MARGIN, limit)
        self._head = bytearray()
        self._tail: deque[bytes] = deque()
        self._tail_bytes = 0
        self._dropped_a_line = False
        self.total_bytes = 0

    def feed(self, data: bytes) -> None:
        self.total_bytes += len(data)
        if room := self._margin - len(self._head):
            self._head += data[:room]
            data = data[room:]
        if data:
            self._tail.append(data)
            self._tail_bytes += len(data)
            while self._tail_bytes - len(self._tail[0]) >= self._margin:
                dropped = self._tail.popleft()
                self._tail_bytes -= len(dropped)
                self._dropped_a_line = self._dropped_a_line or b"\n" in dropped

    def text(self, *, head_only: bool = False) -> tuple[str, int]:
        """The text, and how many bytes were cut from its middle to fit."""
        if is_binary(bytes(self._head[:8192])):
            return f"[binary output, {self.total_bytes} bytes]", 0
        if head_only:
            return _clean(self._head)[: self._limit].decode(errors="ignore"), 0
        kept = b"".join(self._tail)
        raw_tail = kept[-self._margin :]
        gap = self.total_bytes - len(self._head) - len(raw_tail)
        gap_has_lines = self._dropped_a_line or b"\n" in kept[: -self._margin]
        gap_is_overdrawn = not gap_has_lines and b"\r" in raw_tail.partition(b"\n")[0].rstrip(b"\r")
        if gap and not gap_is_overdrawn:
            # The gap's edges may fall inside characters, whose pieces then belong to the gap.
            whole_head = re.sub(rb"[\xc0-\xff][\x80-\xbf]{0,2}\Z", b"", self._head)
            whole_tail = re.sub(rb"\A[\x80-\xbf]{1,3}", b"", raw_tail)
            head, tail = _clean(whole_head), _clean(whole_tail)
            size = len(head) + self.total_bytes - len(whole_head) - len(whole_tail) + len(tail)
        else:
            head = tail = _clean(self._head + raw_tail)
            if (size := len(head)) <= self._limit:
                return head.decode(), 0
        half = max(1, self._limit // 2)
        start, end = head[:half].decode(errors="ignore"), tail[-half:].decode(errors="ignore")
        clipped = size - len(start.encode()) - len(end.encode())
        return f"{start}\n[... {clipped} bytes clipped ...]\n{end}", clipped


def _clean(raw: bytes | bytearray) -> bytes:
    return plain(raw.decode(errors="replace")).encode()
