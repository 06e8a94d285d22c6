import json
import os
import re
import signal
import subprocess
import termios

import pytest

from tests.support.model import Say, call, run
from tests.support.terminal import ENTER, ctrl, until

SECRET = "correct-horse"


def last_message(model):
    return model.requests[-1]["messages"][-1]["content"]


def test_piped_stdout_gets_the_final_answer_alone(ttyl, model):
    model.script(Say("Let me see.", [("exec", {"command": "echo from-the-tool"})]), "The answer.")
    done = ttyl.run("--yes", "go")
    assert (done.returncode, done.stdout) == (0, "The answer.\n")
    assert done.stderr == "Let me see.\n$ echo from-the-tool\nfrom-the-tool\n"


def test_no_tui_puts_everything_on_stdout(ttyl, model):
    model.script(run("printf partial; exit 3"), "It failed.")
    done = ttyl.run("--no-tui", "--yes", "go")
    assert (done.returncode, done.stdout, done.stderr) == (
        0,
        "$ printf partial; exit 3\npartial\nIt failed.\n",
        "[exit 3]\n",
    )


def test_json_is_one_typed_event_a_line(ttyl, model):
    model.script(run(r"printf 'bad \377 byte'"), "done")
    events = ttyl.events("--yes", "go")
    kinds = ["turn_started", "usage", "replied", "tool_started", "tool_output", "tool_finished", "text_delta"]
    assert [event["type"] for event in events] == [*kinds, "usage", "replied", "turn_finished"]
    assert events[4]["text"] == "bad \ufffd byte"


def test_piped_input_joins_the_prompt_or_is_the_prompt(ttyl, model):
    ttyl.run("explain", "this", stdin="\ufeffline one\n")
    assert last_message(model) == "explain this\n\n<piped-input>\nline one\n</piped-input>"
    (ttyl.workspace / "notes").write_text("private")
    ttyl.run(stdin="!cat @notes\n")
    assert last_message(model).strip() == "!cat @notes"


def test_a_silent_open_stdin_does_not_hang_the_run(ttyl):
    reader, writer = os.pipe()
    with ttyl.popen("go", stdin=reader) as process:
        stdout, stderr = process.communicate(timeout=60)
    os.close(reader)
    os.close(writer)
    assert stdout == "ok\n"
    assert "nothing came on stdin" in stderr


def test_a_slow_producer_in_a_pipeline_is_waited_for(ttyl, model):
    line = "(until grep -qs waiting errors; do sleep 0.05; done; sleep 2.5; echo late) | ttyl go 2>errors"
    subprocess.run(["sh", "-c", line], env=ttyl.env, cwd=ttyl.workspace, check=True, start_new_session=True)
    assert "late" in last_message(model)


def test_an_idle_producer_in_a_pipeline_is_given_up_on(ttyl, model):
    line = "sleep 300 | ttyl go 2>errors"
    with subprocess.Popen(["sh", "-c", line], env=ttyl.env, cwd=ttyl.workspace, start_new_session=True) as shell:
        try:
            until(lambda: model.requests, "the request")
        finally:
            os.killpg(shell.pid, signal.SIGKILL)
    assert re.search("waiting for piped input.*nothing came", (ttyl.workspace / "errors").read_text(), re.DOTALL)


@pytest.mark.parametrize(
    ("data", "complaint"),
    [("x" * (11 << 20), "at most 10 MiB"), ("\0\1\2" * 9, "not UTF-8 text")],
    ids=["huge", "binary"],
)
def test_unusable_input_is_refused(ttyl, model, data, complaint):
    done = ttyl.run("go", stdin=data)
    assert (done.returncode, model.requests) == (2, [])
    assert complaint in done.stderr


def test_with_no_key_it_says_what_to_set(ttyl):
    for name in ("TTYL_MODEL", "OPENAI_API_KEY"):
        del ttyl.env[name]
    done = ttyl.run("go")
    assert done.returncode == 2
    assert "ANTHROPIC_API_KEY" in done.stderr


