"""What the benchmarks share."""

import statistics
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support.app import IDLE, open_app
from tests.support.model import ScriptedModel
from tests.support.program import Program, scratch_environment
from tests.support.terminal import ENTER, until

SIZE = (120, 40)
FLOOD = "seq 1 5000000"
_SECTION = """\
## Part {0}

A paragraph with **strong** words, some `code` and enough else to be wrapped on a terminal that is as wide as \
the one that this is measured in.

- one point
- *another* point

```python
def part_{0}(value):
    return value * {0}
```

"""


class Figure(NamedTuple):
    name: str
    value: float  # seconds, where the unit is ms
    baseline: float
    baseline_name: str
    target: float | None = None  # the highest ratio that meets it
    unit: str = "ms"


def markdown(size):
    return "".join(_SECTION.format(number) for number in range(size // len(_SECTION)))


@contextmanager
def scratch_ttyl():
    """The installed program in a scratch home, and its scripted model."""
    with closing(ScriptedModel()) as model, tempfile.TemporaryDirectory(prefix="ttyl-", dir="/tmp") as scratch:
        for name in ("home", "work"):
            Path(scratch, name).mkdir()
        env = scratch_environment(Path(scratch, "home"), scratch) | model.env | {"COLORTERM": "truecolor"}
        with closing(Program(env, Path(scratch, "work"))) as ttyl:
            yield ttyl, model


def timed(action):
    began = time.monotonic()
    action()
    return time.monotonic() - began


def medians(runs, *measures):
    """Interleaved, so that a busy moment hits all alike."""
    samples = [[measure() for measure in measures] for _ in range(runs)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def settle(pane):
    """Wait until the program has stopped working."""
    process, before = psutil.Process(pane.pid), None
    while (used := sum(process.cpu_times()[:2])) != before or process.children():
        before = used
        time.sleep(0.15)
        assert pane.text is not None
    return pane


def settled_app(ttyl, *arguments):
    return settle(open_app(ttyl, "--yes", *arguments, size=SIZE))


def submit(pane, text):
    """Type `text`, and press Enter once the program has caught up. Returns that moment."""
    pane.paste(text)
    settle(pane).send(ENTER)
    return time.monotonic()


def turn(pane, model, *replies, ending="", while_waiting=lambda: None):
    """Seconds from Enter until the last reply's last word is on the screen."""
    mark = f"end-{time.monotonic_ns()}"
    model.requests.clear()
    model.script(*replies, model.prepared(f"{ending}\n\n{mark}"))
    began = submit(pane, "go")
    until(lambda: while_waiting() or mark in pane.text, lambda: pane.text, timeout=300)
    seconds = time.monotonic() - began
    pane.wait(IDLE)
    return seconds
