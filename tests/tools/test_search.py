import os
import subprocess

import pytest

from tests.support.parts import need
from ttyl.config import Config, PermissionSettings
from ttyl.tools import finder

PROJECT = {
    ".gitignore": "build/\n*.log\n",
    ".github/ci.yml": "needle\n",
    ".env": "needle=secret\n",
    ".env.example": "needle=\n",
    "keys/server.pem": "needle\n",
    "build/out.py": "needle\n",
    "src/app.py": "one\r\nNeedle(1)\r\nthree\r\n",
    "src/debug.log": "needle\n",
    "src/[id]/a b.tsx": "needle\n",
    "blob": b"\0\1needle\n",
}


@pytest.fixture(params=["repository", "folder"])
def project(request, tree, workspace):
    tree(PROJECT)
    os.mkfifo(workspace / "fifo")
    if request.param == "repository":
        subprocess.run([need("git"), "init", "-q"], cwd=workspace, check=True)


async def test_search_skips_ignored_binary_and_credentials_files(project, only_program, kit):
    async def search(pattern, **arguments):
        return (await kit().call("search", pattern=pattern, **arguments)).text.splitlines()

    assert await search("needle") == [".env.example:1:needle=", ".github/ci.yml:1:needle", "src/[id]/a b.tsx:1:needle"]
    assert await search("needle", glob="*.py", ignore_case=True) == ["src/app.py:2:Needle(1)"]
    assert await search("needle", glob="*.py", include_ignored=True, files_only=True) == ["build/out.py"]
    assert await search(r"\(\d\)", path="src", context=1) == [
        "src/app.py:1:one",
        "src/app.py:2:Needle(1)",
        "src/app.py:3:three",
    ]
    assert await search("e(1", literal=True, path="src/app.py") == ["src/app.py:2:Needle(1)"]
    assert await search("needle", path="src/debug.log") == ["src/debug.log:1:needle"]
    assert await search("^three$") == ["src/app.py:3:three"]
    assert await search("--version") == ["No matches."]
    for bad in ({"pattern": "("}, {"pattern": "x", "path": "fifo"}, {"pattern": "x", "glob": "{a"}):
        assert (await kit().call("search", **bad)).status == "failed"


async def test_list_skips_ignored_and_credentials_files(project, only_program, kit):
    async def listed(**arguments):
        return (await kit().call("list", **arguments)).text.splitlines()

    assert await listed() == [".env.example", ".github/ci.yml", ".gitignore", "blob", "src/[id]/a b.tsx", "src/app.py"]
    assert await listed(glob="src/**/*.{py,tsx}") == ["src/[id]/a b.tsx", "src/app.py"]
    assert await listed(glob="src/[id]/*") == ["src/[id]/a b.tsx"]
    assert await listed(path="build", include_ignored=True) == ["build/out.py"]
    assert await listed(path="keys") == ["No files."]


async def test_a_repository_within_is_looked_into(tree, workspace, kit, request):
    tree({".gitignore": "*.log\n", "inner/a": "needle\n", "src/b.log": "needle\n"})
    for folder in (workspace, workspace / "inner"):
        subprocess.run([need("git"), "init", "-q"], cwd=folder, check=True)
    request.getfixturevalue("monkeypatch").setattr(finder.shutil, "which", lambda name: name == "git")
    assert (await kit().call("list")).text == ".gitignore\ninner/a"
    assert (await kit().call("list", path="src")).text == "No files."
    assert (await kit().call("search", pattern="needle")).text == "inner/a:1:needle"


async def test_large_answers_are_cut_and_say_so(tree, only_program, kit):
    tree({f"deep/er/{n}": "hit\n" for n in range(600)} | {"top": "y" * 300_000 + "wide\n"})
    engine = kit()
    assert (await engine.call("list")).text == "deep/er/ (600 files)\ntop"
    assert (await engine.call("list", path="deep/er")).text.endswith("[And 100 more. Narrow `path` or `glob`.]")
    assert (await engine.call("search", pattern="hit")).outcome == "over 200 lines"
    assert (await engine.call("search", pattern="wide")).text == f"top:1:{'y' * 300}…"


async def test_a_deny_rule_holds_for_files_that_a_search_comes_upon(tree, only_program, kit):
    tree({"private/a": "needle", "open": "needle"})
    engine = kit(config=Config(permissions=PermissionSettings(deny=("read(private/**)",))))
    assert (await engine.call("search", pattern="needle")).text == "open:1:needle"
    assert (await engine.call("list")).text == "open"


async def test_searching_outside_the_workspace_asks(kit):
    assert (await kit(yes=False).call("search", pattern="x", path="..")).status == "refused"


async def test_a_search_that_runs_out_of_time_says_so(tmp_path, kit, monkeypatch):
    slow = tmp_path / "rg"
    slow.write_text("#!/bin/sh\nexec sleep 100\n")
    slow.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(finder, "SECONDS", 0.05)
    assert "Incomplete" in (await kit().call("search", pattern="x")).text
