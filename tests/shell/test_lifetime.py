"""Nothing hangs, and nothing lingers."""

import asyncio
import json
import signal
import sys
from contextlib import suppress

import pytest

from tests.support.engine import eventually
from tests.support.terminal import until

ESCAPE = 'python -c \'import os, time; os.fork() and os._exit(0); os.setsid(); open("c", "w"); time.sleep(90)\''
FAMILY = (
    "(trap '' TERM HUP; touch a; sleep 90) & set -m; (touch b; sleep 90) & kill -STOP $!; touch b; "
    f"{ESCAPE if sys.platform == 'linux' else 'touch c'}; echo started; sleep 90"
)


def has_started(workspace):
    return all((workspace / name).exists() for name in "abc")


@pytest.mark.parametrize("interactive", [False, True])
async def test_a_cancel_ends_every_process_and_reports_the_output(engine, ttyl, workspace, interactive):
    tools = engine()
    call = asyncio.create_task(tools.call("exec", command=[FAMILY, "true"], interactive=interactive))
    await eventually(lambda: has_started(workspace) and "started\n" in tools.output.replace("\r", ""))
    call.cancel()
    with suppress(asyncio.CancelledError):
        await call
    assert not ttyl.processes()
    summary = json.loads(tools.events[-1].result.text)
    first, second = summary["commands"]
    assert (first["exit_code"], first["not_run"], first["timed_out"]) == (None, False, False)
    assert "started" in first["stdout"] and second["not_run"] and "interrupted" in summary["legend"]


async def test_a_timeout_sends_term_first_and_leaves_nothing(engine, ttyl):
    result = await engine().exec(f"trap 'echo cleaning up; exit' TERM; ({FAMILY}) & wait", timeout=3)
    assert result["timed_out"] and "cleaning up" in result["stdout"] and not ttyl.processes()


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name)
def test_nothing_outlives_ttyl(ttyl, workspace, ending):
    with ttyl.popen("exec", FAMILY) as process:
        until(lambda: has_started(workspace))
        process.send_signal(ending)
        process.communicate()
    until(lambda: not ttyl.processes(), lambda: f"{ttyl.processes()} to end")


@pytest.mark.parametrize("child", ["sleep 90 &", "nohup sleep 90 &", "while :; do echo noise; sleep 0.01; done &"])
async def test_a_command_ends_with_its_shell_and_its_children_with_ttyl(engine, ttyl, child):
    tools = engine()
    result = await tools.exec(f"{child} echo started")
    assert result["exit_code"] == 0 and "started" in result["stdout"] and ttyl.processes()
    await tools.bench.close()
    assert not ttyl.processes()


async def test_a_command_that_kills_its_own_group_or_its_parent_is_reported(engine, ttyl):
    tools = engine()
    assert (await tools.exec("kill 0"))["exit_code"] == 143
    assert (await tools.exec("trap '' HUP; kill -9 $PPID; sleep 90"))["exit_code"] == 137
    await tools.bench.close()
    assert not ttyl.processes()


async def test_closed_output_does_not_end_a_command(engine):
    assert (await engine().exec("exec >&- 2>&- <&-; sleep 0.2; exit 4"))["exit_code"] == 4
