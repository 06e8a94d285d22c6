"""The tools that run commands: all that `ttyl exec`, `ttyl mcp` and Claude Code need."""

from ttyl.tools.base import Tool, Workbench
from ttyl.tools.exec import Exec
from ttyl.tools.jobs import job_tools


def shell_tools(bench: Workbench, *, always_sandbox: bool = False) -> list[Tool]:
    return [Exec(bench, always_sandbox=always_sandbox), *job_tools(bench)]
