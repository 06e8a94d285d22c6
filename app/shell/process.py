"""Starting a program in its own session, on its own terminal, under a keeper."""

import asyncio
import fcntl
import marshal
import os
import shutil
import signal
import socket
import subprocess
import sys
import termios
import time
import tty
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import pexpect

from ttyl.errors import TtylError
from ttyl.events import Stream
from ttyl.shell.logs import mark_in_use
from ttyl.shell.modes import modes_of
from ttyl.shell.pump import Pump
from ttyl.shell.tree import GRACE_SECONDS, Tree

_KEEPER = [sys.executable, "-IS", str(Path(__file__).with_name("keeper.py"))]
_PR_SET_CHILD_SUBREAPER = 36
_PIPE_BYTES = 1 << 20
_IUTF8 = 0x4000  # on Linux and macOS alike; termios names it from Python 3.13


@cache
def pty_unavailable() -> str | None:
    """Why this host cannot give a command a terminal."""
    try:
        for descriptor in os.openpty():
            os.close(descriptor)
    except OSError as error:
        return f"no pseudo-terminal can be opened ({error})"
    return None


@cache
def _adopt_orphans() -> Callable[[], None] | None:
    """To be called between fork and exec: the mark survives the exec, which spares the keeper importing ctypes."""
    if sys.platform != "linux":
        return None
    import ctypes

    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


class _PtyChild(pexpect.spawn):  # type: ignore[type-arg]
    ptyproc: Any

    def __init__(self, argv: list[str], pass_fds: list[int], size: tuple[int, int]) -> None:
        self._pass_fds = pass_fds
        super().__init__(argv[0], argv[1:], env={}, cwd="/", dimensions=size[::-1], preexec_fn=_adopt_orphans())
        self.ptyproc.delayafterclose = 0

    def _spawnpty(self, args: list[str], **options: Any) -> Any:
        from ptyprocess import PtyProcess

        for descriptor in self._pass_fds:
            os.set_inheritable(descriptor, True)
        return PtyProcess.spawn(args, pass_fds=self._pass_fds, **options)


