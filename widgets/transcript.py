"""The conversation: turns as blocks, drawn at most once a frame."""

import asyncio
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ttyl.turn import Segment, TextSegment, ToolSegment, TurnViewModel
from ttyl.widgets.block_view import BlockView
from ttyl.widgets.blocks import Block, markdown_block, prompt_block, text_block
from ttyl.widgets.cards import card_block
from ttyl.widgets.pieces import Piece, split

_FRAME_SECONDS, _SLOWEST_SECONDS = 1 / 30, 1 / 3
_REST = 12  # a costly frame is followed by a rest this many times as long, which leaves the time to the keyboard
_NOTES = {"notice": ("muted", "· "), "warning": ("warning", "! "), "error": ("error", "✗ ")}


@dataclass
class _Drawn:
    """A segment of the live turn, and the blocks that were made of it."""

    segment: Segment
    blocks: list[Block] = field(default_factory=list)
    last_piece: Piece | None = None


class Transcript(BlockView):
    def __init__(self, welcome: Iterable[Block] = ()) -> None:
        super().__init__(list(welcome), follow=True)
        self.clock: Callable[[], float] = time.time
        self._welcome = len(self.blocks)
        self._live: TurnViewModel | None = None
        self._live_start = len(self.blocks)
        self._live_segments: list[_Drawn] = []
        self._notes: list[Block] = []  # made during the live turn, and shown below it
        self._next_frame: asyncio.Handle | None = None
        self._earliest_frame = 0.0

    def load(self, turns: Iterable[TurnViewModel]) -> None:
        """Show these finished turns in place of all."""
        del self.blocks[self._welcome :]
        for turn in turns:
            self.begin(turn)
            self._lay_out()
        self._live = None
        self.go_to(None)

    def begin(self, turn: TurnViewModel) -> None:
        self.blocks += [] if turn.prompt.startswith("!") and turn.direct else [prompt_block(turn.prompt)]
        self._live, self._live_start, self._live_segments, self._notes = turn, len(self.blocks), [], []
        self.top = None

    def show(self, turn: TurnViewModel) -> None:
        """The latest state of the turn that has begun."""
        self._live, blocks_before = turn, self.end
        self._lay_out()  # as the text comes: left to the frame, all of it at once would hold up the keyboard
        if turn.status != "running":
            self._frame()
            self._live = None
        elif self.end < blocks_before:  # what is in sight may be gone
            self._frame()
        elif not self._next_frame:
            delay = self._earliest_frame - time.monotonic()
            self._next_frame = asyncio.get_running_loop().call_later(max(0.002, delay), self._frame)

    def tick(self) -> None:
        """Move the clocks of the running cards on."""
        for drawn in self._live_segments:
            if self._live and isinstance(drawn.segment, ToolSegment) and not drawn.segment.result:
                self.forget(drawn.blocks[0])
                self.show(self._live)

    def note(self, text: str, level: str = "notice") -> None:
        ink, mark = _NOTES[level]
        self._notes.append(text_block(text, ink, mark=mark, gap=True))
        self.blocks.append(self._notes[-1])
        self.go_to(None)

    def tools(self) -> list[ToolSegment]:
        return [block.tool for block in self.blocks if block.tool]

    def _frame(self) -> None:
        if self._next_frame:
            self._next_frame.cancel()
            self._next_frame = None
        began = time.monotonic()
        if self.is_attached:
            self.redraw()
        self._earliest_frame = began + min(max(_FRAME_SECONDS, _REST * (time.monotonic() - began)), _SLOWEST_SECONDS)

    def _lay_out(self) -> None:
        if not (turn := self._live):
            return
        before = self._live_segments + [None] * len(turn.segments)
        self._live_segments = [self._redrawn(*pair, turn.direct) for pair in zip(turn.segments, before, strict=False)]
        self.blocks[self._live_start :] = [
            block for drawn in self._live_segments for block in drawn.blocks
        ] + self._notes

    def _redrawn(self, segment: Segment, before: _Drawn | None, direct: bool) -> _Drawn:
        if before and before.segment is segment:
            return before
        if before and before.blocks:
            self.forget(before.blocks[-1])
        if isinstance(segment, ToolSegment):
            return _Drawn(segment, [card_block(segment, self.clock, direct=direct)])
        if segment.kind == "user":
            return _Drawn(segment, [prompt_block(segment.text)])
        if segment.kind in _NOTES:
            ink, mark = _NOTES[segment.kind]
            return _Drawn(segment, [text_block(segment.text, ink, mark=mark, gap=True)])
        earlier = before.segment if before else None
        grew = (
            isinstance(earlier, TextSegment) and earlier.kind == segment.kind and segment.text.startswith(earlier.text)
        )
        kept, resume = (before.blocks[:-1], before.last_piece) if before and grew else ([], None)
        pieces = split(segment.text, resume)
        fresh = [markdown_block(piece, reasoning=segment.kind == "reasoning") for piece in pieces]
        return _Drawn(segment, kept + fresh, pieces[-1])
