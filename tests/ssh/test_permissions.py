"""What may reach a host."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.ssh.conftest import run, summary_of
from tests.support.engine import Person
from ttyl.approvals import Approval
from ttyl.config import Config, PermissionSettings
from ttyl.shell.ssh.batch import Batch


@pytest.fixture
def nothing_is_sent(monkeypatch):
    """For destructive commands, which go no further than the guard even if that should fail."""

    async def refuse(*arguments, **options):
        pytest.fail("the guard let the batch through")

    monkeypatch.setattr(Batch, "run", refuse)


@pytest.mark.parametrize("sudo", [False, True])
async def test_a_blocked_command_stops_the_whole_batch_before_any_connection(engine, sshd, nothing_is_sent, sudo):
    before, blocked, after = (await summary_of(engine(), ["true", "rm -rf /", "true"], sudo=sudo))["commands"]
    assert blocked["blocked"] and not blocked["not_run"] and "root folder" in blocked["blocked_reason"]
    assert blocked["command"] == "rm -rf /" and before["not_run"] and after["not_run"] and sshd.connections == 0


@pytest.mark.parametrize(("command", "cwd"), [("rm -rf ~/link/", None), ("rm -rf ./*", "link"), ("rm -rf ..", "sub")])
async def test_removal_targets_are_resolved_on_the_host(engine, sshd, nothing_is_sent, command, cwd):
    (sshd.home / "link").symlink_to(sshd.home)
    (sshd.home / "sub").mkdir()
    result = await run(engine(), command, cwd=cwd and f"{sshd.home}/{cwd}")
    assert result["blocked"] and "home folder" in result["blocked_reason"]


async def test_an_ordinary_removal_runs(engine, sshd):
    (sshd.home / "build/deep").mkdir(parents=True)
    assert (await run(engine(), "rm -rf build/", cwd="~"))["exit_code"] == 0 and not (sshd.home / "build").exists()


async def test_the_first_use_of_a_host_asks_before_connecting(engine, sshd):
    person = Person(Approval(False, reason="not that one"))
    made = engine(person, yes=False)
    denied = await made.call("ssh_exec", host="box", command="true")
    assert denied.status == "denied" and "not that one" in denied.text and sshd.connections == 0
    person.answers += [Approval(True)] * 3
    for _ in range(2):
        assert (await run(made, "touch ~/made"))["exit_code"] == 0
    assert [ask.subject for ask in person.asks] == ["box", "box", "touch ~/made", "touch ~/made"]


async def test_sudo_is_shown_and_asked_about_even_for_a_read(engine):
    person = Person(Approval(True), Approval(False))
    result = await engine(person, yes=False).call("ssh_exec", host="box", command="ls", sudo=True)
    assert result.status == "denied" and person.asks[1].subject.startswith("sudo ")


@pytest.mark.parametrize("host", ["box", "someone@box", "ssh://someone@box:22", "ssh://box", "BOX"])
async def test_a_rule_against_a_host_holds_however_it_is_spelled(engine, sshd, host, monkeypatch):
    monkeypatch.setattr(Batch, "run", lambda *_, **__: pytest.fail("it would have connected"))
    made = engine(None, Config(permissions=PermissionSettings(deny=("host(box)",))))
    assert (await made.call("ssh_exec", host=host, command="true")).status == "denied"


@pytest.mark.parametrize("host", ["-oProxyCommand=true", "-V", "", "a b", "box\n", "$(id)", "a;b", "me@-x", "a'b"])
async def test_what_is_no_host_is_refused(engine, host):
    result = await engine().call("ssh_exec", host=host, command="true")
    assert result.status == "failed" and "is not a host" in result.text


async def test_the_hosts_of_the_ssh_config_are_offered(engine):
    folder = Path.home() / ".ssh"
    (folder / "conf.d").mkdir(parents=True)
    (folder / "config").write_bytes(
        b"\xef\xbb\xbfHost web db-1 *.example !bad # old one\r\n  HostName hidden\r\nInclude conf.d/* ~/more config\r\n"
        b'# Host gone\r\nhost="quoted"\r\n'
    )
    (folder / "conf.d/work").write_text("\tHOST = build web\n")
    (Path.home() / "more").write_text("Host pi?  pi\n")
    description = engine().toolbox.tools["ssh_exec"].description
    assert description.endswith("ssh config: web, db-1, build, pi, quoted.")


def test_a_start_imports_nothing_that_reaches_a_host():
    code = "import sys, ttyl.tools.shell_kit; print(*sorted(m for m in sys.modules if '.shell.ssh.' in m))"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert loaded.split() == ["ttyl.shell.ssh.ledger", "ttyl.shell.ssh.names"]
