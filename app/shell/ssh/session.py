"""One `ssh` process that runs one shell over a master connection."""

import asyncio
import os
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import cast

from ttyl.shell.ssh.login import NO_EXTRAS, UNATTENDED, Login, ssh_environment
from ttyl.shell.ssh.marks import Mark, MarkReader

Receiver = Callable[[int, bytes | Mark], None]  # the first argument is 1 for stdout and 2 for stderr


class Session(asyncio.SubprocessProtocol):
    """It needs no keeper: it ends by itself when the master does."""

    def __init__(self, token: str, receive: Receiver) -> None:
        self._readers = {stream: MarkReader(token) for stream in (1, 2)}
        self._receive = receive
        self._transport: asyncio.SubprocessTransport | None = None
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def start(self, login: Login, options: Sequence[str], command: str) -> None:
        # A host that allows one session for each connection makes ssh open another, which must not ask anything.
        shared = ("-oControlMaster=no", "-oPermitLocalCommand=no", "-S", str(login.socket), "-e", "none")
        await asyncio.get_running_loop().subprocess_exec(
            lambda: self, "ssh", *options, *UNATTENDED, *NO_EXTRAS, *shared, "--", login.host, command,
            env=ssh_environment(), start_new_session=True,
        )  # fmt: skip

    def write(self, data: bytes) -> None:
        if stdin := self._open_pipe(0):
            stdin.write(data)

    def set_paused(self, paused: bool) -> None:
        for pipe in filter(None, map(self._open_pipe, self._readers)):
            (pipe.pause_reading if paused else pipe.resume_reading)()

    def close(self) -> None:
        if not self._transport:
            self.connection_lost(None)
        elif self._transport.get_returncode() is None:
            with suppress(OSError):  # the group, since `ssh` may be a script around the real one
                os.killpg(self._transport.get_pid(), signal.SIGKILL)
        # The master holds the other ends of the pipes too, and may be in no state to close them.
        if stdin := self._open_pipe(0):
            stdin.abort()
        for pipe in filter(None, map(self._open_pipe, self._readers)):
            pipe.close()

    def _open_pipe(self, descriptor: int) -> asyncio.Transport | None:
        pipe = self._transport.get_pipe_transport(descriptor) if self._transport else None
        return cast(asyncio.Transport, pipe) if pipe and not pipe.is_closing() else None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        for piece in self._readers[fd].feed(data):
            self._receive(fd, piece)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.ended.done():
            self.ended.set_result(None)
        if self._transport:
            self._transport.close()
