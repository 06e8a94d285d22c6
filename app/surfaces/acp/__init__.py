"""`ttyl acp`: the agent for editors that speak the Agent Client Protocol."""

import asyncio
from typing import cast

import acp

from ttyl.surfaces.acp.agent import Agent
from ttyl.surfaces.launch import Launch
from ttyl.surfaces.serving.desk import Desk
from ttyl.surfaces.serving.stdio import serve_stdio


def run(launch: Launch) -> int:
    return asyncio.run(_run(launch))


async def _run(launch: Launch) -> int:
    desk = Desk()
    await desk.open()
    agent = Agent(launch, desk)

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await acp.run_agent(cast(acp.Agent, agent), writer, reader)  # the SDK refuses the methods that we lack

    async def close() -> None:
        desk.close()
        await agent.close()

    return await serve_stdio(serve, close)
