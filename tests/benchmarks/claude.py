"""A warm turn with Claude Code in a long conversation, against starting it anew for the turn."""

import asyncio
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

from tests.support.claude import CLAUDE, Chat, ClaudeModel, loopback_only, set_up
from tests.support.program import scratch_environment
from ttyl.config import ClaudeCodeSettings, Config

TURNS, ROUNDS = 100, 7
REPLY = "A paragraph of an ordinary answer, with a few sentences in it.\n\n" * 6 + "The end."


async def _warm_turns(workspace):
    """The conversation's id, and how long a turn after the first hundred takes to show its text and to finish."""
    talk = Chat(workspace, Config("claude-code", claude_code=ClaudeCodeSettings(str(CLAUDE))))
    turns = []
    try:
        for number in range(TURNS + ROUNDS):
            began, last = time.perf_counter(), {}
            async for event in talk.session.ask(f"question {number}"):
                last[event.type] = time.perf_counter() - began
            assert event.answer == REPLY, event
            turns.append((last["text_delta"], last["turn_finished"]))
    finally:
        await talk.session.close()
    return talk.session.conversation.id, *map(statistics.median, zip(*turns[TURNS:], strict=True))


def _cold_turn(workspace, session_id):
    began = time.perf_counter()
    argv = [CLAUDE, "-p", "--resume", session_id, "one more question"]
    done = subprocess.run(argv, cwd=workspace, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)
    assert done.stdout.strip() == REPLY, done
    return time.perf_counter() - began


def measure() -> list[tuple[str, float, float, str, float]]:
    with loopback_only(), closing(ClaudeModel()) as model, tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        home = Path(scratch).resolve()
        (workspace := home / "work").mkdir()
        set_up(home / "claude", workspace)
        model.fallback = REPLY
        env = scratch_environment(home, home) | model.env | {"CLAUDE_CONFIG_DIR": f"{home}/claude", "TMPDIR": scratch}
        with mock.patch.dict(os.environ, env, clear=True):
            session_id, shown, finished = asyncio.run(_warm_turns(workspace))
            cold = statistics.median(_cold_turn(workspace, session_id) for _ in range(ROUNDS))
    return [
        (f"Claude Code after {TURNS} turns: whole reply shown", shown, cold, "`claude -p --resume`", 0.5),
        (f"Claude Code after {TURNS} turns: turn finished", finished, cold, "`claude -p --resume`", 0.5),
    ]