def test_an_approval_that_nobody_can_give_is_a_failure_that_names_yes(ttyl, model, workspace):
    model.script(run("touch made"), "I could not.")
    done = ttyl.run("go")
    assert done.returncode == 3
    assert "--yes" in done.stderr and "--yes" in model.results()[0]
    assert not (workspace / "made").exists()


@pytest.mark.parametrize("arguments", [("exec", "yes"), ("--no-tui", "--yes", "go"), ("--json", "--yes", "go")])
def test_a_closed_pipe_ends_quietly(ttyl, model, arguments):
    model.script(run("yes"))
    with ttyl.popen(*arguments) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == ""
    assert process.returncode == 128 + signal.SIGPIPE
    assert ttyl.processes() == []


def test_exec_streams_bytes_through_and_exits_with_the_last_code(ttyl):
    done = ttyl.run("exec", r"printf '\377\000\033[1m\r'; exit 1", "echo problem >&2; exit 7", text=False)
    assert (done.returncode, done.stdout, done.stderr) == (7, b"\xff\0\x1b[1m\r", b"problem\n")


@pytest.mark.parametrize(
    ("arguments", "status", "note"),
    [
        (("--timeout", "0.2", "sleep 60"), 124, "timed out"),
        (("read -p 'Name? ' name",), 125, "question unanswered: Name?"),
        (("touch first", "mkfs.ext4 /dev/sdzz9"), 126, "blocked"),
        (("--cwd", "nowhere", "true"), 2, "does not exist"),
    ],
)
def test_exec_s_own_exit_codes(ttyl, workspace, arguments, status, note):
    done = ttyl.run("exec", *arguments)
    assert done.returncode == status
    assert note in done.stderr
    assert list(workspace.iterdir()) == []


@pytest.mark.parametrize(
    "arguments", [("exec", "true"), ("--no-tui", "--yes", "go"), ("--json", "go"), ("check", "ls")]
)
def test_no_headless_surface_imports_textual(ttyl, model, arguments):
    model.script(run("true"))
    ttyl.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = re.findall(r"\| +(\w+)", ttyl.run(*arguments).stderr)
    assert "ttyl" in imported and not {"textual", "mcp", "pydantic", "pyghostty"} & set(imported)


def test_version_imports_nothing_heavy(ttyl):
    ttyl.env["PYTHONPROFILEIMPORTTIME"] = "1"
    done = ttyl.run("--version")
    assert re.fullmatch(r"ttyl \d+\.\d+\.\d+\n", done.stdout)
    assert not {"asyncio", "dataclasses", "rich"} & set(re.findall(r"\| +(\w+)", done.stderr))


def test_the_chat_takes_a_turn_for_each_line(ttyl, model):
    model.script("first answer", "second answer")
    done = ttyl.run("--no-tui", stdin="one\n\n!echo two")
    assert done.stdout == "first answer\nsecond answer\n"
    assert [message["content"] for message in model.requests[-1]["messages"][1:]] == [
        "one",
        "first answer",
        "!echo two",
    ]


def test_questions_go_to_the_terminal_with_both_ends_piped(ttyl, model, workspace):
    model.script(run("touch f; read -p 'Name? ' n; read -sp 'Token: ' t; echo $n $t ${#t}"), "Finished.")
    pane = ttyl.pane("-c", "echo data | ttyl go 2>errors | cat >answer", program="/bin/sh")
    pane.wait("[y/N]")
    pane.send("y" + ENTER)
    pane.wait("\nName?")
    pane.send("Adx\x7fa" + ENTER)
    pane.wait("\nToken:")
    pane.send(SECRET + ENTER)
    assert pane.exit_status() == 0
    assert (workspace / "answer").read_text() == "Finished.\n"
    assert model.results()[0]["commands"][0]["stdout"] == "Ada [redacted] 13\n"
    assert SECRET.encode() not in pane.raw and SECRET not in model.everything_sent and not ttyl.files_holding(SECRET)