class Process:
    """A running program. Whoever starts one reads `outputs`, and calls `end` or `release` in the end."""

    survivors: Sequence[int] = ()
    """After `end`: the ids of other users' processes that withstood it."""

    def __init__(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, *, pty: bool, size: tuple[int, int] = (100, 30)
    ) -> None:
        program = shutil.which(argv[0])
        if not program:
            raise TtylError(f"{argv[0]} was not found on PATH.")
        self._loop = asyncio.get_running_loop()
        self.pty = pty and not pty_unavailable()
        self.outputs: dict[int, Stream] = {}
        self.master: int | None = None
        self.slave: int | None = None
        self.exited: asyncio.Future[int] = self._loop.create_future()
        self.empty = asyncio.Event()
        """Set once the program and all that it started have ended."""
        self._keeper_gone = asyncio.Event()
        self._ending: asyncio.Task[None] | None = None
        self._unwritten = b""
        self._own_settings: list[Any] | None = None
        try:
            self._start([os.path.abspath(program), *argv[1:]], env, cwd, size)
        except OSError as error:
            for descriptor in self.outputs.keys() - {self.master}:
                os.close(descriptor)
            raise TtylError(f"The command could not be started: {error}") from None
        self.tree = Tree(self.pid)
        self._loop.add_reader(self._link, self._hear_keeper)

    def _start(self, argv: list[str], env: Mapping[str, str], cwd: Path, size: tuple[int, int]) -> None:
        self._link, keeper_end = socket.socketpair()
        writers: list[int] = []
        try:
            streams: tuple[Stream, ...] = () if self.pty else ("stdout", "stderr")
            for stream in streams:
                reader, writer = os.pipe()
                self.outputs[reader] = stream
                writers.append(writer)
                with suppress(OSError, AttributeError):  # fewer wake-ups in a flood, where the kernel allows it
                    fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            import_path = [entry for entry in sys.path if os.path.isabs(entry)]
            job = marshal.dumps((argv, dict(env), str(cwd), writers, import_path))
            self._spawn([*_KEEPER, str(keeper_end.fileno()), str(len(job))], [keeper_end.fileno(), *writers], size)
        except OSError:
            self._link.close()
            raise
        finally:
            keeper_end.close()
            for writer in writers:
                os.close(writer)
        for descriptor in self.outputs:
            os.set_blocking(descriptor, False)
        self._link.sendall(job)

    def _spawn(self, keeper: list[str], pass_fds: list[int], size: tuple[int, int]) -> None:
        self._child: _PtyChild | subprocess.Popen[bytes]
        if pty_unavailable():
            null = subprocess.DEVNULL
            self._child = subprocess.Popen(
                keeper, stdin=null, stdout=null, stderr=null, env={}, cwd="/", pass_fds=pass_fds,
                start_new_session=True, preexec_fn=_adopt_orphans(),
            )  # fmt: skip
        else:
            self._child = _PtyChild(keeper, pass_fds, size)
            self.master = self._child.child_fd
            os.set_inheritable(self.master, False)
            self.outputs[self.master] = "stdout" if self.pty else "stderr"
            self.slave = os.open(_slave_name(self.master), os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
            settings = termios.tcgetattr(self.slave)
            settings[0] |= _IUTF8  # so that a backspace erases a whole character
            termios.tcsetattr(self.slave, termios.TCSANOW, settings)
        assert self._child.pid
        self.pid: int = self._child.pid

    def _hear_keeper(self) -> None:
        try:
            lines = self._link.recv(4096).decode().splitlines()
        except ConnectionError:
            lines = []
        for line in lines or ["exit 137"]:  # silence means that the keeper itself was killed
            if line == "empty":
                self.empty.set()
            elif not self.exited.done():
                self.exited.set_result(int(line.split()[1]))
        if not lines:
            self._loop.remove_reader(self._link)
            self._keeper_gone.set()

    def write(self, data: bytes) -> None:
        """Type `data`. What the terminal cannot take yet follows later."""
        if self.master is None or self._ending:
            return
        self._unwritten += data
        try:
            self._unwritten = self._unwritten[os.write(self.master, self._unwritten) :]
        except BlockingIOError:
            pass
        except OSError:
            self._unwritten = b""
        if self._unwritten:
            self._loop.add_writer(self.master, self.write, b"")
        else:
            self._loop.remove_writer(self.master)

    def resize(self, columns: int, rows: int) -> None:
        if self.master is not None and not self._ending:
            termios.tcsetwinsize(self.master, (rows, columns))

    def set_key_modes(self, wanted: bool) -> None:
        """Switch line mode and echo off on the program's behalf, or back to what they were."""
        if self.slave is None or self._ending:
            return
        with suppress(termios.error):  # the terminal has been hung up
            if wanted and modes_of(self.slave).by_line:
                self._own_settings = termios.tcgetattr(self.slave)
                tty.setcbreak(self.slave, termios.TCSANOW)
            elif not wanted and self._own_settings:
                termios.tcsetattr(self.slave, termios.TCSANOW, self._own_settings)
                self._own_settings = None

    def bring_to_foreground(self, group: int) -> None:
        with suppress(OSError):
            self._link.send(f"foreground {group}\n".encode())

    def release(self, log: Path | None, log_bytes: int) -> None:
        """Let the program outlive ttyl. Its output goes on into `log` up to the cap, or nowhere."""
        self._link.send(b"keep\n")
        self._ending = self._loop.create_task(asyncio.sleep(0))
        self._loop.remove_reader(self._link)
        self.empty.set()  # as far as ttyl is concerned
        drain = ["/bin/sh", "-c", f"ulimit -c 0; ulimit -f {log_bytes // 512}; cat; exec cat >/dev/null"]
        with open(log or os.devnull, "ab") as file:
            mark_in_use(file.fileno())
            for descriptor in self.outputs:
                os.set_blocking(descriptor, True)
                subprocess.Popen(
                    drain, stdin=descriptor, stdout=file, stderr=subprocess.DEVNULL, cwd="/",
                    env={"PATH": os.defpath}, start_new_session=True,
                )  # fmt: skip
        if isinstance(self._child, _PtyChild):
            self._child.ptyproc.closed = True  # or its finalizer would signal the keeper

    async def end(self, pump: Pump) -> None:
        """End every process that is left, read their last words, and close up. It goes on if cancelled."""
        self._ending = self._ending or self._loop.create_task(self._end(pump))
        await asyncio.shield(self._ending)

    async def _end(self, pump: Pump) -> None:
        was_killed = self._keeper_gone.is_set()
        pump.drain()
        had_others = not self.empty.is_set() and bool(self.tree.out_of_reach())
        with suppress(OSError):
            self._link.shutdown(socket.SHUT_WR)
        if had_others and not await self._keeper_leaves(GRACE_SECONDS / 2) and self.master is not None:
            with suppress(OSError):
                os.write(self.master, b"\x03")  # what a terminal sends reaches any user's process, also behind sudo
        if was_killed or not await self._keeper_leaves(5):
            os.kill(self.pid, signal.SIGKILL)
            await asyncio.to_thread(self.tree.end)
        pump.drain()
        pump.stop()
        self._close()
        give_up = time.monotonic() + GRACE_SECONDS
        while had_others and self.tree.out_of_reach() and time.monotonic() < give_up:
            await asyncio.sleep(0.01)
        self.survivors = [process.pid for process in self.tree.out_of_reach()] if had_others else ()
        self.empty.set()

    async def _keeper_leaves(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._keeper_gone.wait()
        return self._keeper_gone.is_set()

    def _close(self) -> None:
        self._loop.remove_reader(self._link)
        self._link.close()
        for descriptor in self.outputs:
            self._loop.remove_writer(descriptor)
            if descriptor != self.master:
                os.close(descriptor)
        if isinstance(self._child, _PtyChild):
            assert self.slave is not None
            os.close(self.slave)
            self._child.ptyproc.fileobj.close()  # the hang-up reaches even root's processes, which signals do not
            self._child.wait()
            self._child.close()
        else:
            self._child.wait()
        self.outputs, self.master, self.slave = {}, None, None


def _slave_name(master: int) -> bytes:
    import ctypes

    ptsname = ctypes.CDLL(None).ptsname  # os.ptsname needs Python 3.13
    ptsname.restype = ctypes.c_char_p
    return bytes(ptsname(master))
