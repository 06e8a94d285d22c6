"""Turns without a screen: `--no-tui`, `--json`, and pipes."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable
from contextlib import aclosing

from ttyl.approvals import Broker
from ttyl.channel import Channel
from ttyl.config import needs_trust
from ttyl.errors import TtylError
from ttyl.events import Event, ToolFinished, TurnFinished
from ttyl.session import Events, Session
from ttyl.surfaces.console import Console, on_ending_signals
from ttyl.surfaces.launch import Launch, end_start_up
from ttyl.surfaces.piped_input import read_piped_input
from ttyl.surfaces.printers import TextPrinter, print_json
from ttyl.surfaces.tty_responder import TtyResponder

_EXIT_STATUS = {"done": 0, "failed": 1, "limit": 4, "cancelled": 130}
_NOBODY_TO_APPROVE = 3


def run(launch: Launch) -> int:
    options = launch.options
    if options.resume == "":
        raise TtylError("--resume needs an ID here. `ttyl sessions` lists them.")
    if needs_trust(launch.workspace):
        print("ttyl: this repository's .ttyl settings are ignored until you run `ttyl trust`.", file=sys.stderr)
    prompt = " ".join(word for word in options.words if word != "-").strip()
    is_chat = not options.words and (os.isatty(0) or options.no_tui)
    piped = "" if is_chat else read_piped_input(optional=bool(prompt) and "-" not in options.words)
    if not (is_chat or prompt or piped.strip()):
        raise TtylError("There is no prompt. Give one as an argument or on stdin.")
    return asyncio.run(_run(launch, prompt, piped, is_chat=is_chat))


async def _run(launch: Launch, prompt: str, piped: str, *, is_chat: bool) -> int:
    options, config = launch.options, launch.config()
    answer_only = not (options.no_tui or sys.stdout.isatty())
    console = Console(all_to_stderr=answer_only or options.json)
    responder = TtyResponder(console, bell=config.notifications)
    session = launch.session(Broker(responder), Channel(console), launch.earlier_conversation())
    show = print_json if options.json else TextPrinter(console, answer_only=answer_only)
    try:
        if not is_chat:
            session.driver()  # so that a missing key is a usage error, and leaves no conversation behind
        end_start_up()
        if is_chat:
            return await _chat(session, show, responder)
        attached = f"<piped-input>\n{piped.rstrip()}\n</piped-input>" if prompt and piped.strip() else ""
        with on_ending_signals(session.cancel) as signals:
            status = await _play(session.ask(prompt or piped, attached, mentions=bool(prompt)), show)
        return 128 + signals[0] if signals else status
    finally:
        await session.close()
        await responder.idle()


async def _play(turn: Events, show: Callable[[Event], None]) -> int:
    status = 0
    async with aclosing(turn):
        async for event in turn:
            show(event)
            if isinstance(event, ToolFinished) and event.result.status == "refused":
                status = _NOBODY_TO_APPROVE
            elif isinstance(event, TurnFinished):
                status = _EXIT_STATUS[event.status] or status
    return status


async def _chat(session: Session, show: Callable[[Event], None], responder: TtyResponder) -> int:
    """A turn for each line. Ctrl+C cancels a turn, or leaves when none is running."""
    status, lines = 0, _Lines()

    def interrupt() -> None:
        session.cancel()
        lines.interrupt()

    with on_ending_signals(interrupt) as signals:
        while not set(signals) - {signal.SIGINT}:
            await responder.idle()
            line = await lines.next()
            if line is None or line in ("/quit", "/exit"):
                break
            signals.clear()
            if line:
                # Only what a person types can be a command: text from a script that begins with ! is text.
                turn = session.submit(line) if os.isatty(0) else session.ask(line, mentions=False)
                status = await _play(turn, show) or status
                signals[:] = [number for number in signals if number != signal.SIGINT]
    return 128 + signals[0] if signals else status


class _Lines:
    """Lines of stdin, read only on request, so that a question on the terminal never competes for one."""

    def __init__(self) -> None:
        self._buffer, self._ended = b"", False
        self._readable: asyncio.Future[bool] | None = None

    def interrupt(self) -> None:
        self._wake(False)

    def _wake(self, readable: bool) -> None:
        if self._readable and not self._readable.done():
            self._readable.set_result(readable)

    async def next(self) -> str | None:
        if os.isatty(0):
            print("› ", end="", file=sys.stderr, flush=True)
        loop = asyncio.get_running_loop()
        while b"\n" not in self._buffer and not self._ended:
            self._readable = loop.create_future()
            try:
                loop.add_reader(0, self._wake, True)
            except PermissionError:  # a file, which is always ready
                self._wake(True)
            readable = await self._readable
            loop.remove_reader(0)
            if not readable:
                return None
            piece = os.read(0, 1 << 16)
            self._buffer, self._ended = self._buffer + piece, not piece
        line, newline, self._buffer = self._buffer.partition(b"\n")
        return line.decode("utf-8-sig", errors="replace").strip() if line or newline else None
