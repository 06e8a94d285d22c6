"""Turns in the installed app, in a real PTY."""

import json
import os
import re
import signal
import termios
import threading

import pytest

from tests.support.app import IDLE, PLACEHOLDER, allow, answer, finish, leave, open_app, say
from tests.support.model import Fail, Say, call, run
from tests.support.terminal import DOWN, ENTER, ESC, PAGE_UP, SHIFT_TAB, ctrl, until
from tests.support.unprivileged import unprivileged_ttyl

WAIT_FOR_GO = "until [ -e go ]; do sleep 0.02; done"


def test_sudo_with_a_wrong_password_a_retry_and_success(model):
    model.script(run("sudo sh -c 'echo user-$(id -u)'"), "You are **root** there.")
    with unprivileged_ttyl(model.env) as ttyl:
        right, wrong = ttyl.user.password, "not-the-password"
        pane = open_app(ttyl)
        say(pane, "who am I under sudo?")
        allow(pane)
        pane.wait("sudo (running as root) asks for a secret")
        pane.send(wrong)
        pane.wait("•" * len(wrong))
        pane.send(ENTER)
        pane.wait(re.compile(r"asks for a secret.*Sorry, try again", re.DOTALL))
        answer(pane, right)
        finish(pane, "You are root there.")
        assert "user-0" in pane.text and "user-0" in model.results()[0]["commands"][0]["stdout"]
        leave(pane)
        for password in (right, wrong):
            assert password not in model.everything_sent
            assert password.encode() not in pane.raw
            assert ttyl.files_holding(password) == []


def test_text_and_output_show_while_they_are_still_coming(ttyl, model, workspace):
    hold = threading.Event()
    model.script(run(f"echo live-$((6*7)); {WAIT_FOR_GO}"), Say("# A heading\n\nand **more**", hold=hold))
    pane = open_app(ttyl, "--yes")
    say(pane, "go")
    pane.wait("│ live-42")
    (workspace / "go").touch()
    pane.wait(re.compile(r"exit 0.*  A heading\s+and more.*Writing", re.DOTALL))
    hold.set()
    pane.wait(IDLE)
    pane.wait("2.5k tokens")


def test_escape_cancels_and_the_next_turn_is_clean(ttyl, model):
    model.script(run("echo begun-$((1+1)); sleep 60"), "fresh")
    pane = open_app(ttyl, "--yes")
    say(pane, "go")
    pane.wait("begun-2")
    pane.send(ESC)
    finish(pane, "Cancelled.")
    pane.wait("interrupted")
    assert not ttyl.processes("sleep")
    say(pane, "next")
    finish(pane, "fresh")
    assert model.results()[0]["commands"][0]["stdout"] == "begun-2\n"


def test_an_error_is_shown_and_the_conversation_goes_on(ttyl, model):
    model.script(Fail(401, "bad key"), "better")
    pane = open_app(ttyl)
    say(pane, "first")
    finish(pane, "rejected the API key")
    say(pane, "second")
    finish(pane, "better")


def test_a_direct_command_joins_the_conversation(ttyl, model):
    pane = open_app(ttyl)
    say(pane, "!test -t 1 && echo on-a-$((1))-terminal")
    finish(pane, "on-a-1-terminal")
    assert model.requests == []
    say(pane, "what did I run?")
    finish(pane, "  ok")
    assert "on-a-1-terminal" in model.everything_sent


def test_with_no_key_commands_work_and_set_up_stores_one(ttyl, model):
    for name in model.env:
        del ttyl.env[name]
    pane = ttyl.pane()
    pane.wait("Set up a model")
    pane.send(ESC)
    pane.wait_gone("Set up a model")
    say(pane, "!read -p 'Name? ' name; echo hello-$name")
    answer(pane, "you")
    finish(pane, "hello-you")
    say(pane, "a question")
    pane.wait("Anthropic")
    pane.send("1")
    pane.wait("API key")
    pane.paste("sk-typed-into-set-up")
    pane.wait("••••")
    pane.send("\t\t")
    until(lambda: pane.cursor_is_in("Address"))
    pane.send(model.url + ENTER)
    finish(pane, "  ok")
    leave(pane)
    assert b"sk-typed" not in pane.raw
    assert ttyl.files_holding("sk-typed") == [ttyl.state_dir / "keys.json"]
    assert ttyl.run("again").stdout == "ok\n"
    assert model.seen[-1][2]["x-api-key"] == "sk-typed-into-set-up"


def test_a_message_typed_during_a_turn_steers_it(ttyl, model, workspace):
    model.script(run(WAIT_FOR_GO), "Understood.")
    pane = open_app(ttyl, "--yes")
    say(pane, "start")
    pane.wait("Running")
    say(pane, "use tabs instead")
    pane.wait("↳ queued  use tabs instead")
    (workspace / "go").touch()
    finish(pane, "Understood.")
    assert len(model.requests) == 2
    assert model.requests[1]["messages"][-1] == {"role": "user", "content": "use tabs instead"}


