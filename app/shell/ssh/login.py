"""The master connection to a host. It runs as a command, so that its questions get dialogs and it ends with ttyl."""

import asyncio
import os
import re
from dataclasses import replace
from pathlib import Path

from ttyl import paths
from ttyl.errors import TtylError
from ttyl.events import Stream
from ttyl.shell.command import Command, Origin, Surroundings
from ttyl.shell.environment import environment
from ttyl.shell.summary import CommandResult
from ttyl.text import plain

# What the user's config may set for sitting at a host, and would get in the way here.
NO_EXTRAS = ("-oRemoteCommand=none", "-oClearAllForwardings=yes", "-oControlPersist=no")
UNATTENDED = ("-oBatchMode=yes",)
_MASTER = ("-N", "-T", "-oControlMaster=yes", "-oLogLevel=INFO", "-oServerAliveInterval=15")
_LONGEST_SOCKET_PATH = 86  # macOS allows 103 bytes, and ssh adds 17 while it sets the socket up
_KEY_CHANGED = "HOST IDENTIFICATION HAS CHANGED"
_FOR_THE_USER = re.compile(r"Permanently added|Confirm user presence|(visit|open|go to)\b.*https://", re.IGNORECASE)


class NotConnectedError(TtylError):
    """No command was sent. `attempt` says whether time ran out or a question went unanswered."""

    def __init__(self, host: str, why: str, attempt: CommandResult | None = None) -> None:
        super().__init__(f"Could not connect to {host}: {why}")
        self.attempt = attempt or CommandResult("")


def ssh_environment() -> dict[str, str]:
    """The user's own, since a ProxyCommand may need its credentials."""
    return environment(Path.home(), (), by_user=True, interactive=False)


def _new_socket_path() -> Path:
    name, folder = f"ssh-{os.urandom(5).hex()}", paths.runtime_dir()
    if len(bytes(folder / name)) > _LONGEST_SOCKET_PATH or not re.fullmatch(r"[\w./-]+", str(folder)):
        folder = Path("/tmp", folder.name)
    return paths.private(folder) / name


class Login(Command):
    def __init__(self, host: str, around: Surroundings, origin: Origin | None, timeout: float) -> None:
        """With no `origin` nobody has asked for this connection, so it asks nobody anything."""
        self.host, self.socket = host, _new_socket_path()
        self._attended = origin is not None
        self._established: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._said = ""
        argv = ["ssh", *(() if origin else UNATTENDED), *_MASTER, *NO_EXTRAS, "-S", str(self.socket), "--", host]
        super().__init__(
            CommandResult(f"ssh {host}"), argv, ssh_environment(), Path.home() if Path.home().is_dir() else Path("/"),
            around, replace(origin or Origin(), by_agent=False), pty=False, timeout=timeout, where=host,
        )  # fmt: skip

    @property
    def is_alive(self) -> bool:
        return not self.process.exited.done() and self.socket.exists()

    async def established(self) -> float:
        """Wait for the login, and return how much of the time is left."""
        try:
            await asyncio.wait([self._established, self.finished], return_when=asyncio.FIRST_COMPLETED)
            if self.finished.done() or _KEY_CHANGED in self._said:
                raise NotConnectedError(self.host, self._failure(), self.result)
        except BaseException:
            await self.stop()
            raise
        return self._time_left

    async def stop(self) -> None:
        if self._established.done():
            await self.process.end(self._pump)
        await super().stop()
        self.socket.unlink(missing_ok=True)

    async def _watch(self) -> None:
        """ssh makes the socket once it has logged in. From then on it has no questions and no time limit."""
        watching = asyncio.create_task(super()._watch())
        try:
            while not watching.done() and not self.socket.exists():
                await asyncio.wait([watching], timeout=0.003)
        finally:
            watching.cancel()
        if watching.done():
            return watching.result()
        self._questions.withdraw()
        self._pump.drain()
        self.capture.watcher = None
        self._established.set_result(None)
        await asyncio.wait([self.process.exited])

    def _is_for_the_user(self) -> bool:
        return self._attended

    def _show_live(self, stream: Stream, text: str) -> None:
        *lines, _ = (self._said.rpartition("\n")[2] + text).split("\n")
        self._said = (self._said + text)[-8000:]
        for line in filter(_FOR_THE_USER.search, lines if self._attended else ()):
            self._around.channel.emit(self.origin.chunk("warning", plain(line)))

    def _failure(self) -> str:
        said = [line.strip() for line in plain(self._said).splitlines() if line.strip()]
        if _KEY_CHANGED in self._said:
            facts = (line for line in said if line.startswith(("SHA256:", "Offending", "ssh-keygen")))
            return (
                "its host key has changed, so somebody may be impersonating it. Only the user can check the new key "
                f"and remove the old one. {' '.join(facts)}"
            )
        if self.result.pending_prompt is not None:
            return f"a question of the login {'was declined' if self.result.prompt_declined else 'got no answer'}."
        if self.result.timed_out:
            return "time ran out."
        return " ".join(said[-3:])[-1000:] or f"ssh ended with status {self.result.exit_code}."
