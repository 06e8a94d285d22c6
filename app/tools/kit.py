"""The tools that the model gets besides the shell's."""

from ttyl.events import Emit
from ttyl.tools.base import Tool, Workbench
from ttyl.tools.toolbox import Toolbox


def workspace_tools(bench: Workbench) -> list[Tool]:
    return []


class Extensions:
    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox

    def start(self) -> None:
        """Begin connecting to the configured MCP servers."""

    async def ready(self, emit: Emit) -> None:
        """Before a turn: the servers' tools are in the toolbox, or a notice has said why not."""
