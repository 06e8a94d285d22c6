"""The life of an ask."""

import asyncio
import shutil
import sys

import pytest

from tests.support.engine import Person, eventually
from tests.support.parts import need
from ttyl.approvals import Reply
from ttyl.config import Config, PromptSettings
from ttyl.shell import procfs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="most of these need a wait to be certain")
SECRET = "tr0ub4dor-xk"
BY_TEXT = Config(prompts=PromptSettings(kernel_signals=False, quiet_window=0.05))


def say(text, **options):
    return Reply("answer", text, **options)


async def test_an_ask_says_who_asks_what_and_where(engine, workspace):
    person, command = Person(say("y")), "seq 2000; read -p 'Go on? [y/N] ' r; echo got $r"
    result = await engine(person).exec(command)
    [ask] = person.asks
    assert (ask.command, ask.where, ask.prompt, ask.kind) == (command, str(workspace), "Go on? [y/N]", "line")
    assert ask.program.endswith("/bash") and ask.yes_no == ("y", "n") and ask.can_delegate
    assert len(ask.recent) == 2000 and "1999\n2000\n" in ask.recent
    assert result["stderr"] == "Go on? [y/N] y\n" and result["stdout"].endswith("got y\n")


async def test_an_answer_is_kept_while_the_program_is_between_two_polls(engine):
    def answer_at_a_bad_moment(ask):
        detector = made.bench.runner.running[0].detector
        look, seen = detector.look, iter([True, *[False] * 5])
        detector.look = lambda: look() if next(seen, True) else None
        return say("first")

    made = engine(Person(answer_at_a_bad_moment, say("second")))
    assert (await made.exec("read -p 'Name? ' r; echo $r"))["stdout"] == "first\n"


async def test_a_prompt_is_found_although_the_other_stream_was_read_after_it(engine):
    result = await engine().exec("echo warning >&2; echo menu; read -p 'Pick: '")
    assert result["pending_prompt"] == "Pick:"


async def test_a_prompt_that_arrives_after_the_wait_replaces_the_blank_ask(engine, workspace):
    person = Person()
    command = "mkfifo late; (cat late; printf 'Name: ') & read r"
    call = asyncio.create_task(engine(person).exec(command))
    await eventually(lambda: person.asks)
    (workspace / "late").write_text("")
    await eventually(lambda: [ask.prompt for ask in person.asks] == ["", "Name:"])
    person.answers.append(say("x"))
    assert (await call)["exit_code"] == 0


async def test_a_retry_is_a_new_ask_and_an_answer_s_echo_is_no_prompt(engine):
    person = Person(say("a"), say("b"), say("c"))
    await engine(person).exec("until read -p 'Code: ' r && [ $r = b ]; do :; done; read r")
    assert [ask.prompt for ask in person.asks] == ["Code:", "Code:", ""]


async def test_an_echo_that_the_next_question_overtakes_is_no_part_of_it(engine):
    person = Person()
    made = engine(person)
    call = asyncio.create_task(made.exec("read -p 'First? ' a; sleep 60"))
    await eventually(lambda: person.asks)
    terminal = made.bench.runner.running[0].terminal
    terminal.answer("one\r")
    terminal.feed(b"Second? ", through_terminal=False)
    terminal.feed(b"one\r\n", through_terminal=True)
    assert terminal.view().cursor_line == "Second? "
    call.cancel()
    await asyncio.wait([call])


async def test_declining_ends_the_command_and_the_batch(engine, workspace):
    summary = await engine(Person(Reply("decline"))).json("exec", command=["read -p 'Go? '; touch went", "true"])
    first, second = summary["commands"]
    assert (first["prompt_declined"], first["pending_prompt"], first["exit_code"]) == (True, "Go?", None)
    assert second["not_run"] and not (workspace / "went").exists()


async def test_end_of_file_lets_the_command_go_on(engine):
    result = await engine(Person(Reply("eof"))).exec("read -p 'Go? ' || echo closed")
    assert (result["stdout"], result["exit_code"], result["prompt_declined"]) == ("closed\n", 0, False)


@pytest.mark.parametrize(("command", "prompt"), [("read -p 'Go? '", "Go?"), ("cat", ""), ("read -s", "")])
async def test_with_nobody_to_ask_a_certain_wait_ends_the_command(engine, command, prompt):
    result = await engine().exec(command)
    assert (result["pending_prompt"], result["exit_code"], result["timed_out"]) == (prompt, None, False)


async def test_a_blocked_read_is_certain_also_where_proc_is_closed(engine, monkeypatch):
    monkeypatch.setattr(procfs, "_CALLS", None)
    result = await engine().exec("cat")
    assert (result["pending_prompt"], result["timed_out"]) == ("", False)


async def test_a_guess_never_ends_a_command(engine):
    result = await engine(None, BY_TEXT).exec("read -p 'Go? '", timeout=3)
    assert (result["pending_prompt"], result["timed_out"]) == ("Go?", True)


async def test_a_guess_that_turns_certain_does(engine):
    code = "import select; print(end='Go? [y/N] ', flush=True); select.select([0], [], [], 1); input()"
    result = await engine().exec(f'python -c "{code}"', timeout=60)
    assert (result["pending_prompt"], result["timed_out"]) == ("Go? [y/N]", False)


