import asyncio
import json

import jsonschema
import pytest
from mcp_types import ElicitResult, ErrorData

from tests.servers.clients import ASKS_FOR_SECRET, SECRET, SECRET_ARRIVED, Progress, mcp_client
from tests.support.engine import eventually
from tests.support.sshd import loopback_ssh

both_generations = pytest.mark.parametrize("mode", ["auto", "legacy"])
ASKS_FOR_NAME = "read -rp 'Name: ' name; echo \"hello $name\""


class User:
    """Fills in forms with `answers` in order. None declines."""

    def __init__(self, *answers):
        self.answers, self.messages = list(answers), []

    async def __call__(self, context, params):
        self.messages.append(params.message)
        answer = self.answers.pop(0)
        if isinstance(answer, ErrorData):
            return answer
        (field,) = params.requested_schema["properties"]
        return (
            ElicitResult(action="decline") if answer is None else ElicitResult(action="accept", content={field: answer})
        )


async def call(client, tool, progress=None, **arguments):
    return (await client.call_tool(tool, arguments, progress_callback=progress)).structured_content


async def run(client, command, progress=None, **arguments):
    return (await call(client, "exec", progress, command=command, **arguments))["commands"][0]


@both_generations
async def test_output_rides_in_a_result_that_fits_its_schema(ttyl, mode):
    async with mcp_client(ttyl, mode=mode) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        result = await client.call_tool("exec", {"command": ["printf 'caf\\xe9'; echo bad >&2; exit 3", "pwd"]})
        invalid = await client.call_tool("exec", {"command": 7})
        unknown = await client.call_tool("nothing", {})
        assert client.server_info.name == "ttyl"
    assert {"exec", "ssh_exec", "job_list", "job_read", "job_wait", "job_type", "job_stop"} <= tools.keys()
    assert all(tool.output_schema for tool in tools.values())
    jsonschema.validate(result.structured_content, tools["exec"].output_schema)
    first, second = result.structured_content["commands"]
    assert (first["stdout"], first["stderr"], first["exit_code"]) == ("caf\ufffd", "bad\n", 3)
    assert second["stdout"] == f"{ttyl.workspace}\n"
    assert json.loads(result.content[0].text) == result.structured_content and not result.is_error
    assert invalid.is_error and "`command` must be" in invalid.content[0].text
    assert unknown.is_error and "no tool called 'nothing'" in unknown.content[0].text


async def test_the_guard_holds_and_nothing_else_asks(ttyl):
    async with mcp_client(ttyl) as client:
        blocked = await client.call_tool("exec", {"command": ["touch first", "dd if=/dev/zero of=/dev/sdzz count=0"]})
        await run(client, "touch second")
    first, second = blocked.structured_content["commands"]
    assert blocked.is_error and first["not_run"] and second["blocked"]
    assert [path.name for path in ttyl.workspace.iterdir()] == ["second"]


@both_generations
async def test_concurrent_calls_report_their_own_progress_while_they_run(ttyl, mode):
    progress = {"apple": Progress(), "pear": Progress()}
    async with mcp_client(ttyl, mode=mode) as client:
        script = "seq -f {}%g 50000; until [ -e go ]; do sleep 0.02; done"
        calls = asyncio.gather(*(run(client, script.format(word), progress[word]) for word in progress))
        await eventually(lambda: all(f"{word}50000" in progress[word].text for word in progress))
        (ttyl.workspace / "go").touch()
        apple, pear = await calls
    assert "pear" not in progress["apple"].text + apple["stdout"]
    assert "apple" not in progress["pear"].text + pear["stdout"]
    numbers = [number for number, _ in progress["apple"]]
    assert numbers == sorted(set(numbers))
    assert max(len(message) for _, message in progress["apple"]) < 5000


@both_generations
async def test_cancel_ends_the_process_tree_and_the_server_goes_on(ttyl, mode):
    async with mcp_client(ttyl, mode=mode) as client:
        running = asyncio.create_task(run(client, "(trap '' TERM; sleep 300) & sleep 300"))
        await eventually(lambda: len(ttyl.processes("sleep")) == 2)
        running.cancel()
        await eventually(lambda: not ttyl.processes("sleep"))
        assert (await run(client, "echo next"))["stdout"] == "next\n"


@both_generations
async def test_ordinary_questions_go_by_elicitation(ttyl, mode):
    user = User("Ada", "Grace\nextra", "y", None)
    async with mcp_client(ttyl, mode=mode, elicitation_callback=user) as client:
        twice = await run(client, f"echo run >> runs; {ASKS_FOR_NAME}; {ASKS_FOR_NAME}")
        key = await run(client, "read -rn1 -p 'Go on? [y/N] ' key; echo \"key $key\"")
        declined = await run(client, ASKS_FOR_NAME)
    assert twice["stdout"] == "hello Ada\nhello Grace extra\n"
    assert (ttyl.workspace / "runs").read_text() == "run\n"
    assert key["stdout"] == "key y\n"
    assert declined["prompt_declined"] and declined["pending_prompt"] == "Name:"
    assert "Name:" in user.messages[0]


