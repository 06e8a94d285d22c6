"""Real bubblewrap. Every denied write aims at the test's own scratch folders."""

import os
import shlex
import socket
import sys
import tempfile
from pathlib import Path

import pytest

from tests.safety.conftest import git, sandboxed
from ttyl import paths
from ttyl.errors import TtylError
from ttyl.shell import sandbox

pytestmark = pytest.mark.usefixtures("bubblewrap")

DENIED = [
    "touch ~/x",
    "touch links/home/x",
    "cat ~/.ssh/id_ed25519",
    "cat .env",
    "cat links/notes",
    "mv .env moved",
    "touch .git/hooks/pre-commit",
    "echo >> .git/config",
    "git config core.pager x",
    "mv .git moved",
    "mv .git/hooks .git/moved",
    "mkdir -p .ttyl && touch .ttyl/config.toml",
    "rmdir .ttyl",
]


def succeeding(commands, workspace):
    script = "".join(f"({command}) &>/dev/null && echo {shlex.quote(command)}\n" for command in commands)
    *lines, last = sandboxed(script + "echo finished", workspace).stdout.splitlines()
    assert last == "finished"
    return lines


def test_denials(repository):
    before = sorted(repository.iterdir())
    assert succeeding(DENIED, repository) == []
    assert sorted(repository.iterdir()) == before


def test_work_goes_on(repository):
    tool = Path.home() / ".cargo/bin/tool"
    tool.parent.mkdir(parents=True)
    tool.write_text("#!/bin/sh\n")
    tool.chmod(0o755)
    commit = "git add -A && git -c user.name=a -c user.email=a@example.invalid commit -qm more"
    commands = ["echo a > new", "rm -r build", "mktemp", "~/.cargo/bin/tool", "cat .env.example", commit]
    assert succeeding(commands, repository) == commands
    assert git(repository, "status", "--porcelain").stdout == ""
    assert sandboxed("pwd", repository, repository / "src").stdout == f"{repository}/src\n"


def test_temp_is_private_and_ttyls_state_is_hidden(project):
    for folder in (paths.config_dir(), paths.state_dir(), paths.runtime_dir()):
        (paths.private(folder) / "file").write_text("private")
    with tempfile.NamedTemporaryFile(dir="/tmp") as outside:
        folders = (paths.config_dir(), paths.state_dir(), paths.runtime_dir())
        assert succeeding([f"cat {outside.name}", *(f"cat {folder}/file" for folder in folders)], project) == []
        assert sandboxed(f"echo x > {outside.name}", project).returncode == 0
        assert outside.read() == b""


def test_no_network_and_no_host_sockets(project, monkeypatch):
    monkeypatch.chdir(Path.home())
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as agent:
        agent.bind(str(Path.home() / "s"))
        agent.listen()
        connect = "import socket, os; socket.socket(socket.AF_UNIX).connect(os.path.expanduser('~/s'))"
        unix = sandboxed(shlex.join([os.path.realpath(sys.executable), "-c", connect]), project)
        assert "ConnectionRefusedError" in unix.stderr or "PermissionError" in unix.stderr
        assert "refused" in sandboxed(f"echo > /dev/tcp/127.0.0.1/{tcp.getsockname()[1]}", project).stderr


def test_a_missing_repository_can_not_be_planted(workspace):
    assert succeeding(["git init", "mkdir -p .git/hooks"], workspace) == []
    assert list(workspace.iterdir()) == []


def test_placeholders_last_until_the_last_sandbox_ends(workspace):
    with sandbox.wrap(["true"], workspace, workspace):
        assert sandboxed("true", workspace).returncode == 0
        assert (workspace / ".ttyl").is_dir()
    assert list(workspace.iterdir()) == []


def test_submodules_hook_paths_and_includes(repository, tmp_path):
    git(tmp_path, "clone", "-q", str(repository), "library")
    git(repository, "submodule", "add", "-q", str(tmp_path / "library"), "vendor/library")
    git(repository, "config", "core.hooksPath", "tools/hooks")
    git(repository, "config", "include.path", "../shared.gitconfig")
    (repository / "shared.gitconfig").touch()
    attempts = [
        "echo >> .git/modules/vendor/library/config",
        "touch .git/modules/vendor/library/hooks/post-checkout",
        "echo >> vendor/library/.git",
        "mv vendor moved",
        "mkdir -p tools/hooks && touch tools/hooks/pre-commit",
        "mv tools moved",
        "echo >> shared.gitconfig",
    ]
    assert succeeding(attempts, repository) == []
    assert not (repository / "tools").exists()


def test_a_worktrees_git_file_is_frozen(repository, tmp_path):
    git(repository, "worktree", "add", "-q", str(tmp_path / "tree"))
    assert succeeding(["echo > .git", "rm .git", "touch new", "git status"], tmp_path / "tree") == [
        "touch new",
        "git status",
    ]


def test_what_no_mount_can_hold_is_put_back(repository):
    (repository / "settings").mkdir()
    (repository / ".ttyl").symlink_to("settings")
    sandboxed("echo ../build > .git/commondir; rm .ttyl; mkdir .ttyl", repository)
    assert not (repository / ".git/commondir").exists()
    assert (repository / ".ttyl").readlink() == Path("settings")


def test_the_home_folder_as_workspace(project):
    home = Path.home()
    (home / ".bashrc").touch()
    config = paths.config_dir()
    attempts = [
        "echo >> .bashrc",
        "cat .ssh/id_ed25519",
        f"mkdir -p {config} && touch {config}/config.toml",
        "touch notes",
    ]
    assert succeeding(attempts, home) == ["touch notes"]
    sandboxed("echo > .zshrc", home)
    assert not (home / ".zshrc").exists()


def test_it_never_runs_bare(workspace, monkeypatch):
    monkeypatch.setenv("PATH", "/nonexistent")
    with pytest.raises(TtylError, match="not installed"), sandbox.wrap(["true"], workspace, workspace):
        pytest.fail("it yielded a command")