def test_a_cancel_gives_queued_messages_back(ttyl, model):
    model.script(run(WAIT_FOR_GO))
    pane = open_app(ttyl, "--yes")
    say(pane, "start")
    pane.wait("Running")
    say(pane, "second thought")
    pane.wait("↳ queued")
    pane.send(ESC)
    finish(pane, "│ ❯ second thought")
    assert len(model.requests) == 1


def test_the_view_stays_where_it_was_scrolled(ttyl, model, workspace):
    lines = "\n\n".join(f"paragraph {number}" for number in range(100))
    model.script(Say(lines, [("exec", {"command": WAIT_FOR_GO})]), "the very end")
    pane = open_app(ttyl, "--yes")
    say(pane, "go")
    pane.wait("paragraph 99")
    pane.wait("Running")
    pane.send(PAGE_UP)
    pane.wait_gone("paragraph 99")
    first_in_sight = re.search(r"paragraph \d+", pane.text)[0]
    (workspace / "go").touch()
    pane.wait(IDLE)
    assert re.search(r"paragraph \d+", pane.text)[0] == first_in_sight
    pane.send(ESC)
    pane.wait("the very end")


def test_a_card_opens_to_its_whole_output_with_search(ttyl):
    pane = open_app(ttyl)
    say(pane, "!seq 1000000 | sed 's/^/line-/'")
    finish(pane, "line-1000000")
    pane.send(ctrl("o"))
    pane.wait("/ search")
    pane.send("g")
    pane.wait("line-1 ")
    pane.send("/")
    pane.wait("Search")
    pane.send("LINE-765432" + ENTER)
    pane.wait("line-765433")
    pane.send(ESC)
    pane.wait(PLACEHOLDER)


def test_one_key_changes_the_mode_and_plan_mode_runs_nothing(ttyl, model, workspace):
    model.script(run("touch made"), "I could not.")
    pane = open_app(ttyl)
    for mode in ("auto", "plan"):
        pane.send(SHIFT_TAB)
        pane.wait(f"{mode} · openai-chat")
    say(pane, "go")
    finish(pane, "I could not.")
    assert model.results()[0]["commands"][0]["blocked"] and not (workspace / "made").exists()


def test_the_plan_and_the_model_s_question(ttyl, model):
    steps = [{"text": "Look around", "status": "done"}, {"text": "Paint it", "status": "in_progress"}]
    options = [{"label": "red"}, {"label": "teal", "description": "calm"}]
    model.script(call("plan", steps=steps), call("ask_user", question="Which colour?", options=options), "Noted.")
    pane = open_app(ttyl)
    say(pane, "go")
    pane.wait("esc dismiss")
    pane.send(DOWN + ENTER)
    finish(pane, "Noted.")
    pane.wait("▸ Paint it")
    assert "teal" in json.dumps(model.results()[1])


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_restores_the_terminal_and_leaves_no_process(ttyl, ending):
    pane = open_app(ttyl)
    say(pane, "!setsid sleep 60 & echo up-$((1)); sleep 60")
    pane.wait("up-1")
    os.kill(pane.pid, ending)
    assert pane.exit_status() == 128 + ending
    assert not any(map(pane.mode, (1049, 2004, 1000))) and pane.mode(25)
    assert termios.tcgetattr(pane.child.child_fd)[3] & termios.ECHO
    assert ttyl.processes() == []


def test_closing_the_terminal_ends_everything(ttyl):
    pane = open_app(ttyl)
    say(pane, "!echo up-$((1)); sleep 60")
    pane.wait("up-1")
    pane.child.ptyproc.fileobj.close()
    until(lambda: not ttyl.processes(), "every process to end")


def test_suspending_gives_the_terminal_back(ttyl):
    ttyl.env["PS1"] = "shell> "
    pane = ttyl.pane("--norc", "-i", program="bash")
    pane.send("ttyl" + ENTER)
    pane.wait(PLACEHOLDER)
    say(pane, "/help")
    pane.wait("esc close")  # a dialog, behind which nothing moves that would redraw the screen by chance
    pane.send(ctrl("z"))
    pane.wait("Stopped")
    assert not pane.mode(1049) and not pane.mode(1000)
    pane.send("fg" + ENTER)
    pane.wait("esc close")
    pane.send(ESC)
    pane.wait(PLACEHOLDER)
    say(pane, "still there?")
    finish(pane, "  ok")
    pane.send(ctrl("d"))
    pane.wait("ttyl --resume")
