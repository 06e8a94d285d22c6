"""Listing and searching a tree with ripgrep or, on a machine without it, with git. Both honour ignore files."""

import os
import re
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import NamedTuple

from ttyl import paths
from ttyl.errors import TtylError
from ttyl.text import one_line

SECONDS = 30
MOST_FILES = 500_000
_RIPGREP = ("rg", "--no-config", "--no-messages", "--no-require-git", "--hidden", "--null", "--glob=!.git")
_GIT = ("git", "-c", "core.fsmonitor=false", "--literal-pathspecs")  # a repository's config must start no program
_LINE = re.compile(rb"(?:\./)?([^\0]+)\0(\d+)[\0:-](.*)", re.DOTALL)
_LONGEST_RECORD = 1 << 16


class Line(NamedTuple):
    path: str
    number: int
    text: str


class Finder:
    """One look below `folder`. It blocks, so run it in a thread; `stop` may be called from any other."""

    def __init__(self, folder: Path, *, ignored_too: bool = False) -> None:
        self._folder, self._ignored_too = folder, ignored_too
        self._process: Popen[bytes] | None = None
        self._has_ripgrep = bool(shutil.which("rg"))
        self.stopped = False  # before the end: out of time, past a limit, or cancelled
        if not self._has_ripgrep and not shutil.which("git"):
            raise TtylError("Searching needs ripgrep (rg) or git, and neither is installed.")

    def stop(self) -> None:
        self.stopped = True
        if self._process:
            self._process.kill()

    def files(self) -> list[str]:
        """Relative to the folder, in no order."""
        ripgrep = [*_RIPGREP, "--files", *["--no-ignore"] * self._ignored_too]
        names = []
        for name in self._records(ripgrep, b"\0") if self._has_ripgrep else self._git_files(self._folder):
            names.append(os.fsdecode(name))
            if len(names) == MOST_FILES:
                self.stop()
                break
        return names

    def lines(self, pattern: str, target: str, options: list[str]) -> Iterator[Line]:
        """The lines that match in `target`, a file's name or ".". `options` are those that both programs know."""
        if self._has_ripgrep:
            program = [*_RIPGREP, "--no-heading", "--crlf", *["--no-ignore"] * self._ignored_too]
        else:
            program = [*_GIT, "grep", "--no-index", "--no-color", "--no-column", "-zI", "-P"]
            program += ["--no-full-name", *["--exclude-standard"] * (not self._ignored_too)]
            pattern = pattern if "-F" in options else f"(*ANYCRLF){pattern}"
        argv = [*program, "-nH", *options, "-e", pattern, "--", f"./{target}" if target != "." else target]
        for record in self._records(argv, b"\n"):
            if line := _LINE.match(record):
                yield Line(os.fsdecode(line[1]), int(line[2]), line[3].decode("utf-8-sig", "replace").rstrip("\r"))

    def _git_files(self, folder: Path) -> Iterator[bytes]:
        """To an empty repository every file is untracked, so this works outside a repository as well."""
        empty = paths.private(paths.state_dir()) / "empty.git"
        if not (empty / "HEAD").exists():
            list(self._records(["git", "init", "--quiet", "--bare", "--template=", str(empty)], b"\n"))
        root = paths.from_repository_root(folder)[0]
        argv = [*_GIT, "-C", str(folder), f"--git-dir={empty}", f"--work-tree={root}", "ls-files", "-z", "--others"]
        if not self._ignored_too:
            private_rules = root / ".git/info/exclude"
            argv += ["--exclude-standard", *[f"--exclude-from={private_rules}"] * private_rules.is_file()]
        nested = []
        for name in self._records(argv, b"\0"):
            if name.endswith(b"/"):
                nested.append(name)
            else:
                yield name
        for repository in nested:
            yield from (repository + name for name in self._git_files(folder / os.fsdecode(repository)))

    def _records(self, argv: list[str], separator: bytes) -> Iterator[bytes]:
        from tempfile import TemporaryFile

        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        with (
            TemporaryFile() as errors,
            Popen(argv, cwd=self._folder, env=env, stdin=DEVNULL, stdout=PIPE, stderr=errors) as run,
        ):
            assert run.stdout
            self._process, deadline, rest = run, threading.Timer(SECONDS, self.stop), b""
            deadline.start()
            try:
                while not self.stopped and (piece := os.read(run.stdout.fileno(), 1 << 16)):
                    *records, rest = (rest[:_LONGEST_RECORD] + piece).split(separator)
                    yield from records
                if not self.stopped and run.wait() > 1:
                    errors.seek(0)
                    if message := errors.read(1000).decode(errors="replace"):
                        raise TtylError(one_line(message, 500))
            finally:
                deadline.cancel()
                run.kill()
