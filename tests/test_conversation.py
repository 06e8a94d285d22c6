import json
import random
import resource
import shutil
import stat
from pathlib import Path

import pytest

from tests.support.model import Fail, Say, run
from ttyl import events
from ttyl.conversation import Conversation, replayed, stored_conversations
from ttyl.drivers.history import history
from ttyl.errors import TtylError
from ttyl.turn import fold_all

SAMPLE = Path(__file__).with_name("conversation-format-1.jsonl")


@pytest.fixture
def sample(ttyl):
    """A conversation as format 1 stores it. Every later release has to open it."""
    path = ttyl.state_dir / "conversations/5a3b1e00-0000-4000-8000-000000000001.jsonl"
    path.parent.mkdir(parents=True)
    return Path(shutil.copy(SAMPLE, path))


def unanswered(conversation):
    calls = {
        p.tool_call_id
        for e in conversation.events()
        if isinstance(e, events.Replied)
        for p in e.parts
        if p.kind == "call"
    }
    return calls - {event.tool_call_id for event in conversation.events() if isinstance(event, events.ToolFinished)}


def test_the_stored_sample_opens_whole(sample, ttyl, model):
    conversation = Conversation.open("5a3b", read_only=True)
    turns = [fold_all(replayed(turn)) for turn in conversation.turns]
    assert conversation.damaged_lines == 0
    assert [(turn.prompt, turn.status, turn.answer) for turn in turns] == [
        ("/compact", "done", ""),
        ("Say hello in greeting.txt", "done", "It now says héllo."),
        ("!uname", "done", ""),
    ]
    assert sum(usage.input_tokens for usage in conversation.usage) == 2100
    ttyl.run("--resume", "5a3b", "and now?")
    roles = [message["role"] for message in model.requests[0]["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "user", "assistant", "user"]
    assert "a mistake" not in model.everything_sent and "We set up the project." in model.everything_sent


def test_the_sample_holds_every_kind_of_stored_event():
    stored = {json.loads(line).get("type") for line in SAMPLE.read_text().splitlines()[1:]}
    fleeting = {"text_delta", "reasoning_delta", "tool_output", "retrying"}
    assert stored == {kind.type for kind in events.Event.__args__} - fleeting | {"undone"}


def test_it_opens_whole_wherever_the_file_is_torn(sample):
    data = sample.read_bytes()
    for size in range(data.index(b"\n"), len(data), 23):
        sample.write_bytes(data[:size])
        conversation = Conversation.open("5a3b")
        conversation.append(events.TurnStarted("afterwards"))
        conversation.close()
        reopened = Conversation.open("5a3b", read_only=True)
        assert reopened.turns[:-1] == conversation.turns[:-1]
        assert reopened.turns[-1][0] == events.TurnStarted("afterwards")
        assert not unanswered(reopened)


@pytest.mark.parametrize("seed", range(4))
def test_damage_costs_only_the_damaged_lines(sample, seed):
    dice, (header, *lines) = random.Random(seed), sample.read_bytes().splitlines()
    junk = [b"null", b"[]", b"7", b'"x"', b"{}", b"\xff", b"", b"[" * 5000, b"true", b'{"a":1}']
    for _ in range(100):
        damaged, index = list(lines), dice.randrange(len(lines))
        start = dice.randrange(len(lines[index]))
        damaged[index] = lines[index][:start] + dice.choice(junk) + lines[index][start + dice.randrange(12) :]
        sample.write_bytes(b"\n".join([header, *damaged, b""]))
        conversation = Conversation.open("5a3b", read_only=True)
        assert conversation.damaged_lines <= 1
        assert all(fold_all(replayed(turn)) for turn in conversation.turns)
        messages = history(conversation.events())
        calls = [p.tool_call_id for m in messages if isinstance(m, events.Replied) for p in m.parts if p.kind == "call"]
        assert calls == [message.tool_call_id for message in messages if isinstance(message, events.ToolFinished)]


def test_a_newer_format_is_refused_and_left_alone(sample):
    newer = sample.read_text().replace('"version":1', '"version":2', 1)
    sample.write_text(newer)
    with pytest.raises(TtylError, match="newer ttyl"):
        Conversation.open("5a3b")
    assert sample.read_text() == newer


def test_a_second_ttyl_cannot_write_to_it(sample, ttyl):
    held = Conversation.open("5a3b")
    done = ttyl.run("--resume", "5a3b", "me too")
    held.close()
    assert done.returncode == 2 and "open in another ttyl" in done.stderr
    assert sample.read_bytes() == SAMPLE.read_bytes()


def test_it_is_private_and_continue_takes_this_folder_s_latest(ttyl, model, tmp_path):
    for prompt in ("older", "newer"):
        ttyl.run(prompt)
    here, ttyl.workspace = ttyl.workspace, tmp_path
    ttyl.run("elsewhere")
    ttyl.workspace = here
    ttyl.run("--continue", "more")
    assert [message["content"] for message in model.requests[-1]["messages"][1:]] == ["newer", "ok", "more"]
    assert [listing.title for listing in stored_conversations(here)] == ["newer", "older"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in ttyl.state_dir.rglob("*.jsonl")} == {0o600}


def test_a_disk_that_takes_no_more_is_reported_and_the_turn_goes_on(ttyl, model):
    model.script(run("seq 2000"), "still here")
    done = ttyl.run("--yes", "go", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400, 400)))
    assert (done.returncode, done.stdout) == (0, "still here\n")
    assert done.stderr.count("The conversation cannot be saved") == 1
    result = model.results()[0]["commands"][0]
    assert result["stdout"].endswith("2000\n") and "log is incomplete" in result["warning"]
    assert ttyl.run("--continue", "again").returncode == 0


