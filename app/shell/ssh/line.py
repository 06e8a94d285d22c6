"""A line: two shells that stay open on a host, and run one command at a time.

ssh gives a session either a terminal or separate streams, and a command needs both: the first for its questions, the
second for its output. So one shell owns a terminal (terminal.sh), and another carries the streams and takes ttyl's
orders (control.sh). Keeping them open spares each command the start of ssh and of the user's login shell.
"""

import asyncio
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from shlex import quote
from typing import Any

from ttyl.errors import TtylError
from ttyl.shell.ssh.login import Login
from ttyl.shell.ssh.marks import Mark, mark_function
from ttyl.shell.ssh.session import Receiver, Session
from ttyl.text import plain

TERMINAL, STDOUT, STDERR = 0, 1, 2


class LineLostError(TtylError):
    pass


@cache
def script(name: str) -> str:
    return Path(__file__).with_name(f"{name}.sh").read_text(encoding="utf-8")


class Line:
    def __init__(self, login: Login) -> None:
        self.login = login
        self.receiver: Receiver | None = None
        """Gets what the running command prints, and the marks about it."""
        self.reusable = True
        self.typed_into = False
        self.used_terminal = False
        self.leader = self.device = ""  # the terminal's shell, and its path if the host granted a terminal
        self.size = 0, 0
        self._token = os.urandom(8).hex()
        # The first mark may be here before the start of its session has returned.
        self._awaited: dict[str, asyncio.Future[str]] = {"waiting": asyncio.get_running_loop().create_future()}
        self._unclaimed = b""  # a banner, or why the line did not open
        self._requests = 0
        self.terminal = Session(self._token, self._on_terminal)
        self.control = Session(self._token, self._receive)

    @property
    def is_open(self) -> bool:
        return not (self.terminal.ended.done() or self.control.ended.done())

    async def open(self) -> None:
        define_mark = mark_function(self._token)
        # Every login shell reads this alike. The terminal goes first: the first session decides whether sshd
        # holds back small packets, which would cost each command 40 ms.
        wait_for_orders = f"""exec sh -c '{define_mark}; mark waiting; read -r folder; exec sh "$folder/orders"'"""
        await self.terminal.start(self.login, ["-tt", "-oLogLevel=ERROR"], wait_for_orders)
        await self._mark("waiting", self.terminal)
        await self.control.start(self.login, ["-T", "-oLogLevel=QUIET"], "exec sh")
        self.send(f"{define_mark}\nname=ttyl-{os.urandom(8).hex()}\n{script('processes')}{script('control')}")
        self.send('mark folder "$folder"')
        folder = await self._mark("folder", self.control)
        self.terminal.write(f"{folder}\n".encode())
        self.send('exec 4>"$folder/orders"')
        self.order(f"define_mark={quote(define_mark)} folder={quote(folder)}\n{define_mark}\n{script('terminal')}")
        self.leader, _, device = (await self._mark("ready", self.terminal, self.control)).partition(" ")
        self.device = device if device.startswith("/") else ""

    def send(self, code: str) -> None:
        """Have the control shell run `code`."""
        self.control.write(f"{code}\n".encode(errors="surrogateescape"))

    def order(self, code: str) -> None:
        """Have the terminal's shell run `code`."""
        self.send(f"order {quote(code)}")

    async def ask(self, code: str) -> str:
        """The short text that `code` prints. It may run while a command does."""
        return await self._request(lambda name: f'mark {name} "$({{ {code}\n}} </dev/null 2>/dev/null 4>&-)"')

    async def fetch(self, code: str) -> bytes:
        """All that `code` prints, while no command runs."""
        pieces: list[bytes | Mark] = []
        self.receiver = lambda source, piece: pieces.append(piece) if source == STDOUT else None
        try:
            await self._request(lambda name: f"({code}\n) </dev/null 2>/dev/null 4>&-; mark {name}")
        finally:
            self.receiver = None
        return b"".join(piece for piece in pieces if isinstance(piece, bytes))

    async def is_fresh(self) -> bool:
        return await self._request(lambda name: f"is_fresh; mark {name} $?") == "0"

    async def drop_input(self) -> None:
        self.order("drop_input; mark dropped")
        await self._mark("dropped", self.terminal, self.control)
        self.typed_into = False

    def set_paused(self, paused: bool) -> None:
        for session in (self.terminal, self.control):
            session.set_paused(paused)

    async def close(self) -> None:
        self.terminal.close()
        self.control.close()
        await asyncio.wait([self.terminal.ended, self.control.ended])

    async def _request(self, code_for: Callable[[str], str]) -> str:
        self._requests += 1
        name = f"reply{self._requests}"
        self.send(code_for(name))
        return await self._mark(name, self.control)

    async def _mark(self, name: str, *needed: Session) -> str:
        awaited = self._awaited.setdefault(name, asyncio.get_running_loop().create_future())
        try:
            either: list[asyncio.Future[Any]] = [awaited, *(each.ended for each in needed)]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._awaited[name]
        if not awaited.done():
            said = " ".join(plain(self._unclaimed.decode(errors="replace")).split())
            raise LineLostError(said or "the connection was lost.")
        return awaited.result()

    def _on_terminal(self, stream: int, piece: bytes | Mark) -> None:
        if stream == STDOUT:
            self._receive(TERMINAL, piece)
        elif isinstance(piece, bytes):  # ssh's own complaints
            self._keep(piece)

    def _receive(self, source: int, piece: bytes | Mark) -> None:
        if isinstance(piece, Mark) and (awaited := self._awaited.get(piece.name)):
            awaited.set_result(piece.text)
        elif self.receiver:
            self.receiver(source, piece)
        elif isinstance(piece, bytes) and not self.leader:
            self._keep(piece)

    def _keep(self, data: bytes) -> None:
        self._unclaimed = (self._unclaimed + data)[-600:]
