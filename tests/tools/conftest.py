import os

import pytest

from tests.support.parts import need
from ttyl.events import TurnStarted
from ttyl.tools.base import Call
from ttyl.tools.kit import workspace_tools


@pytest.fixture
def kit(engine):
    """Makes engines that have the workspace's tools too, and store their events as a turn does."""

    def make(*arguments, **options):
        made = engine(*arguments, **options)
        made.toolbox.add(workspace_tools(made.bench))

        def emit(event):
            made.events.append(event)
            made.bench.conversation.append(event)

        made.call = lambda tool, **arguments: made.toolbox.call(Call(f"call{len(made.events)}", tool, arguments, emit))
        made.begin_turn = lambda prompt: emit(TurnStarted(prompt))
        made.begin_turn("first")
        return made

    return make


@pytest.fixture
def tree(workspace):
    """Writes {name: content} into the workspace."""

    def write(files):
        for name, content in files.items():
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    return write


@pytest.fixture(params=["rg", "git"])
def only_program(request, tmp_path, scratch_env, monkeypatch):
    """A PATH with nothing on it but ripgrep, or nothing but git."""
    folder = tmp_path / "bin"
    folder.mkdir()
    os.symlink(need(request.param), folder / request.param)
    monkeypatch.setenv("PATH", str(folder))
    return request.param
