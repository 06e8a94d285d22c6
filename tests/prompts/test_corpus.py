import sys

import pytest

from tests.prompts.corpus import load, problems
from tests.support.parts import missing

WAITS, LOOK_ALIKES = load("waits.toml"), load("look_alikes.toml")
GROUPS = WAITS | LOOK_ALIKES


@pytest.mark.parametrize("kernel_signals", [True, False], ids=["kernel", "text"])
@pytest.mark.parametrize("group", GROUPS)
async def test_corpus(group, kernel_signals, workspace):
    if sys.platform != "linux":
        pytest.skip("the corpus is written for Debian's programs")
    runnable = [case for case in GROUPS[group] if case.is_runnable]
    found = await problems(runnable, workspace, kernel_signals=kernel_signals)
    assert not found, "\n".join(found)
    if absent := [case.needs for case in GROUPS[group] if not case.is_runnable]:
        missing(f"the other cases passed, but these are not installed: {absent}")
