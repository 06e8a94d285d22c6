"""A throw-away user with a password and sudo rights. Only CI may change the system, so elsewhere tests skip."""

import fcntl
import os
import pwd
import secrets
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from tests.support.parts import ON_CI, need
from tests.support.terminal import until


@dataclass(frozen=True)
class User:
    name: str
    password: str
    home: Path
    uid: int
    gid: int


def _change_accounts(program, *arguments, stdin=None):
    """One at a time: the account tools give up when another holds their lock."""
    folder = os.open("/etc", os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        done = subprocess.run([need(program), *arguments], input=stdin, text=True, capture_output=True)
    finally:
        os.close(folder)
    assert done.returncode == 0, f"{program}: {done.stderr}"


def _end_processes_of(uid):
    """True once none is left."""
    everyone = psutil.process_iter(["uids", "status"])
    own = [each for each in everyone if each.info["uids"].real == uid and each.info["status"] != psutil.STATUS_ZOMBIE]
    for process in own:
        with suppress(psutil.Error):
            process.kill()
    return not own


@contextmanager
def throwaway_user(shell="/bin/bash"):
    if not ON_CI or os.getuid() != 0:
        pytest.skip("needs a throw-away user, which is made only as root with CI set")
    need("sudo")
    name, password = f"ttyl{secrets.token_hex(5)}", f"pw-{secrets.token_hex(8)}"
    # Not the next free number: sudo remembers a login by it, and a file left behind would pass to the next user.
    uid = secrets.choice(list(set(range(20_000, 60_000)) - {entry.pw_uid for entry in pwd.getpwall()}))
    sudoers = Path("/etc/sudoers.d", name)
    with tempfile.TemporaryDirectory(prefix=f"{name}-", dir="/tmp") as home:
        _change_accounts("useradd", "-M", "-l", "-U", "-u", str(uid), "-d", home, "-s", shell, name)
        try:
            gid = pwd.getpwnam(name).pw_gid
            os.chown(home, uid, gid)
            _change_accounts("chpasswd", stdin=f"{name}:{password}")
            draft = sudoers.with_suffix(".draft")  # sudo skips names with a dot, so it never reads half a file
            draft.write_text(f"Defaults:{name} lecture=never\n{name} ALL=(ALL:ALL) ALL\n")
            draft.chmod(0o440)
            draft.rename(sudoers)
            yield User(name, password, Path(home), uid, gid)
        finally:
            sudoers.unlink(missing_ok=True)
            for stamp in (name, str(uid)):
                Path("/run/sudo/ts", stamp).unlink(missing_ok=True)
            until(lambda: _end_processes_of(uid), "the user's processes to end")
            _change_accounts("userdel", "-f", name)
