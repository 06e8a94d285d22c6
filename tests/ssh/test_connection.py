"""Logging in, keeping the connection, and hosts of all sorts."""

import asyncio
import socket
import stat
import subprocess

import pytest

from tests.ssh.conftest import run, summary_of
from tests.support.engine import Person, eventually
from tests.support.parts import need
from tests.support.program import is_alive
from tests.support.sshd import make_key
from tests.support.terminal import until
from ttyl import paths
from ttyl.approvals import Reply
from ttyl.shell.ssh.session import Session


async def test_one_connection_serves_every_call_from_a_private_socket(engine, sshd):
    made = engine()
    for interactive in (False, True, False):
        assert (await run(made, "echo hi", interactive=interactive))["stdout"] == "hi\n"
    assert sshd.connections == 1
    (master,) = paths.runtime_dir().iterdir()
    assert master.is_socket() and stat.S_IMODE(master.parent.stat().st_mode) == 0o700
    await made.bench.close()
    assert not master.exists()


async def test_a_host_that_answers_before_ttyl_listens_is_heard(engine, monkeypatch):
    start = Session.start

    async def start_slowly(*arguments):
        await start(*arguments)
        await asyncio.sleep(0.3)

    monkeypatch.setattr(Session, "start", start_slowly)
    assert (await run(engine(), "true", timeout=30))["exit_code"] == 0


@pytest.mark.parametrize("mishap", ["cut", "freeze"])
async def test_a_dead_connection_is_replaced_before_a_command_is_sent(engine, sshd, mishap):
    made = engine()
    await run(made, "true")
    getattr(sshd, mishap)()
    assert (await run(made, "echo once >>~/runs; cat ~/runs"))["stdout"] == "once\n"


def test_nothing_outlives_a_killed_ttyl_here_or_there(ttyl, sshd):
    with ttyl.popen("exec", "--host", "box", "echo $$; sleep 300") as process:
        pid = process.stdout.readline()
        assert list(sshd.home.glob("ttyl-*"))
        process.kill()
    until(lambda: not ttyl.processes() and not is_alive(pid), "the master and the command to end")
    until(lambda: not list(sshd.home.glob("ttyl-*")), "the host to be left clean")


async def test_an_unknown_host_key_is_a_question(engine, sshd, client):
    client.add("new", sshd, known=False)
    unattended = await run(engine(), "true", host="new")
    assert unattended["not_run"] and "continue connecting" in unattended["pending_prompt"]
    declined = await run(engine(Person(Reply("decline"))), "true", host="new")
    assert declined["not_run"] and declined["prompt_declined"] and "new" not in client.known_hosts.read_text().split()

    person = Person(Reply("answer", "yes"))
    assert (await run(engine(person), "echo in", host="new"))["stdout"] == "in\n"
    (ask,) = person.asks
    assert (ask.kind, ask.where, ask.can_delegate) == ("line", "new", False) and "SHA256:" in ask.recent


async def test_a_key_that_the_users_config_accepts_is_announced(engine, sshd, client):
    client.add("new", sshd, known=False, StrictHostKeyChecking="accept-new", LogLevel="QUIET")
    made = engine()
    await run(made, "true", host="new")
    assert [chunk.kind for chunk in made.chunks if "Permanently added" in chunk.text] == ["warning"]


@pytest.mark.parametrize("checking", ["ask", "no"])
async def test_a_changed_host_key_is_a_clear_error(engine, sshd, client, checking):
    client.add("moved", sshd, known=False, StrictHostKeyChecking=checking)
    client.trust("moved", make_key(sshd.folder / "old_key"))
    person = Person()
    result = await run(engine(person), "true", host="moved")
    assert result["not_run"] and "host key has changed" in result["warning"] and not person.asks


def test_a_refused_connection_says_why(ttyl, sshd, client):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        client.add("shut", sshd, Port=unlistening.getsockname()[1])
        done = ttyl.run("exec", "--host", "shut", "true")
    assert done.returncode == 255 and "Connection refused" in done.stderr


