"""Turns with the real Claude Code: what goes in, what comes out, and how they end."""

import asyncio
import json
import random
import re
import threading

import psutil
import pytest

from tests.support.claude import said_by_user, set_up
from tests.support.engine import Person, eventually
from tests.support.model import INPUT_TOKENS, OUTPUT_TOKENS, Fail, Say, call
from ttyl import events
from ttyl.approvals import Approval
from ttyl.config import Config, PermissionSettings
from ttyl.session import Limits
from ttyl.tools.changes import undo_last_turn

EXEC = "mcp__ttyl__exec"


async def test_fifty_turns_in_one_process_lose_and_double_nothing(chat, model):
    talk, pids = chat(), set()
    prompts = [f"question {number}" for number in range(50)]
    for number, prompt in enumerate(prompts):
        reply = "same again" if number % 3 else f"answer {number}\nin two lines"
        model.script(reply)
        assert await talk.answer(prompt) == reply
        assert talk.shown == [reply]
        assert len(talk.of(events.Replied)) == 1
        assert [(u.input_tokens, u.output_tokens) for u in talk.of(events.Usage)] == [(INPUT_TOKENS, OUTPUT_TOKENS)]
        pids.add(talk.process.pid)
    assert len(pids) == 1
    assert len(model.requests) == 50
    assert said_by_user(model.requests[-1]) == prompts


async def test_text_and_reasoning_show_before_the_reply_has_ended(chat, model):
    talk, hold = chat(config=Config(model="claude-code:haiku")), threading.Event()
    model.script(Say("first line\nthe rest", reasoning="thinking it over", hold=hold))
    turn = talk.start("go")
    await eventually(lambda: talk.shown == ["first line\n"])
    assert not talk.of(events.Replied)
    hold.set()
    await turn
    assert talk.shown == ["first line\nthe rest"]
    assert [event.text for event in talk.of(events.ReasoningDelta)] == ["thinking it over"]
    assert [part.kind for reply in talk.of(events.Replied) for part in reply.parts] == ["reasoning", "text"]
    assert "haiku" in model.requests[0]["model"]


async def test_a_reply_that_broke_off_is_shown_once(chat, model):
    talk = chat()
    model.script(Say("one\ntwo\nthr", cut=True), "one\ntwo\nthree")
    assert await talk.answer("go") == "one\ntwo\nthree"
    assert talk.shown == ["one\ntwo\nthree"]


async def test_no_message_acts_as_a_command_or_as_keys(chat, model, workspace):
    talk = chat()
    long = "\n".join(f"line {number} " + "wörd 語 🙂 " * 90 + "." for number in range(12))
    typed_and_received = {
        "!touch ran": " !touch ran",
        "\n\u200b!touch ran": " !touch ran",
        "/clear": "\\/clear",
        "  \u2060/cost": "\\/cost",
        "exit": "exit.",
        ":q\n": ":q.",
        "one\x1b[201~\r!touch ran\r\x03\x03two": "one[201~\n!touch ran\ntwo",
        "ends with a backslash \\": None,
        f"see\n{workspace}/shot.png\nand a[I\nb[O": None,
        "a decorator\n\n\n    @property": None,
        long: None,
    }
    for typed, received in typed_and_received.items():
        finished = await talk.play(talk.session.ask(typed))
        assert finished.status == "done", (typed, finished.error)
        assert said_by_user(model.requests[-1])[-1] == (received or typed)
    assert len(said_by_user(model.requests[-1])) == len(typed_and_received)
    assert not (workspace / "ran").exists()


