"""How each screen looks. Renew with `pytest tests/tui/test_snapshots.py --snapshot-update`, and look at the result."""

import asyncio
from contextlib import nullcontext
from dataclasses import replace

import pytest

from tests.support.app import app_in
from ttyl import events as e
from ttyl.approvals import ChoiceAsk, PermissionAsk, PromptAsk, ScreenImage
from ttyl.turn import fold_all
from ttyl.widgets.blocks import diff_blocks
from ttyl.widgets.choice_dialog import ChoiceDialog
from ttyl.widgets.jobs_panel import JobLine, JobsPanel
from ttyl.widgets.permission_dialog import PermissionDialog
from ttyl.widgets.picker import Picker
from ttyl.widgets.prompt_dialog import PromptDialog
from ttyl.widgets.terminal_screen import TerminalScreen
from ttyl.widgets.viewer import Viewer
from ttyl.widgets.welcome import BUSY_HINTS

SMALL = (80, 24)
COMMAND = "sudo apt-get install nginx && nginx -t"
APT = "Reading package lists... Done\nThese NEW packages will be installed:\n  \x1b[32mnginx nginx-common\x1b[0m\n"
DIFF = "--- a/calc.py\n+++ b/calc.py\n@@ -1,3 +1,3 @@\n def add(a, b):\n-    return a - b\n+    return a + b\n"
ANSWER = """\
## What changed

The sign in `add` was **wrong**; see [the issue](https://example.org/7).

1. Fixed it
   - and kept the *line ends*

```python
assert add(2, 2) == 4, "sums add up"
```

| Test | Time |
| --- | ---: |
| [bold]check[/bold] | 0.2 s |
"""
STREAMING = [
    e.TurnStarted("Install nginx and check its config"),
    e.ReasoningDelta("This needs root, so the user will be asked for a password."),
    e.TextDelta("I'll install it with `apt-get`."),
    e.ToolStarted("a", "exec", COMMAND, at=0),
    e.ToolOutput("exec", "a", "output", APT + "Fetching 12%\rFetching 64%"),
]
FINISHED = [
    e.TurnStarted("Fix the failing test"),
    e.ToolStarted("a", "edit", "calc.py", at=0),
    e.ToolFinished("a", "edit", e.ToolResult("", outcome="+1 -1", diff=DIFF), at=0),
    e.ToolStarted("b", "exec", "pytest -q", at=0),
    e.ToolFinished("b", "exec", e.ToolResult("", outcome="exit 0", preview="\x1b[32m3 passed\x1b[0m"), at=1.2),
    e.TextDelta(ANSWER),
    e.TurnFinished("done"),
]
FAILED = [
    e.TurnStarted("Deploy it"),
    e.ToolStarted("a", "exec", "make deploy", at=0),
    e.ToolFinished("a", "exec", e.ToolResult("", "failed", "exit 2", "make: no rule for 'deploy'"), at=0.3),
    e.Retrying("The server answered with an error (HTTP 529): Overloaded.", 1, 2),
    e.TurnFinished("failed", "https://api.anthropic.com/v1 rejected the API key (HTTP 401). Check ANTHROPIC_API_KEY."),
]
QUESTION = PromptAsk(COMMAND, "/home/dev/site", "", "", "line", "/usr/bin/apt-get", can_delegate=True)
SECRET = replace(
    QUESTION, prompt="[sudo] password for dev:", kind="secret", program="sudo (running as root)", can_delegate=False
)


class StillTerminal:
    masked = hides_typing = False

    def attached(self, on_change):
        return nullcontext()

    def resize(self, columns, rows):
        pass

    def image(self):
        rows = ("\x1b[1m? Pick a framework\x1b[0m", "  Vanilla", "\x1b[36m❯ Svelte\x1b[0m", "\x1b[44m status \x1b[0m")
        return ScreenImage(rows, (2, 2), False)


