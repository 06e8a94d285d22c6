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
    """The conversation's id, and the time of a turn after the first hundred."""
    talk, seconds = Chat(workspace, Config("claude-code", claude_code=ClaudeCodeSettings(str(CLAUDE)))), []
    try:
        for number in range(TURNS + ROUNDS):
            began = time.perf_counter()
            assert await talk.answer(f"question {number}") == REPLY
            seconds.append(time.perf_counter() - began)
    finally:
        await talk.session.close()
    return talk.session.conversation.id, statistics.median(seconds[TURNS:])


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
            session_id, warm = asyncio.run(_warm_turns(workspace))
            cold = statistics.median(_cold_turn(workspace, session_id) for _ in range(ROUNDS))
    return [(f"Claude Code turn after {TURNS} turns", warm, cold, "`claude -p --resume`", 0.5)]
