"""The installed `ttyl`, run in a scratch home and workspace."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil

from tests.support.terminal import Pane

TTYL = str(Path(sys.executable).with_name("ttyl"))


def scratch_environment(home, runtime):
    return {
        "PATH": f"{Path(TTYL).parent}:{os.environ['PATH']}",
        "HOME": str(home),
        "XDG_CONFIG_HOME": str(home / ".config"),
        "XDG_STATE_HOME": str(home / ".local/state"),
        "XDG_CACHE_HOME": str(home / ".cache"),
        "XDG_RUNTIME_DIR": str(runtime),
        "TERM": "xterm-256color",
        "LANG": "C.UTF-8",
    }


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Program:
    def __init__(self, env, workspace):
        self.env, self.workspace = dict(env), workspace
        self.home = Path(env["HOME"])
        self.config_dir = Path(env["XDG_CONFIG_HOME"], "ttyl")
        self.state_dir = Path(env["XDG_STATE_HOME"], "ttyl")
        self._panes = []

    def configure(self, toml):
        self.config_dir.mkdir(parents=True, exist_ok=True)
        (self.config_dir / "config.toml").write_text(toml)

    def popen(self, *arguments, **options):
        """With no terminal at all, so that there is nobody to ask."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [TTYL, *arguments], env=self.env, cwd=self.workspace, start_new_session=True, **streams | options
        )

    def run(self, *arguments, stdin=None, **options):
        piped = {} if stdin is None else {"stdin": subprocess.PIPE}
        with self.popen(*arguments, **piped | options) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=90)
            finally:
                process.kill()
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def summary(self, *arguments):
        """Of `ttyl exec --json`."""
        done = self.run("exec", "--json", *arguments)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def events(self, *arguments):
        return [json.loads(line) for line in self.run("--json", *arguments).stdout.splitlines()]

    def pane(self, *arguments, program=TTYL, **options):
        """In a real PTY."""
        self._panes.append(Pane([program, *arguments], self.env, self.workspace, **options))
        return self._panes[-1]

    def files_holding(self, text):
        files = (path for folder in (self.home, self.workspace) for path in folder.rglob("*") if path.is_file())
        return [path for path in files if text.encode() in path.read_bytes()]

    def processes(self, word=None):
        """Those that are alive and were started from this scratch home, with `word` in their command line."""
        everyone = psutil.process_iter(["environ", "status", "cmdline"])
        return [
            process
            for process in everyone
            if (process.info["environ"] or {}).get("HOME") == str(self.home)
            and process.info["status"] != psutil.STATUS_ZOMBIE
            and process.pid != os.getpid()
            and (word is None or word in (process.info["cmdline"] or ()))
        ]

    def close(self):
        for pane in self._panes:
            pane.close()
