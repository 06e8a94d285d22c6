"""One bubblewrap sandbox for each command: the workspace is writable, the rest read-only, the network off."""

import fcntl
import os
import re
import shutil
import stat
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from ttyl.errors import TtylError
from ttyl.shell.safety import credentials, files, startup_files
from ttyl.shell.safety.startup_files import is_inside

SURVEY_LIMIT = 20_000  # entries of the workspace searched for credentials and nested repositories

# No --new-session: it would take away /dev/tty, and the command's terminal is a private PTY anyway.
_ISOLATION = "--die-with-parent --unshare-all --cap-drop ALL --ro-bind / / --dev /dev --proc /proc".split()
_PRIVATE_FOLDERS = ("/tmp", "/var/tmp", "/run")
_SYSTEM_PROFILES = ("/run/current-system", "/run/opengl-driver")  # NixOS and Guix keep their programs here
_AGENT_VARIABLES = ("SSH_AUTH_SOCK", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "DOCKER_HOST", "TMUX")
# These tools refuse to work with a read-only cache.
_SCRATCH_VARIABLES = {"TMPDIR": "/tmp", "GOCACHE": "/tmp/.go", "UV_CACHE_DIR": "/tmp/.uv", "CCACHE_DIR": "/tmp/.ccache"}
_PLACEHOLDER_MODE = 0o1700  # the sticky bit tells our empty mount points from the user's folders, also after a crash


def unavailable() -> str | None:
    """Why commands can't be sandboxed on this host, if they can't."""
    if sys.platform != "linux":
        return "the sandbox needs Linux"
    program = shutil.which("bwrap")
    return _probe(program) if program else "bubblewrap (bwrap) is not installed"


@cache
def _probe(program: str) -> str | None:
    argv = [program, *_ISOLATION, "--", "/bin/sh", "-c", ":"]
    try:
        probe = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=10, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start: {error}"
    if probe.returncode:
        return f"bubblewrap does not work here: {os.fsdecode(probe.stderr).strip() or f'exit {probe.returncode}'}"
    return None


@contextmanager
def wrap(argv: list[str], workspace: Path, cwd: Path) -> Iterator[list[str]]:
    """Yield the command line that runs `argv` in the sandbox. Leave the block once that process has ended."""
    if why := unavailable():
        raise TtylError(f"The sandbox is unavailable: {why}.")
    layout = _Layout(os.path.realpath(workspace))
    with _placeholders(layout), _undoing_escapes(layout):
        yield [shutil.which("bwrap") or "bwrap", *layout.options(os.path.realpath(cwd)), "--", *argv]


class _Layout:
    """What is frozen (read-only inside the workspace) and what is hidden."""

    def __init__(self, workspace: str) -> None:
        self.workspace = workspace
        self.home = os.path.realpath(os.path.expanduser("~"))
        self.frozen = [os.path.join(workspace, name) for name in startup_files.PROJECT_FILES]
        self.reserved = [os.path.join(workspace, ".ttyl"), *credentials.own_folders()]  # must not be created either
        self.shown = [self.home, files.repository_root(workspace) or workspace, *_SYSTEM_PROFILES]  # even under /tmp
        self.unwanted: list[str] = []  # files that can't be reserved, since a placeholder would be read
        entries = list(credentials.survey(workspace, SURVEY_LIMIT))
        for marker in {os.path.join(workspace, ".git"), *(entry.path for entry in entries if entry.name == ".git")}:
            self._freeze_repository(marker)
        self.reserved += startup_files.named_by_git(workspace)
        if is_inside(self.home, workspace):
            self._freeze_home()
        self.hidden = [*credentials.well_known(), *credentials.own_folders(), *self._secrets(entries), *_sockets()]

    def _freeze_repository(self, marker: str) -> None:
        if os.path.isfile(marker):
            self.frozen.append(marker)
            with suppress(OSError):
                target = os.fsdecode(Path(marker).read_bytes()).removeprefix("gitdir:").strip()
                folder = os.path.realpath(os.path.join(os.path.dirname(marker), target))
                self._freeze_git_folder(folder)
                self.shown += re.findall(r"^.*\.git(?=/)", folder)
        elif os.path.exists(os.path.join(marker, "HEAD")):
            self._freeze_git_folder(marker)
        else:
            self.reserved.append(marker)

    def _freeze_git_folder(self, root: str) -> None:
        for folder, subfolders, names in os.walk(root):
            if "HEAD" not in names:
                continue
            subfolders[:] = {"modules", "worktrees"}.intersection(subfolders)
            self.frozen += [os.path.join(folder, name) for name in ("config", "config.worktree", "commondir")]
            if "commondir" not in names:  # it would point git at another folder's config and hooks
                self.unwanted += [os.path.join(folder, name) for name in ("commondir", "config", "config.worktree")]
                self.reserved.append(os.path.join(folder, "hooks"))
                self.frozen += [hook.path for hook in credentials.survey(self.reserved[-1], 1) if hook.is_symlink()]

    def _freeze_home(self) -> None:
        self.frozen += [entry.path for entry in credentials.survey(self.home, 1) if entry.name.startswith(".")]
        self.reserved += [os.path.join(self.home, name) for name in (".ssh", ".config", ".local", "bin")]
        self.unwanted += [os.path.join(self.home, name) for name in startup_files.HOME_FILES.split()]

    def _secrets(self, entries: list[os.DirEntry[str]]) -> set[str]:
        """Files that git tracks stay: their content is in the repository anyway, and git would see them as changed."""
        named = [entry for entry in entries if credentials.has_credentials_name(entry.name)]
        found = {
            os.path.relpath(entry.path, self.workspace) for entry in named if credentials.is_credentials(entry.path)
        }
        tracked = startup_files.git(self.workspace, "ls-files", "-z", "--", *found) if found else []
        return {os.path.join(self.workspace, name) for name in found.difference(tracked)}

    def options(self, cwd: str) -> list[str]:
        private = {os.path.realpath(folder) for folder in _PRIVATE_FOLDERS if os.path.isdir(folder)}

        def is_covered(path: str) -> bool:
            return any(is_inside(path, folder) for folder in private)

        kept = {path for path in (cwd, *self.shown) if is_covered(path) and os.path.isdir(path)}
        kept = {path for path in kept - private if not is_inside(path, self.workspace)}
        frozen = {path for path in _existing(self.frozen + self.reserved) if is_inside(path, self.workspace)}
        hidden = _outermost(
            {
                path
                for path in _existing(self.hidden)
                if not is_inside(self.workspace, path)
                and (not is_covered(path) or any(is_inside(path, shown) for shown in (self.workspace, *kept)))
            }
        )
        # A mount point can't be renamed, so this stops a protected path from being swapped along with its folder.
        pinned = {str(folder) for path in frozen | hidden for folder in Path(path).parents}
        writable = {self.workspace} | {folder for folder in pinned if is_inside(folder, self.workspace)}

        mounts = {folder: ["--tmpfs", folder] for folder in private}
        mounts |= {path: ["--ro-bind", path, path] for path in kept}
        mounts |= {path: ["--bind", path, path] for path in writable}
        if self.workspace == "/":
            del mounts["/"]  # it would bring back the host's /dev and /proc
        options = [*_ISOLATION, *(word for path in sorted(mounts) for word in mounts[path])]
        for path in sorted(_outermost(frozen)):
            options += ["--ro-bind", path, path]
        for path in sorted(hidden):
            options += (
                ["--tmpfs", path, "--remount-ro", path] if os.path.isdir(path) else ["--ro-bind", os.devnull, path]
            )
        for name in (*_AGENT_VARIABLES, *filter(credentials.is_secret_variable, os.environ)):
            options += ["--unsetenv", name]
        for name, value in _SCRATCH_VARIABLES.items():
            options += ["--setenv", name, value]
        return [*options, "--chdir", cwd]


