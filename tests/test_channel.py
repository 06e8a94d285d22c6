import asyncio
import io
import random
from contextlib import aclosing

import pytest

from ttyl.channel import BACKLOG_LIMIT, Channel, ConsoleSink, merge
from ttyl.events import Notice, TextDelta, ToolOutput


def chunk(text, kind="output", call="c1", stream="stdout"):
    return ToolOutput("exec", call, kind, text, stream)


class Terminal(io.BytesIO):
    def isatty(self):
        return True


@pytest.fixture
def sunk():
    return []


@pytest.fixture
def channel(sunk):
    return Channel(sunk.append)


def test_the_last_subscriber_wins_and_a_stale_unsubscribe_does_not_detach_it(channel, sunk):
    first, second = [], []
    unsubscribe_first = channel.subscribe(first.append)
    unsubscribe_second = channel.subscribe(second.append)
    unsubscribe_first()
    channel.emit(chunk("a"))
    unsubscribe_second()
    channel.emit(chunk("b"))
    assert (first, second, sunk) == ([], [chunk("a")], [chunk("b")])


def test_the_default_sink_writes_output_byte_for_byte(capfdbinary):
    data = b"\x1b[31mred\r\xff\x00 no newline"
    Channel().emit(chunk(data.decode(errors="surrogateescape")))
    Channel().emit(chunk("oops", stream="stderr"))
    assert capfdbinary.readouterr() == (data, b"oops")


def test_the_sink_puts_a_notice_on_a_fresh_line():
    out = io.BytesIO()
    sink = ConsoleSink(out, io.BytesIO())
    for each in (chunk("one", "notice"), chunk("half"), chunk("two", "notice"), chunk("whole\n"), chunk("3", "notice")):
        sink(each)
    assert out.getvalue() == b"one\nhalf\ntwo\nwhole\n3\n"


def test_warnings_and_errors_go_styled_to_stderr():
    out, err = io.BytesIO(), Terminal()
    sink = ConsoleSink(out, err)
    sink(chunk("careful", "warning"))
    sink(chunk("broken \x1b]0;title\x07", "error"))
    assert out.getvalue() == b""
    assert err.getvalue().decode() == "\x1b[0;33mcareful\x1b[0m\n\x1b[0;31mbroken ␛]0;title␇\x1b[0m\n"


def test_suppression_drops_only_unsubscribed_chunks_and_ends_even_in_a_crash(channel, sunk):
    seen = []
    with pytest.raises(RuntimeError), channel.suppressed():
        channel.emit(chunk("dropped"))
        unsubscribe = channel.subscribe(seen.append)
        channel.emit(chunk("seen"))
        unsubscribe()
        raise RuntimeError
    channel.emit(chunk("sunk"))
    assert (seen, sunk) == ([chunk("seen")], [chunk("sunk")])


async def test_the_merge_keeps_arrival_order_and_drains_stragglers(channel, sunk):
    async def produce(emit):
        emit(Notice("first"))
        channel.emit(chunk("a"))
        channel.emit(chunk("b", call="c2"))
        emit(Notice("last"))
        channel.emit(chunk("straggler"))

    merged = [event async for event in merge(channel, produce)]
    channel.emit(chunk("afterwards"))
    assert merged == [Notice("first"), chunk("a"), chunk("b", call="c2"), Notice("last"), chunk("straggler")]
    assert sunk == [chunk("afterwards")]


async def test_a_chunk_is_pushed_while_the_producer_is_still_busy(channel):
    go_on = asyncio.Event()

    async def produce(emit):
        channel.emit(chunk("live"))
        await go_on.wait()

    async with aclosing(merge(channel, produce)) as events:
        first = asyncio.ensure_future(anext(events))
        for _ in range(10):  # turns of the loop, not time: polling on a timer would not make it
            await asyncio.sleep(0)
        assert first.result() == chunk("live")


async def test_the_merge_raises_the_inner_error_after_draining(channel, sunk):
    async def produce(emit):
        channel.emit(chunk("last words"))
        raise LookupError

    seen = []
    with pytest.raises(LookupError):
        async for event in merge(channel, produce):
            seen.append(event)
    channel.emit(chunk("afterwards"))
    assert (seen, sunk) == ([chunk("last words")], [chunk("afterwards")])


@pytest.mark.parametrize("ending", ["cancel", "close"])
async def test_ending_the_merge_early_stops_the_producer_and_unsubscribes(channel, sunk, ending):
    stopped = []

    async def produce(emit):
        emit(Notice("started"))
        try:
            await asyncio.Event().wait()
        finally:
            stopped.append(True)

    events = merge(channel, produce)
    await anext(events)
    if ending == "close":
        await events.aclose()
    else:
        reader = asyncio.ensure_future(anext(events))
        await asyncio.sleep(0)
        reader.cancel()
        await asyncio.wait([reader])
    channel.emit(chunk("afterwards"))
    assert (stopped, sunk) == ([True], [chunk("afterwards")])


async def test_a_flood_slows_its_producer_and_loses_nothing(channel):
    piece, pieces, sent, received, furthest_ahead = "x" * 50_000, 400, 0, 0, 0

    async def produce(emit):
        nonlocal sent
        for _ in range(pieces):
            await channel.has_room.wait()
            channel.emit(chunk(piece))
            sent += len(piece)

    async for event in merge(channel, produce):
        received += len(event.text)
        furthest_ahead = max(furthest_ahead, sent - received)
        await asyncio.sleep(0)
    assert received == len(piece) * pieces
    assert furthest_ahead <= BACKLOG_LIMIT + len(piece)


@pytest.mark.parametrize("seed", range(5))
async def test_coalescing_changes_no_character_and_no_order(channel, seed):
    dice = random.Random(seed)
    makers = [TextDelta, chunk, lambda text: chunk(text, call="c2"), lambda text: chunk(text, stream="stderr")]
    sent = [dice.choice(makers)(chr(0x100 + number)) for number in range(500)]

    async def produce(emit):
        for event in sent:
            channel.emit(event) if isinstance(event, ToolOutput) else emit(event)
            if dice.random() < 0.1:
                await asyncio.sleep(0)

    merged = [event async for event in merge(channel, produce)]
    assert len(merged) < len(sent)
    assert [type(event)(**vars(event) | {"text": letter}) for event in merged for letter in event.text] == sent
