"""Starting and ending Claude Code: its own screens, and the installed program."""

import threading
from contextlib import suppress

from tests.support.claude import said_by_user, set_up
from tests.support.engine import Person, eventually
from tests.support.model import Say, call
from tests.support.terminal import ENTER, ESC, PAGE_DOWN, until
from ttyl.approvals import Reply
from ttyl.text import plain


class PersonAtAScreen(Person):
    has_screen = True


async def test_declining_the_trust_screen_ends_claude(chat, claude_home):
    set_up(claude_home)
    person = PersonAtAScreen(Reply("decline"))
    talk = chat(person)
    assert "left unanswered" in (await talk.start("go")).error
    assert not talk.process
    assert [ask.kind for ask in person.asks] == ["keys"]


async def test_without_a_login_its_screen_is_opened_for_the_user(chat, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert "Log in by running" in (await chat().start("go")).error

    person = PersonAtAScreen()
    turn = chat(person).start("go")
    (ask,) = await eventually(lambda: person.asks)
    await eventually(lambda: "login method" in plain("\n".join(ask.terminal.image().rows)))
    ask.terminal.type(ESC)
    assert "send the message again" in (await turn).error


def test_the_full_screen_app_embeds_the_trust_screen(ttyl, model, claude_home):
    set_up(claude_home)
    model.script("Hello from Claude.")
    pane = ttyl.pane("greet me")
    pane.wait("❯ No, exit")
    while "❯ Yes, I trust" not in pane.text:  # a dialog ignores the keys of its first moment
        pane.send(PAGE_DOWN)
        with suppress(AssertionError):
            pane.wait("❯ Yes, I trust", timeout=1)
    pane.send(ENTER)
    pane.wait("Hello from Claude.")


def test_headless_the_trust_screen_is_an_error(ttyl, model, claude_home):
    set_up(claude_home)
    done = ttyl.run("go")
    assert done.returncode == 1
    assert "Answer it once" in done.stderr
    assert "Trust this folder?" in done.stderr
    assert 'hasTrustDialogAccepted": true' not in (claude_home / ".claude.json").read_text()
    assert not model.requests


def test_a_missing_program_is_a_clear_error(ttyl):
    ttyl.configure("[claude_code]\nexecutable = '~/no-such-claude'\n")
    done = ttyl.run("go")
    assert done.returncode
    assert "Claude Code was not found as '~/no-such-claude'" in done.stderr


def test_headless_turns_continue_one_session(ttyl, model):
    model.script(call("mcp__ttyl__exec", command="echo live-$((6 * 7))"), "first answer", "second answer")
    first = ttyl.run("first question")
    assert (first.returncode, first.stdout) == (0, "first answer\n"), first.stderr
    assert "live-42" in first.stderr
    second = ttyl.run("--continue", stdin="!touch ran\n")
    assert second.stdout == "second answer\n"
    assert said_by_user(model.requests[-1]) == ["first question", " !touch ran"]
    assert not ttyl.processes()


def test_claude_dies_with_ttyl(ttyl, model):
    hold = threading.Event()
    model.script(Say("endless", hold=hold))
    with ttyl.popen("go") as process:
        until(lambda: model.requests)
        assert len(ttyl.processes()) > 2
        process.kill()
    until(lambda: not ttyl.processes(), "Claude Code to end")
    hold.set()
