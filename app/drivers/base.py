"""What every driver is, and what it gets for a turn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from ttyl.errors import TtylError
from ttyl.events import Emit, Steered


class LimitError(TtylError):
    """A bound that the user set on the run was reached."""


@dataclass(frozen=True)
class Turn:
    prompt: str  # with whatever was attached to it
    emit: Emit  # to the surface, and into the stored conversation
    take_steering: Callable[[], list[Steered]]  # what the user has typed meanwhile; emit each as it is passed on
    check_limits: Callable[[], None]  # call before each request; raises LimitError


class Driver(Protocol):
    """Cancelling a call cancels the turn. A TtylError fails it, with that message."""

    async def run(self, turn: Turn) -> None: ...
    async def compact(self, turn: Turn) -> None:
        """Summarise the conversation to free up context. The prompt says what to focus on, if anything."""

    async def close(self) -> None: ...
