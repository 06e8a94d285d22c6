"""Awkward inputs in the app, each against a tenth of itself: time may grow no faster than the job."""

import os
import time
from contextlib import closing
from functools import partial
from unittest import mock

from tests.benchmarks.common import SIZE, Figure, markdown, medians, scratch_ttyl, settle, settled_app, timed, turn
from tests.support.app import PLACEHOLDER
from tests.support.model import Say, call, run
from tests.support.terminal import ENTER, ESC, ctrl, until
from ttyl import events
from ttyl.conversation import Conversation

OUTPUTS = {  # each prints {0} bytes
    "coloured output": r"""yes "$(printf '\033[32mok\033[0m test \033[1;31mcase\033[0m')" | head -c {0}""",
    "a progress bar": r"yes '[=====>    ] 57%' | tr '\n' '\r' | head -c {0}",
    "one line": r"head -c {0} /dev/zero | tr '\0' x",
    "CJK and emoji": "yes '日本語のテキスト 🌍 한국어' | head -c {0}",
    "binary": "head -c {0} /dev/urandom",
}


def stored_conversation(ttyl, turns):
    with mock.patch.dict(os.environ, ttyl.env), closing(Conversation(ttyl.workspace)) as conversation:
        for number in range(turns):
            asked = events.ReplyPart("call", "", f"call_{number}", "exec", {"command": "seq 200"})
            output = "".join(f"{line}\n" for line in range(200))
            for event in (
                events.TurnStarted(f"question {number}"),
                events.Replied((asked,)),
                events.ToolStarted(asked.tool_call_id, "exec", "seq 200"),
                events.ToolFinished(asked.tool_call_id, "exec", events.ToolResult(output, "ok", "exit 0", output)),
                events.Replied((events.ReplyPart("text", f"{markdown(1000)}last words of {number + 1}"),)),
                events.TurnFinished("done"),
            ):
                conversation.append(event)
        return conversation.id


def resume(ttyl, conversation_id):
    began = time.monotonic()
    with closing(ttyl.pane("--resume", conversation_id, size=SIZE)) as pane:
        pane.wait("last words of")
        return time.monotonic() - began


def resize(pane):
    seconds = []
    for columns in (90, SIZE[0]):
        settle(pane)
        edge = "─" * (columns - 4) + "╮"
        seconds.append(timed(lambda: (pane.resize(columns, SIZE[1]), pane.wait(f"╭{edge}"))))  # noqa: B023
    return max(seconds)


def paste(pane, size):
    seconds = timed(lambda: (pane.paste("a line of a log\r" * (size // 16)), pane.wait("[paste 1")))
    pane.send(ctrl("c"))
    pane.wait(PLACEHOLDER)
    return seconds


def search(pane, model, lines):
    turn(pane, model, run(f"seq {lines}"))
    pane.send(ctrl("o"))
    pane.wait("/ search")
    settle(pane).send("/")
    settle(pane).send(str(lines - 1000))
    seconds = timed(lambda: (pane.send(ENTER), until(lambda: f" {lines - 999} " in pane.text)))
    pane.send(ESC)
    pane.wait(PLACEHOLDER)
    return seconds


def measure():
    with scratch_ttyl() as (ttyl, model):

        def against_a_tenth(name, action, size):
            with closing(settled_app(ttyl)) as pane:
                return Figure(
                    name, *medians(3, *(partial(action, pane, each) for each in (size, size // 10))), "a tenth", 10
                )

        def output(command, pane, size):
            return turn(pane, model, run(command.format(size)))

        def eight_at_once(pane, lines):
            return turn(pane, model, Say(calls=[("exec", {"command": f"seq {lines}"})] * 8))

        def code(pane, lines):
            return turn(pane, model, ending="```python\n" + "value = compute(value, 'text')  # why\n" * lines + "```")

        def table(pane, rows):
            return turn(
                pane, model, ending="| head " * 20 + "|\n" + "|-" * 20 + "|\n" + ("| cell " * 20 + "|\n") * rows
            )

        def diff(pane, lines):
            content = "".join(f"value_{number} = {number}\n" for number in range(lines))
            return turn(pane, model, model.prepared(call("write", path=f"{time.monotonic_ns()}.py", content=content)))

        for name, command in OUTPUTS.items():
            yield against_a_tenth(f"50 MB of {name}", partial(output, command), 50_000_000)
        yield against_a_tenth("Eight commands at once, 1,000,000 lines each", eight_at_once, 1_000_000)
        yield against_a_tenth("A code block of 5,000 lines", code, 5000)
        yield against_a_tenth("A table of 20 columns and 1,000 rows", table, 1000)
        yield against_a_tenth("A diff of 10,000 lines", diff, 10_000)
        yield against_a_tenth("A paste of 1 MB", paste, 1_000_000)
        yield against_a_tenth(
            "Searching 1,000,000 lines of output", lambda pane, size: search(pane, model, size), 1_000_000
        )
        stored = [stored_conversation(ttyl, turns) for turns in (1000, 100)]
        yield Figure(
            "Resuming 1,000 turns", *medians(3, *(partial(resume, ttyl, each) for each in stored)), "a tenth", 10
        )
        panes = [settled_app(ttyl, "--resume", each) for each in stored]
        yield Figure(
            "A resize after 1,000 turns", *medians(3, *(partial(resize, pane) for pane in panes)), "a tenth", 10
        )
