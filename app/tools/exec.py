"""The `exec` tool, and what every tool that answers with a summary has in common."""

import asyncio
import json
import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from ttyl.events import ToolResult, ToolStatus
from ttyl.shell.environment import withheld_names
from ttyl.shell.gate import DeniedError
from ttyl.shell.runner import RunOptions, check_batch
from ttyl.shell.safety.model import Place
from ttyl.shell.safety.policy import Policy
from ttyl.shell.summary import SCHEMA, Summary
from ttyl.tools.base import Call, Tool, Workbench, parameter, schema

COMMAND_PARAMETER = {
    "description": "A shell command, or a list of them to run in order. A non-zero exit code does not stop the list.",
    "anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}],
}
_PREVIEW_CHARACTERS = 1000
_DESCRIPTION = """\
Run shell commands with bash on the user's machine.

Each command gets a fresh shell and its own terminal. Files persist between calls; the working directory, variables \
and functions do not. A process left behind with `&` runs until ttyl exits, but its output is lost: use `detach` \
for servers and watchers.

Commands may ask questions. When sudo, ssh, an installer or any other program waits for input, the user answers it \
directly, and you never see a password. So run such programs as they are: no `yes |`, no `sudo -S`. \
No pager starts, and unless `interactive` is set an editor returns at once with the file unchanged."""


class SummaryTool(Tool):
    """Runs a batch of commands, and answers with the summary even when it is denied or cancelled."""

    output_schema = SCHEMA

    def commands(self, arguments: Mapping[str, Any]) -> list[str]:
        command = arguments["command"]
        return [command] if isinstance(command, str) else list(command)

    def title(self, arguments: Mapping[str, Any]) -> str:
        return "\n".join(self.commands(arguments))

    def timeout(self, call: Call) -> float:
        default = math.inf if call.caller == "user" else self.bench.config.exec.timeout
        return float(call.arguments.get("timeout", default))

    @abstractmethod
    async def fill(self, summary: Summary, call: Call) -> None:
        """Get permission for the summary's commands, and run them."""

    async def run(self, call: Call) -> ToolResult:
        commands = self.commands(call.arguments)
        check_batch(commands, detach=bool(call.arguments.get("detach")))
        summary = Summary.of(commands)
        try:
            await self.fill(summary, call)
        except asyncio.CancelledError:
            call.if_cancelled = _result(summary, "cancelled")
            raise
        except DeniedError as denial:
            if not any(result.blocked for result in summary.commands):
                raise
            return _result(summary, denial.status)
        return _result(summary, "failed" if summary.exit_status else "ok")


def _result(summary: Summary, status: ToolStatus) -> ToolResult:
    results = summary.commands
    output = "".join(f"{each.stdout or ''}{each.stderr or ''}{each.blocked_reason or ''}" for each in results)
    return ToolResult(
        json.dumps(summary.as_json(), ensure_ascii=False),
        status,
        summary.outcome,
        preview=output[-_PREVIEW_CHARACTERS:],
        log_paths=tuple(each.log_path for each in results if each.log_path),
    )


class Exec(SummaryTool):
    name = "exec"

    def __init__(self, bench: Workbench, *, always_sandbox: bool = False) -> None:
        super().__init__(bench)
        self._always_sandbox = always_sandbox
        self.description = _DESCRIPTION
        if withheld := withheld_names(bench.config.exec.pass_env):
            self.description += (
                f"\n\nThese variables look like credentials and are withheld from your commands: {', '.join(withheld)}."
                " The user can allow one with `pass_env` under [exec] in ttyl's config."
            )
        timeout = f"Seconds for each command; {bench.config.exec.timeout:g} by default. Answering is not counted."
        self.parameters = schema(
            {"command": COMMAND_PARAMETER},
            {
                "cwd": parameter("string", "The working directory; the workspace by default."),
                "timeout": parameter("number", timeout, minimum=0.001),
                "interactive": parameter("boolean", "Put stdout on the terminal too: for editors, menus and REPLs."),
                "detach": parameter("boolean", "Return at once with a job_id, and let the command go on."),
                "leave_sandbox": parameter("boolean", "Ask to run outside the sandbox, after it denied something."),
            },
        )

    def changes_nothing(self, arguments: Mapping[str, Any]) -> bool:
        bench = self.bench
        read_only = Policy(bench.workspace, bench.gate.policy.rules, mode="plan")
        place = Place(bench.workspace, bench.runner.folder(arguments.get("cwd")))
        return all(read_only.command(command, place).verdict == "allow" for command in self.commands(arguments))

    async def fill(self, summary: Summary, call: Call) -> None:
        bench, arguments = self.bench, call.arguments
        cwd = bench.runner.folder(arguments.get("cwd"))
        sandboxed = await bench.gate.permit_commands(
            summary,
            Place(bench.workspace, cwd),
            call.caller,
            leave_sandbox=bool(arguments.get("leave_sandbox")),
            tool_call_id=call.id,
        )
        options = RunOptions(
            cwd,
            self.timeout(call),
            interactive=bool(arguments.get("interactive")),
            detach=bool(arguments.get("detach")),
            by_user=call.caller == "user",
            sandboxed=self.commands(arguments) if self._always_sandbox else sandboxed,
        )
        await bench.runner.run(summary, options, call.origin)
        for result in summary.commands:
            if result.exit_code and result.command in sandboxed:
                result.warn("It ran in the sandbox: no network, and writes only to the workspace and /tmp.")
