"""A remote command's questions."""

import asyncio
import sys

import psutil
import pytest

from tests.ssh.conftest import run, summary_of
from tests.support.engine import Person, eventually
from tests.support.parts import need
from tests.support.program import is_alive
from tests.support.terminal import ENTER, until
from ttyl.approvals import Reply

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows a blocked read")


@pytest.mark.parametrize("interactive", [False, True])
async def test_a_question_gets_a_dialog(engine, interactive):
    person = Person(Reply("answer", "y"), Reply("answer", "Ada"))
    command = "read -p 'Go on? [y/N] ' a; printf 'Name: '; read -t 60 b </dev/tty; echo got $a $b; echo err >&2"
    result = await run(engine(person), command, interactive=interactive)
    assert [(ask.prompt, ask.kind, ask.where) for ask in person.asks] == [
        ("Go on? [y/N]", "line", "box"),
        ("Name:", "line", "box"),
    ]
    if interactive:
        assert result["pty"] and result["stdout"] == "Go on? [y/N] y\nName: Ada\ngot y Ada\nerr\n"
    else:
        assert result["stdout"] == "Name: got y Ada\n" and "Go on? [y/N] y\n" in result["stderr"]


async def test_a_quiet_command_opens_no_dialog_whatever_it_has_printed(engine):
    person = Person()
    made = engine(person)
    commands = ["sleep 1.5", "printf 'Password: '; sleep 1.5", "printf 'Go on? [y/N] '; sleep 1.5; true"]
    commands += [f"printf 'Working: '; {need('perl')} -e 'sleep 2' | cat"] * (sys.platform == "linux")
    results = await asyncio.gather(*(run(made, command) for command in commands))
    assert [each["exit_code"] for each in results] == [0] * len(commands) and not person.asks


@on_linux
async def test_with_nobody_to_ask_a_certain_wait_ends_the_batch(engine):
    need("perl")
    made = engine()
    asked, rest = (await summary_of(made, ["echo $$; read -p 'Name: ' a", "true"]))["commands"]
    assert (asked["pending_prompt"], asked["exit_code"], asked["timed_out"]) == ("Name:", None, False)
    assert rest["not_run"] and not is_alive(asked["stdout"])
    assert (await run(made, "cat"))["pending_prompt"] == ""


@pytest.mark.parametrize("before", ["echo one", "seq 50000", "echo one; echo two >&2"])
async def test_a_question_that_overtakes_earlier_output_is_still_seen(engine, before):
    person = Person(Reply("answer", "y"))
    await run(engine(person), f"{before}; printf 'Go on? [y/N] ' >/dev/tty; read -t 60 a")
    assert [ask.prompt for ask in person.asks] == ["Go on? [y/N]"] and person.asks[0].recent.count("Go on?") == 1


async def test_a_guess_runs_to_its_timeout(engine):
    made = engine()
    await run(made, "true")
    result = await run(made, "read -t 60 -p 'Go on? [y/N] ' a", timeout=2)
    assert result["timed_out"] and result["pending_prompt"] == "Go on? [y/N]"


async def test_a_hidden_answer_is_a_secret_whatever_the_words(engine):
    person = Person(Reply("answer", "hunter2!"))
    made = engine(person)
    result = await run(made, 'read -s -p "Well: " a; echo "<$a>"')
    assert person.asks[0].kind == "secret" and result["stdout"] == "<[redacted]>\n" and "hunter2" not in made.output


async def test_a_script_that_poses_as_sudo_is_pointed_out(engine):
    person = Person(Reply("decline"))
    await run(engine(person), "read -s -p '[sudo] password for me: ' a")
    assert person.asks[0].warning and person.asks[0].program == "bash (its own claim)"


async def test_a_secret_is_not_written_to_whoever_asks_next(engine, sshd):
    def answer_just_too_late(ask):
        (sshd.home / "go").touch()
        until((sshd.home / "moved").exists)
        return Reply("answer", "hunter2!")

    command = (
        "stty -echo; printf 'Well: '; head -n1 </dev/tty & until [ -e ~/go ]; do sleep 0.02; done; "
        "kill $!; stty echo; touch ~/moved; read a; echo got $a"
    )
    result = await run(engine(Person(answer_just_too_late, Reply("answer", "plain"))), command)
    assert result["stdout"] == "Well: got plain\n"


async def test_a_repl_and_a_full_screen_program(engine):
    person = Person(Reply("answer", "print(6 * 7)"), Reply("eof"), Reply("answer", "q"))
    made = engine(person)
    assert "\n42\n" in (await run(made, f"PYTHON_BASIC_REPL=1 {sys.executable} -qI", interactive=True))["stdout"]
    assert (await run(made, f"seq 999 | {need('less')}", interactive=True))["exit_code"] == 0
    assert [ask.kind for ask in person.asks] == ["line", "line", "keys"]


