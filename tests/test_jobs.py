"""Local jobs, and the tools that work on them."""

import asyncio
import json
import shlex
import sys

import jsonschema
import pytest

from tests.support.engine import Person, eventually
from tests.support.program import is_alive
from ttyl.approvals import Approval, PermissionAsk, PromptAsk, Reply
from ttyl.config import Config, ExecSettings

UNTIL_GO = "until [ -e go ]; do sleep 0.01; done"
REPL = f"{shlex.quote(sys.executable)} -Iqc 'import code; code.interact(banner=\"\")'"


async def start(made, command, **arguments):
    return (await made.json("exec", command=command, detach=True, **arguments))["job_id"]


async def answer(made, tool, **arguments):
    given = await made.json(tool, **arguments)
    jsonschema.validate(given, made.toolbox.tools[tool].output_schema)
    return given


async def printed(made, job_id, text):
    while text not in (job := await answer(made, "job_wait", job_id=job_id, timeout=0.01))["output"]:
        await asyncio.sleep(0.005)
    return job


def in_a_turn(made):
    made.bench.runner.around.agent_attending = True
    return made


async def test_jobs_are_listed_with_their_states(engine):
    made = engine()
    assert await answer(made, "job_list") == {"jobs": []}
    slow, quick = await start(made, "sleep 300"), await start(made, "echo hi; exit 3")
    await made.call("job_wait", job_id=quick)
    jobs = (await answer(made, "job_list"))["jobs"]
    assert [(job["job_id"], job["state"], job["exit_code"], job["output_bytes"]) for job in jobs] == [
        (slow, "running", None, 0),
        (quick, "finished", 3, 3),
    ]
    assert made.output == ""
    unknown = await made.call("job_read", job_id="j9")
    assert unknown.status == "failed" and f"Jobs: {slow}, {quick}" in unknown.text


@pytest.mark.parametrize("piece", [7, 8, 50])
async def test_reading_from_offset_to_offset_gives_the_whole_output(engine, piece):
    made = engine(None, Config(exec=ExecSettings(clip_bytes=piece)))
    text = "naïve 日本語 🙂\n" * 9
    job_id = await start(made, f"printf '{text}'")
    end = (await answer(made, "job_wait", job_id=job_id))["output"]
    assert end and text.endswith(end)
    read, offset = "", 0
    while (job := await answer(made, "job_read", job_id=job_id, offset=offset))["output"]:
        read, offset = read + job["output"], job["next_offset"]
    assert (read, offset) == (text, len(text.encode()))
    assert (await answer(made, "job_read", job_id=job_id, offset=10**30))["output"] == ""


async def test_a_character_that_is_half_written_waits_for_its_rest(engine, workspace):
    made = engine()
    job_id = await start(made, rf"printf 'a\303'; {UNTIL_GO}; printf '\251\303'")
    early = await printed(made, job_id, "a")
    assert (early["output"], early["next_offset"]) == ("a", 1)
    (workspace / "go").touch()
    late = await answer(made, "job_wait", job_id=job_id, offset=1)
    assert (late["output"], late["next_offset"]) == ("é\ufffd", 4)


async def test_a_capped_or_removed_log_is_said_to_be_so(engine):
    made = engine(None, Config(exec=ExecSettings(log_bytes=10)))
    job_id = await start(made, "seq 100")
    assert "cap of 10 bytes" in (await answer(made, "job_wait", job_id=job_id))["warning"]
    made.bench.runner.jobs.get(job_id).log_path.unlink()
    assert "log has been removed" in (await made.call("job_read", job_id=job_id)).text


async def test_waiting_ends_at_the_timeout_a_question_or_the_end(engine, workspace):
    made = in_a_turn(engine())
    job_id = await start(made, f"{UNTIL_GO}; read -p 'Name? ' name; echo hello $name", timeout=0.01)
    assert (await answer(made, "job_wait", job_id=job_id, timeout=0.1))["state"] == "running"
    (workspace / "go").touch()
    assert (await answer(made, "job_wait", job_id=job_id))["pending_prompt"] == "Name?"
    ended = await answer(made, "job_type", job_id=job_id, text="Ada", timeout=30)
    assert (ended["exit_code"], ended["output"], ended["pending_prompt"]) == (0, "Ada\nhello Ada\n", None)
    assert "has ended" in (await made.call("job_type", job_id=job_id, text="more")).text


async def test_typing_into_a_repl_needs_permission(engine):
    person = Person(Approval(True), Approval(False, reason="no"), Approval(True, remember="conversation"))
    made = in_a_turn(engine(person, yes=False))
    job_id = await start(made, REPL, interactive=True)
    await made.call("job_wait", job_id=job_id)
    assert (await made.call("job_type", job_id=job_id, text="x = 1")).status == "denied"
    assert "NameError" in (await answer(made, "job_type", job_id=job_id, text="x", timeout=30))["output"]
    reply = await answer(made, "job_type", job_id=job_id, text="6 * 7", timeout=30)
    assert (reply["output"], reply["pending_prompt"]) == ("6 * 7\n42\n>>> ", ">>>")
    assert [ask.subject for ask in person.asks[1:]] == ["x = 1", "x"]
    ended = await answer(made, "job_type", job_id=job_id, text="\x04", enter=False, timeout=30)
    assert ended["exit_code"] == 0


