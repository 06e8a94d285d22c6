"""The system prompt."""

from ttyl.tools.base import Workbench


def system_prompt(bench: Workbench) -> str:
    return f"You are ttyl, an agent in a developer's terminal. The workspace is {bench.workspace}."
