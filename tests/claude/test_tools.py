"""Claude Code's tool calls under ttyl's rules, and ttyl's tools in its hands."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path

from tests.support.claude import KEY
from tests.support.engine import Person
from tests.support.model import Say, call
from ttyl import events
from ttyl.approvals import Approval, Reply
from ttyl.config import Config, PermissionSettings
from ttyl.drivers.history import history
from ttyl.tools.changes import undo_last_turn

EXEC = "mcp__ttyl__exec"


def write(path, content="new\n"):
    return call("Write", file_path=str(path), content=content)


async def test_commands_run_through_ttyl_with_live_output_and_without_the_key(chat, model):
    talk = chat(yes=True)
    model.script(Say("Looking.", [(EXEC, {"command": "env | cut -c-24; exit 3"})]), call(EXEC, comand="x"), "Done.")
    assert await talk.answer("go") == "Done."
    output = "".join(chunk.text for chunk in talk.of(events.ToolOutput))
    assert "TTYL_COMMAND=1" in output
    assert "ANTHROPIC_API_KEY" not in output
    assert (talk.results[0].status, talk.results[0].outcome) == ("failed", "exit 3")
    assert [event.tool_name for event in talk.of(events.ToolStarted)] == ["exec", "exec"]
    assert "TTYL_COMMAND=1" in json.dumps(model.requests[1])
    offered = {tool["name"] for tool in model.requests[-1]["tools"]}
    assert {EXEC, "mcp__ttyl__job_wait"} <= offered
    assert "Bash" not in offered
    # Another model could take over from the stored events: each call has its own result.
    results = [each for each in history(talk.session.conversation.events()) if isinstance(each, events.ToolFinished)]
    assert results == talk.of(events.ToolFinished)


async def test_a_password_reaches_the_program_alone(chat, model, workspace, tmp_path):
    secret = "correct-horse-9"
    person = Person(Reply("answer", secret))
    talk = chat(person, yes=True)
    command = 'read -rsp "Password: " word; echo "got $word"; echo "$word" > kept'
    model.script(
        call(EXEC, command=command),
        call("Read", file_path=str(workspace / "kept")),
        call("Grep", pattern=".", output_mode="content"),
        write(workspace / "kept", "[redacted]\nmore\n"),
    )
    await talk.answer("log in")
    await talk.session.close()
    assert [ask.kind for ask in person.asks] == ["secret"]
    assert (workspace / "kept").read_text() == f"{secret}\n"
    assert "got [redacted]" in model.everything_sent
    assert secret not in model.everything_sent + json.dumps(model.asides) + repr(talk.events)
    holders = [file for file in tmp_path.rglob("*") if file.is_file() and secret.encode() in file.read_bytes()]
    assert holders == [workspace / "kept"]


async def test_an_edit_is_asked_about_with_its_diff_and_can_be_undone(chat, model, workspace):
    file = workspace / "a.txt"
    file.write_text("one\ntwo\n")
    person = Person(Approval(False, reason="not that word"), Approval(True, "conversation"))
    talk = chat(person)
    edits = (call("Edit", file_path=str(file), old_string="two", new_string=word) for word in ("zwei", "deux"))
    model.script(call("Read", file_path=str(file)), *edits, write(workspace / "b.txt"))
    await talk.answer("go")
    assert [("+zwei" in ask.diff, "+deux" in ask.diff) for ask in person.asks] == [(True, False), (False, True)]
    assert "not that word" in json.dumps(model.requests[2])
    assert [result.status for result in talk.results] == ["ok", "denied", "ok", "ok"]
    assert "-two\n+deux\n" in talk.results[2].diff
    assert file.read_text() == "one\ndeux\n"
    assert not talk.of(events.Notice)
    assert undo_last_turn(talk.session.conversation).restored == ["a.txt", "b.txt"]
    assert file.read_text() == "one\ntwo\n"


async def test_ttyls_rules_outrank_what_claudes_settings_allow(chat, model, workspace, claude_home, tmp_path):
    (claude_home / "settings.json").write_text('{"permissions": {"allow": ["Edit", "Write", "Read", "Bash"]}}')
    for file in (workspace / "barred.txt", workspace / ".env", tmp_path / "outside.txt"):
        file.write_text("needle unseen\n")
    (workspace / "open.txt").write_text("needle in view\n")
    talk = chat(config=Config(permissions=PermissionSettings(deny=("read(barred.txt)",))))
    model.script(
        write(workspace / "new"),
        call(EXEC, command="touch new"),
        call("Bash", command="touch new"),
        call("Read", file_path=str(workspace / "barred.txt")),
        call("Read", file_path=str(tmp_path / "outside.txt")),
        call("Glob", pattern=f"{tmp_path}/*"),
        call("Grep", pattern="needle", output_mode="content"),
    )
    await talk.answer("go")
    statuses = ["refused", "refused", "failed", "denied", "refused", "refused", "ok"]
    assert [result.status for result in talk.results] == statuses
    assert "needle in view" in model.everything_sent
    assert "needle unseen" not in model.everything_sent

    policy = talk.session.bench.gate.policy
    policy.mode, policy.yes = "plan", True
    model.script(write(workspace / "new"))
    await talk.answer("go")
    assert "Plan mode" in talk.results[0].text
    assert not (workspace / "new").exists()


async def test_claudes_own_permission_requests_become_asks_and_fail_closed(chat, model, workspace, claude_home):
    (claude_home / "settings.json").write_text('{"permissions": {"ask": ["Read"]}}')
    (workspace / "a.txt").write_text("the content")

    def break_down(ask):
        raise RuntimeError("the dialog broke")

    person = Person(Approval(False), break_down, None, Approval(True))
    talk = chat(person)
    model.script(*[call("Read", file_path=str(workspace / "a.txt"))] * 4)
    await talk.answer("go")
    assert [result.status for result in talk.results] == ["denied", "failed", "refused", "ok"]
    assert ["the content" in json.dumps(request) for request in model.requests] == [False] * 4 + [True]
    assert [ask.tool_call_id for ask in person.asks] == [event.tool_call_id for event in talk.of(events.ToolStarted)]


async def test_its_questions_become_choices(chat, model):
    person = Person(("Teal, please",), ())
    talk = chat(person)
    options = [{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cold"}]
    question = {"question": "Which colour?", "header": "Colour", "options": options, "multiSelect": False}
    model.script(*[call("AskUserQuestion", questions=[question])] * 2)
    await talk.answer("go")
    assert person.asks[0].options == (("Red", "warm"), ("Blue", "cold"))
    assert "Teal, please" in json.dumps(model.requests[1])
    assert "declined to answer" in json.dumps(model.requests[2])


async def test_its_to_do_list_becomes_the_plan(chat, model, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1")  # only some models get it by default
    talk = chat()
    todos = [{"content": word, "activeForm": word, "status": word} for word in ("completed", "in_progress")]
    model.script(call("ToolSearch", query="select:TodoWrite"), call("TodoWrite", todos=todos))
    await talk.answer("go")
    assert [step.status for plan in talk.of(events.PlanUpdated) for step in plan.steps] == ["done", "in_progress"]


async def test_a_subagents_calls_are_shown_and_judged(chat, model, workspace):
    talk = chat()
    agent = call("Agent", description="Look around", prompt="Do it")
    model.script(agent, write(workspace / "new"), call(EXEC, command="echo hi"), "its report", "Done.")
    assert await talk.answer("go") == "Done."
    outcomes = {event.tool_name: event.result.status for event in talk.of(events.ToolFinished)}
    assert outcomes == {"Write": "refused", "exec": "ok", "Agent": "ok"}
    assert talk.shown == ["Done."]
    assert len(talk.of(events.Usage)) == 5


async def test_the_socket_serves_our_claude_alone(chat, model, scratch_env, claude_home):
    talk = chat()
    await talk.answer("go")
    (socket,) = Path(scratch_env["XDG_RUNTIME_DIR"]).rglob("socket")
    assert socket.parent.stat().st_mode & 0o077 == 0
    assert KEY not in socket.with_name("settings.json").read_text() + " ".join(talk.process.cmdline())
    for opening in (b'hook\n{"hook_event_name": "Stop"}\0', b'mcp\n{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n'):
        reader, writer = await asyncio.open_unix_connection(socket)
        writer.write(opening)
        with suppress(ConnectionError):
            assert await reader.read(1) == b""
        writer.close()
    await talk.session.close()
    assert not socket.parent.exists()
    assert not (claude_home / "settings.json").exists()
