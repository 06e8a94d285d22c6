"""Asks that can be answered in more than one place."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ttyl.approvals import Broker, Responder

Answer = TypeVar("Answer")


class SideBySideBroker(Broker):
    """Has no queue: a password that waits for `ttyl answer` must not hold up the asks that the client can show."""

    async def _in_turn(self, put: Callable[[Responder], Awaitable[Answer | None]]) -> Answer | None:
        return await put(self.responder) if self.responder else None


async def first_answer(*ways: Awaitable[Answer | None]) -> Answer | None:
    """The first result that is not None. The other ways are withdrawn."""
    tasks = [asyncio.ensure_future(way) for way in ways]
    try:
        for finished in asyncio.as_completed(tasks):
            if (answer := await finished) is not None:
                return answer
        return None
    finally:
        for task in tasks:
            task.cancel()
