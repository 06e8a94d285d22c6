"""Asking a host whether anybody waits for a command's terminal."""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from shlex import quote
from typing import NamedTuple

from ttyl.approvals import Broker, PromptAsk, Reply
from ttyl.shell.modes import Modes, modes_without
from ttyl.shell.probe import Probe, Signals
from ttyl.shell.ssh.line import Line, LineLostError
from ttyl.shell.ssh.process import RemoteProcess
from ttyl.shell.ssh.terminal import RemoteTerminal

_SOONEST, _WHILE_ASKED, _LATEST = 0.04, 0.2, 1.0  # seconds between two looks
_NOT_FOR_INPUT = re.compile(r"nanosleep|pipe_(read|write|wait)|sk_wait|csk_accept|unix_stream|sigsuspend|lock_inode")


class Row(NamedTuple):
    """A process, as `look` prints it."""

    sleeps_in: str
    pid: str
    parent: str
    group: str
    state: str
    user: str
    program: str

    @property
    def name(self) -> str:
        return self.program.rpartition("/")[2]

    @property
    def is_busy(self) -> bool:
        return self.state.startswith(("R", "D")) or self.name == "sleep"

    @property
    def waits_elsewhere(self) -> bool:
        return bool(_NOT_FOR_INPUT.search(self.sleeps_in))


def read_look(report: str, *, kernel_signals: bool) -> tuple[Signals, list[Row]]:
    """What `look` in control.sh has printed: the signals, and the innermost processes."""
    settings, reader, *table = [*report.split("\n"), "", ""]
    off = {flag[1:] for flag in settings.split() if flag.startswith("-")}
    modes = modes_without(off, timed_reads=bool(re.search(r"\bmin = 0\b", settings)))
    rows = [Row(*fields) for fields in (line.split(None, 6) for line in table) if len(fields) == 7]
    parents = {row.parent for row in rows}
    leaves = [row for row in rows if row.pid not in parents]
    if reader == "unread" and modes.by_line:
        return Signals("none", modes), leaves
    if kernel_signals and reader == "blocked" and not modes.timed_reads:
        return Signals("needs", modes), leaves
    busy = bool(leaves) and all(
        row.is_busy or (kernel_signals and modes.by_line and row.waits_elsewhere) for row in leaves
    )
    return Signals("unknown", modes, relay=len(rows) != 1 or rows[0].name == "ssh", busy=busy), leaves


class RemoteProbe(Probe):
    """A look costs a round trip, so `keep_looking` takes them when the output pauses, and `look` has the latest."""

    def __init__(self, line: Line, process: RemoteProcess, terminal: RemoteTerminal, *, kernel_signals: bool) -> None:
        self._line, self._remote, self._terminal, self._kernel_signals = line, process, terminal, kernel_signals
        self._latest = Signals("none", Modes())
        self._taken_at = 0.0
        self.leaves: list[Row] = []

    def look(self) -> Signals:
        modes = self._latest.modes
        if self._remote.exit_code is not None:
            return Signals("none", modes)
        outdated = self._terminal.quiet_seconds < _SOONEST and time.monotonic() - self._taken_at > _LATEST
        if outdated or self._terminal.last_typed > self._taken_at:
            return Signals("none" if modes.by_line else "unknown", modes, relay=True)
        return self._latest

    async def keep_looking(self, is_asking: Callable[[], bool]) -> None:
        with suppress(LineLostError):
            while True:
                await asyncio.sleep(_SOONEST / 2)
                quiet = self._terminal.quiet_seconds
                pause = min(max(_SOONEST, quiet / 2), _WHILE_ASKED if is_asking() else _LATEST)
                if quiet >= _SOONEST and time.monotonic() - self._taken_at >= pause and self._remote.group:
                    await self.take_look()

    async def take_look(self, *, who: bool = False) -> None:
        began = time.monotonic()
        # Listing a host's processes is dear, and says something only about a line that may be a question.
        who = who or bool(self._terminal.view().cursor_line) or not self._latest.modes.by_line
        group = self._remote.group if who else ""
        report = await self._line.ask(f"look {quote(self._line.device or '/dev/null')} {quote(group)}")
        self._latest, self.leaves = read_look(report, kernel_signals=self._kernel_signals)
        self._taken_at, self._terminal.last_modes = began, self._latest.modes


class RemoteBroker(Broker):
    """Passes a remote command's asks on, with what the host says about who asks."""

    def __init__(self, broker: Broker, probe: RemoteProbe) -> None:
        self._broker, self._probe = broker, probe

    async def reply(self, ask: PromptAsk, on_shown: Callable[[], None] = lambda: None) -> Reply | None:
        if not self._probe.leaves:  # the look that found the wait began before its question had arrived
            with suppress(LineLostError):
                await self._probe.take_look(who=True)
        leaves = self._probe.leaves
        if ask.kind == "secret" and any((row.name, row.user) == ("sudo", "root") for row in leaves):
            ask = replace(ask, program="sudo (running as root)")
        elif len(leaves) == 1:
            ask = replace(ask, program=f"{leaves[0].name} (its own claim)")
            if ask.kind == "secret" and "[sudo" in ask.prompt and leaves[0].name != "ssh":
                ask = replace(ask, warning=f"This looks like sudo's question, but it comes from {ask.program}.")
        reply = await self._broker.reply(ask, on_shown)
        # An answer is written only if the program still waits for it, and the latest look may be too old to tell.
        if reply and reply.action in ("answer", "eof"):
            with suppress(LineLostError):  # which ends the command
                await self._probe.take_look()
        return reply
