"""The SDKs' own clients, on the installed program. Everything that a server writes is kept and checked."""

import asyncio
import json
import os
from contextlib import asynccontextmanager

import acp
from acp import schema
from mcp import Client, StdioServerParameters

from tests.support.program import TTYL

SECRET = "correct-horse-battery"
ASKS_FOR_SECRET = "read -rsp 'Password: ' word; echo; echo \"got $word, ${#word} long\""
SECRET_ARRIVED = f"got [redacted], {len(SECRET)} long"


def _recorded(ttyl, *arguments):
    record = ttyl.home / f"stdout-{os.urandom(4).hex()}"
    return record, ["-c", '"$@" | tee "$0"', str(record), TTYL, *arguments]


def _check_is_protocol(record):
    assert {json.loads(line)["jsonrpc"] for line in record.read_bytes().splitlines()} == {"2.0"}


@asynccontextmanager
async def mcp_client(ttyl, **options):
    record, arguments = _recorded(ttyl, "mcp")
    server = StdioServerParameters(command="sh", args=arguments, env=ttyl.env, cwd=ttyl.workspace)
    async with Client(server, **options) as client:
        yield client
    _check_is_protocol(record)


class Progress(list):
    async def __call__(self, progress, total, message):
        self.append((progress, message or ""))

    @property
    def text(self):
        return "".join(message for _, message in self)


class Editor:
    """Picks the options with the ids in `picks`, and fills forms with `forms`. With none left, a request stays open."""

    def __init__(self, *picks, forms=None):
        self.picks, self.forms = list(picks), forms
        self.updates, self.permissions, self.elicitations = {}, [], []

    async def session_update(self, session_id, update, **_):
        self.updates.setdefault(session_id, []).append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        assert tool_call.tool_call_id in [update.tool_call_id for update in self.of(session_id, "tool_call")]
        self.permissions.append((tool_call, options))
        if not self.picks:
            await asyncio.Event().wait()
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(option_id=self.picks.pop(0)))

    async def create_elicitation(self, message, mode, **_):
        self.elicitations.append(message)
        return schema.AcceptElicitationResponse(content=self.forms.pop(0))

    def of(self, session, kind):
        return [update for update in self.updates.get(session, []) if update.session_update == kind]

    def said(self, session, kind="agent_message_chunk"):
        return "".join(update.content.text for update in self.of(session, kind))

    def cards(self, session):
        """The text of each update of a tool call."""
        return [text_of(update) for update in self.of(session, "tool_call_update")]

    async def new(self, **options):
        return (await self.agent.new_session(cwd=str(self.workspace), **{"mcp_servers": []} | options)).session_id

    async def prompt(self, session, text="go"):
        response = await self.agent.prompt(session_id=session, prompt=[schema.TextContentBlock(text=text)])
        return response.stop_reason


def text_of(call):
    return "".join(part.content.text for part in call.content or () if part.type == "content")


@asynccontextmanager
async def acp_client(ttyl, editor, *arguments):
    record, words = _recorded(ttyl, "acp", *arguments)
    options = {"env": ttyl.env, "cwd": ttyl.home, "transport_kwargs": {"stderr": None}, "use_unstable_protocol": True}
    forms = schema.ElicitationCapabilities(form=schema.ElicitationFormCapabilities())
    capabilities = schema.ClientCapabilities(elicitation=None if editor.forms is None else forms)
    async with acp.spawn_agent_process(editor, "sh", *words, **options) as (editor.agent, _):
        editor.workspace = ttyl.workspace
        await editor.agent.initialize(protocol_version=acp.PROTOCOL_VERSION, client_capabilities=capabilities)
        yield editor
    _check_is_protocol(record)
