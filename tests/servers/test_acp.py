import asyncio
import threading

import pytest
from acp import RequestError, schema

from tests.servers.clients import ASKS_FOR_SECRET, SECRET, SECRET_ARRIVED, Editor, acp_client, text_of
from tests.servers.test_mcp import ASKS_FOR_NAME
from tests.support.engine import eventually
from tests.support.model import Fail, Say, call, run
from tests.support.program import TTYL

QUESTION = call("ask_user", question="Which?", options=[{"label": "Red"}, {"label": "Blue"}])


async def test_a_turn_streams_and_a_loaded_session_replays_it(ttyl, model):
    (ttyl.workspace / "a.txt").write_text("old\n")
    steps = [{"text": "Look", "status": "done"}, {"text": "Edit", "status": "in_progress"}]
    model.script(
        Say("Looking.", [("plan", {"steps": steps}), ("exec", {"command": "echo '```'; exit 3"})], reasoning="Hmm."),
        call("read", path="a.txt"),
        call("edit", path="a.txt", old_string="old", new_string="new"),
        "Done.",
    )
    async with acp_client(ttyl, Editor(), "--yes") as first:
        session = await first.new()
        assert await first.prompt(session, "fix it") == "end_turn"
    async with acp_client(ttyl, Editor()) as second:
        (listed,) = (await second.agent.list_sessions(cwd=str(ttyl.workspace))).sessions
        assert (listed.session_id, listed.title) == (session, "fix it")
        await second.agent.load_session(cwd=str(ttyl.workspace), session_id=session, mcp_servers=[])
        assert second.said(session, "user_message_chunk") == "fix it"
        for editor in (first, second):
            assert editor.said(session) == "Looking.Done."
            assert editor.said(session, "agent_thought_chunk") == "Hmm."
            assert [entry.status for entry in editor.of(session, "plan")[0].entries] == ["completed", "in_progress"]
            assert [each.kind for each in editor.of(session, "tool_call")] == ["think", "execute", "read", "edit"]
            _, command, _, edit = [each for each in editor.of(session, "tool_call_update") if each.status]
            assert (command.status, text_of(command)) == ("failed", "````\n```\n[exit 3]\n````")
            diff = edit.content[0]
            assert (diff.path, diff.old_text, diff.new_text) == (str(ttyl.workspace / "a.txt"), "old\n", "new\n")
        await second.prompt(session, "and now?")
    assert "Done." in str(model.requests[-1])


async def test_sessions_see_only_their_own_output_live_and_bounded(ttyl):
    async with acp_client(ttyl, Editor()) as editor:
        sessions = {"apple": await editor.new(), "pear": await editor.new()}
        script = "!seq -f {}%g 100000; until [ -e go ]; do sleep 0.02; done"
        turns = asyncio.gather(*(editor.prompt(sessions[word], script.format(word)) for word in sessions))
        await eventually(lambda: all(f"{word}100000" in "".join(editor.cards(sessions[word])) for word in sessions))
        (ttyl.workspace / "go").touch()
        assert await turns == ["end_turn", "end_turn"]
    assert "pear" not in str(editor.updates[sessions["apple"]])
    assert "apple" not in str(editor.updates[sessions["pear"]])
    assert max(map(len, editor.cards(sessions["apple"]))) < 17_000


async def test_permission_is_denied_given_once_and_given_always(ttyl, model):
    model.script(*(run(f"mkdir {name}") for name in ("denied", "once", "always", "unasked")))
    async with acp_client(ttyl, Editor("deny", "once", "conversation", "deny")) as editor:
        await editor.prompt(await editor.new())
        assert len(editor.permissions) == 3
        model.script(run("mkdir elsewhere"))
        await editor.prompt(await editor.new())
    assert sorted(path.name for path in ttyl.workspace.iterdir()) == ["always", "once", "unasked"]
    request, options = editor.permissions[0]
    assert "mkdir denied" in text_of(request)
    assert [option.kind for option in options] == ["allow_once", "allow_always", "allow_always", "reject_once"]


async def test_modes_apply_and_an_edit_asks_with_its_diff(ttyl, model):
    write = call("write", path="new.txt", content="fresh\n")
    model.script(write, "ok", write, "ok", write, "ok")
    async with acp_client(ttyl, Editor("deny")) as editor:
        session = await editor.new()
        for mode in ("plan", "ask", "auto"):
            await editor.agent.set_session_mode(session_id=session, mode_id=mode)
            await editor.prompt(session)
            assert (ttyl.workspace / "new.txt").exists() == (mode == "auto")
        with pytest.raises(RequestError, match="no mode 'wild'"):
            await editor.agent.set_session_mode(session_id=session, mode_id="wild")
    ((request, _),) = editor.permissions
    assert "+fresh" in text_of(request)


