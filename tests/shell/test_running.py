"""Wirings, the summary, and what becomes of output."""

import gc
import os
import tracemalloc
from pathlib import Path

import jsonschema
import psutil
import pytest

from tests.support.engine import eventually
from ttyl.config import Config, ExecSettings
from ttyl.shell import process
from ttyl.shell.summary import SCHEMA

TERMINALS = "for fd in 0 1 2; do [ -t $fd ] && printf $fd; done; : 2>/dev/null </dev/tty && printf T; echo e >&2"


async def test_piped_wiring_keeps_the_streams_apart_and_has_a_terminal(engine):
    result = await engine().exec(TERMINALS)
    assert (result["stdout"], result["stderr"], result["pty"]) == ("0T", "e\n", False)


@pytest.mark.parametrize(("command", "options"), [(TERMINALS, {"interactive": True}), (f"{TERMINALS} || ssh -V", {})])
async def test_pty_wiring_merges_them(engine, command, options):
    result = await engine().exec(command, **options)
    assert (result["stdout"], result["stderr"], result["pty"]) == ("012Te\n", "", True)


async def test_without_a_pty_commands_run_on_pipes_and_read_end_of_file(engine, monkeypatch):
    monkeypatch.setattr(process, "pty_unavailable", lambda: "none here")
    tools = engine()
    result = await tools.exec(f"{TERMINALS}; read r || exit 3", interactive=True)
    assert (result["stdout"], result["stderr"], result["pty"], result["exit_code"]) == ("", "e\n", False, 3)
    assert (await tools.exec("sleep 90", timeout=0.1))["timed_out"]


async def test_a_command_has_its_own_session_and_default_signals(engine):
    result = await engine().exec("python -c 'import os; print(os.getsid(0))'; yes | head -1; echo ${PIPESTATUS[0]}")
    session, _, status = result["stdout"].split()
    assert int(session) != os.getsid(0) and status == "141"


async def test_a_batch_goes_on_after_a_failure_and_stops_at_a_timeout(engine):
    commands = ["exit 3", "kill -9 $$", "echo so far; sleep 90", "true"]
    summary = await engine().json("exec", command=commands, timeout=3)
    jsonschema.validate(summary, SCHEMA)
    failed, killed, slow, never = summary["commands"]
    assert (failed["exit_code"], failed["stdout"], failed["log_path"], killed["exit_code"]) == (3, "", None, 137)
    assert (slow["exit_code"], slow["timed_out"], slow["stdout"]) == (None, True, "so far\n")
    assert never["not_run"] and "stdout" not in never
    assert set(summary["legend"]) == {"timed_out", "not_run"}


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"command": " "}, "empty"),
        ({"command": "echo \0"}, "NUL"),
        ({"command": "echo \ud800"}, "no character"),
        ({"command": ": " + "x" * (1 << 17)}, "128 KiB"),
        ({"command": "true", "cwd": "absent"}, "does not exist"),
        ({"command": "true", "cwd": "~no-such-user"}, "does not exist"),
        ({"command": "true", "cwd": "x" * 5000}, "does not exist"),
    ],
)
async def test_a_bad_call_is_refused_with_the_cause(engine, arguments, complaint):
    assert complaint in (await engine().call("exec", **arguments)).text


@pytest.mark.parametrize(
    ("printed", "text"),
    [
        (r"\e[1;31mred\e[m \e]0;title\aok\n", "red ok\n"),
        (r"10%%\r50%%\r\e[K100%%\r\nnext\n", "100%\nnext\n"),
        (r"caf\xe9 \xff\n", "caf\ufffd \ufffd\n"),
        (r"one.txt\0two.txt\0", "one.txt␀two.txt␀"),
        (r"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "[binary output, 16 bytes]"),
    ],
)
async def test_the_model_gets_clean_text(engine, printed, text):
    assert (await engine().exec(f"printf '{printed}'"))["stdout"] == text


@pytest.mark.parametrize("characters", [1000, 700_000])
async def test_the_middle_is_clipped_on_character_boundaries(engine, characters):
    tools = engine(None, Config(exec=ExecSettings(clip_bytes=100)))
    result = await tools.exec(f"""python -c 'print("a" + "語" * {characters} + "z", end="")'""")
    clipped = 3 * (characters - 32)
    assert result["stdout"] == f"a{'語' * 16}\n[... {clipped} bytes clipped ...]\n{'語' * 16}z"
    assert result["clipped_bytes"] == clipped and not result["truncated"]
    assert Path(result["log_path"]).read_text() == f"a{'語' * characters}z"


@pytest.mark.parametrize("flood", ["yes", "tr '\\0' x </dev/zero"], ids=["lines", "one line"])
async def test_memory_stays_flat(engine, flood):
    tools = engine(None, Config(exec=ExecSettings(log_bytes=1000)))
    tools.bench.runner.around.channel.subscribe(lambda chunk: None)
    await tools.exec("true")
    tracemalloc.start()
    try:
        result = await tools.exec(f"{flood} | head -c 100000000")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result["clipped_bytes"] == 100_000_000 - 32 * 1024 and peak < 15_000_000


async def test_no_descriptor_is_leaked_or_inherited(engine):
    tools, me = engine(), psutil.Process()

    async def round_of_commands():
        for command in ("echo a", "read", "sleep 0.05 &"):
            for interactive in (False, True):
                await tools.exec(command, interactive=interactive, timeout=2)
        await tools.exec("sleep 90", timeout=0.05)

    gc.collect()
    before = me.num_fds()
    await round_of_commands()
    await eventually(lambda: me.num_fds() <= before, "descriptors to be closed")
    assert (await tools.exec("ls /dev/fd/"))["stdout"].split() == ["0", "1", "2", "3"]
