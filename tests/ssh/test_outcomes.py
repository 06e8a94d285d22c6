"""Every outcome of the summary, from a real sshd."""

import asyncio
import json
import socket
from pathlib import Path

import jsonschema
import pytest

from tests.ssh.conftest import run, summary_of
from tests.support.engine import Person, eventually
from tests.support.program import is_alive
from ttyl.config import Config, SshSettings
from ttyl.shell.summary import SCHEMA


async def test_each_command_has_its_own_shell_streams_and_code(engine):
    commands = ["x=1; cd /; echo out; echo err >&2; exit 3", 'printf "%s" "${x-unset} $PWD"', "true"]
    first, second, silent = (await summary_of(engine(), commands, cwd="/usr"))["commands"]
    assert (first["stdout"], first["stderr"], first["exit_code"], first["pty"]) == ("out\n", "err\n", 3, False)
    assert (second["stdout"], second["exit_code"]) == ("unset /usr", 0)
    assert (silent["stdout"], silent["stderr"], silent["exit_code"], silent["warning"]) == ("", "", 0, None)


async def test_a_commands_own_code_is_never_taken_for_a_failure_of_ours(engine):
    commands = ["exit 255", "exit 124", "kill -9 $$", "kill 0", "kill -INT $$", "if", "exit 148", "kill -TSTP $$"]
    summary = await summary_of(engine(), commands)
    assert [each["exit_code"] for each in summary["commands"]] == [255, 124, 137, 143, 130, 2, 148, 0]
    assert summary["legend"] == {}


async def test_output_streams_live(engine, sshd):
    made = engine()
    running = asyncio.create_task(run(made, "echo early; until [ -e go ]; do sleep 0.02; done", cwd="~"))
    await eventually(lambda: "early" in made.output)
    assert not running.done()
    (sshd.home / "go").touch()
    assert (await running)["exit_code"] == 0


async def test_long_output_is_clipped_and_whole_in_the_log(engine):
    result = await run(engine(), "seq 300000")
    assert result["clipped_bytes"] > 0 and not result["truncated"] and result["stdout"].endswith("300000\n")
    assert Path(result["log_path"]).read_text() == "".join(f"{number}\n" for number in range(1, 300001))


async def test_a_slow_reader_holds_the_output_back_and_loses_none(engine, sshd):
    made = engine()
    has_room = made.bench.runner.around.channel.has_room
    has_room.clear()
    running = asyncio.create_task(run(made, "head -c 30000000 /dev/zero | tr '\\0' x"))
    await eventually(lambda: made.chunks)
    await run(engine(), "true")  # time in which a flood would have come
    assert len(made.output) < 2_000_000
    has_room.set()
    assert (await running)["exit_code"] == 0 and len(made.output) == 30_000_000


async def test_past_the_transfer_cap_only_the_head_is_kept(engine):
    made = engine(None, Config(ssh=SshSettings(transfer_bytes=100_000)))
    cut, rest = (await summary_of(made, ["seq 999999999999", "true"]))["commands"]
    assert cut["truncated"] and cut["exit_code"] is None and "100000 bytes" in cut["warning"]
    assert cut["stdout"].startswith("1\n2\n") and "clipped" not in cut["stdout"]
    assert rest["not_run"]


async def test_a_timeout_that_the_host_carries_out_reports_a_code(engine, sshd):
    made = engine()
    await run(made, "true")
    stubborn = "trap '' TERM HUP; sleep 300 & echo $!; set -m; sleep 300 & echo $!; wait"
    result, rest = (await summary_of(made, [stubborn, "touch ~/ran"], timeout=1))["commands"]
    assert (result["timed_out"], result["exit_code"]) == (True, 124) and "confirmed" in result["warning"]
    assert [is_alive(pid) for pid in result["stdout"].split()] == [False, False]
    assert rest["not_run"] and "stdout" not in rest and not (sshd.home / "ran").exists()
    assert (await run(made, "echo again"))["stdout"] == "again\n" and sshd.connections == 1


async def test_a_timeout_on_a_silent_host_has_no_code_and_says_so(engine, sshd):
    made = engine()
    await run(made, "true")
    running = asyncio.create_task(run(made, "echo partial; sleep 300", timeout=2))
    await eventually(lambda: "partial" in made.output)
    sshd.freeze()
    result = await running
    assert (result["timed_out"], result["exit_code"], result["stdout"]) == (True, None, "partial\n")
    assert "may still be running" in result["warning"]
    assert (await run(made, "echo again"))["stdout"] == "again\n"


