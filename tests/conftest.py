import os
import tempfile
from pathlib import Path

import pytest
from pytest_textual_snapshot import SVGImageExtension

from tests.support.engine import Engine
from tests.support.model import ScriptedModel
from tests.support.program import Program, scratch_environment

# The plug-in has no option for where its snapshots go.
SNAPSHOTS = Path(__file__).parent.parent / "snapshots"
SVGImageExtension.dirname = classmethod(lambda cls, *, test_location: str(SNAPSHOTS / test_location.basename))


@pytest.fixture
def scratch_env(tmp_path, monkeypatch):
    """This process's environment becomes a bare one with a scratch home, so that no test sees the user's own."""
    home = tmp_path / "home"
    home.mkdir()
    with tempfile.TemporaryDirectory(prefix="ttyl-", dir="/tmp") as runtime:  # short, since sockets live there
        env = scratch_environment(home, runtime)
        for name in [name for name in os.environ if not name.startswith(("PYTEST_", "TEXTUAL_SNAPSHOT"))]:
            monkeypatch.delenv(name)
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        yield env


@pytest.fixture
def workspace(tmp_path, scratch_env):
    folder = tmp_path / "work"
    folder.mkdir()
    return folder.resolve()


@pytest.fixture
def model():
    server = ScriptedModel()
    yield server
    server.close()


@pytest.fixture
def ttyl(scratch_env, workspace, model):
    """The installed program, set up to use the scripted model."""
    program = Program(scratch_env | model.env, workspace)
    yield program
    program.close()


@pytest.fixture
async def engine(workspace):
    """Makes engines in this process: `engine(person, config, yes=...)`."""
    made = []

    def make(*arguments, **options):
        made.append(Engine(workspace, *arguments, **options))
        return made[-1]

    yield make
    for each in made:
        await each.bench.close()