def _existing(candidates: list[str]) -> set[str]:
    return {os.path.realpath(path) for path in candidates if os.path.exists(path)}


def _outermost(candidates: set[str]) -> set[str]:
    return {path for path in candidates if candidates.isdisjoint(map(str, Path(path).parents))}


def _sockets() -> Iterator[str]:
    """A read-only mount doesn't stop a connection, so each of the host's sockets is covered."""
    named = [os.environ.get(name, "").removeprefix("unix://") for name in _AGENT_VARIABLES]
    with suppress(OSError):
        named += re.findall(r" (/.*)", os.fsdecode(Path("/proc/net/unix").read_bytes()))
    for path in set(named):
        with suppress(OSError):
            if stat.S_ISSOCK(os.stat(path).st_mode) and not path.startswith("/dev/"):
                yield path


@contextmanager
def _placeholders(layout: _Layout) -> Iterator[None]:
    """Make empty folders to mount on where a reserved path is missing. The last sandbox to end removes them."""
    reserved = {Path(os.path.realpath(path)) for path in layout.reserved}
    chains = {str(folder) for path in reserved for folder in (path, *path.parents)} - {layout.workspace}
    folders = sorted(folder for folder in chains if is_inside(folder, layout.workspace))
    lock = os.open(layout.workspace, os.O_RDONLY)
    try:
        for _ in range(100):  # another ttyl holds it for a moment; any other program could hold it for good
            if _lock(lock, fcntl.LOCK_SH):
                break
            time.sleep(0.002)
        for folder in folders:
            with suppress(OSError):  # it exists, or the command can't create it either
                os.mkdir(folder, _PLACEHOLDER_MODE)
        yield
    finally:
        if _lock(lock, fcntl.LOCK_EX):
            for folder in reversed(folders):
                with suppress(OSError):
                    if os.lstat(folder).st_mode & ~stat.S_ISGID == stat.S_IFDIR | _PLACEHOLDER_MODE:
                        os.rmdir(folder)
        os.close(lock)


def _lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)  # some network file systems have no locks
    return True


@contextmanager
def _undoing_escapes(layout: _Layout) -> Iterator[None]:
    """Mounts can't hold a symlink or a missing file in place, so what the command put there is set aside."""
    protected = {str(part) for path in layout.frozen + layout.reserved for part in (Path(path), *Path(path).parents)}
    expected = {path: link for path in protected if (link := _link_target(path))}
    expected |= {path: "" for path in layout.unwanted if not os.path.lexists(path)}
    try:
        yield
    finally:
        for path, link in sorted(expected.items()):
            if not is_inside(path, layout.workspace) or (link and _link_target(path) == link):
                continue
            with suppress(FileNotFoundError):
                os.rename(path, f"{path}.from-sandbox-{os.urandom(3).hex()}")
            if link:
                with suppress(FileNotFoundError):
                    os.symlink(link, path)


def _link_target(path: str) -> str:
    return os.readlink(path) if os.path.islink(path) else ""
