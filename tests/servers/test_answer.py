import asyncio
import re
import shlex
import stat
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.servers.clients import ASKS_FOR_SECRET, SECRET, SECRET_ARRIVED, Editor, Progress, acp_client, mcp_client
from tests.servers.test_mcp import run
from tests.support.engine import eventually
from tests.support.terminal import ctrl
from ttyl.surfaces.serving.link import Link, socket_folders, socket_name

FULL_SCREEN = """
import curses, os
def main(screen):
    keys = ""
    while not keys.endswith("q"):
        screen.addstr(0, 0, f"{os.get_terminal_size().columns} wide, keys <{keys}>")
        key = screen.getch()
        keys += "^" if key == curses.KEY_UP else chr(key) if 32 < key < 127 else ""
    return keys
print("typed", curses.wrapper(main))
"""


def sockets(ttyl):
    return list(Path(ttyl.env["XDG_RUNTIME_DIR"]).glob("*/ask-*"))


def test_it_needs_a_terminal(ttyl):
    done = ttyl.run("answer")
    assert done.returncode == 2 and "needs a terminal" in done.stderr


def test_it_looks_where_a_server_with_a_scrubbed_environment_listens(scratch_env, monkeypatch):
    searched, name = socket_folders(), socket_name(1)
    for variable in [variable for variable in scratch_env if variable.startswith("XDG_")]:
        monkeypatch.delenv(variable)
    assert socket_folders()[0] in searched[1:] and socket_name(1) == name


async def test_one_terminal_answers_every_server_in_turn(ttyl):
    pane = ttyl.pane("answer")
    pane.wait("Waiting for `ttyl mcp` or `ttyl acp` to start")
    pane.send("too-early\r")
    async with mcp_client(ttyl) as client, acp_client(ttyl, Editor()) as editor:
        await eventually(lambda: "2 servers" in pane.text)
        modes = {stat.S_IMODE(each.stat().st_mode) for path in sockets(ttyl) for each in (path, path.parent)}
        assert modes == {0o600, 0o700}
        session = await editor.new()
        first = asyncio.create_task(run(client, f"echo context; {ASKS_FOR_SECRET}"))
        await eventually(lambda: "\nPassword:" in pane.text)
        second = asyncio.create_task(editor.prompt(session, "!read -rsp 'Passphrase: '"))
        await eventually(lambda: "`ttyl answer`" in editor.said(session))
        pane.send(f"{SECRET}\r")
        assert SECRET_ARRIVED in (await first)["stdout"]
        await eventually(lambda: "\nPassphrase:" in pane.text)
        pane.send(ctrl("c"))
        await second
        assert "question declined" in editor.cards(session)[-1]
    assert "| context" in pane.text and "too-early" not in pane.text and not sockets(ttyl)
    pane.wait(re.compile(r"Passphrase:.*Waiting for", re.DOTALL))
    pane.send(ctrl("c"))
    assert pane.exit_status() == 0


async def test_an_ask_outlasts_a_closed_terminal_and_leaves_all_others_once_answered(ttyl):
    panes = closed, idle, used = [ttyl.pane("answer") for _ in range(3)]
    async with mcp_client(ttyl) as client:
        running = asyncio.create_task(run(client, ASKS_FOR_SECRET, Progress()))
        await eventually(lambda: all("\nPassword:" in pane.text for pane in panes))
        closed.close()
        used.send(f"{SECRET}\r")
        assert SECRET_ARRIVED in (await running)["stdout"]
        idle.wait("no longer asks")


async def test_a_full_screen_program_is_drawn_and_typed_into(ttyl):
    pane = ttyl.pane("answer", size=(77, 20))
    command = shlex.join([sys.executable, "-c", FULL_SCREEN])
    async with mcp_client(ttyl) as client:
        running = asyncio.create_task(run(client, command, Progress(), interactive=True))
        await eventually(lambda: "77 wide" in pane.text)
        pane.send("a\x1bOA")
        await eventually(lambda: "<a^>" in pane.text)
        pane.send("q")
        assert "typed a^q" in (await running)["stdout"]
    pane.wait_gone("wide, keys")


@pytest.mark.parametrize(
    "attempt",
    [
        "ttyl answer",
        "env -u TTYL_COMMAND ttyl answer",
        # In a session and on a terminal of its own, and orphaned before it starts.
        f"(env -u TTYL_COMMAND {sys.executable} -c 'import os, pty; os.fork() and os._exit(0); os.setsid();"
        ' pty.spawn(["ttyl", "answer"]); open("over", "w")\' </dev/null &); until [ -e over ]; do sleep 0.02; done',
    ],
    ids=["plain", "unmarked", "orphan"],
)
async def test_a_command_that_ttyl_runs_cannot_answer(ttyl, attempt):
    if "setsid" in attempt and sys.platform != "linux":
        pytest.skip("only Linux lets a keeper adopt orphans")
    progress = Progress()
    async with mcp_client(ttyl) as client:
        waiting = asyncio.create_task(run(client, ASKS_FOR_SECRET, progress))
        await eventually(lambda: "`ttyl answer`" in progress.text)
        own = await run(client, attempt, interactive=True)
        (ttyl.workspace / "over").unlink(missing_ok=True)
        another_ttyls = (await asyncio.to_thread(ttyl.summary, "--interactive", attempt))["commands"][0]
        for result in (own, another_ttyls):
            assert "cannot answer questions" in result["stdout"] and "Password" not in result["stdout"]
        waiting.cancel()


async def test_a_server_that_a_command_starts_cannot_put_questions(ttyl):
    with ttyl.popen("exec", "sleep 300 | env -u TTYL_COMMAND ttyl mcp") as outer:
        (path,) = await eventually(lambda: sockets(ttyl))
        with closing(Link(*await asyncio.open_unix_connection(path))) as link:
            assert await link.receive() == ("welcome", None)
            assert not link.is_trusted
        outer.terminate()
