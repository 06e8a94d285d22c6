"""The server's end of `ttyl answer`: a private socket at which asks wait."""

import asyncio
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from os import getpid
from pathlib import Path

from ttyl import paths, records
from ttyl.approvals import LiveTerminal, PromptAsk, Reply
from ttyl.errors import TtylError
from ttyl.surfaces.serving.link import LONGEST_LINE, Link, socket_folders, socket_name
from ttyl.text import one_line

_FRAME_SECONDS = 1 / 60


def how_to_answer(ask: PromptAsk) -> str:
    wanted = {"secret": "a secret", "line": "an answer", "keys": "keys"}[ask.kind]
    question = f" ({one_line(ask.prompt)})" if ask.prompt else ""
    return f"The command waits for {wanted}{question}. To answer, the user runs `ttyl answer` in another terminal."


@dataclass
class _Waiting:
    ask: PromptAsk
    reply: "asyncio.Future[Reply]"


class Desk:
    """Shows its oldest ask to every `ttyl answer`. The first reply counts."""

    def __init__(self) -> None:
        self._waiting: list[_Waiting] = []
        self._asked = asyncio.Event()
        self._links: set[Link] = set()
        self._resources = ExitStack()

    @property
    def is_attended(self) -> bool:
        return bool(self._links)

    async def open(self) -> None:
        problems = []
        for folder in socket_folders():
            try:
                await self._listen(paths.private(folder) / socket_name(getpid()))
                return
            except OSError as error:
                problems.append(f"{folder}: {error}")
        raise TtylError(f"There is no place for the socket of `ttyl answer`. {'; '.join(problems)}")

    async def _listen(self, path: Path) -> None:
        server = await asyncio.start_unix_server(self._receive, path, limit=LONGEST_LINE)
        self._resources.callback(server.close)
        self._resources.callback(path.unlink, missing_ok=True)
        path.chmod(0o600)

    def close(self) -> None:
        self._resources.close()
        for link in self._links:
            link.close()

    async def reply(self, ask: PromptAsk) -> Reply:
        waiting = _Waiting(ask, asyncio.get_running_loop().create_future())
        self._waiting.append(waiting)
        self._asked.set()
        try:
            return await waiting.reply
        finally:
            self._waiting.remove(waiting)

    async def _receive(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(Link(reader, writer)) as link:
            if not link.is_trusted:
                link.send("refused")
                return
            link.send("welcome")
            self._links.add(link)
            try:
                await self._put_next_ask(link)
            finally:
                self._links.remove(link)

    async def _put_next_ask(self, link: Link) -> None:
        """Until that ask is over, or the other end leaves."""
        oldest = asyncio.create_task(self._show_oldest(link))
        try:
            with ExitStack() as attachment:
                while (message := await link.receive())[0] != "closed" and oldest.done():
                    waiting = oldest.result()
                    if not waiting.reply.done():
                        _obey(message, waiting, link, attachment)
        finally:
            oldest.cancel()

    async def _show_oldest(self, link: Link) -> _Waiting:
        while not (waiting := next((each for each in self._waiting if not each.reply.done()), None)):
            self._asked.clear()
            await self._asked.wait()
        link.send("ask", replace(waiting.ask, terminal=None))
        waiting.reply.add_done_callback(lambda _: link.close())
        return waiting


def _obey(message: tuple[str, object], waiting: _Waiting, link: Link, attachment: ExitStack) -> None:
    terminal = waiting.ask.terminal if waiting.ask.kind == "keys" else None
    match message:
        case "reply", reply:
            waiting.reply.set_result(records.load(Reply, reply))
        case "attach", _ if terminal:
            changed = asyncio.Event()
            attachment.enter_context(terminal.attached(changed.set))
            attachment.callback(asyncio.create_task(_send_images(terminal, changed, link)).cancel)
        case "resize", [int(columns), int(rows)] if terminal:
            terminal.resize(columns, rows)
            link.send("image", terminal.image())
        case "type", str(keys) if terminal:
            terminal.type(keys)


async def _send_images(terminal: LiveTerminal, changed: asyncio.Event, link: Link) -> None:
    while await changed.wait():
        changed.clear()
        link.send("image", terminal.image())
        await link.sent()
        await asyncio.sleep(_FRAME_SECONDS)
