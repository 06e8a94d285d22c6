"""Permission asks, prompts, the embedded terminal and jobs, in the installed app in a real PTY."""

import re
import subprocess
import threading
import time

import pytest

from tests.support.app import IDLE, PLACEHOLDER, allow, answer, finish, leave, open_app, say
from tests.support.model import Say, call, run
from tests.support.parts import need
from tests.support.terminal import DOWN, ENTER, ESC, ctrl, until

SECRET = "correct-horse"
F2 = "\x1bOQ"
AFTER_GO = "until [ -e go ]; do sleep 0.02; done; "


def assert_kept_secret(ttyl, model, pane, secret=SECRET):
    say(pane, "anything else?")
    finish(pane, "  ok")
    assert secret not in model.everything_sent and secret.encode() not in pane.raw
    assert ttyl.files_holding(secret) == []


def keep_typing(pane, keys, *endings):
    """Type without a pause, as someone would who is looking at the keyboard, until the screen shows an ending."""

    def type_on():
        pane.send(keys)
        time.sleep(0.03)  # the typist's speed

    until(lambda: any(ending in pane.text for ending in endings) or type_on(), lambda: f"{endings} on:\n{pane.text}")


def test_always_shows_its_pattern_and_permissions_removes_it(ttyl, model, workspace):
    model.script(run("touch one"), run("touch two"), "Both made.", run("touch three"), "Fine.")
    pane = open_app(ttyl)
    say(pane, "go")
    pane.wait("Always in this project  touch *")
    allow(pane, "p")
    finish(pane, "Both made.")
    say(pane, "/permissions")
    pane.wait(re.compile(r"touch \* +allow, project"))
    pane.send(ENTER)
    pane.wait("no permission rules")
    say(pane, "again")
    pane.wait("esc deny")
    pane.send("r")
    pane.wait("What should it do instead?")
    pane.send("two is enough" + ENTER)
    finish(pane, "Fine.")
    assert sorted(path.name for path in workspace.iterdir()) == ["one", "two"]
    assert "two is enough" in model.results()[-1]


def test_a_dialog_shows_a_disguised_command_as_it_is(ttyl, model):
    model.script(run("touch a #\r\x1b[2Kls [bold]\u202e"))
    pane = open_app(ttyl)
    say(pane, "go")
    pane.wait(re.compile(r"Run this command.*touch a #␍␛\[2Kls \[bold\]\\u202e", re.DOTALL))


def test_keys_meant_for_the_input_answer_nothing_and_the_draft_survives(ttyl, model, workspace):
    hold = threading.Event()
    model.script(Say(calls=[("exec", {"command": "touch made"})], hold=hold), "Done.")
    pane = open_app(ttyl)
    say(pane, "go")
    pane.wait("Thinking")
    pane.send("draft ")
    keep_typing(pane, "y", "draft y")
    hold.set()
    keep_typing(pane, "y", "You were typing")
    pane.send("yend" + ENTER)
    pane.wait("esc deny")
    assert not (workspace / "made").exists()
    pane.send("n")
    finish(pane, "Done.")
    assert re.search(r"❯ draft[ │\ny]+end", pane.text) and not (workspace / "made").exists()


def test_a_repository_s_settings_wait_for_trust(ttyl, workspace):
    (workspace / ".ttyl").mkdir()
    (workspace / ".ttyl/config.toml").write_text('mode = "auto"')
    for key, mode in (("1", "ask"), ("2", "auto")):
        pane = ttyl.pane()
        pane.wait("esc dismiss")
        pane.wait('mode = "auto"')
        pane.send(key)
        pane.wait_gone("esc dismiss")
        say(pane, "!true")
        finish(pane, "exit 0")
        pane.wait(f"{mode} · openai-chat")
        leave(pane)


def test_only_the_user_s_own_command_can_override_the_guard(ttyl):
    pane = open_app(ttyl, "--yes")
    say(pane, "!false && mkfs.ext4 /dev/sdzz9")
    pane.wait("The guard blocks this")
    allow(pane)
    finish(pane, "exit 1")