async def test_a_passphrase_is_asked_once_and_its_time_is_not_counted(engine, sshd, client):
    sshd.authorized_keys.write_text(make_key(sshd.folder / "locked", "open sesame"))
    client.add("locked", sshd, IdentityFile=sshd.folder / "locked")
    person = Person()
    made = engine(person)
    running = asyncio.create_task(run(made, "echo open sesame", host="locked", timeout=5))
    await eventually(lambda: person.asks)
    await asyncio.sleep(5.1)
    person.answers.append(Reply("answer", "open sesame"))
    assert (await running)["stdout"] == "[redacted]\n"
    assert (await run(made, "true", host="locked"))["exit_code"] == 0
    assert [ask.kind for ask in person.asks] == ["secret"]


async def test_a_jump_host_and_a_config_made_for_sitting_at_the_host(engine, sshd, client):
    options = {"RemoteCommand": "false", "RequestTTY": "force", "ControlMaster": "auto", "ControlPersist": "10m"}
    client.add("inner", sshd, ProxyJump="box", ControlPath=sshd.folder / "users-own", **options)
    result = await run(engine(), "echo out; echo err >&2", host="inner")
    assert (result["stdout"], result["stderr"]) == ("out\n", "err\n")
    assert sshd.connections == 2 and not (sshd.folder / "users-own").exists()


@pytest.mark.parametrize("settings", ["MaxSessions 1", "MaxSessions 2", "PermitTTY no"])
async def test_a_hardened_server(engine, sshd, settings):
    sshd.configure(settings)
    made = engine()
    for interactive in (False, True, False):
        result = await run(made, "echo out; echo err >&2; exit 3", interactive=interactive)
        assert (result["stdout"] + result["stderr"], result["exit_code"]) == ("out\nerr\n", 3)


async def test_a_host_that_gives_no_shell_says_what_it_said(engine, sshd):
    sshd.configure("ForceCommand echo This service allows git only")
    result = await run(engine(), "true")
    assert result["not_run"] and "allows git only" in result["warning"]


@pytest.mark.parametrize("shell", ["bash", "dash", "zsh", "fish"])
async def test_any_login_shell_and_its_banner(engine, account, shell):
    user = account(need(shell))
    for name in (".bashrc", ".zshenv", ".config/fish/config.fish"):
        (user.home / name).parent.mkdir(parents=True, exist_ok=True)
        (user.home / name).write_text("printf 'Welcome!'; printf 'Mind the gap' >&2\n")
    subprocess.run(["chown", "-R", user.name, user.home], check=True)
    result = await run(engine(), "echo \"it's $(pwd)\"; bash -c 'echo err >&2'", host="account")
    assert (result["stdout"], result["stderr"]) == (f"it's {user.home}\n", "err\n")


@pytest.mark.parametrize("sh", ["busybox", "bash", "dash"])
async def test_a_host_with_a_posix_sh_and_little_else(engine, sshd, sh):
    tools = sshd.folder / "tools"
    tools.mkdir()
    (tools / "sh").symlink_to(need(sh))
    for name in "cat mkdir mkfifo rm stty tty sleep tr head tail wc awk ps touch find".split():
        (tools / name).symlink_to(need("busybox" if sh == "busybox" else name))
    sshd.configure(environment=f"PATH={tools}")
    made = engine(Person(Reply("answer", "y")))
    asked = await run(made, "printf 'Go on? [y/N] ' >&2; read answer; echo $0 $answer; exit 4")
    assert (asked["stdout"], asked["exit_code"]) == ("sh y\n", 4)
    late = await run(made, "echo $$; sleep 300", timeout=1)
    assert late["exit_code"] == 124 and not is_alive(late["stdout"])
    job_id = (await summary_of(made, "echo $$; sleep 300", detach=True))["job_id"]
    while not (pid := (await made.json("job_read", job_id=job_id))["output"]):
        await asyncio.sleep(0.01)
    await made.bench.close()
    assert is_alive(pid)
    assert (await engine().json("job_stop", job_id=job_id))["state"] == "finished" and not is_alive(pid)


async def test_a_changed_start_up_file_and_removed_pipes_are_noticed(engine, account):
    user = account()
    made = engine()
    await run(made, "sleep 0.02; echo 'export FRESH=yes' >.bashrc", host="account")
    assert (await run(made, "echo $FRESH", host="account"))["stdout"] == "yes\n"
    pipes = list(user.home.glob("ttyl-*/out"))
    for pipe in pipes:
        pipe.unlink(missing_ok=True)
    assert pipes and (await run(made, "echo still", host="account"))["stdout"] == "still\n"
