"""The tools that run commands: all that `ttyl exec`, `ttyl mcp` and Claude Code need."""

from ttyl.tools.base import Tool, Workbench
from ttyl.tools.exec import Exec
from ttyl.tools.jobs import job_tools
from ttyl.tools.ssh import HostPermits, SshExec


def shell_tools(bench: Workbench, *, always_sandbox: bool = False) -> list[Tool]:
    hosts = HostPermits(bench.gate)
    return [Exec(bench, always_sandbox=always_sandbox), SshExec(bench, hosts), *job_tools(bench, hosts)]
