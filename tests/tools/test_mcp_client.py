import asyncio
import json
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.engine import Person, eventually
from tests.support.model import call
from tests.support.terminal import until
from ttyl.approvals import Approval
from ttyl.config import Config, ExecSettings, McpServer
from ttyl.events import Notice
from ttyl.tools import mcp_tools
from ttyl.tools.kit import Extensions

SAMPLE = str(Path(__file__).with_name("sample_mcp_server.py"))
STDIO = McpServer(sys.executable, (SAMPLE,))


@pytest.fixture
def connected(kit, monkeypatch):
    monkeypatch.setattr(mcp_tools, "WAIT_SECONDS", 100)  # a busy machine is no failure

    async def connect(server, *arguments, **options):
        engine = kit(*arguments, config=Config(mcp={"s": server}), **options)
        engine.extensions = Extensions(engine.toolbox)
        await engine.extensions.ready(engine.events.append)
        return engine

    return connect


def notices(engine):
    return [event.text for event in engine.events if isinstance(event, Notice)]


def test_a_server_sees_neither_the_keys_nor_the_terminal_and_ends_with_ttyl(ttyl, model):
    ttyl.env |= {"MY_TOKEN": "granted", "OTHER_TOKEN": "withheld"}
    ttyl.configure(f'[mcp.s]\ncommand = "{sys.executable}"\nargs = ["{SAMPLE}"]\nenv = {{ GIVEN = "${{MY_TOKEN}}" }}')

    def look_around(request):
        names = [tool["function"]["name"] for tool in request["tools"]]
        return next((call(name) for name in names if name.startswith("mcp__s__look_around")), "no tools yet")

    model.fallback = lambda request: "finished" if request["messages"][-1]["role"] == "tool" else look_around(request)
    pane = ttyl.pane("--no-tui", "--yes")
    for turn in range(1, 10):  # on a busy machine the server may miss the first turn
        pane.send("go\r")
        until(lambda turn=turn: pane.text.count("›") > turn)
        if "finished" in pane.text:
            break
    pane.send("/quit\r")
    assert pane.exit_status() == 0
    seen = model.results()[0]
    assert seen["tty"] is False and seen["env"]["GIVEN"] == "granted"
    assert not {"OPENAI_API_KEY", "OTHER_TOKEN"} & seen["env"].keys()
    assert b"NOISE" not in pane.raw and b"Traceback" not in pane.raw
    assert not ttyl.processes()


def test_the_sdk_is_not_imported_without_a_server(ttyl):
    ttyl.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = {line.rpartition("|")[2].strip() for line in ttyl.run("hello").stderr.splitlines()}
    assert "ttyl.tools.kit" in imported and not {"mcp", "ttyl.tools.custom", "ttyl.tools.diffs"} & imported


async def test_calls_ask_first_and_answer_within_limits(connected):
    person = Person(Approval(False), Approval(True, "conversation"), *[Approval(True)] * 3)
    engine = await connected(STDIO, person, yes=False)
    assert (await engine.call("mcp__s__add", a=1, b=2)).status == "denied"
    assert json.loads(person.asks[0].subject) == {"a": 1, "b": 2} and person.asks[0].patterns == ("tool(mcp__s__add)",)
    assert [(await engine.call("mcp__s__add", a=1, b=b)).text for b in (2, 3)] == ["3", "4"]
    assert len(person.asks) == 2
    assert (await engine.call("mcp__s__picture")).images[0].media_type == "image/png"
    assert len((await engine.call("mcp__s__flood")).text) < 33_000
    assert (await engine.call("mcp__s__fail")).status == "failed"


async def test_a_turn_survives_a_server_that_hangs_or_dies(connected):
    engine = await connected(STDIO)
    patient = engine.bench.config
    engine.bench.config = Config(exec=ExecSettings(timeout=0.1))
    assert "no answer in 0.1 s" in (await engine.call("mcp__s__hang")).text
    engine.bench.config = patient
    hanging = asyncio.create_task(engine.call("mcp__s__hang"))
    await asyncio.sleep(0)
    hanging.cancel()
    await asyncio.wait([hanging])
    assert "out of luck" in (await engine.call("mcp__s__die")).text
    assert len(notices(engine)) == 2
    assert (await engine.call("mcp__s__add", a=1, b=1)).text == "2"


async def test_a_server_that_never_starts_is_not_waited_for(connected, monkeypatch, workspace):
    monkeypatch.setattr(mcp_tools, "WAIT_SECONDS", 0)
    engine = await connected(McpServer("sh", ("-c", "echo $$ > pid; exec sleep 1000")))
    await engine.extensions.ready(engine.events.append)
    assert notices(engine) == ["The MCP server s is still starting. Its tools join a later turn."]
    pid = await eventually(lambda: (workspace / "pid").exists() and (workspace / "pid").read_text())
    await engine.bench.resources.aclose()
    assert not psutil.pid_exists(int(pid))


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        (McpServer("no-such-program"), "no-such-program"),
        (McpServer("sh", ("-c", "echo no licence >&2")), "no licence"),
        (McpServer("sh", env={"KEY": "${UNSET}"}), "UNSET is not set"),
        (McpServer("sh", env={"KEY": "${OPENAI_API_KEY}"}), "model keys"),
    ],
)
async def test_a_server_that_fails_gives_one_notice(connected, server, cause):
    engine = await connected(server)
    await engine.extensions.ready(engine.events.append)
    (notice,) = notices(engine)
    assert cause in notice


async def test_http(connected, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "granted")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, descriptor = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", listener.fileno()
        process = subprocess.Popen([sys.executable, SAMPLE, str(descriptor)], pass_fds=[descriptor])
    try:
        assert "not available" in notices(await connected(McpServer(url=f"{url}/wrong")))[0]
        engine = await connected(McpServer(url=url, headers={"Authorization": "Bearer ${MY_TOKEN}"}))
        assert (await engine.call("mcp__s__header")).text == "Bearer granted"
        assert "has stopped" in (await engine.call("mcp__s__die")).text
        assert "not available" in (await engine.call("mcp__s__add", a=1, b=1)).text
    finally:
        process.kill()
        process.wait()


def test_a_server_needs_a_command_or_a_url(ttyl):
    ttyl.configure("[mcp.s]\nargs = []")
    done = ttyl.run("hello")
    assert done.returncode == 2 and "`mcp.s` in the config needs either `command` or `url`" in done.stderr


async def test_a_token_that_a_server_prints_back_is_struck(connected, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "a-token-of-some-length")
    (notice,) = notices(await connected(McpServer("sh", ("-c", "echo bad token $T >&2"), {"T": "${MY_TOKEN}"})))
    assert notice.endswith("bad token [redacted].")
