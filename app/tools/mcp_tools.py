"""The tools of the configured MCP servers. Whatever a server does, a turn goes on."""

import asyncio
import json
import os
import re
import time
import zlib
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ttyl.approvals import PermissionAsk
from ttyl.config import McpServer
from ttyl.errors import TtylError
from ttyl.events import Emit, Notice, ToolResult, ToolStatus
from ttyl.shell.clip import Clip
from ttyl.shell.environment import environment, withheld_names
from ttyl.text import one_line, plain
from ttyl.tools.base import Call, Tool
from ttyl.tools.toolbox import Toolbox

if TYPE_CHECKING:
    import mcp
    import mcp_types

WAIT_SECONDS = 10  # how long after its start a turn still waits for a server
CONNECT_SECONDS = 120  # npx and uvx may have to download it first
_CLOSE_SECONDS = 6


class Server:
    """The SDK wants a connection opened and closed by one task, so each server has a task of its own."""

    def __init__(self, name: str, settings: McpServer, toolbox: Toolbox) -> None:
        if bool(settings.command) == bool(settings.url):
            raise TtylError(f"`mcp.{name}` in the config needs either `command` or `url`.")
        self.name, self._settings, self._toolbox, self._bench = name, settings, toolbox, toolbox.bench
        self._task: asyncio.Task[None] | None = None
        self._client: mcp.Client | None = None
        self._offered: list[mcp_types.Tool] | None = None  # tools that are yet to be put in the toolbox
        self._settled = asyncio.Event()  # it has connected, or failed to
        self._started_at, self._failure, self._told = 0.0, "", ""
        self._stderr = bytearray()
        # A server may well print its token back in an error.
        granted = (name for name in withheld_names(()) if f"${{{name}}}" in repr(settings))
        self._bench.runner.around.vault.add_keys(os.environ[name] for name in granted)

    def start(self) -> None:
        if not self._task:
            self._settled.clear()
            self._started_at, self._failure = time.monotonic(), ""
            self._task = asyncio.create_task(self._serve())

    async def ready(self, emit: Emit) -> None:
        """The toolbox changes only here, between turns."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._started_at + WAIT_SECONDS - time.monotonic()):
                await self._settled.wait()
        for described in self._offered or ():
            tool = ServerTool(self, described, self._toolbox)
            self._toolbox.tools.setdefault(tool.name, tool)
        self._offered = None
        news = self._failure if self._settled.is_set() else "is still starting. Its tools join a later turn"
        if news and news != self._told:
            emit(Notice(self._about(news), "warning"))
        self._told = news

    async def call(self, tool: str, arguments: Mapping[str, Any], emit: Emit) -> "mcp_types.CallToolResult":
        from ttyl.tools.mcp_client import has_ended

        seconds = self._bench.config.exec.timeout
        try:
            async with asyncio.timeout(seconds):
                return await (await self._connected()).call_tool(tool, dict(arguments))
        except TimeoutError:
            problem = f"gave no answer in {seconds:g} s. What the call did is unknown"
        except TtylError as error:
            problem = str(error)
        except Exception as error:
            if not has_ended(error):
                raise TtylError(self._about(f"answered with an error: {error}")) from error
            await self.close()
            problem = f"has stopped ({self._cause(error)}). The next call connects again"
        emit(Notice(self._about(problem), "warning"))
        raise TtylError(self._about(problem))

    async def close(self) -> None:
        if task := self._task:
            if not task.cancelling():  # a second cancel would cut short the SDK's ending of the process
                task.cancel()
            await asyncio.wait([task], timeout=_CLOSE_SECONDS)

    async def _connected(self) -> "mcp.Client":
        if self._task and self._task.done():
            self._task = None
        self.start()
        await self._settled.wait()
        if not self._client:
            raise TtylError(self._failure or "has stopped")
        return self._client

    async def _serve(self) -> None:
        bench = self._bench
        try:
            await asyncio.to_thread(import_module, "ttyl.tools.mcp_client")
            from ttyl.tools.mcp_client import all_tools, connect

            env = environment(bench.workspace, bench.config.exec.pass_env, by_user=False, interactive=False)
            async with (
                asyncio.timeout(CONNECT_SECONDS) as deadline,
                connect(self._settings, bench.workspace, env, self._stderr) as client,
            ):
                self._offered, self._client = await all_tools(client), client
                deadline.reschedule(None)
                self._settled.set()
                await asyncio.Future()  # until it is closed
        except TimeoutError:
            self._failure = f"did not start in {CONNECT_SECONDS} s"
        except Exception as error:
            self._failure = f"is not available: {self._cause(error)}"
        finally:
            self._client = None
            self._settled.set()

    def _cause(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        last_words = plain(self._stderr.decode(errors="replace")).strip()
        return one_line(f"{str(error) or type(error).__name__}{'; it said: ' * bool(last_words)}{last_words}", 700)

    def _about(self, news: str) -> str:
        return self._bench.runner.around.vault.redact(f"The MCP server {self.name} {news.rstrip('.')}.")


class ServerTool(Tool):
    def __init__(self, server: Server, described: "mcp_types.Tool", toolbox: Toolbox) -> None:
        super().__init__(toolbox.bench)
        self._server, self._own_name = server, described.name
        self.name = _legal(f"mcp__{server.name}__{described.name}")
        self.description = (described.description or described.name)[:4000]
        self.parameters = {"type": "object", "properties": {}, **described.input_schema}

    async def run(self, call: Call) -> ToolResult:
        from ttyl.tools.mcp_client import contents

        gate, shown = self.bench.gate, json.dumps(call.arguments, indent=2, ensure_ascii=False)
        ask = PermissionAsk(f"Call {self.name}?", shown, f"MCP server {self._server.name}", tool_call_id=call.id)
        await gate.permit(gate.policy.other("tool", self.name), ask)
        result = await self._server.call(self._own_name, call.arguments, call.emit)
        whole, images = contents(result)
        clip = Clip(self.bench.config.exec.clip_bytes)
        clip.feed(self.bench.runner.around.vault.redact(whole).encode(errors="replace"))
        text = clip.text()[0]
        status: ToolStatus = "failed" if result.is_error else "ok"
        return ToolResult(text, status, "failed" if result.is_error else "done", preview=text[:1000], images=images)


def _legal(name: str) -> str:
    """A name that every provider takes. One that had to be changed gets a checksum, so that no two become alike."""
    legal = re.sub(r"[^\w-]", "_", name, flags=re.ASCII)
    return (
        name if legal == name and len(name) <= 64 else f"{legal[:55]}_{zlib.crc32(name.encode(errors='replace')):08x}"
    )