def test_the_deadline_covers_a_listener_that_stays_silent(ttyl, sshd, client):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client.add("mute", sshd, Port=listener.getsockname()[1])
        done = ttyl.run("exec", "--json", "--host", "mute", "--timeout", "0.5", "true", "true")
    summary = json.loads(done.stdout)
    jsonschema.validate(summary, SCHEMA)
    first, second = summary["commands"]
    assert done.returncode == 124 and first["timed_out"] and first["not_run"] and "stdout" not in first
    assert second["not_run"] and not second["timed_out"]
    assert not ttyl.processes()


async def test_a_connection_cut_mid_command_interrupts_it_and_nothing_is_sent_twice(engine, sshd):
    made = engine()
    running = asyncio.create_task(summary_of(made, ["echo once >>~/runs; echo partial; sleep 300", "true"]))
    await eventually(lambda: "partial\n" in made.output)
    sshd.cut()
    summary = await running
    cut, rest = summary["commands"]
    assert (cut["exit_code"], cut["timed_out"], cut["not_run"], cut["stdout"]) == (None, False, False, "partial\n")
    assert "was lost" in cut["warning"] and "interrupted" in summary["legend"] and rest["not_run"]
    assert (await run(made, "cat ~/runs"))["stdout"] == "once\n"


async def test_a_cancel_ends_the_remote_processes(engine):
    made = engine()
    running = asyncio.create_task(made.call("ssh_exec", host="box", command=["sleep 300 & echo pid $!; wait", "true"]))
    await eventually(lambda: any(chunk.kind == "output" for chunk in made.chunks))
    running.cancel()
    await asyncio.wait([running])
    summary = json.loads(made.events[-1].result.text)
    jsonschema.validate(summary, SCHEMA)
    cancelled, rest = summary["commands"]
    assert cancelled["exit_code"] is None and "confirmed" in cancelled["warning"] and rest["not_run"]
    assert "interrupted" in summary["legend"] and not is_alive(cancelled["stdout"].split()[1])


async def test_a_bad_cwd_stops_the_command(engine, sshd):
    result = await run(engine(), "echo; touch ~/ran", cwd="/no/such folder")
    assert result["exit_code"] == 1 and "/no/such folder" in result["stderr"] and not (sshd.home / "ran").exists()


@pytest.mark.parametrize("name", ['it\'s "$(touch ran)" `x`\n;*\\', "-", "-P", "~x y", "naïve 日本"])
async def test_the_cwd_is_data(engine, sshd, name):
    (sshd.home / name).mkdir()
    made = engine()
    for cwd in (f"{sshd.home}/{name}", f"~/{name}"):
        assert (await run(made, "pwd", cwd=cwd))["stdout"] == f"{sshd.home}/{name}\n"


async def test_a_command_is_data_up_to_the_limit(engine):
    text = "'\"\\$`!\x1e\x1f é" * 9000
    result = await run(engine(), f"wc -c <<'END'\n{text}\nEND")
    assert int(result["stdout"]) == len(text.encode()) + 1


async def test_what_a_command_leaves_behind_lives_on_and_stays_out_of_the_next(engine, sshd):
    made = engine()
    chatter = "(until [ -e ~/stop ]; do echo noise || exit; sleep 0.01; done; touch ~/survived) & echo done"
    first, second = (await summary_of(made, [chatter, "sleep 0.2; echo clean; touch ~/stop"]))["commands"]
    assert first["exit_code"] == 0 and second["stdout"] == "clean\n"
    await eventually((sshd.home / "survived").exists)


async def test_calls_side_by_side_keep_their_output_apart(engine, sshd):
    made = engine(Person())
    results = await asyncio.gather(*(run(made, f"sleep 0.1; echo {number}") for number in range(7)))
    assert [each["stdout"] for each in results] == [f"{number}\n" for number in range(7)]


def test_ttyl_exec_streams_through_and_exits_with_the_last_code(ttyl):
    done = ttyl.run("exec", "--host", "box", "printf 'a\\377'; echo b >&2", "exit 7", text=False)
    assert (done.stdout, done.stderr, done.returncode) == (b"a\xff", b"b\n", 7)
