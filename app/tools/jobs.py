"""The tools that list, read, wait for, type into and stop jobs."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from ttyl import records
from ttyl.approvals import PermissionAsk
from ttyl.events import ToolResult
from ttyl.shell.jobs import Job, LocalJob, read_text
from ttyl.text import count
from ttyl.tools.base import Call, Tool, Workbench, parameter, schema
from ttyl.tools.ssh import HostPermits

_JOB_ID = {"job_id": parameter("string", "From exec, ssh_exec or job_list.")}
_OFFSET = {"offset": parameter("integer", "Read from this byte of its output: an earlier next_offset.", minimum=0)}
_STATUS_FIELDS = {
    "job_id": {"type": "string"},
    "command": {"type": "string"},
    "host": {"type": ["string", "null"]},
    "state": {"enum": ["running", "finished", "lost"]},
    "exit_code": {"type": ["integer", "null"]},
    "pending_prompt": {"type": ["string", "null"]},
    "output_bytes": {"type": "integer"},
    "warning": {"type": ["string", "null"]},
}


class JobList(Tool):
    name = "job_list"
    description = "List the background jobs, with their states and any question that they wait on."
    parameters = schema({})
    output_schema = schema({"jobs": {"type": "array", "items": schema(_STATUS_FIELDS)}})

    def changes_nothing(self, arguments: Mapping[str, Any]) -> bool:
        return True

    async def run(self, call: Call) -> ToolResult:
        statuses = await asyncio.gather(*(job.status() for job in self.bench.runner.jobs.all()))
        text = json.dumps({"jobs": records.dump(statuses)}, ensure_ascii=False)
        return ToolResult(text, outcome=count(len(statuses), "job"))


class _JobTool(Tool):
    """Answers with the job's status and a piece of its output."""

    output_schema = schema(_STATUS_FIELDS | {"output": {"type": "string"}, "next_offset": {"type": "integer"}})

    def job(self, call: Call) -> Job:
        return self.bench.runner.jobs.get(call.arguments["job_id"])

    async def report(self, job: Job, offset: int | None) -> ToolResult:
        """With no offset, the end of the output."""
        status, size = await job.status(log_in=True), self.bench.config.exec.clip_bytes
        output, next_offset = await read_text(
            job, max(0, status.output_bytes - size) if offset is None else offset, size
        )
        text = json.dumps(records.dump(status) | {"output": output, "next_offset": next_offset}, ensure_ascii=False)
        outcome = status.state if status.exit_code is None else f"exit {status.exit_code}"
        return ToolResult(text, outcome=outcome, preview=output[-1000:])


class JobRead(_JobTool):
    name = "job_read"
    description = "Read a job's output from an offset (the start by default). Go on from next_offset for more."
    parameters = schema(_JOB_ID, _OFFSET)

    def changes_nothing(self, arguments: Mapping[str, Any]) -> bool:
        return True

    async def run(self, call: Call) -> ToolResult:
        return await self.report(self.job(call), call.arguments.get("offset", 0))


class JobWait(_JobTool):
    name = "job_wait"
    description = "Wait until a job ends or asks for input, or the time is up. Returns the end of its output."
    parameters = schema(_JOB_ID, _OFFSET | {"timeout": parameter("number", "Seconds; 30 by default.", minimum=0)})

    async def run(self, call: Call) -> ToolResult:
        job = self.job(call)
        await job.wait(call.arguments.get("timeout", 30))
        return await self.report(job, call.arguments.get("offset"))


class JobType(_JobTool):
    name = "job_type"
    description = (
        "Type into a job's terminal, such as a REPL or a debugger, and get what it prints in reply. "
        "Refused at a password prompt, which only the user can answer."
    )
    parameters = schema(
        _JOB_ID | {"text": parameter("string", "The keys. Control characters work: \\u0003 is Ctrl+C.")},
        {
            "enter": parameter("boolean", "Press Enter afterwards; true by default."),
            "timeout": parameter("number", "Seconds to wait for its next prompt; 5 by default.", minimum=0),
        },
    )

    async def run(self, call: Call) -> ToolResult:
        job, text = self.job(call), call.arguments["text"]
        job.check_typing()
        await self._permit(job, text, call)
        offset = (await job.status()).output_bytes
        await job.type(text + "\n" * (call.arguments.get("enter", True) and not text.endswith("\n")))
        await job.wait(call.arguments.get("timeout", 5))
        return await self.report(job, offset)

    async def _permit(self, job: Job, text: str, call: Call) -> None:
        gate = self.bench.gate
        decision = gate.decide_typing(job.command, text, job.host, call.caller)
        if isinstance(job, LocalJob) and job.awaits_the_agent and decision.verdict == "ask" and not decision.guard:
            return  # the user has just asked for this one answer
        ask = PermissionAsk(f"Type this into job {job.id}?", text, job.command, tool_call_id=call.id)
        await gate.permit(decision, ask)


class JobStop(_JobTool):
    name = "job_stop"
    description = "Stop a job and every process that it started."
    parameters = schema(_JOB_ID)

    def __init__(self, bench: Workbench, hosts: HostPermits) -> None:
        super().__init__(bench)
        self._hosts = hosts

    async def run(self, call: Call) -> ToolResult:
        job = self.job(call)
        if job.host:  # the job may be the user's own, from an earlier run
            await self._hosts.permit(job.host, call)
        await job.stop()
        return await self.report(job, None)


def job_tools(bench: Workbench, hosts: HostPermits) -> list[Tool]:
    return [JobList(bench), JobRead(bench), JobWait(bench), JobType(bench), JobStop(bench, hosts)]
