from dataclasses import replace

import pytest

from tests.support.claude import CLAUDE, Chat, ClaudeModel, loopback_only, set_up
from tests.support.program import Program
from ttyl.config import ClaudeCodeSettings, Config


@pytest.fixture
def model():
    """Inside a network namespace, which holds whatever the test starts from here on."""
    with loopback_only():
        server = ClaudeModel()
        yield server
        server.close()


@pytest.fixture
def claude_home(tmp_path, workspace, scratch_env, model, monkeypatch):
    """Claude Code's config folder."""
    scratch_env |= model.env | {"TMPDIR": str(tmp_path)}
    for name, value in scratch_env.items():
        monkeypatch.setenv(name, value)
    folder = tmp_path / "home/claude config"
    set_up(folder, workspace)
    return folder


@pytest.fixture
async def chat(workspace, claude_home):
    """Makes conversations: `chat(person, config, yes=..., resume=..., turn_timeout=...)`."""
    made = []

    def make(person=None, config=None, turn_timeout=60, workspace=workspace, **options):
        settings = ClaudeCodeSettings(str(CLAUDE), str(claude_home), 60, turn_timeout)
        config = config or Config()
        config = replace(config, model=config.model or "claude-code", claude_code=settings)
        made.append(Chat(workspace, config, person, **options))
        return made[-1]

    yield make
    for each in made:
        await each.session.close()


@pytest.fixture
def ttyl(scratch_env, workspace, claude_home):
    program = Program(scratch_env, workspace)
    program.configure(f"[claude_code]\nexecutable = '{CLAUDE}'\nconfig_dir = '{claude_home}'\n")
    yield program
    program.close()