async def test_questions_past_the_clients_round_limit_go_to_ttyl_answer(ttyl):
    pane = ttyl.pane("answer")
    async with mcp_client(ttyl, elicitation_callback=User(*"abcdefghij")) as client:
        running = asyncio.create_task(
            run(client, 'for n in {1..11}; do read -rp "Q$n: " a; all+=$a; done; printf $all')
        )
        await eventually(lambda: "\nQ11:" in pane.text)
        pane.send("k\r")
        assert (await running)["stdout"] == "abcdefghijk"


async def test_an_answer_to_a_call_that_is_over_runs_nothing(ttyl):
    async with mcp_client(ttyl) as client:
        result = await client.session.call_tool("exec", {"command": "touch again"}, request_state="gone")
    assert result.is_error and not (ttyl.workspace / "again").exists()


async def test_a_failed_elicitation_falls_back_to_ttyl_answer(ttyl):
    ttyl.configure("[prompts]\nexpiry = 1")
    progress = Progress()
    async with mcp_client(ttyl, mode="legacy", elicitation_callback=User(ErrorData(code=1, message="no"))) as client:
        result = await run(client, ASKS_FOR_NAME, progress)
    assert result["timed_out"] and result["pending_prompt"] == "Name:"
    assert "`ttyl answer`" in progress.text and "`ttyl answer`" in result["warning"]


@both_generations
async def test_a_secret_never_travels_over_mcp_and_holds_up_no_other_question(ttyl, mode):
    user, progress = User("Ada"), Progress()
    async with mcp_client(ttyl, mode=mode, elicitation_callback=user) as client:
        running = asyncio.create_task(run(client, ASKS_FOR_SECRET, progress))
        await eventually(lambda: "`ttyl answer`" in progress.text)
        pane = ttyl.pane("answer")
        await eventually(lambda: "\nPassword:" in pane.text)
        assert (await run(client, ASKS_FOR_NAME))["stdout"] == "hello Ada\n"
        pane.send(f"{SECRET}\r")
        assert SECRET_ARRIVED in (await running)["stdout"]
    assert len(user.messages) == 1
    assert SECRET not in pane.text and not ttyl.files_holding(SECRET)


async def test_with_nobody_at_ttyl_answer_a_call_returns_as_a_job_that_still_waits(ttyl):
    async with mcp_client(ttyl) as client:
        plain, secret = await asyncio.gather(
            call(client, "exec", command=ASKS_FOR_NAME), call(client, "exec", command=ASKS_FOR_SECRET)
        )
        for summary, prompt in ((plain, "Name:"), (secret, "Password:")):
            assert summary["commands"][0]["pending_prompt"] == prompt
            assert "`ttyl answer`" in summary["commands"][0]["warning"]
        assert "hello Ada" in (await call(client, "job_type", job_id=plain["job_id"], text="Ada"))["output"]
        refused = await client.call_tool("job_type", {"job_id": secret["job_id"], "text": "guess"})
        assert refused.is_error and "only the user" in refused.content[0].text
        assert "`ttyl answer`" in (await call(client, "job_read", job_id=secret["job_id"]))["warning"]

        pane = ttyl.pane("answer")
        await eventually(lambda: "\nPassword:" in pane.text)
        pane.send(f"{SECRET}\r")
        assert SECRET_ARRIVED in (await call(client, "job_wait", job_id=secret["job_id"]))["output"]


async def test_a_jobs_plain_questions_are_the_agents(ttyl):
    user = User()
    async with mcp_client(ttyl, elicitation_callback=user) as client:
        job = (await call(client, "exec", command=ASKS_FOR_NAME, detach=True))["job_id"]
        assert (await call(client, "job_wait", job_id=job))["pending_prompt"] == "Name:"
        assert "hello Ada" in (await call(client, "job_type", job_id=job, text="Ada"))["output"]
    assert not user.messages


@both_generations
async def test_what_the_guard_doubts_runs_only_if_the_user_says_so(ttyl, mode):
    (ttyl.workspace / "name").write_text("made")
    doubtful = 'dd if=/dev/null of="$(cat name)"'
    user = User(None, False, True)
    async with mcp_client(ttyl, mode=mode, elicitation_callback=user) as client:
        for allowed in (False, False, True):
            assert (await run(client, doubtful))["blocked"] != allowed
            assert (ttyl.workspace / "made").exists() == allowed
    assert doubtful in user.messages[0]


async def test_a_login_that_nobody_attends_fails_soon_and_works_once_somebody_does(ttyl):
    with loopback_ssh() as (sshd, ssh):
        ssh.add("new", sshd, known=False)
        ttyl.env["PATH"] = f"{ssh.bin}:{ttyl.env['PATH']}"
        async with mcp_client(ttyl) as client:
            (unattended,) = (await call(client, "ssh_exec", host="new", command="echo there"))["commands"]
            assert unattended["not_run"] and "yes/no" in unattended["pending_prompt"]
            assert "`ttyl answer`" in unattended["warning"]

            pane = ttyl.pane("answer")
            running = asyncio.create_task(call(client, "ssh_exec", Progress(), host="new", command="echo there"))
            await eventually(lambda: "Are you sure" in pane.text)
            pane.send("yes\r")
            assert (await running)["commands"][0]["stdout"] == "there\n"
