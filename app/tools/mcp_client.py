"""One connection to an MCP server. The SDK takes a second to import, so only a thread imports this module."""

import asyncio
import json
import logging
import os
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import TextIO

import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import CONNECTION_CLOSED, CallToolResult, Implementation, Tool

from ttyl import __version__
from ttyl.config import McpServer
from ttyl.errors import TtylError
from ttyl.events import Image
from ttyl.providers import KEY_VARIABLES

_MOST_TOOLS = 500

# With no handler, Python would print the SDK's warnings on the user's screen.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False


@asynccontextmanager
async def connect(settings: McpServer, cwd: Path, env: dict[str, str], stderr_tail: bytearray) -> AsyncIterator[Client]:
    async with AsyncExitStack() as stack:
        if settings.command:
            server = StdioServerParameters(
                command=os.path.expanduser(_expanded(settings.command)),
                args=[_expanded(argument) for argument in settings.args],
                env=env | {name: _expanded(value) for name, value in settings.env.items()},
                cwd=cwd,
            )
            transport = stdio_client(server, stack.enter_context(_collected(stderr_tail)))  # in a session of its own
        else:
            headers = {name: _expanded(value) for name, value in settings.headers.items()}
            http = await asyncio.to_thread(httpx2.AsyncClient, headers=headers, timeout=httpx2.Timeout(30, read=None))
            await stack.enter_async_context(http)
            transport = streamable_http_client(_expanded(settings.url or ""), http_client=http)
        identity = Implementation(name="ttyl", version=__version__)
        yield await stack.enter_async_context(Client(transport, client_info=identity, validate_tool_results=False))


async def all_tools(client: Client) -> list[Tool]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor and page.tools and len(tools) < _MOST_TOOLS:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools[:_MOST_TOOLS]


def contents(result: CallToolResult) -> tuple[str, tuple[Image, ...]]:
    texts, images = [], []
    for block in result.content:
        if block.type == "text":
            texts.append(block.text)
        elif block.type == "image" and is_usable(image := Image(block.mime_type, block.data)):
            images.append(image)
        elif block.type == "resource":
            texts.append(getattr(block.resource, "text", f"[A binary resource: {block.resource.uri}]"))
        elif block.type == "resource_link":
            texts.append(f"[A resource: {block.uri}]")
        else:
            texts.append(f"[Left out: {block.type} content of type {block.mime_type}]")
    if not texts and result.structured_content is not None:
        texts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(texts), tuple(images)


def is_usable(image: Image) -> bool:
    """A provider refuses the whole conversation for one image that it cannot take."""
    return image.media_type in ("image/png", "image/jpeg", "image/gif", "image/webp") and len(image.base64) <= 5_000_000


def has_ended(error: Exception) -> bool:
    """The connection is gone, as opposed to the server answering with an error."""
    return not isinstance(error, MCPError) or error.code == CONNECTION_CLOSED or "Session terminated" in str(error)


@contextmanager
def _collected(tail: bytearray) -> Iterator[TextIO]:
    """A pipe for the server's stderr, of which only the end is kept."""
    reading, writing = os.pipe()
    os.set_blocking(reading, False)

    def drain() -> None:
        with suppress(BlockingIOError):
            tail[:] = (tail + os.read(reading, 1 << 16))[-400:]

    loop = asyncio.get_running_loop()
    loop.add_reader(reading, drain)
    try:
        with open(writing, "w") as file:
            yield file
    finally:
        drain()
        loop.remove_reader(reading)
        os.close(reading)


def _expanded(text: str) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1] in KEY_VARIABLES:
            raise TtylError(f"{match[1]} is one of ttyl's model keys, which no server gets")
        if match[1] not in os.environ:
            raise TtylError(f"the variable {match[1]} is not set")
        return os.environ[match[1]]

    return re.sub(r"\$\{(\w+)\}", value, text)
