"""The tools with which the model speaks to the user: its plan, and a multiple-choice question."""

from collections.abc import Mapping
from typing import Any

from ttyl.approvals import ChoiceAsk
from ttyl.errors import TtylError
from ttyl.events import PlanStep, PlanUpdated, ToolResult
from ttyl.tools.base import Call, Tool, parameter, schema

_MOST_STEPS, _MOST_OPTIONS = 50, 9
_STEP = schema({"text": {"type": "string"}, "status": {"type": "string", "enum": ["pending", "in_progress", "done"]}})
_OPTION = schema({"label": parameter("string", "A few words.")}, {"description": parameter("string", "What it means.")})


class Plan(Tool):
    name = "plan"
    description = (
        "Show the user your plan for a task of several steps. Send the whole list each time, "
        "with one step in_progress, and update it as each is done."
    )
    parameters = schema({"steps": parameter("array", "In order. An empty list clears the plan.", items=_STEP)})

    def title(self, arguments: Mapping[str, Any]) -> str:
        return next((step["text"] for step in arguments["steps"] if step["status"] == "in_progress"), "")

    async def run(self, call: Call) -> ToolResult:
        steps = tuple(PlanStep(**step) for step in call.arguments["steps"])
        if len(steps) > _MOST_STEPS or not all(step.text.strip() for step in steps):
            raise TtylError(f"A plan has at most {_MOST_STEPS} steps, each with some text.")
        call.emit(PlanUpdated(steps))
        progress = f"{sum(step.status == 'done' for step in steps)} of {len(steps)} done"
        return ToolResult(f"The user sees the plan: {progress}.", outcome=progress)


class AskUser(Tool):
    name = "ask_user"
    description = (
        "Ask the user a multiple-choice question, when a decision is theirs and you cannot find it out. "
        "They can always answer in their own words. Never use it for a password or any other secret."
    )
    parameters = schema(
        {
            "question": {"type": "string"},
            "options": parameter("array", f"2 to {_MOST_OPTIONS}, the one you recommend first.", items=_OPTION),
        },
        {"multiple": parameter("boolean", "Several may be chosen.")},
    )

    def title(self, arguments: Mapping[str, Any]) -> str:
        return str(arguments["question"])

    async def run(self, call: Call) -> ToolResult:
        question, given = call.arguments["question"], call.arguments["options"]
        options = {option["label"].strip(): option.get("description", "") for option in given}
        if not question.strip() or "" in options or not 2 <= len(options) == len(given) <= _MOST_OPTIONS:
            raise TtylError(f"Give a question and 2 to {_MOST_OPTIONS} options, each with a label of its own.")
        ask = ChoiceAsk(question, tuple(options.items()), call.arguments.get("multiple", False))
        chosen = await self.bench.broker.choose(ask)
        if chosen is None:
            return ToolResult("There is nobody to ask. Decide yourself, and say what you assumed.", outcome="no answer")
        if not chosen:
            return ToolResult("The user declined to answer.", outcome="declined")
        answer = "\n".join(chosen)
        return ToolResult(f"The user answered:\n{answer}", outcome="answered", preview=answer)
