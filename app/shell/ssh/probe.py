"""Asking a host whether anybody waits for a command's terminal."""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress
from shlex import quote

from ttyl.shell.probe import Modes, Probe, Signals
from ttyl.shell.secrets import Vault
from ttyl.shell.ssh.line import Line, LineLostError
from ttyl.shell.ssh.process import RemoteProcess
from ttyl.shell.terminal import Terminal

_SOONEST, _WHILE_ASKED, _LATEST = 0.04, 0.2, 1.0  # seconds between two looks


def signals_from(report: str, *, kernel_signals: bool) -> Signals:
    """Reads what `look` in control.sh prints."""
    settings, reader, *processes = [*report.split("\n"), "", ""]
    flags = settings.split()
    by_line = "-icanon" not in flags
    modes = Modes(by_line, "-echo" not in flags, not by_line and bool(re.search(r"\bmin = 0\b", settings)))
    if kernel_signals and reader == "blocked" and not modes.timed_reads:
        return Signals("needs", modes)
    rows = [row for row in (process.split(None, 4) for process in processes) if len(row) == 5]
    parents = {parent for _, parent, *_ in rows}
    leaves = [(state, name) for pid, _, _, state, name in rows if pid not in parents]
    busy = bool(leaves) and all(state[0] == "R" or name.rpartition("/")[2] == "sleep" for state, name in leaves)
    return Signals("unknown", modes, relay=len(rows) != 1, busy=busy)


class RemoteTerminal(Terminal):
    def __init__(self, process: RemoteProcess, vault: Vault, size: tuple[int, int], held: Callable[[], bytes]) -> None:
        super().__init__(process, vault, size, held)
        self.last_modes = Modes()

    def modes(self) -> Modes:
        return self.last_modes


class RemoteProbe(Probe):
    """A look costs a round trip, so `keep_looking` takes them when the output pauses, and `look` has the latest."""

    def __init__(self, line: Line, process: RemoteProcess, terminal: RemoteTerminal, *, kernel_signals: bool) -> None:
        self._line, self._remote, self._terminal, self._kernel_signals = line, process, terminal, kernel_signals
        self._latest = Signals("none", Modes())
        self._taken_at = 0.0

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
                    await self._take_look()

    async def _take_look(self) -> None:
        began = time.monotonic()
        group = self._remote.group if self._terminal.view().cursor_line else ""  # only a guess needs the processes
        report = await self._line.ask(f"look {quote(self._line.device or '/dev/null')} {quote(group)}")
        self._latest, self._taken_at = signals_from(report, kernel_signals=self._kernel_signals), began
        self._terminal.last_modes = self._latest.modes