async def test_piped_input_arrives_exactly_and_attaches_nothing(chat, model, workspace, tmp_path):
    (tmp_path / "private.txt").write_text("for nobody's eyes")
    (workspace / "notes.txt").write_text("notes of the project")
    talk = chat(config=Config(permissions=PermissionSettings(deny=(f"read({tmp_path}/private.txt)",))))
    await talk.answer("explain", f"all:\n\tcc main.c\n/clear\n@{tmp_path}/private.txt\n")
    assert "\\tcc main.c" in model.everything_sent
    await talk.answer(f'@{tmp_path}/private.txt, @../private.txt#L1 @"../private.txt" and @notes.txt')
    assert json.dumps(model.requests[-1]).count("notes of the project") == 1
    assert "nobody's eyes" not in model.everything_sent
    await talk.answer("a pasted\tcell")
    assert "a pasted\\tcell" in model.everything_sent
    await talk.answer("long line\n" * 1500 + "x" * 9000 + " the very end")
    assert "the very end" in model.everything_sent

    def read_on(request):
        return call("Read", file_path=re.search(r'@"(.*)"', said_by_user(request)[-1])[1], offset=99_999, limit=5)

    model.script(read_on)
    await talk.answer("a big log", "".join(f"entry {number}\n" for number in range(100_000)))
    assert "entry 99999" in talk.results[0].text


@pytest.fixture
def hold():
    event = threading.Event()
    yield event
    event.set()


async def test_a_cancel_at_each_stage_leaves_the_next_turn_clean(chat, model, workspace, hold):
    person = Person()
    talk = chat(person)

    async def cancel_when(condition, *replies, prompt="to be cancelled\nin two lines"):
        model.script(*replies)
        turn = talk.start(prompt)
        await eventually(condition)
        talk.session.cancel()
        assert (await turn).status == "cancelled"
        cancelled = talk.events
        assert await talk.answer("next") == "ok"
        assert talk.shown == ["ok"]
        assert said_by_user(model.requests[-1])[-1] == "next"
        return [event for event in cancelled if isinstance(event, events.ToolFinished | events.Replied)]

    await cancel_when(lambda: talk.process)  # while it starts
    process = talk.process
    await cancel_when(lambda: talk.events)  # while the message is on its way
    requests = len(model.requests)
    await cancel_when(lambda: len(model.requests) > requests, lambda _: hold.wait() and "late", prompt="long\n" * 300)

    (reply,) = await cancel_when(lambda: talk.shown, Say("half of\nit", hold=hold))
    assert reply.parts[0].text.startswith("half of")

    *_, edit = await cancel_when(lambda: person.asks, call("Write", file_path=str(workspace / "new"), content="x"))
    assert (edit.result.status, person.withdrawn) == ("cancelled", person.asks)
    assert not (workspace / "new").exists()

    person.answers.append(Approval(True))
    sleep = call(EXEC, command="echo $$ > pid; echo began; sleep 600")
    *_, command = await cancel_when(lambda: talk.of(events.ToolOutput), sleep)
    assert command.result.status == "cancelled"
    assert not psutil.pid_exists(int((workspace / "pid").read_text()))
    assert talk.process == process


async def test_a_cancel_at_a_random_moment_leaves_the_next_turn_clean(chat, model):
    talk, chance = chat(yes=True), random.Random(7)

    def echo_or_work(request):
        prompt = said_by_user(request)[-1]
        return prompt if prompt.startswith("next") else Say("busy\nstill", [(EXEC, {"command": "true"})])

    model.fallback = echo_or_work
    for number in range(8):
        assert await talk.answer(f"next {number}") == f"next {number}"
        assert talk.shown == [f"next {number}"]
        turn = talk.start("work for ever")
        await eventually(lambda: talk.events)
        await asyncio.sleep(chance.random() ** 2 / 3)
        talk.session.cancel()
        assert (await turn).status == "cancelled"


async def test_an_api_error_fails_the_turn_and_not_the_next(chat, model):
    talk = chat()
    model.fallback = Fail(529, "the scripted overload")
    finished = await talk.start("go")
    assert finished.status == "failed"
    assert "529" in finished.error
    assert not talk.of(events.Replied)
    process, model.fallback = talk.process, "recovered"
    assert await talk.answer("again") == "recovered"
    assert talk.process == process