def test_a_denial_s_reason_reaches_the_model(ttyl, model):
    model.script(run("touch f"))
    pane = ttyl.pane("--no-tui", "go")
    pane.wait("[y/N]")
    pane.send("use mktemp" + ENTER)
    assert pane.exit_status() == 0
    assert model.results() == ["[error] The user denied this: use mktemp"]


def test_the_model_s_question_is_answered_by_number(ttyl, model):
    model.script(call("ask_user", question="Which?", options=[{"label": "red"}, {"label": "teal"}]))
    pane = ttyl.pane("--no-tui", "go")
    pane.wait("2. teal")
    pane.send("2" + ENTER)
    assert pane.exit_status() == 0
    assert "teal" in model.results()[0]


def test_ctrl_c_declines_a_question(ttyl):
    pane = ttyl.pane("exec", "--json", "read -p 'Sure? ' answer", size=(500, 24))
    pane.wait("Ctrl+C declines")
    pane.send(ctrl("c"))
    assert pane.exit_status() == 125
    assert '"prompt_declined": true' in pane.text


def test_a_full_screen_program_gets_the_terminal(ttyl, workspace):
    (workspace / "menu.py").write_text(
        "import curses\n"
        "key = curses.wrapper(lambda screen: (screen.addstr(3, 5, 'Pick one'), screen.getkey())[1])\n"
        "print('picked', key)"
    )
    pane = ttyl.pane("exec", "--interactive", "python menu.py")
    pane.wait("Ctrl+] ends the command")
    pane.wait("     Pick one")
    pane.send("x")
    assert pane.exit_status() == 0
    assert "picked x" in pane.text
    assert not pane.mode(1049)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_the_terminal_is_restored_when_a_signal_comes_during_a_secret(ttyl, ending):
    pane = ttyl.pane("exec", "read -sp 'Token: ' t")
    pane.wait("Ctrl+C declines")
    assert not termios.tcgetattr(pane.child.child_fd)[3] & termios.ECHO
    os.kill(pane.pid, ending)
    assert pane.exit_status() == 128 + ending
    assert termios.tcgetattr(pane.child.child_fd)[3] & termios.ECHO


def test_the_rest_of_a_withdrawn_secret_does_not_become_a_message(ttyl, model, workspace):
    pane = ttyl.pane("--no-tui")
    pane.wait("›")
    pane.send("!read -sp 'Token: ' t </dev/tty & until [ -e give-up ]; do sleep 0.05; done" + ENTER)
    pane.wait("Ctrl+C declines")
    pane.send(SECRET[:5])
    (workspace / "give-up").touch()
    pane.wait("no longer asks")
    pane.send(SECRET[5:] + ENTER)
    until(lambda: pane.text.rstrip().endswith("›"))
    pane.send("hello" + ENTER)
    pane.wait("\nok")
    assert len(model.requests) == 1 and SECRET[5:] not in model.everything_sent


def test_a_terminal_gets_colours_but_nothing_that_takes_it_over(ttyl, model):
    model.script(run(r"printf '\033[31mred\033]52;c;aGk=\007\033]0;pwned\007\033[?1049h\n'"), "text \x1b]0;pwned\x07")
    pane = ttyl.pane("--no-tui", "--yes", "go")
    assert pane.exit_status() == 0
    assert b"\x1b[31mred" in pane.raw
    assert b"\x1b]" not in pane.raw and b"\x1b[?1049h" not in pane.raw


def test_doctor_tries_each_signal(ttyl):
    findings = {finding["check"]: finding["ok"] for finding in json.loads(ttyl.run("doctor", "--json").stdout)}
    assert findings["pty"] and findings["terminal mode"] and findings["model"]
    assert findings["blocked read"] == (os.uname().sysname == "Linux")
    ttyl.configure("[prompts]\nkernel_signals = false")
    assert re.search(r"NO  polling", ttyl.run("doctor").stdout)