def test_it_is_compacted_before_the_window_is_full(ttyl, model):
    ttyl.configure("context_window = 10000")
    model.script(Say("a long story", input_tokens=9000), "THE SUMMARY", "fresh answer")
    ttyl.run("first question")
    assert ttyl.run("--continue", "second question").stdout == "fresh answer\n"
    assert "a long story" in json.dumps(model.requests[1])
    _, only = model.requests[2]["messages"]
    assert "THE SUMMARY" in only["content"] and "second question" in only["content"]
    assert "a long story" not in only["content"]


def test_a_context_length_error_is_recovered_from(ttyl, model):
    too_long = Fail(400, "This model's maximum context length is 8192 tokens")
    model.script(run("seq 5000"), too_long, too_long, "THE SUMMARY", "recovered")
    assert ttyl.run("--yes", "go").stdout == "recovered\n"
    first_try, second_try = (len(json.dumps(request)) for request in model.requests[2:4])
    assert second_try < first_try
    assert "THE SUMMARY" in json.dumps(model.requests[4])


def test_a_first_message_that_is_too_long_is_an_error(ttyl, model):
    model.fallback = Fail(400, "prompt is too long: 300000 tokens > 200000 maximum")
    done = ttyl.run("go")
    assert (done.returncode, len(model.requests)) == (1, 1)
    assert "too long" in done.stderr


def test_max_turns_bounds_a_run(ttyl, model):
    model.fallback = run("true")
    done = ttyl.run("--yes", "--max-turns", "3", "go")
    assert (done.returncode, len(model.requests)) == (4, 3)
    assert "--max-turns" in done.stderr


def test_max_cost_bounds_a_run_and_needs_a_price(ttyl, model):
    model.fallback = Say(calls=[("exec", {"command": "true"})], input_tokens=100_000)  # 30 cents a request
    priced = ("--model", "anthropic:claude-sonnet-4-5", "--base-url", model.url)
    done = ttyl.run("--yes", "--max-cost", "0.5", *priced, "go")
    assert (done.returncode, len(model.requests)) == (4, 2)
    assert "after $0.60" in done.stderr
    assert "price of openai-chat:scripted is not known" in ttyl.run("--max-cost", "1", "go").stderr
