"""The line from docs/servers.md, with the real Claude Code as the client."""

import json
import subprocess
from contextlib import closing
from pathlib import Path

from tests.servers.clients import ASKS_FOR_SECRET, SECRET, SECRET_ARRIVED
from tests.support.claude import CLAUDE, ClaudeModel, loopback_only
from tests.support.model import call

DOCS = Path(__file__).parents[2] / "docs/servers.md"


def test_claude_code_runs_a_command_whose_password_it_never_sees(ttyl):
    add = next(line for line in DOCS.read_text().splitlines() if line.startswith("claude ")).split()[1:]
    with loopback_only(), closing(ClaudeModel()) as model:
        asking = call("mcp__ttyl__exec", command=ASKS_FOR_SECRET)  # again, if Claude Code has not waited for the server
        model.fallback = lambda request: "done" if SECRET_ARRIVED in json.dumps(request) else asking
        options = {"env": ttyl.env | model.env, "cwd": ttyl.workspace, "stdin": subprocess.DEVNULL}
        subprocess.run([CLAUDE, *add], check=True, **options)
        pane = ttyl.pane("answer")
        with subprocess.Popen([CLAUDE, "-p", "go", "--allowedTools", "mcp__ttyl__exec"], **options) as claude:
            try:
                pane.wait("\nPassword:")
                pane.send(f"{SECRET}\r")
                assert claude.wait(60) == 0
            finally:
                claude.kill()
    assert SECRET_ARRIVED in json.dumps(model.requests[-1])
    assert SECRET not in model.everything_sent and not ttyl.files_holding(SECRET)