@pytest.mark.parametrize(
    ("question", "keys", "expected"),
    [("[y/N]", ENTER, "n"), ("[Y/n]", ENTER, "y"), ("(yes/no)?", ENTER, "no"), ("(yes/no)?", "y", "yes")],
)
def test_a_yes_no_question_has_buttons_with_the_program_s_default(ttyl, question, keys, expected):
    pane = open_app(ttyl)
    say(pane, f"!read -p 'Go on {question} ' a; echo got-$a.")
    pane.wait(re.compile(r"Yes +No +Other.*esc decline", re.DOTALL))
    pane.send(keys)
    finish(pane, f"got-{expected}.")


def test_an_ask_rings_and_sets_the_title_and_names_the_program(ttyl):
    pane = open_app(ttyl)
    say(pane, "!read -sp '[sudo] password for you: ' a")
    pane.wait("bash asks for a secret")
    pane.wait(re.compile(r"! .*sudo"))
    assert "\x1b]2;● ttyl: a command is waiting for you\a".encode() in pane.raw and b"\a\x1b]9;ttyl:" in pane.raw
    pane.send(ESC)
    finish(pane, "question declined")


def test_end_of_file_is_a_choice_of_its_own(ttyl):
    pane = open_app(ttyl)
    say(pane, "!wc -l")
    answer(pane, "one line")
    until(lambda: "│ one line" in pane.text and "esc decline" in pane.text)
    pane.send(ctrl("d"))
    finish(pane, "exit 0")


def test_any_input_can_be_masked(ttyl, model):
    pane = open_app(ttyl)
    say(pane, "!read -p 'Value: ' a; echo \"is $a\"")
    pane.wait("esc decline")
    pane.send(ctrl("s") + SECRET + ENTER)
    finish(pane, "is [redacted]")
    assert_kept_secret(ttyl, model, pane)


@pytest.mark.parametrize("typed_in_time", [0, 5])
def test_a_password_typed_as_its_prompt_expires_is_no_message(ttyl, model, workspace, typed_in_time):
    pane = open_app(ttyl)
    say(pane, f"!read -sp 'Password: ' a </dev/tty & {AFTER_GO} kill $!")
    pane.wait("esc decline")
    pane.send(SECRET[:typed_in_time])
    pane.wait("•" * typed_in_time)
    (workspace / "go").touch()
    pane.wait("no longer asks")
    pane.send(SECRET[typed_in_time:] + ENTER)
    pane.wait_gone("no longer asks")
    assert_kept_secret(ttyl, model, pane, SECRET[5:])


def test_a_password_typed_as_its_prompt_appears_is_no_message(ttyl, model, workspace):
    pane = open_app(ttyl)
    say(pane, f"!{AFTER_GO} read -sp 'Password: ' a; echo length-${{#a}}")
    pane.wait("Running")
    pane.send(SECRET[:5])
    pane.wait(SECRET[:5])
    (workspace / "go").touch()
    keep_typing(pane, "x\x7f", "You were typing")
    pane.send(SECRET[5:] + ENTER)
    answer(pane, SECRET)
    finish(pane, "length-13")
    assert PLACEHOLDER in pane.text
    assert model.requests == [] and ttyl.files_holding(SECRET[5:]) == []


def test_a_secret_typed_in_the_terminal_is_protected(ttyl, model, workspace):
    pane = open_app(ttyl)
    say(pane, f"!{AFTER_GO} read -p 'Password: ' a; echo \"is $a\"; read b")
    pane.wait("Running")
    pane.send(ctrl("t"))
    pane.wait("^] leave")
    (workspace / "go").touch()
    pane.wait("kept secret")
    pane.send(SECRET + ENTER)
    pane.wait("is [redacted]")
    pane.send(ctrl("]"))
    answer(pane, "")
    pane.wait(IDLE)
    assert_kept_secret(ttyl, model, pane)


def test_vim_takes_keys_a_paste_and_a_resize(ttyl, workspace):
    pane = open_app(ttyl)
    say(pane, f"!{need('vim')} -u DEFAULTS -i NONE -n -c 'set ls=2 stl=%{{&columns}}wide' notes")
    pane.wait("98wide")
    pane.wait("^] leave")
    pane.send("ityped ")
    pane.paste("pasted\n  ünï")
    pane.wait("ünï")
    pane.wait("INSERT")
    pane.send(ctrl("c"))
    pane.wait_gone("INSERT")  # vim throws away what is typed along with an interrupt
    pane.resize(70, 20)
    pane.wait("68wide")
    pane.send(":wq")
    pane.wait(":wq")
    pane.send(ENTER)
    finish(pane, "exit 0")
    assert (workspace / "notes").read_text() == "typed pasted\n  ünï\n"


