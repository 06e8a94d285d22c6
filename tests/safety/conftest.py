import subprocess
from pathlib import Path

import pytest

from tests.support.parts import missing, need
from ttyl.shell import sandbox
from ttyl.shell.safety.model import Place
from ttyl.shell.safety.policy import Policy
from ttyl.shell.safety.rules import Rules

FILES = {
    "README.md": "# Sample\nTODO: write\n",
    "package.json": '{"name": "sample", "env": 1}\n',
    "src/main.py": "import os\nprint(1)  # TODO\n",
    "src/util.py": "def helper():\n    return 2\n",
    "build/out.txt": "b\na\na\n",
    ".env.example": "API_KEY=\n",
    ".gitignore": ".env\nlinks/\n",
    ".env": "API_KEY=hunter2\n",
}


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "protocol.file.allow=always"]
    return subprocess.run([need("git"), *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True)


def fill(folder):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (Path.home() / ".ssh").mkdir(exist_ok=True)
    (Path.home() / ".ssh/id_ed25519").write_text("private\n")
    (folder / "links").mkdir()
    for name, target in {"root": "/", "home": Path.home(), "hosts": "/etc/hosts", "notes": "../.env"}.items():
        (folder / "links" / name).symlink_to(target)
    return folder


@pytest.fixture
def project(workspace):
    return fill(workspace)


@pytest.fixture
def repository(project):
    git(project, "init", "-q", "-b", "main")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Start")
    return project


@pytest.fixture
def judge(project):
    """`judge(command, mode="auto", allow=[...])` is the decision. Nothing is run."""

    def decide(command, *, allow=(), deny=(), host=None, leave_sandbox=False, **settings):
        policy = Policy(project, Rules(project, allow, deny), **settings)
        return policy.command(
            command, Place(project, Path("~") if host else project, host), leave_sandbox=leave_sandbox
        )

    return decide


@pytest.fixture
def bubblewrap():
    if why := sandbox.unavailable():
        missing(why)


def sandboxed(script, workspace, cwd=None):
    with sandbox.wrap(["bash", "-c", script], workspace, cwd or workspace) as argv:
        return subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=90
        )
