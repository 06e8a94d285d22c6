"""`ttyl exec`: the exec tool with no model."""

import asyncio
import json
import sys
from contextlib import aclosing, suppress

from ttyl import records
from ttyl.approvals import Broker
from ttyl.channel import Channel, merge
from ttyl.errors import TtylError
from ttyl.events import Emit, ToolFinished, ToolOutput, ToolResult
from ttyl.shell.summary import CommandResult, Summary
from ttyl.surfaces.console import Console, on_ending_signals
from ttyl.surfaces.launch import Launch
from ttyl.surfaces.tty_responder import TtyResponder
from ttyl.text import one_line
from ttyl.tools.base import Call, Workbench
from ttyl.tools.shell_kit import shell_tools
from ttyl.tools.toolbox import Toolbox


def run(launch: Launch) -> int:
    options = launch.options
    if options.host is None and (options.sudo or options.detach):
        raise TtylError("--sudo and --detach go with --host.")
    if options.sandbox:
        from ttyl.shell.sandbox import unavailable

        if why := "it cannot reach another host" if options.host is not None else unavailable():
            raise TtylError(f"The sandbox is not available: {why}")
    return asyncio.run(_run(launch))


async def _run(launch: Launch) -> int:
    options, config, console, channel = launch.options, launch.config(), Console(), Channel()
    responder = TtyResponder(console, bell=config.notifications)
    bench = Workbench.assemble(launch.workspace, config, Broker(responder), channel)
    toolbox = Toolbox(bench, shell_tools(bench, always_sandbox=options.sandbox))
    given = {name: getattr(options, name) for name in ("host", "cwd", "timeout", "interactive", "sudo", "detach")}
    arguments = {name: value for name, value in given.items() if value not in (None, False)}
    tool = "exec" if options.host is None else "ssh_exec"
    working: list[asyncio.Task[None] | None] = []

    async def work(emit: Emit) -> None:
        working.append(asyncio.current_task())
        with suppress(asyncio.CancelledError):
            await toolbox.call(Call("", tool, {"command": options.commands} | arguments, emit, "program"))

    result = ToolResult("Interrupted.")
    with on_ending_signals(lambda: working and (task := working.pop()) and task.cancel()) as signals:
        try:
            async with aclosing(merge(channel, work)) as events:
                async for event in events:
                    if isinstance(event, ToolOutput) and not options.json:
                        console(event)
                    elif isinstance(event, ToolFinished):
                        result = event.result
        finally:
            await bench.close()
            await responder.idle()
            console.close()
    status = _report(result, console, as_json=options.json)
    return 128 + signals[0] if signals else status


def _report(result: ToolResult, console: Console, *, as_json: bool) -> int:
    if not result.text.startswith("{"):
        raise TtylError(result.text)
    answer = json.loads(result.text)
    summary = Summary([records.load(CommandResult, entry) for entry in answer["commands"]], answer["job_id"])
    if as_json:
        sys.stdout.buffer.write(result.text.encode() + b"\n")
        return summary.exit_status
    notes = [note for each in summary.commands for note in (each.warning, each.blocked_reason) if note]
    last = summary.last_tried
    if not last or last.exit_code is None or last.timed_out:
        notes.append(summary.outcome + (f": {one_line(last.pending_prompt)}" if last and last.pending_prompt else ""))
    for note in notes:
        console(ToolOutput("exec", None, "warning", f"ttyl: {note}"))
    return summary.exit_status