def test_an_interactive_rebase(ttyl, workspace):
    ttyl.env["EDITOR"] = f"{need('vim')} -u DEFAULTS -i NONE -n"
    history = "git init -q; git config user.name t; git config user.email t@example.org; for n in one two three; do"
    subprocess.run(["sh", "-c", f"{history} touch $n; git add $n; git commit -qm $n; done"], cwd=workspace, check=True)
    pane = open_app(ttyl)
    say(pane, "!git rebase -i HEAD~2")
    pane.wait(re.compile(r"pick \w+ .*two.*\^\] leave", re.DOTALL))
    pane.send("ddZZ")
    finish(pane, "Successfully rebased")
    assert not (workspace / "two").exists() and (workspace / "three").exists()


@pytest.mark.parametrize(
    ("program", "command", "shown", "keys", "result"),
    [
        ("less", "seq 500 | less", "│1 ", "q", "exit 0"),
        ("htop", "htop", "F10Quit", "q", "exit 0"),
        (
            "whiptail",
            "whiptail --menu Pick 12 30 2 apple A pear B 2>chosen; cat chosen",
            "apple",
            DOWN + ENTER,
            "│ pear",
        ),
    ],
)
def test_full_screen_programs_are_usable(ttyl, program, command, shown, keys, result):
    need(program)
    pane = open_app(ttyl)
    say(pane, f"!{command}")
    pane.wait("^] leave")
    pane.wait(shown)
    pane.send(keys)
    finish(pane, result)


def test_leaving_a_full_screen_program_offers_to_end_it(ttyl):
    pane = open_app(ttyl)
    say(pane, "!read -sn1 -p 'Press any key'")
    pane.wait("^] leave")
    pane.send(ctrl("]"))
    pane.wait("End the command")
    pane.send("e")
    finish(pane, "question declined")


def test_the_agent_can_be_left_to_answer(ttyl, model):
    model.script(
        run("touch f; read -p 'Colour? ' a; echo got-$a"), call("job_type", job_id="j1", text="teal"), "Answered."
    )
    pane = open_app(ttyl)
    say(pane, "go")
    allow(pane)
    pane.wait("let the agent answer")
    pane.send(ctrl("r"))
    finish(pane, "Answered.")
    asked, typed = model.results()
    assert asked["commands"][0]["pending_prompt"] == "Colour?" and "got-teal" in typed["output"]


def test_a_command_moved_to_the_background_asks_later_and_shows_in_the_panel(ttyl, workspace):
    pane = open_app(ttyl)
    say(pane, f"!echo up-$((1)); {AFTER_GO} read -p 'Name? ' a; echo hello-$a; sleep 60")
    pane.wait("up-1")
    pane.send(ctrl("b"))
    finish(pane, "1 job")
    (workspace / "go").touch()
    answer(pane, "you")
    pane.wait_gone("esc decline")
    pane.send(F2)
    pane.wait("j1  running")
    pane.send(ENTER)
    pane.wait("hello-you")
    pane.send("q")
    pane.wait("j1  running")
    pane.send("s")
    pane.wait("j1  finished")
    assert not ttyl.processes("sleep")


def test_only_a_kept_job_outlives_the_app(ttyl, workspace):
    pane = open_app(ttyl)
    for number in (1, 2):
        say(pane, f"!echo up-$(({number})); {AFTER_GO} echo later; touch survivor-{number}")
        pane.wait(f"up-{number}")
        pane.send(ctrl("b"))
        finish(pane, f"job j{number}")
    pane.send(F2)
    pane.wait("j1  running")
    pane.send("k")
    pane.wait("running, kept")
    pane.send(ESC)
    pane.wait(PLACEHOLDER)
    leave(pane)
    (workspace / "go").touch()
    until(lambda: not ttyl.processes(), "the kept job to finish")
    assert [path.name for path in workspace.glob("survivor-*")] == ["survivor-1"]
