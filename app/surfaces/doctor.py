"""`ttyl doctor`: what works on this host, found by trying it."""

import asyncio
import json
import shutil
import sys
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from ttyl import paths, providers
from ttyl.config import Config, needs_trust
from ttyl.errors import TtylError
from ttyl.shell import sandbox
from ttyl.shell.probe import Probe, has_blocked_reader, modes_of
from ttyl.shell.process import Process, pty_unavailable
from ttyl.shell.pump import Pump
from ttyl.surfaces.launch import Launch
from ttyl.text import visible

_PATIENCE_SECONDS = 2


class Finding(NamedTuple):
    check: str
    ok: bool
    detail: str


def run(launch: Launch) -> int:
    try:
        config, findings = launch.config(), [Finding("config", True, str(paths.config_dir() / "config.toml"))]
    except TtylError as error:
        config, findings = Config(), [Finding("config", False, str(error))]
    if needs_trust(launch.workspace):
        findings.append(Finding("trust", False, "this repository's .ttyl settings are ignored until `ttyl trust`"))
    findings += [_model(config), *asyncio.run(_terminal_findings(config)), *_program_findings(config)]
    if launch.options.json:
        print(json.dumps([finding._asdict() for finding in findings]))
        return 0
    for check, ok, detail in findings:
        print(f"{'ok' if ok else 'NO':<4}{check:<16}{visible(detail)}")
    return 0


def _model(config: Config) -> Finding:
    model = providers.chosen_model(config)
    if providers.is_claude_code(model):
        return Finding("model", True, str(model))
    try:
        endpoint = providers.endpoint(model, config.base_url)
    except TtylError as error:
        return Finding("model", False, str(error))
    return Finding("model", True, f"{endpoint.model} at {endpoint.url} (not called)")


async def _terminal_findings(config: Config) -> list[Finding]:
    if why := pty_unavailable():
        return [Finding("pty", False, f"{why}; commands run on plain pipes, and their questions read end-of-file")]

    def is_blocked(process: Process) -> bool:
        return sys.platform == "linux" and process.slave is not None and has_blocked_reader(process.slave)

    def is_polling(process: Process) -> bool:
        return Probe(process, kernel_signals=True).look().interest == "needs"

    def hides_input(process: Process) -> bool:
        return process.master is not None and modes_of(process.master).hides_a_line

    async def signal(check: str, shows: Awaitable[bool], gain: str, *, from_kernel: bool = True) -> Finding:
        if not await shows:
            return Finding(check, False, "this host does not show it, so the text on the terminal decides")
        if from_kernel and not config.prompts.kernel_signals:
            return Finding(check, False, "switched off by prompts.kernel_signals in the config")
        return Finding(check, True, gain)

    signals = await asyncio.gather(
        signal("blocked read", _shows("input()", is_blocked), "a program that reads its terminal is noticed at once"),
        signal("polling", _shows("import select; select.select([0], [], [])", is_polling), "so are REPLs and menus"),
        signal(
            "terminal mode",
            _shows("import getpass; getpass.getpass()", hides_input),
            "a password prompt is known by its echo being off",
            from_kernel=False,
        ),
    )
    return [Finding("pty", True, "each command gets its own terminal"), *signals]


async def _shows(code: str, holds: Callable[[Process], bool]) -> bool:
    """Start a little program that waits, and see whether the signal appears."""
    process = Process([sys.executable, "-IS", "-c", code], {}, Path("/"), pty=True)
    has_room = asyncio.Event()
    has_room.set()
    pump = Pump(process.outputs, lambda *_: None, lambda: has_room)
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while not holds(process):
                await asyncio.sleep(0.01)
    except TimeoutError:
        return False
    finally:
        await process.end(pump)
    return True


def _program_findings(config: Config) -> Iterator[Finding]:
    why = sandbox.unavailable()
    yield Finding("sandbox", not why, f"{why}; auto mode asks instead" if why else "bubblewrap works")
    for check, program, loss in (
        ("bash", "bash", "commands run in /bin/sh"),
        ("ssh", "ssh", "remote commands need OpenSSH"),
        ("ripgrep", "rg", "the search and list tools need it"),
        ("claude code", config.claude_code.executable, "only --model claude-code needs it"),
    ):
        found = shutil.which(program)
        yield Finding(check, bool(found), found or f"{program} is not on PATH; {loss}")
