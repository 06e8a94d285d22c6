"""Hostile text and poor surroundings."""

import random
import re
import resource
import shutil

import pytest

from tests.support.app import IDLE, answer, finish, leave, open_app, say
from tests.support.model import Say, run
from tests.support.terminal import ENTER, ctrl

HOSTILE = [
    *("[bold]", "[/]", "[/nothing]", "[@click=app.quit]x[/]", "[link=file:///etc]", "$primary", "\\", "<script>", "\n"),
    *("\x1b]52;c;RVZJTA==\x07", "\x1b]0;EVIL\x07", "\x1b]8;;http://EVIL\x1b\\", "\x1bPEVIL\x1b\\", "\x1b_EVIL\x1b\\"),
    *(
        "\x1b[?1049l",
        "\x1b[?7777h",
        "\x1bc",
        "\x1b[38;5;999m",
        "\x1b[38;2;1m",
        "\x1b[4:9;;;m",
        "\x1b[" + "9" * 5000 + "m",
    ),
    *(
        "\x9d0;EVIL\x9c",
        "\x9b?7777h",
        "&#27;]0;EVIL&#7;",
        "\u202e",
        "\x0e",
        "\r",
        "\b\b",
        "\x1b",
        "日本",
        "🏳️‍🌈",
        "e\u0301" * 9,
    ),
]


@pytest.mark.parametrize("seed", range(2))
def test_hostile_text_neither_crashes_the_app_nor_reaches_the_terminal(ttyl, model, workspace, seed):
    text = "".join(random.Random(seed).sample(HOSTILE * 3, 3 * len(HOSTILE)))
    (workspace / "hostile").write_text(text)
    steps = [{"text": text[:300], "status": "in_progress"}]
    calls = [
        ("plan", {"steps": steps}),
        (text[:50], {text[:50]: 1}),
        ("write", {"path": "written", "content": text}),
        ("exec", {"command": "cat hostile; printf '\\033[?1049l\\n[/] ? '; read a # [/x]\x1b]0;EVIL\x07"}),
    ]
    model.script(Say(text, calls, reasoning=text), text + "\n\nsurvived")
    pane = open_app(ttyl, "--yes")
    say(pane, "go")
    answer(pane, "x")
    finish(pane, "survived")
    for key, shown in ((ctrl("o"), "/ search"), (ctrl("f"), "Search the")):
        pane.send(key)
        pane.wait(shown)
        pane.send(ctrl("c"))
        pane.wait(IDLE)
    assert pane.mode(1049)
    leave(pane)
    assert not re.search(rb"\x1b[\]P_][^\x07\x1b]*(EVIL|RVZJ)|\x1b\[\?7777|\x1bc|\xc2[\x80-\x9f]|\x0e", pane.raw)


def test_a_tiny_terminal_can_still_answer(ttyl, model, workspace):
    model.script(run("read -sp 'Token: ' a; echo ${#a} > length"), "Done.")
    pane = ttyl.pane(size=(20, 5))
    pane.wait("Ask any")
    pane.send("go" + ENTER)
    pane.wait("enter choose")
    pane.wait("Allow once")
    pane.send("y")
    pane.wait("enter send")
    pane.wait("Token:")
    pane.send("secret" + ENTER)
    pane.wait("Done.")
    assert (workspace / "length").read_text() == "6\n"
    leave(pane)


def test_a_dumb_terminal_gets_the_plain_chat(ttyl):
    ttyl.env["TERM"] = "dumb"
    pane = ttyl.pane()
    pane.wait("›")
    pane.send("!read -p 'Name? ' a; false" + ENTER)
    pane.wait("\nName?")
    pane.send("x" + ENTER)
    pane.wait("[exit 1]")
    assert b"\x1b" not in pane.raw


def test_the_c_locale_and_bytes_that_are_not_utf_8(ttyl, model):
    ttyl.env |= {"LANG": "C", "LC_ALL": "C"}
    model.fallback = "héllo 日本"
    assert ttyl.run(b"caf\xe9", text=False).stdout.decode() == "héllo 日本\n"
    pane = open_app(ttyl)
    pane.child.send(b"\xff")
    pane.send("é" + ENTER)
    finish(pane, "héllo 日本")
    assert model.requests[-1]["messages"][-1]["content"] == "\ufffdé"


def test_a_deleted_working_directory(ttyl, workspace):
    pane = open_app(ttyl)
    shutil.rmtree(workspace)
    say(pane, "!ls")
    finish(pane, "does not exist")
    say(pane, "still there?")
    finish(pane, "  ok")
    leave(pane)
    workspace.mkdir()
    done = ttyl.run("go", preexec_fn=workspace.rmdir)
    assert (done.returncode, done.stderr) == (2, "ttyl: The working directory no longer exists.\n")


def test_a_disk_that_takes_nothing(ttyl, model):
    model.script(run("echo out-$((1))"), "Done.")
    pane = open_app(ttyl, "--yes", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    say(pane, "go")
    finish(pane, "Done.")
    assert "cannot be saved" in pane.text and "out-1" in pane.text
    leave(pane)
