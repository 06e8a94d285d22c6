"""Runs the cases of a corpus file side by side, and says how each went wrong. waits.toml explains the fields."""

import asyncio
import shutil
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.engine import Engine, eventually
from ttyl.approvals import Reply
from ttyl.config import Config, PromptSettings

WINDOW = 0.4
AT_ONCE = 8
PATIENCE = 60


@dataclass
class Case:
    name: str
    command: str
    by_text: str
    needs: list = field(default_factory=list)
    asks: list = field(default_factory=list)
    shows: str = ""
    expect: str = ""
    interactive: bool = False

    @property
    def is_runnable(self):
        return all(Path(need).exists() if "/" in need else shutil.which(need) for need in self.needs)


def load(file):
    groups = tomllib.loads((Path(__file__).parent / file).read_text())
    return {group: [Case(name, **fields) for name, fields in cases.items()] for group, cases in groups.items()}


class Trial:
    """One case, and the person who answers it."""

    def __init__(self, case, folder, kernel_signals):
        self.case, self.kernel_signals = case, kernel_signals
        self.asks, self.strays, self.steps = [], [], list(case.asks)
        folder.mkdir(parents=True)
        settings = PromptSettings(quiet_window=WINDOW, kernel_signals=kernel_signals)
        self.engine = Engine(folder, self, Config(prompts=settings))

    async def reply(self, ask):
        self.asks.append(ask)
        if not self.steps or self.steps[0][1] not in ask.prompt:
            self.strays += [ask] * bool(ask.prompt)  # through a relay, the words may follow the wait
            await asyncio.Event().wait()
        kind, _, answer = self.steps.pop(0)
        if ask.kind != kind and (self.kernel_signals or ask.kind != self.case.by_text):
            self.strays.append(ask)
            return Reply("decline")
        return Reply("eof") if answer == "\x04" else Reply("answer", answer)

    async def problem(self):
        call = asyncio.create_task(self.engine.exec(self.case.command, interactive=self.case.interactive))
        try:
            await self._judge(call)
        except AssertionError as error:
            asks = [(ask.kind, ask.prompt) for ask in self.asks]
            return f"{self.case.name}: {str(error)[:500]}\n  asks: {asks}\n  output: {self.engine.output[-300:]!r}"
        finally:
            call.cancel()
            await asyncio.wait([call])
            await self.engine.bench.close()

    async def _judge(self, call):
        outcome = None if self.kernel_signals else self.case.by_text
        if outcome == "false alarm":
            await eventually(lambda: self.asks or call.done(), "the false alarm", PATIENCE)
            assert self.asks, "it ended"
        elif outcome == "missed" or not self.case.asks:
            await self._stays_quiet(call)
        else:
            await eventually(lambda: call.done() or (self.kernel_signals and self.strays), "its end", PATIENCE)
            # By text, a program that is slow between two questions may raise a dialog that is withdrawn again.
            assert not (self.kernel_signals and self.strays), "an ask was not the one expected"
            result = call.result()
            assert result["exit_code"] == 0 and not self.steps, result
            assert self.case.expect in result["stdout"] + result["stderr"], result
            shown = f"{result['stdout']}{result['stderr']}{self.engine.output}{[ask.recent for ask in self.asks]}"
            for kind, _, answer in self.case.asks:
                assert kind != "secret" or answer[:5] not in shown, "a secret leaked"

    async def _stays_quiet(self, call):
        """No event says that a dialog will never open, so this watches for twice the time that one may take."""
        shows = self.case.asks[0][1] if self.case.asks else self.case.shows
        await eventually(lambda: shows in self.engine.output or call.done(), f"{shows!r}", PATIENCE)
        await asyncio.wait([call], timeout=2 * WINDOW + 0.1)
        assert not self.asks, "a dialog opened"
        assert shows in self.engine.output and not (self.case.asks and call.done()), "it ended early"


async def problems(cases, folder, *, kernel_signals):
    turns = asyncio.Semaphore(AT_ONCE)

    async def run(case):
        async with turns:
            return await Trial(case, folder / case.name, kernel_signals).problem()

    return [problem for problem in await asyncio.gather(*map(run, cases)) if problem]
