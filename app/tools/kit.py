"""The tools that the model gets besides the shell's. What only some configs need is imported only for them."""

import asyncio

from ttyl.events import Emit, Notice
from ttyl.tools.base import Tool, Workbench
from ttyl.tools.dialogue import AskUser, Plan
from ttyl.tools.files import Edit, Read, Write
from ttyl.tools.prompt_files import Library
from ttyl.tools.search import List, Search
from ttyl.tools.toolbox import Toolbox


def workspace_tools(bench: Workbench) -> list[Tool]:
    tools: list[Tool] = [kind(bench) for kind in (Read, Search, List, Write, Edit, Plan, AskUser)]
    if bench.config.tools:
        from ttyl.tools.custom import Custom

        tools += [Custom(bench, name, settings) for name, settings in bench.config.tools.items()]
    return tools


class Extensions:
    def __init__(self, toolbox: Toolbox) -> None:
        self._bench = bench = toolbox.bench
        self._told: set[str] = set()
        self._servers = []
        if bench.config.mcp:
            from ttyl.tools.mcp_tools import Server

            self._servers = [Server(name, settings, toolbox) for name, settings in bench.config.mcp.items()]
            bench.resources.push_async_callback(self._close)

    def start(self) -> None:
        """Begin connecting to the configured MCP servers."""
        for server in self._servers:
            server.start()

    async def ready(self, emit: Emit) -> None:
        """Before a turn: the servers' tools are in the toolbox, and a notice has said, once, what is missing."""
        self.start()
        library = Library(self._bench.workspace)
        for load in (library.guidance, library.skills, library.commands):
            load()
        for problem in library.problems:
            if problem not in self._told:
                self._told.add(problem)
                emit(Notice(problem, "warning"))
        for server in self._servers:
            await server.ready(emit)

    async def _close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers))
