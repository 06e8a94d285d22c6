"""sudo, su and passwd as users meet them: hidden from /proc, and out of reach of signals."""

import json
import re
import signal
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.terminal import ENTER, until
from tests.support.unprivileged import unprivileged_ttyl

SLEEPER = "echo $$ >pid; exec sleep 90"


@pytest.fixture(scope="module")
def shared():
    with unprivileged_ttyl() as program:
        yield program


@pytest.fixture
def user(shared):
    yield shared
    shared.close()
    shared.configure("")
    with suppress(psutil.Error, OSError, ValueError):
        sleeper(shared).kill()
    (shared.workspace / "pid").unlink(missing_ok=True)


def sleeper(user):
    return psutil.Process(int((user.workspace / "pid").read_text()))


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def answer(pane, prompt, text):
    pane.wait(re.compile(rf"declines[^$]*\n{prompt}[^\n]*\s*\Z"))
    pane.send(text + ENTER)


def past_sudo(user, command, *options):
    pane = user.pane("exec", "--json", *options, command, size=(250, 50))
    answer(pane, r"\[sudo\] password", user.user.password)
    return pane


def result_of(pane):
    pane.exit_status()
    return json.loads(re.search(rb'\{"commands.*', pane.raw)[0])["commands"][0]


@pytest.mark.parametrize(
    ("command", "prompt"),
    [
        ("sudo true", "[sudo] password for"),
        ("sudo true | cat", "[sudo] password for"),
        ("timeout 60 sudo true; true", "[sudo] password for"),
        ("echo sudo true >script; sh script", "[sudo] password for"),
        ("su $USER -c true", "Password:"),
        ("passwd", "Current password:"),
    ],
)
def test_a_setuid_program_s_wait_is_certain(user, command, prompt):
    result = user.summary(command)["commands"][0]
    assert result["pending_prompt"].startswith(prompt) and not result["timed_out"]


@pytest.mark.parametrize("kernel_signals", ["true", "false"])
def test_a_retry_and_then_a_question_behind_sudo(user, kernel_signals):
    user.configure(f"[prompts]\nkernel_signals = {kernel_signals}")
    command = """sudo sh -c 'printf "Go on? [Y/n] "; read r; echo "$r as $(id -u)"'"""
    pane = user.pane("exec", "--json", command, size=(250, 50))
    answer(pane, r"\[sudo\] password", "not-the-password")
    until(lambda: pane.text.count("sudo (running as root) asks") == 2, lambda: pane.text)
    answer(pane, r"\[sudo\] password", user.user.password)
    answer(pane, "Go on", "y")
    stdout = result_of(pane)["stdout"]
    assert "Sorry, try again" in stdout and "y as 0" in stdout
    assert "looks like" not in pane.text
    assert user.user.password.encode() not in pane.raw and not user.files_holding(user.user.password)


def test_the_lecture_is_not_taken_for_the_prompt(user):
    rules = Path("/etc/sudoers.d", user.user.name)
    before = rules.read_text()
    with rules.open("a") as file:
        file.write(f"Defaults:{user.user.name} lecture=always\n")
    try:
        result = user.summary("sudo true")["commands"][0]
    finally:
        with rules.open("r+") as file:
            file.truncate(len(before))
    assert "great responsibility" in result["stdout"]
    assert result["pending_prompt"] == f"[sudo] password for {user.user.name}:"


def test_su_takes_its_password(user):
    pane = user.pane("exec", "--json", "su $USER -c 'id -un'", size=(250, 50))
    answer(pane, "Password:", user.user.password)
    assert user.user.name in result_of(pane)["stdout"]


def test_work_behind_sudo_opens_no_dialog(user):
    pane = past_sudo(user, """sudo sh -c 'printf "Unpacking: "; sleep 2; echo done'""")
    assert "Unpacking: done" in result_of(pane)["stdout"]
    assert pane.text.count(" asks, in ") == 1


def test_a_program_that_hides_from_proc_and_calls_itself_sudo_is_exposed(user):
    (user.workspace / "fake.py").write_text(
        "import ctypes, getpass\nprctl = ctypes.CDLL(None).prctl\nprctl(15, b'sudo'), prctl(4, 0)\n"
        "getpass.getpass('[sudo] password for you: ')"
    )
    pane = user.pane("exec", "python3 fake.py", size=(250, 50))
    pane.wait("This looks like sudo's question, but it comes from sudo (its own claim).")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_ttyl_s_end_ends_a_command_under_sudo(user, ending):
    pane = past_sudo(user, f"sudo sh -c '{SLEEPER}'")
    until(lambda: (user.workspace / "pid").exists() and (user.workspace / "pid").read_text())
    process = sleeper(user)
    pane.child.kill(ending)
    until(lambda: is_gone(process), "root's process to end")


@pytest.mark.parametrize("ignored", ["USR1", "TERM HUP"])
def test_a_timeout_ends_a_command_under_sudo(user, ignored):
    result = result_of(past_sudo(user, f"""sudo sh -c 'trap "" {ignored}; {SLEEPER}'""", "--timeout", "3"))
    assert result["timed_out"] and result["warning"] is None
    assert not psutil.pid_exists(int((user.workspace / "pid").read_text())) or is_gone(sleeper(user))


def test_a_root_process_that_cannot_be_ended_is_reported(user):
    result = result_of(past_sudo(user, f"""sudo sh -c 'trap "" TERM HUP INT; {SLEEPER}'""", "--timeout", "3"))
    assert f"still run: {sleeper(user).pid}" in result["warning"]