async def test_cancel_works_at_each_stage_and_the_next_turn_is_clean(ttyl, model):
    async with acp_client(ttyl, Editor()) as editor:
        session, held = await editor.new(), threading.Event()
        stages = [
            ("go", Say("Half", hold=held), lambda: "Half" in editor.said(session)),
            ("go", run("mkdir never"), lambda: editor.permissions),
            ("!sleep 300", None, lambda: ttyl.processes("sleep")),
            ("!sleep 300", None, lambda: True),
        ]
        for prompt, reply, reached in stages:
            model.script(*filter(None, [reply]))
            turn = asyncio.create_task(editor.prompt(session, prompt))
            await asyncio.sleep(0)
            await eventually(reached)
            await editor.agent.cancel(session_id=session)
            assert await turn == "cancelled"
            assert not ttyl.processes("sleep")
        held.set()
        assert await editor.prompt(session) == "end_turn"
    assert not (ttyl.workspace / "never").exists()


async def test_an_editor_with_forms_gets_plain_questions_but_no_secret(ttyl, model):
    model.script(run(ASKS_FOR_NAME), QUESTION, run(ASKS_FOR_SECRET))
    async with acp_client(ttyl, Editor(forms=[{"answer": "Ada"}, {"choice": "Blue"}]), "--yes") as editor:
        session = await editor.new()
        turn = asyncio.create_task(editor.prompt(session))
        await eventually(lambda: "`ttyl answer`" in editor.said(session))
        pane = ttyl.pane("answer")
        await eventually(lambda: "\nPassword:" in pane.text)
        pane.send(f"{SECRET}\r")
        await turn
    name, colour, secret = model.results()
    assert name["commands"][0]["stdout"] == "hello Ada\n" and "Blue" in colour
    assert SECRET_ARRIVED in secret["commands"][0]["stdout"]
    assert len(editor.elicitations) == 2
    assert SECRET not in model.everything_sent and not ttyl.files_holding(SECRET)


async def test_an_editor_without_forms_gets_buttons_where_they_will_do(ttyl, model):
    ttyl.configure("[prompts]\nexpiry = 2")
    host_key = "read -rp 'Continue connecting (yes/no/[fingerprint])? '"
    model.script(run("read -rp 'Go on? [y/N] ' key; echo $key"), QUESTION, run(host_key))
    async with acp_client(ttyl, Editor("yes", "2"), "--yes") as editor:
        session = await editor.new()
        await editor.prompt(session)
    confirmed, colour, unanswered = model.results()
    assert confirmed["commands"][0]["stdout"] == "y\n" and "Blue" in colour
    assert unanswered["commands"][0]["timed_out"] and "`ttyl answer`" in editor.said(session)
    assert len(editor.permissions) == 2


async def test_context_commands_and_mcp_servers_from_the_editor_reach_the_model(ttyl, model):
    (ttyl.config_dir / "commands").mkdir(parents=True)
    (ttyl.config_dir / "commands/review.md").write_text("Review $ARGUMENTS carefully")
    env = [schema.EnvVariable(name=name, value=value) for name, value in ttyl.env.items()]
    server = schema.McpServerStdio(name="inner", command=TTYL, args=["mcp"], env=env)
    attached = schema.TextResourceContents(uri="file:///a.py", text="unsaved = True")
    prompt = [schema.TextContentBlock(text="/review "), schema.EmbeddedResourceContentBlock(resource=attached)]
    async with acp_client(ttyl, Editor()) as editor:
        session = await editor.new(mcp_servers=[server])
        while "mcp__inner__exec" not in model.everything_sent:  # a slow server joins a later turn
            await editor.agent.prompt(session_id=session, prompt=prompt)
        (offer,) = await eventually(lambda: editor.of(session, "available_commands_update"))
        await editor.agent.close_session(session_id=session)
        assert not ttyl.processes("mcp")
    assert [command.name for command in offer.available_commands] == ["review", "compact"]
    assert "Review [@a.py](file:///a.py) carefully" in model.everything_sent
    assert "unsaved = True" in model.everything_sent
    assert "mcp__inner__exec" in [tool["function"]["name"] for tool in model.requests[-1]["tools"]]


async def test_errors_name_their_cause(ttyl, model):
    async with acp_client(ttyl, Editor(), "--model", "anthropic:some") as editor:
        session, here = await editor.new(), str(ttyl.workspace)
        failures = {
            "Set ANTHROPIC_API_KEY": lambda: editor.prompt(session),
            "prompt is empty": lambda: editor.prompt(session, " "),
            "no open session 'other'": lambda: editor.prompt("other"),
            "no conversation 'other'": lambda: editor.agent.load_session(cwd=here, session_id="other", mcp_servers=[]),
            "absolute path of a folder": lambda: editor.agent.new_session(cwd=f"{here}/missing", mcp_servers=[]),
        }
        for message, attempt in failures.items():
            with pytest.raises(RequestError, match=message):
                await attempt()
        ttyl.configure("mode = 3")
        with pytest.raises(RequestError, match=r"config\.toml: `mode` must be"):
            await editor.new()


async def test_a_failed_turn_is_an_error_and_the_session_goes_on(ttyl, model):
    model.script(Fail(400, "no such model"))
    async with acp_client(ttyl, Editor()) as editor:
        session = await editor.new()
        with pytest.raises(RequestError, match="no such model"):
            await editor.prompt(session)
        assert await editor.prompt(session) == "end_turn"
