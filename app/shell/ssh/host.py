"""The one connection to a host, and the lines that run over it."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from ttyl.shell.command import Command, Origin, Surroundings
from ttyl.shell.ssh.line import Line, LineLostError
from ttyl.shell.ssh.login import Login, NotConnectedError
from ttyl.shell.summary import CommandResult

_ECHO_SECONDS = 3  # an open line that takes longer to answer is taken for dead
_REOPEN_SECONDS = 10  # likewise a connection that takes longer to open a line
_PEEK_SECONDS, _RETRY_SECONDS = 4, 30


@dataclass
class Allowance:
    """The time that a command has left. It runs down only while the host is being waited for."""

    seconds: float

    @asynccontextmanager
    async def running(self, at_most: float = math.inf) -> AsyncIterator[None]:
        began, limit = time.monotonic(), min(self.seconds, at_most)
        try:
            async with asyncio.timeout(None if limit == math.inf else limit):
                yield
        finally:
            self.seconds -= time.monotonic() - began

    @property
    def is_spent(self) -> bool:
        return self.seconds <= 0.002  # a timer may fire that much early


class Host:
    def __init__(self, name: str, around: Surroundings) -> None:
        self.name, self._around = name, around
        self._login: Login | None = None
        self._connecting = asyncio.Lock()
        self._idle: Line | None = None
        self._busy: set[Line] = set()
        self._returns: list[asyncio.Task[None]] = []
        self._peeking = asyncio.Lock()
        self._silence: tuple[float, NotConnectedError] | None = None

    @property
    def is_connected(self) -> bool:
        return bool(self._login and self._login.is_alive)

    async def take(self, allowance: Allowance, origin: Origin | None) -> Line:
        """A line that has just answered, to be given back. With no `origin`, logging in asks no questions."""
        try:
            async with allowance.running():
                await self._connecting.acquire()
            try:
                line = await self._on_old_connection(allowance) or await self._on_new_connection(allowance, origin)
            finally:
                self._connecting.release()
        except TimeoutError:
            raise self._out_of_time() from None
        except LineLostError as error:
            raise NotConnectedError(self.name, f"it gave no shell: {error}") from None
        self._busy.add(line)
        self._silence = None
        return line

    async def give_back(self, line: Line) -> None:
        """A line whose terminal was used is closed: sudo would remember its password there."""
        self._busy.discard(line)
        if line.reusable and line.is_open and not line.used_terminal and not self._idle and line.login is self._login:
            self._idle = line
        else:
            await line.close()

    def give_back_after(self, job: Command, line: Line) -> None:
        async def wait() -> None:
            await asyncio.wait([job.finished])
            await self.give_back(line)

        self._returns.append(asyncio.create_task(wait()))

    async def is_sound(self, line: Line, allowance: Allowance) -> bool:
        """Asked before each command: one that is sent down a dead line can never be sent again."""
        if not (line.reusable and line.is_open):
            return False
        with suppress(LineLostError, TimeoutError):
            async with allowance.running(_ECHO_SECONDS):
                if line.typed_into:
                    await line.drop_input()
                return await line.is_fresh()
        if not allowance.is_spent:
            await self.distrust(line)
        return False

    async def distrust(self, line: Line) -> None:
        """`line` does not answer, so its connection goes, unless others are at work on it."""
        if line.login is self._login and self._busy <= {line}:
            await self._disconnect()

    async def fetch(self, code: str, allowance: Allowance, origin: Origin | None) -> bytes:
        """What a script of ttyl's own prints."""
        line = await self.take(allowance, origin)
        line.reusable = False
        try:
            async with allowance.running():
                printed = await line.fetch(code)
            line.reusable = True
            return printed
        except TimeoutError:
            raise self._out_of_time() from None
        except LineLostError as error:
            raise NotConnectedError(self.name, str(error)) from None
        finally:
            await self.give_back(line)

    async def peek(self, code: str) -> bytes:
        """Like `fetch`, for a list or a panel: it asks nothing, gives up soon, and then does not try for a while."""
        async with self._peeking:
            if self._silence and time.monotonic() < self._silence[0]:
                raise self._silence[1].with_traceback(None)
            try:
                return await self.fetch(code, Allowance(_PEEK_SECONDS), None)
            except NotConnectedError as error:
                self._silence = time.monotonic() + _RETRY_SECONDS, error
                raise

    async def close(self) -> None:
        await asyncio.gather(*(line.close() for line in self._busy), *self._returns)
        await self._disconnect()

    async def _on_old_connection(self, allowance: Allowance) -> Line | None:
        line, self._idle = self._idle, None
        if line:
            sound = False
            try:
                if sound := await self.is_sound(line, allowance):
                    return line
            finally:
                if not sound:
                    await line.close()
        if self._login and self.is_connected:
            try:
                return await self._open(self._login, allowance, math.inf if self._busy else _REOPEN_SECONDS)
            except (LineLostError, TimeoutError):
                if allowance.is_spent or (self._busy and self.is_connected):
                    raise
        return None

    async def _on_new_connection(self, allowance: Allowance, origin: Origin | None) -> Line:
        await self._disconnect()
        if allowance.is_spent:
            raise TimeoutError
        login = Login(self.name, self._around, origin, allowance.seconds)
        allowance.seconds = await login.established()
        self._login = login
        return await self._open(login, allowance, math.inf)

    async def _open(self, login: Login, allowance: Allowance, at_most: float) -> Line:
        line = Line(login)
        try:
            async with allowance.running(at_most):
                await line.open()
        except BaseException:
            await line.close()
            raise
        return line

    async def _disconnect(self) -> None:
        line, login, self._idle, self._login = self._idle, self._login, None, None
        await asyncio.gather(*([line.close()] if line else []), *([login.stop()] if login else []))

    def _out_of_time(self) -> NotConnectedError:
        return NotConnectedError(self.name, "time ran out.", CommandResult("", timed_out=True))
