"""Many turns with random cancels, prompts and resizes, and kills at random moments.

TTYL_STRESS=full runs them at full size: 1,000 turns and 200 kills.
"""

import asyncio
import json
import os
import random
import time
from dataclasses import replace

import psutil
import pytest

from tests.support.app import IDLE, leave, open_app, say
from tests.support.engine import Person, eventually
from tests.support.model import Say, run
from tests.support.terminal import ENTER, ESC, until
from ttyl import events
from ttyl.approvals import Broker, Reply
from ttyl.channel import Channel
from ttyl.config import Config
from ttyl.conversation import Conversation, stored_conversations
from ttyl.drivers.history import history
from ttyl.session import Session

FULL = os.environ.get("TTYL_STRESS") == "full"
TURNS, KILLS = (1000, 200) if FULL else (24, 8)
pytestmark = pytest.mark.timeout(3600 if FULL else 180)


def footprint(ttyl, pane):
    until(lambda: len(ttyl.processes()) == 1 and not psutil.Process(pane.pid).children(), "every command to be gone")
    app = psutil.Process(pane.pid)
    return app.num_fds(), app.memory_info().rss


def counting_tokens(replies):
    """Like a real model, it says how full its context is, and so gets asked for summaries."""

    def reply(request):
        if not request.get("tools"):
            return "A summary."
        return replace(next(replies), input_tokens=len(json.dumps(request)) // 4)

    return reply


def test_many_turns_leave_nothing_behind(ttyl, model, tmp_path):
    dice = random.Random(1)
    (temporary := tmp_path / "tmp").mkdir()
    ttyl.env["TMPDIR"] = str(temporary)
    ttyl.configure("context_window = 200000")
    pane, marks = open_app(ttyl, "--yes"), []
    for number in range(TURNS):
        kind = dice.choice(["text", "command", "flood", "prompt", "cancel"]) if number > 4 else "prompt"
        command = {
            "command": "echo hi",
            "flood": "seq 200000",
            "prompt": "read -sp 'Token: ' a",
            "cancel": "setsid sleep 60 & yes",
        }
        ending = f"the-end-{number}"
        replies = iter([run(command.get(kind))] * (kind != "text") + [Say(f"Some **text**.\n\n- a\n- b\n\n{ending}")])
        model.fallback = counting_tokens(replies)
        model.requests.clear()
        say(pane, f"turn-{number}.")
        if dice.random() < 0.3:
            pane.resize(dice.randrange(80, 140), dice.randrange(24, 50))
        if kind == "prompt":
            pane.wait("esc decline")
            pane.send(dice.choice([f"token-{number % 7}" + ENTER, ESC]))
        if kind == "cancel":
            pane.wait("esc cancel")
            time.sleep(dice.random() / 10)  # the random moment
            pane.send(ESC)
        else:
            pane.wait(ending)
        pane.wait(IDLE)
        if number in (TURNS // 2, TURNS - 1):
            marks.append(footprint(ttyl, pane))
    (descriptors_midway, memory_midway), (descriptors, memory) = marks
    assert descriptors <= descriptors_midway + 1  # the connection to the model may or may not be open
    assert memory < 1.3 * memory_midway
    leave(pane)
    assert list(temporary.iterdir()) == [] and ttyl.processes() == []


async def test_many_turns_leave_no_task_behind(ttyl, model, workspace):
    dice, before = random.Random(2), asyncio.all_tasks()
    person = Person(*(dice.choice([Reply("answer", "x"), Reply("decline")]) for _ in range(TURNS)))
    session = Session(
        workspace, Config(model="openai-chat:scripted", base_url=f"{model.url}/v1"), Broker(person), Channel(), yes=True
    )
    for _ in range(TURNS):
        replies = iter([run(dice.choice(["echo hi", "read a", "seq 100000"]))])
        model.fallback = lambda request, replies=replies: next(replies, "done")
        model.requests.clear()
        cancel_at = dice.randrange(12)
        async for event in session.ask("go"):
            if (cancel_at := cancel_at - 1) == 0:
                session.cancel()
            last = event
        assert last.status in ("done", "cancelled") and session.conversation.missing_results("") == []
    await eventually(lambda: asyncio.all_tasks() == before, "every task to end")
    await session.close()


def test_after_a_kill_at_any_moment_all_that_was_completed_is_there(ttyl, model):
    dice, completed = random.Random(3), set()
    ttyl.run("begin")
    model.fallback = lambda request: Say("On it.", [("exec", {"command": ["echo one", "seq 3000"]})] * 2)
    for _ in range(KILLS):
        model.requests.clear()
        with ttyl.popen("--json", "--yes", "--continue", "go on") as process:
            lines = [process.stdout.readline() for _ in range(dice.randrange(1, 25))]
            time.sleep(dice.random() / 50)  # the random moment
            process.kill()
            lines += process.stdout.readlines()
        reported = (json.loads(line) for line in lines if line.endswith("\n"))
        completed |= {event["tool_call_id"] for event in reported if event["type"] == "tool_finished"}
        (listing,) = stored_conversations()
        messages = history(Conversation.open(listing.id, read_only=True).events())
        results = {
            message.tool_call_id: message.result for message in messages if isinstance(message, events.ToolFinished)
        }
        assert all(results[call].status == "ok" for call in completed)
        assert all("lost" not in result.text[:40] for result in results.values())
    assert completed
    until(lambda: not ttyl.processes(), "every command to be gone")
    model.fallback = "recovered"
    assert ttyl.run("--continue", "and now?").stdout == "recovered\n"
