"""Writing files so that it can be shown and taken back: the stored copies, /diff and /undo."""

import os
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ttyl import paths
from ttyl.conversation import Conversation
from ttyl.errors import TtylError
from ttyl.events import Event, FileChanged, TurnStarted
from ttyl.tools.diffs import unified_diff
from ttyl.tools.disk import digest, read_if_present, resolve, seen, shown

_UMASK = os.umask(0o077)  # it can be read only by setting it
os.umask(_UMASK)


@dataclass(frozen=True)
class Undo:
    prompt: str
    restored: list[str]
    kept: list[str]  # changed by somebody else since, or with no copy to go back to


def change_file(
    conversation: Conversation, path: Path, before: bytes | None, after: bytes, secrets: Collection[bytes]
) -> FileChanged:
    """Write `after`, provided that the file still holds `before`."""
    old = None if before is None else keep_copy(conversation, before, secrets)
    new = keep_copy(conversation, after, secrets)
    if not _holds(path, old):
        raise TtylError(f"{path} changed while this waited, so nothing was written. Read it again.")
    _put(path, after)
    seen(conversation)[path] = new
    return FileChanged(str(path), old, new)


def conversation_diff(conversation: Conversation) -> str:
    """What the file tools changed, without what anybody else did before, between or after."""
    diffs = []
    for path, changes in _net_changes(conversation.events()).items():
        name = shown(conversation.workspace, path)
        for change in changes:
            try:
                diffs.append(unified_diff(name, _copy(conversation, change.before), _copy(conversation, change.after)))
            except LookupError:
                diffs.append(f"{name} was changed, but no copy of it is stored.\n")
    return "".join(diffs)


def undo_last_turn(conversation: Conversation) -> Undo:
    if not conversation.turns:
        raise TtylError("There is no turn to undo.")
    turn = conversation.turns[-1]
    undo = Undo(turn[0].prompt if isinstance(turn[0], TurnStarted) else "", [], [])
    for path, changes in _net_changes(turn).items():
        name = shown(conversation.workspace, path)
        try:
            # Going further back than the last run of changes would wipe out what somebody else did before it.
            is_whole = _take_back(conversation, path, changes[-1]) and len(changes) == 1
        except OSError as error:
            raise TtylError(f"{name} cannot be restored ({error.strerror}), so the turn is still there.") from error
        (undo.restored if is_whole else undo.kept).append(name)
    conversation.drop_last_turn()
    seen(conversation).clear()  # what the model read in that turn has left its context
    return undo


def _take_back(conversation: Conversation, path: Path, change: FileChanged) -> bool:
    if _holds(path, change.before):
        return True
    try:
        original = _copy(conversation, change.before)
    except LookupError:
        return False
    if not _holds(path, change.after):
        return False
    path.unlink() if original is None else _put(path, original)
    return True


def _net_changes(events: Iterable[Event]) -> dict[Path, list[FileChanged]]:
    """For each file, its changes, merged wherever one begins where the last one ended."""
    net: dict[Path, list[FileChanged]] = {}
    for event in events:
        if isinstance(event, FileChanged):
            changes = net.setdefault(Path(event.path), [])
            before = changes.pop().before if changes and changes[-1].after == event.before else event.before
            changes.append(FileChanged(event.path, before, event.after))
    return net


def _holds(path: Path, expected: str | None) -> bool:
    try:
        data = read_if_present(path)
    except (TtylError, NotADirectoryError):
        return False
    return resolve(path.parent, path.name) == path and (None if data is None else digest(data)) == expected


def _put(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    status = path.stat() if path.exists() else None
    mode = stat.S_IMODE(status.st_mode) if status else 0o666 & ~_UMASK
    paths.write_atomically(path, data, mode)
    if status and (status.st_uid, status.st_gid) != ((now := path.stat()).st_uid, now.st_gid):
        with suppress(PermissionError):
            os.chown(path, status.st_uid if os.geteuid() == 0 else -1, status.st_gid)
            path.chmod(mode)  # a change of owner clears the set-id bits


def keep_copy(conversation: Conversation, data: bytes, secrets: Collection[bytes]) -> str:
    """Copies are named by their digest. One that holds a secret is named, but never stored."""
    copy = conversation.files_dir / digest(data)
    if not copy.exists() and not any(secret in data for secret in secrets):
        for folder in (paths.state_dir(), copy.parent.parent, copy.parent):
            paths.private(folder)
        paths.write_atomically(copy, data)
    return copy.name


def _copy(conversation: Conversation, name: str | None) -> bytes | None:
    if name is None:
        return None
    data = read_if_present(conversation.files_dir / name)
    if data is None or digest(data) != name:
        raise LookupError(name)
    return data
