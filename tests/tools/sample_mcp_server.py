"""A real MCP server, on stdio or (given a listening socket's descriptor) on HTTP."""

import asyncio
import json
import os
import sys

from mcp.server.mcpserver import Context, Image, MCPServer

server = MCPServer("sample")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool(name="look.around")
def look_around() -> str:
    try:
        os.close(os.open("/dev/tty", os.O_RDWR))
    except OSError:
        return json.dumps({"tty": False, "env": dict(os.environ)})
    return json.dumps({"tty": True})


@server.tool()
def header(ctx: Context) -> str:
    return ctx.request_context.request.headers["authorization"]


@server.tool()
def picture() -> Image:
    return Image(data=b"\x89PNG\r\n\x1a\n", format="png")


@server.tool()
def flood() -> str:
    return "many words\n" * 100_000


@server.tool()
def fail() -> str:
    raise ValueError


@server.tool()
async def hang() -> str:
    await asyncio.Future()


@server.tool()
def die() -> str:
    print("out of luck", file=sys.stderr, flush=True)
    os._exit(1)


if __name__ == "__main__":
    if sys.argv[1:]:
        import uvicorn

        uvicorn.run(server.streamable_http_app(), fd=int(sys.argv[1]), log_level="error")
    else:
        print("NOISE on stdout", flush=True)
        print("NOISE on stderr", file=sys.stderr, flush=True)
        server.run()
