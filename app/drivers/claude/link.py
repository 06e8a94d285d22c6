"""The private socket over which Claude Code's hooks and MCP calls reach ttyl."""

import asyncio
import importlib
import json
import shutil
import tempfile
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

from ttyl import paths
from ttyl.events import ToolResult
from ttyl.shell.sockets import peer_of
from ttyl.tools.base import Tool

if TYPE_CHECKING:
    from ttyl.tools.mcp_server import Context

Hook = dict[str, Any]
_LONGEST_MESSAGE = 1 << 28
_UPTAKE_SECONDS = 0.15  # Claude Code takes up a list of tools shortly after it arrives, and gives no sign of it


class Link:
    """Hangs up on any process for which `is_claude` is false, even one of the same user."""

    def __init__(
        self,
        tools: Sequence[Tool],
        is_claude: Callable[[int], bool],
        on_hook: Callable[[Hook], Awaitable[Hook]],
        on_call: Callable[[str | None, str, Mapping[str, Any]], Awaitable[ToolResult]],
    ) -> None:
        self._tools, self._is_claude, self._on_hook, self._on_call = tools, is_claude, on_hook, on_call
        self.path = Path(tempfile.mkdtemp(prefix="claude-", dir=paths.private(paths.runtime_dir())), "socket")
        self._listed_at: dict[asyncio.StreamWriter, float] = {}  # when each MCP connection was given the tools
        self._server: asyncio.Server | None = None
        self._connections: set[asyncio.Task[None]] = set()

    @property
    def serves_tools(self) -> bool:
        """A turn that began any sooner would go without them at first."""
        return any(time.monotonic() > at + _UPTAKE_SECONDS for at in self._listed_at.values())

    async def open(self) -> None:
        self._server = await asyncio.start_unix_server(self._accept, self.path, limit=_LONGEST_MESSAGE)

    async def close(self) -> None:
        if self._server:
            self._server.close()
        shutil.rmtree(self.path.parent, ignore_errors=True)
        for connection in self._connections:
            connection.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = asyncio.create_task(self._serve(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)
        connection.add_done_callback(lambda _: writer.close())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(Exception):  # whatever went wrong, hanging up without an answer blocks the action
            if self._is_claude(peer_of(writer.get_extra_info("socket")).pid):
                serve = self._serve_tools if await reader.readline() == b"mcp\n" else self._serve_hook
                await serve(reader, writer)

    async def _serve_hook(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answer = asyncio.ensure_future(self._on_hook(json.loads((await reader.readuntil(b"\0"))[:-1])))
        hung_up = asyncio.ensure_future(reader.read())
        try:
            await asyncio.wait([answer, hung_up], return_when=asyncio.FIRST_COMPLETED)
            if answer.done():
                writer.write(json.dumps(answer.result()).encode())
        finally:
            answer.cancel()  # which withdraws the hook's dialog
            hung_up.cancel()

    async def _serve_tools(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await asyncio.to_thread(importlib.import_module, "ttyl.tools.mcp_server")  # it takes most of a second
        from mcp.server.stdio import stdio_server

        from ttyl.tools.mcp_server import build_server

        def run(name: str, arguments: dict[str, Any], context: "Context") -> Awaitable[ToolResult]:
            return self._on_call(cast(Any, context.meta or {}).get("claudecode/toolUseId"), name, arguments)

        async def write(message: str) -> None:
            writer.write(message.encode())
            if '"inputSchema"' in message:
                self._listed_at.setdefault(writer, time.monotonic())

        server, output = build_server(self._tools, run), SimpleNamespace(write=write, flush=writer.drain)
        async with stdio_server(cast(Any, reader), cast(Any, output)) as (incoming, outgoing):
            try:
                await server.run(incoming, outgoing, server.create_initialization_options())
            finally:
                self._listed_at.pop(writer, None)
