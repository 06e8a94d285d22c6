"""The editor as one session sees it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import acp
from acp import RequestError, schema
from pydantic import ValidationError

from ttyl.surfaces.serving.forms import Filled, Form
from ttyl.text import visible, well_formed

_NO_ANSWER = (RequestError, ValidationError, ConnectionError)


def text_block(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=well_formed(text))


def fenced(text: str, language: str = "") -> str:
    """Editors render Markdown, and what a command prints has to stay text."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{visible(text).rstrip()}\n{fence}"


def verbatim(text: str, language: str = "") -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=text_block(fenced(text, language)))


@dataclass(frozen=True)
class Editor:
    client: acp.Client
    session_id: str
    has_forms: bool

    async def update(self, update: Any) -> None:
        with suppress(ConnectionError):  # the editor has left, which ends the server
            await self.client.session_update(self.session_id, update)

    async def tell(self, notice: str) -> None:
        """ttyl's own words, among the model's."""
        await self.update(schema.AgentMessageChunk(content=text_block(f"\n\n{fenced(f'ttyl: {notice}')}\n\n")))

    async def pick(self, call: schema.ToolCallUpdate, options: list[schema.PermissionOption]) -> str | None:
        """The id of the chosen option; empty if the user cancelled, and None if the editor cannot ask."""
        with suppress(*_NO_ANSWER):
            outcome = (await self.client.request_permission(self.session_id, call, options)).outcome
            return outcome.option_id if isinstance(outcome, schema.AllowedOutcome) else ""
        return None

    async def elicit(self, form: Form, tool_call_id: str | None) -> Filled | None:
        if not self.has_forms:
            return None
        requested = schema.ElicitationSchema.model_validate(form.schema)
        mode = schema.ElicitationFormSessionMode(
            session_id=self.session_id, tool_call_id=tool_call_id, requested_schema=requested
        )
        with suppress(*_NO_ANSWER):
            response = await self.client.create_elicitation(form.message, mode)
            if isinstance(response, schema.AcceptElicitationResponse):
                return Filled(True, response.content or {})
            return Filled(False, {})
        return None
