"""One conversation at work: the engine as a surface sees it."""

import asyncio
import os
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from ttyl import events, providers
from ttyl.approvals import Broker
from ttyl.channel import Channel, merge
from ttyl.config import Config
from ttyl.conversation import Conversation
from ttyl.drivers.base import Driver, LimitError, Turn
from ttyl.drivers.history import with_attached
from ttyl.drivers.prices import Prices
from ttyl.errors import TtylError
from ttyl.events import Emit, Event, TurnStarted, TurnStatus
from ttyl.text import count
from ttyl.tools.base import Call, Workbench
from ttyl.tools.kit import Extensions, workspace_tools
from ttyl.tools.mentions import attachments
from ttyl.tools.shell_kit import shell_tools
from ttyl.tools.toolbox import Toolbox

Events = AsyncGenerator[Event, None]


@dataclass(frozen=True)
class Limits:
    replies: int | None = None  # of the model, in one turn
    dollars: float | None = None  # for the whole run


class Session:
    def __init__(
        self,
        workspace: Path,
        config: Config,
        broker: Broker,
        channel: Channel,
        *,
        yes: bool = False,
        limits: Limits | None = None,
    ) -> None:
        self.channel, self._limits = channel, limits or Limits()
        self.bench = Workbench.assemble(workspace, config, broker, channel, yes=yes)
        self.toolbox = Toolbox(self.bench, [*shell_tools(self.bench), *workspace_tools(self.bench)])
        self.extensions = Extensions(self.toolbox)
        self.model, self._base_url = providers.chosen_model(config), config.base_url
        self.prices = Prices()
        self.queued: list[str] = []
        """Messages typed during a turn. The driver takes them at its next step; the surface sends what is left."""
        self._driver: Driver | None = None
        self._work: asyncio.Task[None] | None = None
        self._usage: list[events.Usage] = []

    @property
    def conversation(self) -> Conversation:
        return self.bench.conversation

    @property
    def uses_claude_code(self) -> bool:
        return providers.is_claude_code(self.model)

    def driver(self) -> Driver:
        if not self._driver:
            if self.model and self.uses_claude_code:
                from ttyl.drivers.claude.driver import ClaudeDriver

                self._driver = ClaudeDriver(self.model, self.toolbox)
            else:
                endpoint = providers.endpoint(self.model, self._base_url)
                from ttyl.drivers.api import ApiDriver

                self._driver = ApiDriver(endpoint, self.toolbox, self.prices)
        return self._driver

    async def switch_model(self, model: str, base_url: str | None = None) -> None:
        provider = model.partition(":")[0]
        if not base_url and self.model and provider == self.model.partition(":")[0]:
            base_url = self._base_url  # another provider must not be sent to this one's address
        if not providers.is_claude_code(model):
            endpoint = providers.endpoint(model, base_url)
            model = endpoint.model
            self.bench.runner.around.vault.add_keys([endpoint.key])
        await self._close_driver()
        self.model, self._base_url = model, base_url

    async def switch_conversation(self, conversation: Conversation) -> None:
        await self._close_driver()
        self.conversation.close()
        self.bench.conversation = conversation
        self.bench.gate.policy.rules.forget_conversation()

    def submit(self, typed: str) -> Events:
        """What the user typed: `!command`, or a message for the model."""
        return self.run_command(typed[1:].strip()) if typed.startswith("!") else self.ask(typed)

    def ask(self, prompt: str, attached: str = "", *, mentions: bool = True) -> Events:
        """A turn of the model. Only the user's own words may attach files with `mentions`."""
        redact = self.bench.runner.around.vault.redact
        files = attachments(prompt, self.bench) if mentions else ""
        start = TurnStarted(redact(prompt), redact(with_attached(files, attached)))

        async def work(emit: Emit) -> None:
            driver = self.driver()
            await self._need_price()
            await self.extensions.ready(emit)
            await driver.run(self._turn(with_attached(start.prompt, start.attached), emit))

        return self._run(start, work)

    def run_command(self, command: str) -> Events:
        """The user's own command. Its result joins the conversation."""
        command = self.bench.runner.around.vault.redact(command)

        async def work(emit: Emit) -> None:
            await self.toolbox.call(Call(f"user_{os.urandom(6).hex()}", "exec", {"command": command}, emit, "user"))

        return self._run(TurnStarted(f"!{command}", direct=True), work)

    def compact(self, focus: str = "") -> Events:
        start = TurnStarted(f"/compact {focus}".strip(), direct=True)
        return self._run(start, lambda emit: self.driver().compact(self._turn(focus, emit)))

    def cancel(self) -> None:
        """End the running turn. Its events go on to the last, so that every call is seen to get its result."""
        if self._work and not self._work.cancelling():
            self._work.cancel()

    async def close(self) -> None:
        if work := self._work:
            self.cancel()
            await asyncio.wait([work])
        try:
            await self._close_driver()
        finally:
            await self.bench.close()

    async def _close_driver(self) -> None:
        driver, self._driver = self._driver, None
        if driver:
            await driver.close()

    def _run(self, start: TurnStarted, work: Callable[[Emit], Awaitable[None]]) -> Events:
        async def produce(push: Emit) -> None:
            conversation, around = self.conversation, self.bench.runner.around
            answer = ""

            def emit(event: Event) -> None:
                nonlocal answer
                was_saving = not conversation.write_error
                conversation.append(event)
                push(event)
                if isinstance(event, events.Replied):
                    answer = "\n\n".join(part.text for part in event.parts if part.kind == "text")
                elif isinstance(event, events.Usage):
                    self._usage.append(event)
                if was_saving and (error := conversation.write_error):
                    push(events.Notice(f"The conversation cannot be saved for now: {error}", "warning"))

            self._work, around.agent_attending = asyncio.current_task(), not start.direct
            emit(start)
            status, error = await _outcome(work(emit))
            for result in conversation.missing_results("The turn ended early."):
                emit(result)
            self._work, around.agent_attending = None, False
            emit(events.TurnFinished(status, error, answer if status == "done" else ""))

        return merge(self.channel, produce)

    def _turn(self, prompt: str, emit: Emit) -> Turn:
        def take_steering() -> list[events.Steered]:
            taken, self.queued = self.queued, []
            redact = self.bench.runner.around.vault.redact
            return [events.Steered(redact(text), redact(attachments(text, self.bench))) for text in taken]

        return Turn(prompt, emit, take_steering, self._check_limits)

    async def _need_price(self) -> None:
        if self._limits.dollars is not None:
            if self.uses_claude_code:
                raise TtylError("--max-cost cannot be kept with Claude Code, which chooses its own models.")
            model = providers.endpoint(self.model, self._base_url).model
            if not (await self.prices.look_up(model)).rates:
                raise TtylError(f"--max-cost cannot be kept: the price of {model} is not known.")

    def _check_limits(self) -> None:
        replies = sum(isinstance(event, events.Replied) for event in self.conversation.turns[-1])
        if self._limits.replies is not None and replies >= self._limits.replies:
            raise LimitError(f"Stopped by --max-turns after {count(replies, 'model turn')}.")
        cost = self.prices.cost(self._usage) or 0
        if self._limits.dollars is not None and cost >= self._limits.dollars:
            raise LimitError(f"Stopped by --max-cost after ${cost:.4f}.")


async def _outcome(work: Awaitable[None]) -> tuple[TurnStatus, str]:
    try:
        await work
    except asyncio.CancelledError:
        return "cancelled", ""
    except LimitError as error:
        return "limit", str(error)
    except (TtylError, OSError) as error:
        return "failed", str(error)
    except Exception as error:  # a fault of our own ends the turn, not the conversation
        return "failed", f"ttyl ran into an internal error: {error!r}"
    return "done", ""
