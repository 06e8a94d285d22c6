"""The sandbox through the installed program, under both wirings."""

import signal

import pytest

from tests.safety.test_sandbox import DENIED
from tests.support.terminal import until

pytestmark = [
    pytest.mark.usefixtures("bubblewrap"),
    pytest.mark.parametrize("wiring", [(), ("--interactive",)], ids=["piped", "pty"]),
]


def test_the_same_denials(ttyl, repository, wiring):
    before = set(repository.iterdir())
    *denied, allowed = ttyl.summary("--sandbox", *wiring, *DENIED, "touch new")["commands"]
    assert [result["command"] for result in denied if not result["exit_code"]] == []
    assert (allowed["exit_code"], allowed["pty"]) == (0, bool(wiring))
    assert set(repository.iterdir()) - before == {repository / "new"}


def test_a_prompt_is_answered_inside(ttyl, wiring):
    pane = ttyl.pane("exec", "--sandbox", *wiring, 'read -p "Your name: " name </dev/tty; echo "hello $name"')
    pane.wait(" asks, in ")
    pane.send("Ada\r")
    pane.wait("hello Ada")
    assert pane.exit_status() == 0


def test_cancel_ends_everything_inside(ttyl, workspace, wiring):
    with ttyl.popen("exec", "--sandbox", *wiring, "setsid sleep 300 & touch started; sleep 300") as process:
        until((workspace / "started").exists)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    until(lambda: not ttyl.processes())
    assert [path.name for path in workspace.iterdir()] == ["started"]
