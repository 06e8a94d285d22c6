"""What `ttyl mcp` and `ttyl acp` add to the engine: the same work through the SDKs' clients, and in process."""

import asyncio
import json
import os
import statistics
import tempfile
import time
from pathlib import Path
from unittest import mock

from tests.servers.clients import Editor, Progress, acp_client, mcp_client
from tests.support.model import ScriptedModel, run
from tests.support.program import Program, scratch_environment
from ttyl.approvals import Broker
from ttyl.channel import Channel
from ttyl.config import Config
from ttyl.events import ToolFinished
from ttyl.session import Session
from ttyl.tools.base import Call

# The command, how its output ends, the runs, and the target ratio.
CASES = (("echo hello", "hello\n", 21, 1.5), ("seq 1 5000000", "\n5000000\n", 7, 1.5))


def measure() -> list[tuple[str, float, float, str, float]]:
    model = ScriptedModel()
    try:
        with tempfile.TemporaryDirectory(prefix="ttyl-", dir="/tmp") as scratch:
            home, workspace = Path(scratch, "home"), Path(scratch, "work")
            home.mkdir()
            workspace.mkdir()
            ttyl = Program(scratch_environment(home, scratch) | model.env, workspace)
            with mock.patch.dict(os.environ, ttyl.env, clear=True):
                return asyncio.run(_measure(ttyl, model))
    finally:
        model.close()


async def _measure(ttyl, model):
    config = Config(model=ttyl.env["TTYL_MODEL"])
    session = Session(ttyl.workspace, config, Broker(), Channel(lambda chunk: None), yes=True)
    async with mcp_client(ttyl) as client, acp_client(ttyl, Editor(), "--yes") as editor:
        thread = await editor.new()

        async def mcp_call(command):
            result = await client.call_tool("exec", {"command": command}, progress_callback=Progress())
            return result.structured_content

        async def own_call(command):
            call = Call("call", "exec", {"command": command}, lambda event: None, "program")
            return json.loads((await session.toolbox.call(call)).text)

        async def acp_turn(command):
            model.script(run(command))
            await editor.prompt(thread)
            return editor.of(thread, "tool_call_update")[-1].raw_output

        async def own_turn(command):
            model.script(run(command))
            (finished,) = [event async for event in session.ask("go") if isinstance(event, ToolFinished)]
            return json.loads(finished.result.text)

        pairs = (("ttyl mcp", "call", mcp_call, own_call), ("ttyl acp", "turn", acp_turn, own_turn))
        rows = []
        for command, ending, runs, target in CASES:
            for server, unit, served, direct in pairs:
                seconds = await _medians((served, direct), command, ending, runs)
                rows.append((f"`{command}` through {server}", *seconds, f"the same {unit} in process", target))
    await session.close()
    return rows


async def _medians(ways, command, ending, runs):
    """Taking turns, so that the host's load falls on all alike. The first run warms up."""
    seconds = {way: [] for way in ways}
    for _ in range(runs + 1):
        for way in ways:
            began = time.perf_counter()
            summary = await way(command)
            seconds[way].append(time.perf_counter() - began)
            assert summary["commands"][0]["stdout"].endswith(ending), summary
    return [statistics.median(each[1:]) for each in seconds.values()]
