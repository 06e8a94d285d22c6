"""Running commands on one host, in order."""

from collections.abc import Iterable

from ttyl.shell.command import Origin
from ttyl.shell.runner import Runner
from ttyl.shell.ssh.command import RemoteCommand
from ttyl.shell.ssh.host import Allowance, Host
from ttyl.shell.ssh.launch import path_word
from ttyl.shell.ssh.line import Line
from ttyl.shell.ssh.login import NotConnectedError
from ttyl.shell.summary import Summary

_RESOLVE = 'resolve() { (cd -P "$1" && pwd -P) || readlink -f "$1"; printf "\\000"; }'


class Batch:
    """Each command gets `timeout` seconds, and whatever it takes to reach the host comes out of those."""

    def __init__(self, host: Host, runner: Runner, origin: Origin, timeout: float) -> None:
        self.host, self._runner, self._origin, self._timeout = host, runner, origin, timeout
        self._allowance = Allowance(timeout)

    async def fetch(self, code: str) -> str:
        return (await self.host.fetch(code, self._allowance, self._origin)).decode(errors="surrogateescape")

    async def resolve(self, words: Iterable[str], cwd: str | None) -> dict[str, str]:
        """Where paths really lead on the host. Those that lead nowhere are left out."""
        words = list(dict.fromkeys(["~", *words]))
        calls = "\n".join(f"resolve {path_word(word)}" for word in words)
        printed = await self.fetch(f"{_RESOLVE}\ncd {path_word(cwd or '~')} || exit\n{calls}")
        found = zip(words, (path.removesuffix("\n") for path in printed.split("\0")), strict=False)
        return {word: path for word, path in found if path.startswith("/")}

    async def run(self, summary: Summary, code: str, *, pty: bool = False) -> None:
        """Run `code` for each of the summary's commands, and fill in their results. A cancel leaves them truthful."""
        host, around = self.host, self._runner.around
        line: Line | None = None
        try:
            for result in summary.commands:
                # The batch stays on one line where it can, so that sudo asks once.
                if line and not await host.is_sound(line, self._allowance):
                    unsound, line = line, None
                    unsound.reusable = False
                    await host.give_back(unsound)
                line = line or await host.take(self._allowance, self._origin)
                if len(summary.commands) > 1 and self._origin.tool_call_id:
                    around.channel.emit(self._origin.chunk("notice", f"$ {result.command}"))
                command = RemoteCommand(result, code, line, around, self._origin, pty, self._allowance.seconds)
                self._runner.track(command)
                await self._see_through(command, line, summary)
                if summary.job_id:
                    self._runner.jobs.get(summary.job_id).host = host.name
                    host.give_back_after(command, line)
                    line = None
                if summary.job_id or result.exit_code is None or result.timed_out or result.truncated:
                    return
                self._allowance = Allowance(self._timeout)
        finally:
            if line:
                await host.give_back(line)

    async def _see_through(self, command: RemoteCommand, line: Line, summary: Summary) -> None:
        try:
            await self._runner.see_through(command, summary)
        finally:
            if command.process.host_is_silent:
                await self.host.distrust(line)


def report_unsent(summary: Summary, error: NotConnectedError) -> None:
    """Say in the entry of the command that was next why it was not sent."""
    result, attempt = next(each for each in summary.commands if each.not_run), error.attempt
    result.timed_out, result.pending_prompt = attempt.timed_out, attempt.pending_prompt
    result.prompt_declined = attempt.prompt_declined
    result.warn(f"{error} The command was not sent.")
