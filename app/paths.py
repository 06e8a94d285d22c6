"""Where ttyl keeps things. Every folder is private to the user."""

import os
from pathlib import Path

import platformdirs


def config_dir() -> Path:
    return platformdirs.user_config_path("ttyl")


def state_dir() -> Path:
    return platformdirs.user_state_path("ttyl")


def runtime_dir() -> Path:
    """For sockets. Their paths are limited to about 100 bytes, so this is not under the state folder."""
    base = os.environ.get("XDG_RUNTIME_DIR") or "/tmp"
    return Path(base, f"ttyl-{os.getuid()}")


def private(folder: Path) -> Path:
    """Create `folder` if need be, and make sure that no other user can look inside."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if status.st_uid != os.getuid() or folder.lstat().st_uid != os.getuid():
        raise PermissionError(f"{folder} belongs to another user")
    if status.st_mode & 0o077:
        folder.chmod(0o700)
    return folder


def write_atomically(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Replace `path` so that a reader, or a crash, sees either the old content or the new."""
    temporary = path.with_name(f".ttyl-{os.urandom(6).hex()}.tmp")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(data)
            file.flush()
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def from_repository_root(folder: Path) -> list[Path]:
    """The folders from the root of the repository down to `folder`; outside a repository, `folder` alone."""
    upward = [folder, *folder.parents]
    depth = next((depth for depth, each in enumerate(upward) if os.path.exists(each / ".git")), 0)
    return upward[depth::-1]


def shortened(path: Path | str) -> str:
    """`path` with ~ for the home folder."""
    path = Path(path)
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)
