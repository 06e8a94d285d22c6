"""Asks as the forms that MCP and ACP clients show for an elicitation. A secret never becomes one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ttyl.approvals import ChoiceAsk, PermissionAsk, PromptAsk, Reply
from ttyl.shell import shapes
from ttyl.text import one_line, visible

_CONTEXT_LINES = 12


@dataclass(frozen=True)
class Form:
    message: str
    fields: dict[str, Any]

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "object", "properties": self.fields}


@dataclass(frozen=True)
class Filled:
    accepted: bool
    values: Mapping[str, Any]


def yes_no(ask: PromptAsk) -> tuple[str, str] | None:
    """Also of a question that takes a single key."""
    return shapes.yes_no(ask.prompt) if ask.kind == "keys" else ask.yes_no


def prompt_text(ask: PromptAsk) -> str:
    heading = f"{one_line(ask.program or 'A program')} asks, in `{one_line(ask.command)}` ({one_line(ask.where)}):"
    context = "\n".join(ask.recent.rstrip().split("\n")[-_CONTEXT_LINES:])
    return visible("\n\n".join(filter(None, (heading, context or ask.prompt, ask.warning))))


def prompt_form(ask: PromptAsk) -> Form | None:
    """None for what only `ttyl answer` may take."""
    if ask.kind != "line" and not yes_no(ask):
        return None
    hint = "The agent will see this. For anything secret, run `ttyl answer` in a terminal and press Ctrl+T."
    field = {"type": "string", "title": one_line(ask.prompt) or "Answer", "description": hint}
    return Form(prompt_text(ask), {"answer": field})


def prompt_reply(ask: PromptAsk, filled: Filled) -> Reply:
    if not filled.accepted:
        return Reply("decline")
    answer = filled.values.get("answer")
    line = " ".join(("" if answer is None else str(answer)).splitlines())  # a second line would answer what comes next
    return Reply("answer", line or "\r" * (ask.kind == "keys"))


def permission_text(ask: PermissionAsk) -> str:
    return visible("\n".join(filter(None, (ask.subject, ask.where and f"in {ask.where}", ask.reason, ask.warning))))


def permission_form(ask: PermissionAsk) -> Form:
    field = {"type": "boolean", "title": "Allow", "default": False}
    return Form(f"{visible(ask.title)}\n\n{permission_text(ask)}", {"allow": field})


def choice_text(ask: ChoiceAsk) -> str:
    options = (f"- {label}" + (f": {description}" if description else "") for label, description in ask.options)
    return visible("\n".join((ask.question, *options)))


def choice_form(ask: ChoiceAsk) -> Form:
    one = {"type": "string", "enum": [label for label, _ in ask.options]}
    choice = {"choice": {"title": "Choice"} | ({"type": "array", "items": one} if ask.multiple else one)}
    own_words = {"answer": {"type": "string", "title": "In your own words"}}
    return Form(choice_text(ask), choice | own_words if ask.options else own_words)


def chosen(filled: Filled) -> tuple[str, ...]:
    choice = filled.values.get("choice")
    given = [*(choice if isinstance(choice, list) else [choice]), filled.values.get("answer")]
    return tuple(str(each) for each in given if each and filled.accepted)