async def test_a_secret_prompt_is_the_users_even_in_a_turn(engine):
    person = Person(Approval(True))
    made = in_a_turn(engine(person, yes=False))
    job_id = await start(made, 'read -s -p "Password: " word; echo "<$word>"; touch x')
    await eventually(lambda: len(person.asks) == 2)
    refused = await made.call("job_type", job_id=job_id, text="guess")
    assert refused.status == "failed" and "only the user" in refused.text
    person.answers.append(Reply("answer", "hunter2!"))
    assert (await answer(made, "job_wait", job_id=job_id))["output"].endswith("<[redacted]>\n")
    assert [type(ask) for ask in person.asks] == [PermissionAsk, PromptAsk]


async def test_stopping_ends_the_whole_tree_and_withdraws_its_question(engine):
    person = Person()
    made = engine(person)
    job_id = await start(made, "set -m; sleep 300 & echo $$ $!; read -p 'Sure? ' a")
    await eventually(lambda: person.asks)
    stopped = await answer(made, "job_stop", job_id=job_id)
    assert (
        stopped["state"] == "finished"
        and [is_alive(pid) for pid in stopped["output"].split() if pid.isdigit()] == [False] * 2
    )
    await eventually(lambda: person.withdrawn)
    assert (await answer(made, "job_stop", job_id=job_id))["state"] == "finished"


async def test_a_jobs_question_goes_to_the_user_once_the_turn_is_over(engine):
    person = Person(Reply("answer", "Ada"))
    made = in_a_turn(engine(person))
    job_id = await start(made, "read -p 'Name? ' name; echo hello $name")
    assert (await answer(made, "job_wait", job_id=job_id))["pending_prompt"] == "Name?" and not person.asks
    made.bench.runner.around.agent_attending = False
    await printed(made, job_id, "hello Ada")
    assert [(ask.prompt, ask.can_delegate) for ask in person.asks] == [("Name?", False)]


async def test_with_nobody_to_ask_a_job_goes_on_waiting(engine):
    made = engine()
    job_id = await start(made, "read -p 'Name? ' name; echo hello $name")
    await made.call("job_wait", job_id=job_id)
    await made.exec("sleep 0.2")
    assert (await answer(made, "job_type", job_id=job_id, text="Ada", timeout=30))["exit_code"] == 0


async def test_letting_the_agent_answer_allows_that_one_answer(engine):
    person = Person(Approval(True), Reply("delegate"), Approval(False))
    made = in_a_turn(engine(person, yes=False))
    summary = await made.json("exec", command=["read -p 'First? ' a; read -p 'Second? ' b; touch x", "true"])
    asked, rest = summary["commands"]
    assert asked["pending_prompt"] == "First?" and "job_type" in asked["warning"] and rest["not_run"]
    job_id = summary["job_id"]
    assert (await answer(made, "job_type", job_id=job_id, text="1", timeout=30))["pending_prompt"] == "Second?"
    assert (await made.call("job_type", job_id=job_id, text="2")).status == "denied"


async def test_leave_to_answer_one_question_does_not_pass_to_the_next(engine):
    person = Person(Approval(True), Reply("delegate"), Approval(False))
    made = in_a_turn(engine(person, yes=False))
    job_id = (await made.json("exec", command="read -p 'First? ' a; read -p 'Second? ' b; touch x"))["job_id"]
    running = made.bench.runner.jobs.get(job_id).running
    running.terminal.type("the user after all\r")
    await eventually(lambda: running.detector.wait and running.detector.wait.prompt == "Second?")
    assert (await made.call("job_type", job_id=job_id, text="2")).status == "denied"


async def test_a_running_command_moves_to_the_background_and_loses_nothing(engine, workspace):
    made = engine()
    call = asyncio.create_task(made.call("exec", command=f"echo before; {UNTIL_GO}; echo after"))
    await eventually(lambda: "before" in made.output)
    made.bench.runner.running[0].move_to_background()
    summary = json.loads((await call).text)
    assert (summary["commands"][0]["stdout"], summary["commands"][0]["exit_code"]) == ("before\n", None)
    (workspace / "go").touch()
    job = await answer(made, "job_wait", job_id=summary["job_id"])
    assert (job["output"], job["exit_code"], made.output) == ("before\nafter\n", 0, "before\n")


async def test_jobs_end_with_ttyl_unless_they_are_kept(engine, workspace):
    made = engine()
    ids = [await start(made, f"echo $$; {UNTIL_GO}; echo later") for _ in range(2)]
    plain, kept = [(await printed(made, job_id, "\n"))["output"] for job_id in ids]
    job = made.bench.runner.jobs.get(ids[1])
    job.kept = True
    try:
        await made.bench.close()
        assert not is_alive(plain) and is_alive(kept)
    finally:
        (workspace / "go").touch()
    await eventually(lambda: "later" in job.log_path.read_text() and not is_alive(kept))
