"""`ttyl answer`: the asks of every running `ttyl mcp` and `ttyl acp`, as questions on this terminal."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil

from ttyl import records
from ttyl.approvals import PromptAsk, ScreenImage
from ttyl.errors import TtylError
from ttyl.surfaces.console import on_ending_signals
from ttyl.surfaces.launch import Launch
from ttyl.surfaces.serving.link import LONGEST_LINE, Link, socket_folders, socket_name
from ttyl.surfaces.tty import CTRL_C, CTRL_D, Tty
from ttyl.surfaces.tty_responder import TtyResponder
from ttyl.text import count, one_line, visible

_LOOK_SECONDS = 0.25
_CONTEXT_LINES = 8


def run(launch: Launch) -> int:
    if not (tty := Tty.open()):
        raise TtylError("`ttyl answer` needs a terminal, in the foreground.")
    with closing(tty):
        return asyncio.run(_Answerer(tty, TtyResponder(bell=launch.config().notifications)).run())


class _RemoteTerminal:
    """A LiveTerminal whose program runs under a server."""

    masked = hides_typing = False  # the server's own terminal sees to secrets

    def __init__(self, link: Link) -> None:
        self._link, self._image = link, ScreenImage((), None, False)
        self._on_change: Callable[[], None] = lambda: None

    def receive(self, image: Any) -> None:
        self._image = records.load(ScreenImage, image)
        self._on_change()

    @contextmanager
    def attached(self, on_change: Callable[[], None]) -> Iterator[None]:
        self._on_change = on_change
        self._link.send("attach")
        yield

    def image(self) -> ScreenImage:
        return self._image

    def type(self, keys: str) -> None:
        self._link.send("type", keys)

    def paste(self, text: str) -> None:
        self.type(text)

    def resize(self, columns: int, rows: int) -> None:
        self._link.send("resize", (columns, rows))


class _Answerer:
    def __init__(self, tty: Tty, responder: TtyResponder) -> None:
        self._tty, self._responder = tty, responder
        self._turn = asyncio.Lock()
        self._servers: set[Path] = set()
        self._idling: asyncio.Task[None] | None = None
        self._leave = asyncio.Event()
        self._was_refused = False

    async def run(self) -> int:
        followers: dict[Path, asyncio.Task[None]] = {}
        with on_ending_signals(self._leave.set) as signals:
            self._idling = asyncio.create_task(self._idle())
            while not self._leave.is_set():
                sockets = {path for folder in socket_folders() for path in _sockets_in(folder)}
                followers = {path: task for path, task in followers.items() if path in sockets or not task.done()}
                followers |= {path: asyncio.create_task(self._follow(path)) for path in sockets - followers.keys()}
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._leave.wait(), _LOOK_SECONDS)
            await _stop(*followers.values())
            await _stop(self._idling)
        if self._was_refused:
            raise TtylError("A command that ttyl runs cannot answer questions. Use a terminal of your own.")
        return 128 + signals[0] if signals else 0

    async def _idle(self) -> None:
        """Between questions, keys are thrown away unseen: they may be a password that was typed too early."""
        with self._tty.taking_keys(), suppress(EOFError):
            reporter = asyncio.create_task(self._report_servers())
            try:
                while not {CTRL_C, CTRL_D} & set(await self._tty.read_keys()):
                    pass
            finally:
                reporter.cancel()
        self._leave.set()

    async def _report_servers(self) -> None:
        reported = None
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            if reported != len(self._servers):
                reported = len(self._servers)
                whom = (
                    f"questions from {count(reported, 'server')}" if reported else "`ttyl mcp` or `ttyl acp` to start"
                )
                self._tty.write(f"Waiting for {whom}. Ctrl+C leaves.\n")

    async def _follow(self, path: Path) -> None:
        """Take one server's asks, for as long as it runs."""
        try:
            while True:
                with closing(Link(*await asyncio.open_unix_connection(path, limit=LONGEST_LINE))) as link:
                    greeting, _ = await link.receive()
                    if not link.is_trusted or greeting == "closed":
                        return
                    if greeting == "refused":
                        self._was_refused = True
                        self._leave.set()
                        return
                    self._servers.add(path)
                    kind, ask = await link.receive()
                    if kind == "ask":
                        await self._take(records.load(PromptAsk, ask), link)
        except ConnectionRefusedError:
            with suppress(OSError):
                if not psutil.pid_exists(int(path.name.rpartition("-")[2])):
                    path.unlink()  # its server was killed
        except OSError:
            pass  # it has just ended
        finally:
            self._servers.discard(path)

    async def _take(self, ask: PromptAsk, link: Link) -> None:
        """Until the server says that the ask is over: answered here or elsewhere, or withdrawn."""
        terminal = _RemoteTerminal(link)
        asking = asyncio.create_task(self._ask(replace(ask, terminal=terminal), link))
        try:
            while (message := await link.receive())[0] == "image":
                terminal.receive(message[1])
        finally:
            await _stop(asking)

    async def _ask(self, ask: PromptAsk, link: Link) -> None:
        async with self._turn:
            try:
                await _stop(self._idling)
                self._tty.write(_context(ask))
                if reply := await self._responder.reply(ask):
                    link.send("reply", reply)
                else:  # the terminal is gone; the ask waits for the next `ttyl answer`
                    self._leave.set()
            finally:
                self._idling = asyncio.create_task(self._idle())


def _sockets_in(folder: Path) -> list[Path]:
    try:
        return list(folder.glob(socket_name("[0-9]*")))
    except OSError:
        return []


def _context(ask: PromptAsk) -> str:
    """What led up to the question, since this terminal has not seen the command's output."""
    lines = ask.recent.rstrip().removesuffix(ask.prompt).rstrip().splitlines() if ask.kind != "keys" else []
    return f"\nIn {one_line(ask.where)}\n" + "".join(f"  | {visible(line)}\n" for line in lines[-_CONTEXT_LINES:])


async def _stop(*tasks: "asyncio.Task[None] | None") -> None:
    if running := [task for task in tasks if task and task.cancel()]:
        await asyncio.wait(running)
