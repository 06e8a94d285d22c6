"""ttyl installed outside the checkout. Its dependencies come from this environment, so that the test stays quick."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.app import finish, say
from tests.support.model import run

ROOT = Path(__file__).parent.parent
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir"]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_a_turn(ttyl, model, tmp_path, source):
    copy, environment = tmp_path / "copy", tmp_path / "environment"
    shutil.copytree(
        ROOT, copy, symlinks=True, ignore=shutil.ignore_patterns(".*cache*", ".venv", ".git", "__pycache__")
    )
    if source == "wheel":
        subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, copy], check=True)
        (package,) = tmp_path.glob("ttyl-*.whl")
    else:
        commit = "git init -q && git add -A && git -c user.name=t -c user.email=t@example.org commit -qm all"
        subprocess.run(commit, shell=True, cwd=copy, check=True)
        package = f"git+{copy.as_uri()}"
    subprocess.run([*PIP, "install", *OFFLINE, "--no-compile", "--target", environment, package], check=True)
    shutil.rmtree(copy)
    assert sorted(path.name.partition("-")[0] for path in environment.iterdir()) == ["bin", "ttyl", "ttyl"]

    # -S leaves out the link to the checkout that an editable install makes.
    ttyl.env["PYTHONPATH"] = f"{environment}:{sysconfig.get_path('purelib')}"
    model.script(run("echo ran-$((1+1))"), "Installed.")
    pane = ttyl.pane("-S", environment / "bin/ttyl", "--yes", program=sys.executable)
    pane.wait("Ask anything")
    say(pane, "go")
    finish(pane, "Installed.")
    assert "ran-2" in pane.text
