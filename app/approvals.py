"""The one broker for everything that needs a person: permissions, a program's prompts, the model's questions."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeVar

PromptKind = Literal["line", "secret", "keys"]
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class ScreenImage:
    rows: tuple[str, ...]  # text with colour sequences, and no others
    cursor: tuple[int, int] | None  # column and row, unless it is hidden
    application_keys: bool  # arrow keys are to be sent as ESC O, not ESC [


class LiveTerminal(Protocol):
    """A running program's terminal, for a surface to draw and type into."""

    def attached(self, on_change: Callable[[], None]) -> AbstractContextManager[None]:
        """While a person is at the terminal, no new asks open and no deadline runs."""

    def image(self) -> ScreenImage: ...
    def type(self, keys: str) -> None: ...
    def paste(self, text: str) -> None: ...
    def resize(self, columns: int, rows: int) -> None: ...

    masked: bool
    """Set to treat the next line as a secret, whatever the program looks like."""

    @property
    def hides_typing(self) -> bool:
        """What is typed now is treated as a secret."""


@dataclass(frozen=True)
class PermissionAsk:
    title: str  # "Run this command?"
    subject: str  # the command, path or arguments
    where: str = ""
    reason: str = ""
    warning: str | None = None
    diff: str = ""
    patterns: tuple[str, ...] = ()  # what "always" would save; empty when it is not on offer
    tool_call_id: str | None = None


@dataclass(frozen=True)
class Approval:
    allowed: bool
    remember: Literal["conversation", "project"] | None = None
    reason: str = ""  # for the model, when denied


@dataclass(frozen=True)
class PromptAsk:
    command: str
    where: str  # the working directory or the host
    prompt: str
    recent: str  # the last 2,000 characters of output
    kind: PromptKind
    program: str | None = None
    yes_no: tuple[str, str] | None = None  # what to type for yes and for no, if that is the question
    warning: str | None = None
    can_delegate: bool = False
    tool_call_id: str | None = None
    terminal: LiveTerminal | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Reply:
    action: Literal["answer", "decline", "eof", "delegate", "ignore"]
    text: str = field(default="", repr=False)
    secret: bool = False  # the user masked it, whatever the kind of the ask


@dataclass(frozen=True)
class ChoiceAsk:
    question: str
    options: tuple[tuple[str, str], ...]  # label and description
    multiple: bool = False


class Responder(Protocol):
    """A surface's way to reach its user. A call is cancelled when its ask is withdrawn. None means nobody is there."""

    async def approve(self, ask: PermissionAsk) -> Approval | None: ...
    async def reply(self, ask: PromptAsk) -> Reply | None: ...
    async def choose(self, ask: ChoiceAsk) -> tuple[str, ...] | None:
        """The chosen labels or the user's own words; empty if they declined."""


class Broker:
    """Puts asks to the responder one at a time, in order. Cancelling the caller withdraws its ask."""

    def __init__(self, responder: Responder | None = None) -> None:
        self.responder = responder
        self._queue = asyncio.Lock()

    async def approve(self, ask: PermissionAsk) -> Approval | None:
        return await self._in_turn(lambda responder: responder.approve(ask))

    async def reply(self, ask: PromptAsk, on_shown: Callable[[], None] = lambda: None) -> Reply | None:
        def show(responder: Responder) -> Awaitable[Reply | None]:
            on_shown()
            return responder.reply(ask)

        return await self._in_turn(show)

    async def choose(self, ask: ChoiceAsk) -> tuple[str, ...] | None:
        return await self._in_turn(lambda responder: responder.choose(ask))

    async def _in_turn(self, put: Callable[[Responder], Awaitable[Answer | None]]) -> Answer | None:
        async with self._queue:
            return await put(self.responder) if self.responder else None
