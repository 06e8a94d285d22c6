"""What a tool is, and what it has to work with."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ttyl.approvals import Broker
from ttyl.channel import Channel
from ttyl.config import Config
from ttyl.conversation import Conversation
from ttyl.events import Emit, ToolResult
from ttyl.providers import model_keys
from ttyl.shell.command import Origin, Surroundings
from ttyl.shell.gate import Caller, Gate
from ttyl.shell.runner import Runner
from ttyl.shell.safety.policy import Policy
from ttyl.shell.safety.rules import Rules
from ttyl.shell.secrets import Vault


@dataclass
class Workbench:
    workspace: Path
    config: Config
    runner: Runner
    gate: Gate
    broker: Broker
    conversation: Conversation  # replaced by /clear and /resume, so tools look it up at each call
    resources: AsyncExitStack = field(default_factory=AsyncExitStack)  # what tools hold open until ttyl ends

    @classmethod
    def assemble(
        cls, workspace: Path, config: Config, broker: Broker, channel: Channel, *, yes: bool = False
    ) -> "Workbench":
        rules = Rules(workspace, config.permissions.allow, config.permissions.deny)
        gate = Gate(Policy(workspace, rules, config.mode, yes), broker)
        columns, rows = shutil.get_terminal_size((100, 31))  # a program that is handed the terminal gets all but a row
        runner = Runner(
            workspace, Surroundings(config, channel, broker, Vault(model_keys()), (columns, max(2, rows - 1)))
        )
        return cls(workspace, config, runner, gate, broker, Conversation(workspace))

    async def close(self) -> None:
        try:
            await self.resources.aclose()
        finally:
            await self.runner.close()
            self.conversation.close()


@dataclass
class Call:
    id: str
    name: str
    arguments: Mapping[str, Any]
    emit: Emit
    caller: Caller = "model"
    if_cancelled: ToolResult | None = None  # a tool that is cancelled part-way says here what it had done

    @property
    def origin(self) -> Origin:
        return Origin(self.name, self.id, by_agent=self.caller != "user")


class Tool(ABC):
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema; arguments are checked against it before `run`
    output_schema: dict[str, Any] | None = None
    """Set if the result's text is JSON of this shape. Such a tool has struck secrets from it already."""

    def __init__(self, bench: Workbench) -> None:
        self.bench = bench

    def title(self, arguments: Mapping[str, Any]) -> str:
        """What the call is about, for its card."""
        return " ".join(str(value) for value in arguments.values())

    def changes_nothing(self, arguments: Mapping[str, Any]) -> bool:
        """Calls that change nothing may run side by side."""
        return False

    @abstractmethod
    async def run(self, call: Call) -> ToolResult:
        """A TtylError or OSError becomes a failed result with its message."""


def schema(required: Mapping[str, Any], optional: Mapping[str, Any] | None = None) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {**required, **(optional or {})},
        "required": list(required),
        "additionalProperties": False,
    }


def parameter(kind: str, description: str, **more: Any) -> dict[str, Any]:
    return {"type": kind, "description": description, **more}
