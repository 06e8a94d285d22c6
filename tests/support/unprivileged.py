"""The installed `ttyl`, run as a throw-away user. From root /proc hides nothing, so root's tests prove too little."""

import os
import shlex
import subprocess
import sys
import sysconfig
from contextlib import contextmanager

import ttyl
from tests.support.parts import missing, need
from tests.support.program import Program, scratch_environment
from tests.support.users import throwaway_user


class UnprivilegedProgram(Program):
    def __init__(self, user, extra_env):
        self.user = user
        for name in ("work", "run"):
            (user.home / name).mkdir(mode=0o700)
        env = scratch_environment(user.home, user.home / "run") | extra_env
        super().__init__(env | {"PATH": "/usr/bin:/bin", "USER": user.name, "LOGNAME": user.name}, user.home / "work")
        self.launcher = user.home / "ttyl"
        self.launcher.write_text(f'#!/bin/sh\nexec {shlex.join(_launch_words(user))} "$@"\n')
        self.launcher.chmod(0o755)
        self._hand_over()

    def _hand_over(self):
        for path in self.home.rglob("*"):
            os.chown(path, self.user.uid, self.user.gid, follow_symlinks=False)

    def configure(self, toml):
        super().configure(toml)
        self._hand_over()

    def popen(self, *arguments, **options):
        return super().popen(*arguments, executable=self.launcher, **options)

    def pane(self, *arguments, **options):
        return super().pane(*arguments, program=self.launcher, **options)


def _launch_words(user):
    """This Python may live where only root can read; then the system's runs the same packages."""
    as_user = [need("setpriv"), f"--reuid={user.uid}", f"--regid={user.gid}", "--init-groups"]
    folders = [os.path.dirname(ttyl.__path__[0]), sysconfig.get_path("purelib")]
    start = f"import sys; sys.path[:0] = {folders!r}; from ttyl.cli import main; "
    for python in (sys.executable, f"/usr/bin/python{sysconfig.get_python_version()}"):
        # Through env, since setpriv itself still has root's right to look into any folder.
        words = [*as_user, "env", python, "-I", "-c"]
        if subprocess.run([*words, start + "import psutil"], capture_output=True, cwd="/").returncode == 0:
            return [*words, start + "sys.exit(main())"]
    return missing("an unprivileged user can read neither this Python nor one like it, or not the project")


@contextmanager
def unprivileged_ttyl(extra_env=None):
    with throwaway_user() as user:
        program = UnprivilegedProgram(user, extra_env or {})
        try:
            yield program
        finally:
            program.close()
