"""The surfaces without a screen, against the least that Python can do the same in."""

import os
import subprocess
import sys
from unittest import mock

from tests.benchmarks.common import FLOOD, Figure, markdown, medians, scratch_ttyl, timed
from tests.support.model import run
from tests.support.program import TTYL
from ttyl.shell.safety.model import Place
from ttyl.shell.safety.policy import Policy
from ttyl.shell.safety.rules import Rules

# Two requests, and a command whose output is passed on.
BARE_TURN = """
import asyncio, json, os, subprocess, sys, urllib.request
def request():
    for line in urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", b"{}"):
        if line.startswith(b"data: {"):
            json.loads(line[6:])
request()
child = subprocess.Popen(["bash", "-c", sys.argv[1]], stdout=subprocess.PIPE)
while data := child.stdout.read1():
    sys.stdout.buffer.write(data)
request()
"""
USUAL_COMMANDS = (
    "cd src && git diff | head -50",
    "rg -n 'def main' --glob '*.py' | sort",
    "npm test -- --watch=false 2>&1 | tail -20",
    'for file in *.md; do wc -l "$file"; done',
    "sudo apt-get install -y nginx",
)


def measure():
    with scratch_ttyl() as (ttyl, model):

        def timing(*argv, replies=()):
            def once():
                model.requests.clear()
                model.script(*replies)
                quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "start_new_session": True}
                return timed(lambda: subprocess.run(argv, env=ttyl.env, cwd=ttyl.workspace, check=True, **quiet))

            return once

        yield Figure(
            "`--version`", *medians(9, timing(TTYL, "--version"), timing(sys.executable, "-c", "")), "bare Python"
        )
        for name, command, answer in (
            ("`echo hi`", "echo hi", "done"),
            (f"`{FLOOD}`", FLOOD, "done"),
            ("`true`, then 50 kB of Markdown", "true", markdown(50_000)),
        ):
            replies = (run(command), model.prepared(answer))
            surfaces = {
                "`--no-tui`": timing(TTYL, "--no-tui", "--yes", "go", replies=replies),
                "`--json`": timing(TTYL, "--json", "--yes", "go", replies=replies),
            } | ({"`exec`": timing(TTYL, "exec", command)} if answer == "done" else {})
            bare, *results = medians(
                7, timing(sys.executable, "-c", BARE_TURN, command, replies=replies), *surfaces.values()
            )
            for surface, seconds in zip(surfaces, results, strict=True):
                yield Figure(f"{surface}, {name}", seconds, bare, "a bare Python turn")

        with mock.patch.dict(os.environ, ttyl.env):
            policy, place = Policy(ttyl.workspace, Rules(ttyl.workspace)), Place(ttyl.workspace, ttyl.workspace)
            judged = medians(51, lambda: timed(lambda: [policy.command(command, place) for command in USUAL_COMMANDS]))
        yield Figure("Judging a usual command", judged[0] / len(USUAL_COMMANDS), 0.002, "the limit", 1)
