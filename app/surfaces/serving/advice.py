"""An MCP result that leaves a question open says how to answer it, in its fields: some clients show nothing else."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ttyl import records
from ttyl.approvals import PromptAsk
from ttyl.events import ToolResult
from ttyl.shell.summary import CommandResult, Summary
from ttyl.surfaces.serving.desk import how_to_answer

_TOO_LATE = "Nobody answered. Have the user start `ttyl answer` in another terminal before you try again."


def with_advice(result: ToolResult, open_asks: Sequence[PromptAsk]) -> ToolResult:
    if not result.text.startswith("{"):
        return result
    answer = json.loads(result.text)
    if "commands" in answer:
        summary = Summary([records.load(CommandResult, each) for each in answer["commands"]], answer["job_id"])
        _advise_on_commands(summary, open_asks)
        answer = summary.as_json()
    else:
        for job in answer.get("jobs", [answer]):
            _advise_on_job(job, open_asks)
    return replace(result, text=json.dumps(answer, ensure_ascii=False))


def _advise_on_commands(summary: Summary, open_asks: Sequence[PromptAsk]) -> None:
    if not summary.job_id:
        for command in summary.commands:
            command.warn(_TOO_LATE if command.pending_prompt is not None and not command.prompt_declined else None)
    elif open_asks:
        ask, command = open_asks[0], next(each for each in summary.commands if each.exit_code is None)
        command.pending_prompt = ask.prompt
        command.warn(f"{how_to_answer(ask)} Tell them so, then call job_wait.")
        command.warn("If the answer is yours to give, use job_type." if ask.kind != "secret" else None)


def _advise_on_job(job: dict[str, Any], open_asks: Sequence[PromptAsk]) -> None:
    for ask in open_asks:
        if job["pending_prompt"] is not None and job["command"] == ask.command:
            job["warning"] = job["warning"] or how_to_answer(ask)