DIALOGS = {
    "permission": lambda: PermissionDialog(
        PermissionAsk("Run this command?", COMMAND, "/home/dev/site", "It runs as root.", patterns=("nginx *",))
    ),
    "permission_with_warning": lambda: PermissionDialog(
        PermissionAsk("Run this command?", "chmod 777 .", "/srv", "It changes modes.", "Anyone could write here.")
    ),
    "edit": lambda: PermissionDialog(
        PermissionAsk("Edit this file?", "calc.py", reason="It changes a file.", diff=DIFF, patterns=("edit(**)",))
    ),
    "secret": lambda: PromptDialog(SECRET),
    "line": lambda: PromptDialog(replace(QUESTION, prompt="Server name:", recent=APT + "Server name: ")),
    "yes_no": lambda: PromptDialog(replace(QUESTION, prompt="Continue? [Y/n]", recent=APT, yes_no=("y", "n"))),
    "keys": lambda: PromptDialog(replace(QUESTION, kind="keys", recent="? Pick a framework\n❯ Svelte")),
    "terminal": lambda: TerminalScreen(StillTerminal(), "npm create vite"),
    "question": lambda: ChoiceDialog(ChoiceAsk("Which database?", (("SQLite", "no server"), ("Postgres", "")), True)),
    "jobs": lambda: JobsPanel([JobLine("j1", "npm run dev", "running", True), JobLine("j2", "make", "exit 2")]),
    "resume": lambda: Picker("Resume a conversation", [("Fix the failing test", "02 Jan 10:00  5a3b1e00")]),
    "diff": lambda: Viewer("What this conversation changed", diff_blocks(DIFF), copy=lambda: None),
}


@pytest.fixture
def shoot(snap_compare, ttyl, monkeypatch):
    """Compare the app after `turn` has been shown, `dialog` opened and `keys` pressed."""
    monkeypatch.setenv("TTYL_MODEL", "anthropic:claude-sonnet-5-6")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    (ttyl.home / "site").mkdir()

    def shoot(turn=(), dialog=None, keys=(), theme="ttyl-dark", size=SMALL, shows=""):
        ttyl.configure(f'theme = "{theme}"')
        app = app_in(ttyl.home / "site")

        async def prepare(pilot):
            await app.ready.wait()
            app.transcript.clock = lambda: 3.2
            if turn:
                model = fold_all(turn)
                app.transcript.begin(model)
                app.transcript.show(model)
            if turn is STREAMING:
                app.activity.doing, app.activity.seconds = "Running", 4.1
                app.activity.plan = [e.PlanStep("Install nginx", "in_progress"), e.PlanStep("Check it", "pending")]
                app.activity.redraw()
                app.hints.show(BUSY_HINTS)
            if dialog:
                await app.push_screen(dialog())
            await pilot.pause()
            await pilot.press(*keys)
            pictures = ["", app.export_screenshot()]
            while pictures[-1] != pictures[-2] or shows not in pictures[-1]:
                await asyncio.sleep(0.05)
                await pilot.pause()
                pictures.append(app.export_screenshot())

        return snap_compare(app, terminal_size=size, run_before=prepare)

    return shoot


def test_empty(shoot):
    assert shoot()


@pytest.mark.parametrize("theme", ["ttyl-dark", "ttyl-light"])
def test_streaming(shoot, theme):
    assert shoot(STREAMING, theme=theme)


@pytest.mark.parametrize("theme", ["ttyl-dark", "ttyl-light"])
def test_finished(shoot, theme):
    assert shoot(FINISHED, theme=theme, size=(90, 34))


def test_error(shoot):
    assert shoot(FAILED)


@pytest.mark.parametrize("name", DIALOGS)
def test_dialog(shoot, name):
    assert shoot(STREAMING, DIALOGS[name], keys="hunter2" if name == "secret" else ())


def test_dialog_in_light(shoot):
    assert shoot(STREAMING, DIALOGS["edit"], theme="ttyl-light")


def test_dialog_on_a_tiny_screen(shoot):
    assert shoot(STREAMING, DIALOGS["secret"], size=(20, 5))


@pytest.mark.parametrize(
    ("keys", "shows"),
    [("/c", "/compact"), (["f1"], "Help"), (["ctrl+p"], "Commands"), (["ctrl+o"], "close"), (["ctrl+f"], "Search")],
    ids=["completion", "help", "palette", "output", "search"],
)
def test_opened_by_key(shoot, keys, shows):
    assert shoot(FINISHED, keys=keys, shows=shows)


def test_set_up(shoot, monkeypatch):
    for name in ("TTYL_MODEL", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(name)
    assert shoot(shows="Ollama")
