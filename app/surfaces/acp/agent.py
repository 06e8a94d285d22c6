"""The protocol's methods. Each session is a Thread with an engine of its own."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import acp
from acp import RequestError, schema

from ttyl import __version__
from ttyl.config import McpServer
from ttyl.conversation import Conversation, stored_conversations
from ttyl.errors import TtylError
from ttyl.surfaces.acp.editor import Editor
from ttyl.surfaces.acp.thread import Thread
from ttyl.surfaces.launch import Launch
from ttyl.surfaces.serving.desk import Desk

_INVALID, _FAILED, _NOT_FOUND = -32602, -32603, -32002


@contextmanager
def _reported(code: int) -> Iterator[None]:
    """Editors show an error's message, where the SDK would put only "Internal error"."""
    try:
        yield
    except (TtylError, OSError) as error:
        raise RequestError(code, str(error)) from None


class Agent:
    def __init__(self, launch: Launch, desk: Desk) -> None:
        self._launch, self._desk = launch, desk
        self._threads: dict[str, Thread] = {}
        self._has_forms = False

    def on_connect(self, client: acp.Client) -> None:
        self._client = client

    async def close(self) -> None:
        await asyncio.gather(*(thread.close() for thread in self._threads.values()))

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        elicitation = client_capabilities and client_capabilities.elicitation
        self._has_forms = bool(elicitation and elicitation.form is not None)
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_info=schema.Implementation(name="ttyl", version=__version__),
            auth_methods=[],
            agent_capabilities=schema.AgentCapabilities(
                load_session=True,
                prompt_capabilities=schema.PromptCapabilities(embedded_context=True),
                mcp_capabilities=schema.McpCapabilities(http=True),
                session_capabilities=schema.SessionCapabilities(
                    list=schema.SessionListCapabilities(),
                    resume=schema.SessionResumeCapabilities(),
                    close=schema.SessionCloseCapabilities(),
                ),
            ),
        )

    async def new_session(self, cwd: str, mcp_servers: list[Any] | None = None, **_: Any) -> schema.NewSessionResponse:
        thread = self._start(cwd, mcp_servers)
        thread.offer_commands_soon()
        return schema.NewSessionResponse(session_id=thread.id, modes=thread.modes)

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        thread = self._reopen(cwd, session_id, mcp_servers)
        await thread.replay()
        thread.offer_commands_soon()
        return schema.LoadSessionResponse(modes=thread.modes)

    async def resume_session(
        self, cwd: str, session_id: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.ResumeSessionResponse:
        thread = self._reopen(cwd, session_id, mcp_servers)
        thread.offer_commands_soon()
        return schema.ResumeSessionResponse(modes=thread.modes)

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        sessions = [
            schema.SessionInfo(
                session_id=each.id,
                cwd=each.workspace,
                title=each.title,
                updated_at=datetime.fromtimestamp(each.updated, UTC).isoformat(),
            )
            for each in stored_conversations(Path(cwd).resolve() if cwd else None)
        ]
        return schema.ListSessionsResponse(sessions=sessions)

    async def close_session(self, session_id: str, **_: Any) -> None:
        await self._thread(session_id).close()
        self._threads.pop(session_id, None)

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        with _reported(_INVALID):
            self._thread(session_id).set_mode(mode_id)

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> schema.PromptResponse:
        with _reported(_INVALID):
            typed, attached = _message(prompt)
        with _reported(_FAILED):
            return schema.PromptResponse(stop_reason=await self._thread(session_id).prompt(typed, attached))

    async def cancel(self, session_id: str, **_: Any) -> None:
        if thread := self._threads.get(session_id):
            thread.cancel()

    def _thread(self, session_id: str) -> Thread:
        if session_id not in self._threads:
            raise RequestError(_NOT_FOUND, f"There is no open session {session_id!r}. Load it, or start a new one.")
        return self._threads[session_id]

    def _reopen(self, cwd: str, session_id: str, servers: Sequence[Any] | None) -> Thread:
        if thread := self._threads.get(session_id):
            return thread
        with _reported(_NOT_FOUND):
            conversation = Conversation.open(session_id)
        try:
            return self._start(cwd, servers, conversation, session_id)
        except BaseException:
            conversation.close()
            raise

    def _start(
        self, cwd: str, servers: Sequence[Any] | None, earlier: Conversation | None = None, session_id: str = ""
    ) -> Thread:
        with _reported(_INVALID):
            if not (Path(cwd).is_absolute() and Path(cwd).is_dir()):
                raise TtylError(f"The working directory must be the absolute path of a folder, not {cwd!r}.")
            workspace = Path(cwd).resolve()
            config = self._launch.config(workspace)
            config = replace(config, mcp={**config.mcp, **{each.name: _mcp_server(each) for each in servers or ()}})
            conversation = earlier or Conversation(workspace)
            editor = Editor(self._client, session_id or conversation.id, self._has_forms)
            thread = Thread(editor, self._desk, workspace, config, conversation, yes=self._launch.options.yes)
        self._threads[thread.id] = thread
        return thread


def _mcp_server(server: Any) -> McpServer:
    if isinstance(server, schema.McpServerStdio):
        return McpServer(server.command, tuple(server.args), {each.name: each.value for each in server.env})
    if isinstance(server, schema.HttpMcpServer):
        return McpServer(url=server.url, headers={each.name: each.value for each in server.headers})
    raise TtylError(f"The MCP server {server.name!r} uses {server.type}; ttyl speaks stdio and http.")


def _message(blocks: Sequence[Any]) -> tuple[str, str]:
    """What the user typed, with each mention in its place; and the content that the editor attached."""
    typed, attached = "", []
    for block in blocks:
        match block:
            case schema.TextContentBlock(text=text):
                typed += text
            case schema.ResourceContentBlock(uri=uri, name=name):
                typed += f"[@{name}]({uri})"
            case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents(uri=uri, text=text)):
                typed += f"[@{uri.rpartition('/')[2]}]({uri})"
                attached.append(f'<context uri="{uri}">\n{text}\n</context>')
            case schema.EmbeddedResourceContentBlock(resource=resource):
                typed += f"[@{resource.uri.rpartition('/')[2]}]({resource.uri})"
            case _:
                raise TtylError(f"A prompt cannot hold {block.type} content. Save it, and mention the file.")
    if not typed.strip():
        raise TtylError("The prompt is empty.")
    return typed.strip(), "\n\n".join(attached)
