"""Reading files without ever hanging, and remembering what the model has seen of them."""

import os
import stat
from pathlib import Path
from weakref import WeakKeyDictionary

from ttyl import paths
from ttyl.conversation import Conversation
from ttyl.errors import TtylError
from ttyl.text import is_binary

LARGEST_FILE = 32 << 20
_seen: WeakKeyDictionary[Conversation, dict[Path, str]] = WeakKeyDictionary()


def seen(conversation: Conversation) -> dict[Path, str]:
    """The digest that each file had when the model last read or wrote it."""
    return _seen.setdefault(conversation, {})


def digest(data: bytes) -> str:
    import hashlib

    return hashlib.sha256(data).hexdigest()


def resolve(workspace: Path, path: str) -> Path:
    """Absolute, with every symlink followed."""
    if "\0" in path:
        raise TtylError("A path cannot hold a NUL character.")
    return Path(os.path.realpath(workspace / os.path.expanduser(path)))


def shown(workspace: Path, path: Path) -> str:
    return str(path.relative_to(workspace)) if path.is_relative_to(workspace) else paths.shortened(path)


def read_bytes(path: Path, limit: int = LARGEST_FILE) -> bytes:
    """A regular file's content. Anything else is not even opened, since opening a device can act on it."""
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise TtylError(f"{path} is a folder.")
    if not stat.S_ISREG(status.st_mode):
        raise TtylError(f"{path} is a pipe, socket or device, not a regular file.")
    if status.st_size <= limit:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            # The size is asked for again by reading: a file can grow, and those in /proc claim to be empty.
            if len(data := file.read(limit + 1) or b"") <= limit:
                return data
    raise TtylError(f"{path} is larger than the limit of {limit >> 20} MiB.")


def read_if_present(path: Path) -> bytes | None:
    try:
        return read_bytes(path)
    except FileNotFoundError:
        return None


def require_text(path: Path, data: bytes) -> bytes:
    if is_binary(data):
        raise TtylError(f"{path} is not UTF-8 text: it is binary, or in an encoding such as UTF-16.")
    return data


def read_markdown(path: Path) -> str:
    """A file that the user wrote for the model."""
    text = require_text(path, read_bytes(path, 1 << 20)).decode("utf-8-sig", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()
