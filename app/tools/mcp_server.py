"""Tools as an MCP server: for `ttyl mcp`, and for Claude Code when ttyl drives it."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

import anyio
import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from ttyl import __version__
from ttyl.events import ToolResult
from ttyl.text import well_formed
from ttyl.tools.base import Tool

Context = ServerRequestContext[Any]
Run = Callable[[str, dict[str, Any], Context], Awaitable[ToolResult | types.InputRequiredResult]]
Outcome = TypeVar("Outcome")


def build_server(tools: Sequence[Tool], run: Run, *, instructions: str | None = None) -> Server[Any]:
    """`run` gets a task of its own for each call, which is cancelled once if the client cancels or leaves."""
    listing = [
        types.Tool(
            name=tool.name, description=tool.description, input_schema=tool.parameters, output_schema=tool.output_schema
        )
        for tool in tools
    ]
    structured = {tool.name for tool in tools if tool.output_schema}

    async def list_tools(context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listing)

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        result = await _cancelled_once(run(params.name, params.arguments or {}, context))
        return _as_mcp(result, params.name in structured) if isinstance(result, ToolResult) else result

    return Server(
        "ttyl", version=__version__, instructions=instructions, on_list_tools=list_tools, on_call_tool=call_tool
    )


async def _cancelled_once(work: Awaitable[Outcome]) -> Outcome:
    """The SDK cancels anew at every await, which would cut short the ending of a command's processes."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    finally:
        if task.cancel():
            with anyio.CancelScope(shield=True):
                await asyncio.wait([task])


def _as_mcp(result: ToolResult, has_schema: bool) -> types.CallToolResult:
    text = well_formed(result.text)
    content: list[types.ContentBlock] = [types.TextContent(text=text)]
    content += [types.ImageContent(data=image.base64, mime_type=image.media_type) for image in result.images]
    if not (has_schema and text.startswith("{")):  # else it is the message of a call that could not be made
        return types.CallToolResult(content=content, is_error=result.status != "ok")
    # A command that fails is an answer like any other: the summary says how it went.
    is_error = result.status not in ("ok", "failed")
    return types.CallToolResult(content=content, structured_content=json.loads(text), is_error=is_error)
