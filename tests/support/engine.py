"""The engine in the test's own process, with a person played by the test."""

import asyncio
import json
import time

from ttyl.approvals import Broker
from ttyl.channel import Channel
from ttyl.config import Config
from ttyl.tools.base import Call, Workbench
from ttyl.tools.shell_kit import shell_tools
from ttyl.tools.toolbox import Toolbox


async def eventually(condition, what="the condition", timeout=30):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        await asyncio.sleep(0.005)
    return value


class Person:
    """Gives `answers` in order, each a value or a function of the ask. With none left, an ask stays open."""

    def __init__(self, *answers):
        self.answers, self.asks, self.withdrawn = list(answers), [], []

    async def _respond(self, ask):
        self.asks.append(ask)
        try:
            while not self.answers:
                await asyncio.sleep(0.005)
        except asyncio.CancelledError:
            self.withdrawn.append(ask)
            raise
        answer = self.answers.pop(0)
        return answer(ask) if callable(answer) else answer

    approve = reply = choose = _respond


class Engine:
    """A toolbox with the shell's tools. With no person, there is nobody to ask."""

    def __init__(self, workspace, person=None, config=None, *, yes=True):
        self.person, self.chunks, self.events = person, [], []
        channel = Channel(self.chunks.append)
        self.bench = Workbench.assemble(workspace, config or Config(), Broker(person), channel, yes=yes)
        self.toolbox = Toolbox(self.bench, shell_tools(self.bench))

    @property
    def output(self):
        return "".join(chunk.text for chunk in self.chunks)

    async def call(self, tool, **arguments):
        return await self.toolbox.call(Call(f"call{len(self.events)}", tool, arguments, self.events.append))

    async def json(self, tool, **arguments):
        result = await self.call(tool, **arguments)
        assert result.text.startswith("{"), result.text
        return json.loads(result.text)

    async def exec(self, command, **arguments):
        """The summary's entry for one command."""
        return (await self.json("exec", command=command, **arguments))["commands"][0]
