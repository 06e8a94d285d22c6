"""The full-screen app in a real PTY, against the floor app."""

import os
import statistics
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pexpect
import psutil

from tests.benchmarks.common import (
    FLOOD,
    SIZE,
    Figure,
    markdown,
    medians,
    scratch_ttyl,
    settle,
    settled_app,
    submit,
    timed,
    turn,
)
from tests.benchmarks.scaling import stored_conversation
from tests.support.app import IDLE, PLACEHOLDER
from tests.support.model import run
from tests.support.terminal import BACKSPACE, ESC, PAGE_UP, ctrl, until

MEGABYTE = 1 << 20


def open_floor(ttyl):
    return ttyl.pane(Path(__file__).with_name("floor.py"), program=sys.executable, size=SIZE)


def launch_to_key(open_pane):
    began = time.monotonic()
    with closing(open_pane()) as pane:
        pane.wait(PLACEHOLDER)
        echo(pane)
        return time.monotonic() - began


def echo(pane):
    began = time.monotonic()
    pane.send("Ж")
    until(lambda: "Ж" in pane.text)
    return time.monotonic() - began


def echoes(pane, number):
    seconds = []
    for _ in range(number):
        seconds.append(echo(pane))
        pane.send(BACKSPACE)
        pane.wait_gone("Ж")
        time.sleep(0.02)
    return seconds


def tree_memory(pane):
    app, total = psutil.Process(pane.pid), 0
    for process in (app, *app.children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total / MEGABYTE


def peak_memory(ttyl, model, command):
    with closing(settled_app(ttyl)) as pane:
        samples = []
        turn(pane, model, run(command, timeout=600), while_waiting=lambda: samples.append(tree_memory(pane)))
        return max(samples)


def in_floor(pane, command):
    mark = f"end-{time.monotonic_ns()}"
    began = submit(pane, f"{command}; echo; echo {mark}-$((1))")
    pane.wait(f"{mark}-1")
    return time.monotonic() - began


def fetching(model, text):
    """A command that gets `text` from the model, and prints it."""
    model.script(model.prepared(text))
    return f"{sys.executable} {Path(__file__).with_name('fetch.py')}"


def bare_pty_loop():
    child = pexpect.spawn(FLOOD)
    with suppress(OSError):
        while os.read(child.child_fd, 1 << 16):
            pass
    child.wait()


def wait_to_dialog(pane, workspace):
    submit(pane, "!sleep 0.3; touch waits; read -p 'Name? ' name")
    pane.wait("bash asks")
    seconds = time.time() - (workspace / "waits").stat().st_mtime
    pane.wait("esc decline")
    pane.send(ESC)
    pane.wait(IDLE)
    return seconds


def echo_while(pane, model, reply):
    """The 95th percentile."""
    model.script(reply)
    submit(pane, "go")
    seconds = echoes(pane, 60)
    assert IDLE not in pane.text, "the turn was over before the last key"
    pane.send(ESC)
    pane.wait(IDLE)
    return statistics.quantiles(seconds, n=20)[-1]


def redraw(pane):
    before = settle(pane).text
    seconds = timed(lambda: (pane.send(PAGE_UP), until(lambda: pane.text != before)))
    pane.send(ESC)
    return seconds


def cpu_percent(pane, seconds):
    """Processor time comes in steps of 10 ms, so a small share needs a long look."""
    process = psutil.Process(pane.pid)
    before = sum(process.cpu_times()[:2])
    for _ in range(10 * seconds):
        time.sleep(0.1)
        assert pane.text
    return (sum(process.cpu_times()[:2]) - before) / seconds * 100


def cpu_percent_during(pane, command):
    submit(pane, f"!{command}")
    cpu_percent(pane, 1)
    percent = cpu_percent(pane, 4)
    pane.send(ESC)
    pane.wait(IDLE)
    return percent


def measure():
    with scratch_ttyl() as (ttyl, model):
        launches = medians(
            9, lambda: launch_to_key(lambda: ttyl.pane(size=SIZE)), lambda: launch_to_key(lambda: open_floor(ttyl))
        )
        yield Figure("Launch, until a typed key shows", *launches, "the floor app", 1.3)

        pane, floor = settled_app(ttyl), open_floor(ttyl)
        floor.wait(PLACEHOLDER)
        yield Figure("Idle memory", tree_memory(pane), 60, "the limit", 1, "MB")
        yield Figure("Idle CPU", cpu_percent(pane, 25), 0.2, "the limit", 1, "%")
        asking, sleeping = (cpu_percent_during(pane, command) for command in ("read name", "sleep 60"))
        yield Figure("CPU while a dialog waits", asking, sleeping, "while `sleep` runs", 1, "%")

        waits = medians(15, lambda: wait_to_dialog(pane, ttyl.workspace))
        yield Figure("A command waits, until its dialog shows", *waits, 0.1, "the limit", 1)

        floods = medians(7, lambda: turn(pane, model, run(FLOOD)), lambda: in_floor(floor, FLOOD))
        yield Figure(f"A turn that runs `{FLOOD}`, live", *floods, "the floor app, with no model", 1.45)
        floods = medians(3, lambda: turn(pane, model, run(FLOOD, interactive=True)), lambda: timed(bare_pty_loop))
        yield Figure("The same through a PTY", *floods, "a bare read loop", 1.2)

        small = peak_memory(ttyl, model, FLOOD)
        yield Figure("Peak memory in that flood", small, 80, "the limit", 1, "MB")
        large = peak_memory(ttyl, model, "yes 1234567 | head -c 1000000000")
        yield Figure("Peak memory at 1 GB of output", large, small, "at 39 MB", 1.05, "MB")

        pane = settled_app(ttyl)
        answer = markdown(50_000)
        streams = medians(7, lambda: turn(pane, model, ending=answer), lambda: in_floor(floor, fetching(model, answer)))
        yield Figure("50 kB of Markdown in 10-character deltas", *streams, "the floor app, as plain text", 1.75)
        for name, reply in (("flood", run("yes 1234567")), ("stream", model.prepared(markdown(3_000_000)))):
            yield Figure(f"Key echo in a {name}, 95th percentile", echo_while(pane, model, reply), 0.03, "the limit", 1)
        pane.send(ctrl("q"))

        old, new = (settled_app(ttyl, "--resume", stored_conversation(ttyl, turns)) for turns in (1000, 3))
        yield Figure(
            "Key echo after 1,000 turns",
            *medians(40, lambda: echoes(old, 1)[0], lambda: echoes(new, 1)[0]),
            "after 3",
            1.2,
        )
        yield Figure(
            "A page up after 1,000 turns", *medians(9, lambda: redraw(old), lambda: redraw(new)), "after 3", 1.2
        )