async def test_an_ask_is_withdrawn_when_the_program_moves_on(engine, workspace):
    person = Person()
    command = "cat </dev/tty & echo $! >pid; wait; until [ -e done ]; do sleep 0.02; done"
    tools = engine(person)
    call = asyncio.create_task(tools.exec(command))
    await eventually(lambda: person.asks)
    await tools.exec("kill $(cat pid)")
    await eventually(lambda: person.withdrawn)
    (workspace / "done").touch()
    assert (await call)["pending_prompt"] is None


async def test_asks_queue_and_each_answer_reaches_its_own_command(engine):
    person = Person()
    tools = engine(person)
    calls = asyncio.gather(*(tools.exec(f"read -p 'Q{number}? ' r; echo $r") for number in range(3)))
    await eventually(lambda: sum(bool(each.detector.wait) for each in tools.bench.runner.running) == 3)
    await eventually(lambda: person.asks)
    assert len(person.asks) == 1
    person.answers += [lambda ask: say(ask.prompt[:2])] * 3
    assert [result["stdout"] for result in await calls] == ["Q0\n", "Q1\n", "Q2\n"]


async def test_the_timeout_pauses_while_an_ask_is_open(engine):
    person = Person()
    call = asyncio.create_task(engine(person).exec("read r; echo $r", timeout=2))
    await eventually(lambda: person.asks)
    await asyncio.wait([call], timeout=2.2)
    person.answers.append(say("late"))
    assert (await call)["stdout"] == "late\n"


async def test_an_ignored_ask_expires(engine):
    person = Person()
    result = await engine(person, Config(prompts=PromptSettings(expiry=0.1))).exec("read -p 'Go? '")
    assert (result["timed_out"], result["pending_prompt"], len(person.withdrawn)) == (True, "Go?", 1)


async def test_an_answer_that_the_terminal_would_cut_is_refused(engine):
    person = Person(say("x" * 5000), say("x" * 4095))
    result = await engine(person).exec("read r; echo ${#r}")
    assert "was not sent" in person.asks[1].warning and result["stdout"] == "4095\n"


@pytest.mark.parametrize("config", [None, BY_TEXT], ids=["kernel", "text"])
async def test_a_secret_is_not_written_to_the_next_program(engine, workspace, config):
    def too_late(_):
        """Blocks the event loop, so that ttyl gets no chance to withdraw the ask."""
        (workspace / "go").write_text("")
        (workspace / "ready").read_text()
        return say(SECRET)

    person = Person(too_late, say("harmless"))
    (workspace / "ask.py").write_text(
        "import os, sys, threading\n"
        "os.write(2, b'\\nPassword: ')\n"
        "if sys.argv[1] == 'first':\n"
        "    threading.Thread(target=lambda: (open('go').read(), os._exit(0))).start()\n"
        "else:\n"
        "    open('ready', 'w').close()\n"
        "open('got', 'w').write(input())\n"
    )
    command = "mkfifo go ready; stty -echo; python ask.py first; python ask.py second"
    await engine(person, config).exec(command)
    assert (workspace / "got").read_text() == "harmless"


async def test_a_secret_is_kept_from_everything_also_in_later_commands(engine, scratch_env, ttyl):
    person = Person(say(SECRET), say(""))
    tools = engine(person)
    echoes = "echo $r; printf ${r:0:5}; sleep 0.1; echo ${r:5} ; echo $r | grep --color=always 4d; echo $r >/dev/tty"
    first = await tools.exec(f"read -s r; {echoes}; base64 <<<$r >kept; read")
    second = await tools.exec("base64 -d kept")
    assert first["stdout"] == "[redacted]\n" * 3 and second["stdout"] == "[redacted]\n"
    assert not person.asks[0].can_delegate
    assert "tr0" not in f"{first}{tools.output}{tools.events}{person.asks}" and not ttyl.files_holding("tr0")


async def test_any_answer_can_be_masked(engine):
    result = await engine(Person(say(SECRET, secret=True))).exec("read -p 'Value: ' r; echo $r")
    assert (result["stdout"], result["stderr"]) == ("[redacted]\n", "Value: [redacted]\n")


async def test_a_field_that_redraws_a_secret_key_by_key_shows_none_of_it(engine):
    tools = engine(Person(say(SECRET)))
    redraw = r"""printf '\r\e[KToken: %s\e[0G' "$s" """
    await tools.exec(
        f"""stty -icanon -echo; printf 'Token: '; while read -rn1 c && [ "$c" ]; do s+=$c; {redraw}; done"""
    )
    assert "[redacted]" in tools.output and "tr0" not in tools.output


async def test_a_password_box_takes_keys_and_keeps_them_secret(engine):
    need("whiptail")
    person = Person(say(SECRET + "\r"))
    result = await engine(person).exec("whiptail --passwordbox 'Database password' 8 40 >/dev/tty")
    assert (person.asks[0].kind, person.asks[0].can_delegate, result["stderr"]) == ("keys", False, "[redacted]")


@pytest.mark.parametrize("name", ["bash", "sudo", "ssh"])
@pytest.mark.parametrize("config", [None, BY_TEXT], ids=["kernel", "text"])
async def test_a_script_cannot_pass_itself_off_as_sudo(engine, workspace, name, config):
    shutil.copy(need("bash"), workspace / name)
    person = Person(Reply("decline"))
    await engine(person, config).exec(f"""./{name} -c 'read -sp "[sudo] password for me: "'""")
    assert person.asks[0].warning == f"This looks like sudo's question, but it comes from {workspace / name}."