async def test_declining_ends_it_and_end_of_file_does_not(engine):
    made = engine(Person(Reply("decline"), Reply("eof")))
    assert (await run(made, "read -p 'Sure? ' a"))["prompt_declined"]
    assert (await run(made, "read -p 'Sure? ' a || echo eof"))["stdout"] == "eof\n"


async def test_an_ask_is_withdrawn_when_the_program_moves_on(engine, sshd):
    person = Person()
    command = "printf 'Sure? [y/N] '; head -n1 </dev/tty & until [ -e ~/go ]; do sleep 0.02; done; kill $!; sleep 300"
    running = asyncio.create_task(run(engine(person), command))
    await eventually(lambda: person.asks)
    (sshd.home / "go").touch()
    await eventually(lambda: person.withdrawn)
    running.cancel()
    await asyncio.wait([running])


async def test_neither_typed_input_nor_terminal_modes_reach_the_next_command(engine):
    person = Person(Reply("answer", "one\rtwo"), Reply("answer", "three"))
    commands = ["read -p 'First? ' a; stty -echo", "read -p 'Second? ' a; echo $a"]
    assert (await summary_of(engine(person), commands))["commands"][1]["stdout"] == "three\n"
    assert [ask.kind for ask in person.asks] == ["line", "line"]


async def test_a_question_left_to_the_agent_makes_a_job_of_the_command(engine):
    made = engine(Person(Reply("delegate")))
    summary = await summary_of(made, "read -p 'Name? ' a; echo hello $a")
    await made.call("job_type", job_id=summary["job_id"], text="Ada")
    job = await made.json("job_wait", job_id=summary["job_id"])
    assert (job["host"], job["exit_code"]) == ("box", 0) and "hello Ada" in job["output"]


@pytest.mark.parametrize("arguments", [{"sudo": True}, {"sudo": True, "interactive": True}, {}])
async def test_password_login_with_remote_sudo(engine, account, ttyl, arguments):
    user = account(PubkeyAuthentication="no")
    logins = 3 if arguments.get("interactive") else 2  # sudo remembers a terminal, and there each has its own
    person = Person(*[Reply("answer", user.password)] * logins)
    made = engine(person)
    prefix = "" if arguments else "sudo "
    commands = [f"{prefix}id -u; echo err >&2", f"{prefix}ps -A -ww -o args="]
    first, second = (await summary_of(made, commands, host="account", **arguments))["commands"]
    assert [ask.kind for ask in person.asks] == ["secret"] * logins and "[sudo]" in person.asks[1].prompt
    assert (person.asks[1].program, person.asks[1].warning) == ("sudo (running as root)", None)
    if arguments.get("interactive"):
        assert first["stdout"].endswith("\n0\nerr\n")
    else:
        assert first["stdout"] == "0\n" and first["stderr"].endswith("\nerr\n")
    assert second["exit_code"] == 0 and "[redacted]" not in second["stdout"]
    assert user.password not in made.output and not ttyl.files_holding(user.password)


async def test_sudo_retries_asks_through_its_relay_and_is_not_remembered_by_the_next_call(engine, account):
    user = account()
    person = Person(
        Reply("answer", "wrong one"), Reply("answer", user.password), Reply("answer", "n"), Reply("decline")
    )
    made = engine(person)
    result = await run(made, "printf 'Install? [Y/n] '; read a; echo $a $PWD", host="account", sudo=True, cwd="~root")
    assert result["stdout"] == "Install? [Y/n] n /root\n"
    assert (await run(made, "id", host="account", sudo=True))["prompt_declined"]
    assert [ask.kind for ask in person.asks] == ["secret", "secret", "line", "secret"]


async def test_a_timeout_ends_roots_processes_or_says_that_it_could_not(engine, account):
    user = account()
    made = engine(Person(*[Reply("answer", user.password)] * 2))
    await run(made, "true", host="account")
    ended = await run(made, "echo $$; sleep 300", host="account", sudo=True, timeout=2)
    assert ended["timed_out"] and not is_alive(ended["stdout"])
    stubborn = await run(made, "trap '' HUP TERM; echo $$; exec sleep 300", host="account", sudo=True, timeout=2)
    try:
        assert ("may still be running" in stubborn["warning"]) or not is_alive(stubborn["stdout"])
    finally:
        if is_alive(stubborn["stdout"]):
            psutil.Process(int(stubborn["stdout"])).kill()


def test_ttyl_exec_asks_on_the_users_terminal(ttyl, account):
    user = account(PubkeyAuthentication="no")
    pane = ttyl.pane("exec", "--host", "account", "--sudo", "echo uid $(id -u)")
    for question in ("'s password:", "[sudo] password"):
        pane.wait(question)
        pane.send(user.password + ENTER)
    pane.wait("uid 0")
    assert pane.exit_status() == 0 and user.password.encode() not in pane.raw