async def test_a_turn_that_takes_too_long_is_ended(chat, model, hold):
    talk = chat(turn_timeout=0.5)
    model.script(lambda _: hold.wait() and "late")
    assert "turn_timeout" in (await talk.start("go")).error
    assert len(model.requests) <= 1


async def test_the_session_goes_on_after_a_kill_and_after_a_restart(chat, model, hold, workspace, claude_home):
    talk = chat()
    await talk.answer("first")
    model.script(Say("dying\nwords", hold=hold))
    turn = talk.start("second")
    await eventually(lambda: talk.shown)
    talk.process.kill()
    finished = await turn
    assert (finished.status, "exited with code 137" in finished.error) == ("failed", True)
    assert await talk.answer("third") == "ok"
    assert talk.shown == ["ok"]
    await talk.session.close()
    assert not talk.process

    (moved := workspace / "moved").mkdir()
    set_up(claude_home, moved)
    resumed = chat(resume=talk.session.conversation.id, workspace=moved)
    assert await resumed.answer("fourth") == "ok"
    assert [text for text in said_by_user(model.requests[-1]) if text != "second"] == ["first", "third", "fourth"]


async def test_the_users_own_hooks_can_block_a_message_or_keep_a_turn_going(chat, model, claude_home):
    hooks = {
        event: [{"hooks": [{"type": "command", "command": f"mkdir {event} && echo Not yet >&2 && exit 2; exit 0"}]}]
        for event in ("UserPromptSubmit", "Stop")
    }
    (claude_home / "settings.json").write_text(json.dumps({"hooks": hooks}))
    talk = chat()
    assert "Not yet" in (await talk.start("blocked")).error
    model.script("I am done.", "Now I really am.")
    assert await talk.answer("go") == "Now I really am."
    assert talk.shown == ["I am done.", "Now I really am."]


async def test_a_message_typed_during_a_turn_joins_it(chat, model):
    talk = chat(yes=True)

    def run_while_the_user_types(request):
        talk.session.queued += ["/also this", "and this"]
        return call(EXEC, command="true")

    model.script(run_while_the_user_types, "both done")
    assert await talk.answer("go") == "both done"
    assert [event.text for event in talk.of(events.Steered)] == ["/also this", "and this"]
    assert len(model.requests) == 2
    assert [json.dumps(model.requests[1]).count(text) for text in ("/also this", "\\nand this")] == [1, 1]


async def test_the_limit_on_replies_stops_the_next_request(chat, model):
    talk = chat(limits=Limits(replies=2))
    model.fallback = call("Glob", pattern="*")
    assert (await talk.start("go")).status == "limit"
    assert len(model.requests) == 2


async def test_claude_is_told_once_of_what_it_missed(chat, model, monkeypatch):
    talk = chat(config=Config(model="anthropic:scripted"))
    model.script("the other model's reply")
    await talk.answer("before the switch")
    await talk.session.switch_model("claude-code")
    await talk.answer("!echo from-my-$((40 + 2))-command")
    await talk.answer("now you")
    await talk.answer("a mistake")
    undo_last_turn(talk.session.conversation)
    await talk.answer("and again")
    await talk.answer("once more")
    sent = json.dumps(model.requests[-1])
    missed = ("before the switch", "the other model's reply", "from-my-42-command", "The user undid")
    assert [sent.count(text) for text in missed] == [1, 1, 1, 1]


async def test_compact_is_claudes_own(chat, model):
    talk = chat()
    assert "nothing to compact" in (await talk.play(talk.session.compact())).error
    await talk.answer("the early question")
    model.script("the scripted summary")
    assert (await talk.play(talk.session.compact("keep\nthe names"))).status == "done"
    assert [event.summary for event in talk.of(events.Compacted)] == ["the scripted summary"]
    assert "keep the names" in json.dumps(model.requests[-1])
    assert await talk.answer("go on") == "ok"
    assert json.dumps(model.requests[-1]).count("the scripted summary") == 1
    model.fallback = Fail(529)
    assert "did not compact" in (await talk.play(talk.session.compact())).error
