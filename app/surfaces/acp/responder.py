"""Asks as the editor's permission requests and forms. What it may not or cannot show waits for `ttyl answer`."""

import os
from typing import Any

from acp import schema

from ttyl.approvals import Approval, ChoiceAsk, PermissionAsk, PromptAsk, Reply
from ttyl.surfaces.acp.editor import Editor, verbatim
from ttyl.surfaces.acp.updates import Updates
from ttyl.surfaces.serving import forms
from ttyl.surfaces.serving.asking import first_answer
from ttyl.surfaces.serving.desk import Desk, how_to_answer
from ttyl.text import one_line

_APPROVALS = {
    "once": Approval(True),
    "conversation": Approval(True, "conversation"),
    "project": Approval(True, "project"),
}


def _option(option_id: str, name: str, kind: schema.PermissionOptionKind) -> schema.PermissionOption:
    return schema.PermissionOption(option_id=option_id, name=one_line(name), kind=kind)


class EditorResponder:
    def __init__(self, editor: Editor, updates: Updates, desk: Desk) -> None:
        self._editor, self._updates, self._desk = editor, updates, desk

    async def approve(self, ask: PermissionAsk) -> Approval | None:
        patterns = ", ".join(ask.patterns)
        always = [
            _option("conversation", f"Always in this conversation: {patterns}", "allow_always"),
            _option("project", f"Always in this project: {patterns}", "allow_always"),
        ]
        options = [
            _option("once", "Allow", "allow_once"),
            *(always if ask.patterns else []),
            _option("deny", "Deny", "reject_once"),
        ]
        content = [verbatim(forms.permission_text(ask)), *([verbatim(ask.diff, "diff")] if ask.diff else [])]
        picked = await self._pick(ask.tool_call_id, ask.title, content, options)
        return None if picked is None else _APPROVALS.get(picked, Approval(False))

    async def reply(self, ask: PromptAsk) -> Reply | None:
        return await first_answer(self._desk.reply(ask), self._ask_editor(ask))

    async def choose(self, ask: ChoiceAsk) -> tuple[str, ...] | None:
        if filled := await self._editor.elicit(forms.choice_form(ask), None):
            return forms.chosen(filled)
        labels = {str(number): label for number, (label, _) in enumerate(ask.options, start=1)}
        options = [_option(number, label, "allow_once") for number, label in labels.items()]
        options.append(_option("none", "None of these", "reject_once"))
        picked = await self._pick(None, ask.question, [verbatim(forms.choice_text(ask))], options)
        return None if picked is None else (labels[picked],) if picked in labels else ()

    async def _ask_editor(self, ask: PromptAsk) -> Reply | None:
        card = await self._updates.card(ask.tool_call_id)
        if (form := forms.prompt_form(ask)) and (filled := await self._editor.elicit(form, card)):
            return forms.prompt_reply(ask, filled)
        # An editor can be set to grant every permission, which must not accept a host's key.
        if (answers := forms.yes_no(ask)) and "fingerprint" not in ask.recent:
            replies = {"yes": Reply("answer", answers[0]), "no": Reply("answer", answers[1])}
            options = [_option("yes", "Yes", "allow_once"), _option("no", "No", "reject_once")]
            if picked := await self._pick(ask.tool_call_id, ask.prompt, [verbatim(forms.prompt_text(ask))], options):
                return replies.get(picked)
        await self._editor.tell(how_to_answer(ask))
        return None

    async def _pick(
        self, tool_call_id: str | None, title: str, content: list[Any], options: list[schema.PermissionOption]
    ) -> str | None:
        """A request belongs to a card. One that has none, such as a job's or a choice, gets its own."""
        card = await self._updates.card(tool_call_id)
        name = card or f"ask_{os.urandom(6).hex()}"
        if not card:
            await self._editor.update(schema.ToolCallStart(tool_call_id=name, title=one_line(title), status="pending"))
        try:
            call = schema.ToolCallUpdate(tool_call_id=name, status="pending", content=content)
            return await self._editor.pick(call, options)
        finally:
            if card:
                await self._updates.restore(card)
            else:
                await self._editor.update(schema.ToolCallProgress(tool_call_id=name, status="completed"))
