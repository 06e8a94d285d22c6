"""The `ssh_exec` tool. It is made at every start, so the code that reaches a host is imported at its first use."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Any

from ttyl.approvals import PermissionAsk
from ttyl.errors import TtylError
from ttyl.shell.gate import Gate
from ttyl.shell.jobs import Job
from ttyl.shell.safety.guard import guard, remote_targets
from ttyl.shell.safety.model import Place
from ttyl.shell.ssh.ledger import recorded_jobs
from ttyl.shell.ssh.names import check_host, configured_hosts, machine_of
from ttyl.shell.summary import Summary
from ttyl.tools.base import Call, Workbench, parameter, schema
from ttyl.tools.exec import COMMAND_PARAMETER, SummaryTool

if TYPE_CHECKING:
    from ttyl.shell.ssh.batch import Batch
    from ttyl.shell.ssh.remote import Remote

_MOST_HOSTS_OFFERED = 100
_LONGEST_PATH = 4096
_DESCRIPTION = """\
Run shell commands on another host over SSH, with bash if it has one and else with sh. Prefer this to `ssh` in exec: \
the connection stays open, so the user logs in once.

Each command gets a fresh shell, which starts in the home folder unless `cwd` is given. The user answers every \
question directly (host key, passwords, the remote sudo, an installer's [y/N]), and you never see a password. \
So run such programs as they are. Use `detach` for what must outlast the call: that job survives the connection \
and ttyl, and has no terminal."""


class HostPermits:
    """The model's first use of a host asks the user."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._allowed: set[str] = set()

    async def permit(self, host: str, call: Call) -> None:
        if call.caller != "model":
            return
        policy = self._gate.policy
        decision, bare = policy.other("host", host), policy.other("host", machine_of(host))
        if bare.verdict == "block":  # a rule against a host holds for every user and port
            decision = bare
        if decision.verdict == "block" or host not in self._allowed:
            await self._gate.permit(decision, PermissionAsk("Connect to this host?", host, tool_call_id=call.id))
        if decision.verdict == "ask":
            self._allowed.add(host)


class SshExec(SummaryTool):
    name = "ssh_exec"

    def __init__(self, bench: Workbench, permits: HostPermits) -> None:
        super().__init__(bench)
        self._permits = permits
        bench.runner.jobs.detached = self._detached_jobs
        self.description = _DESCRIPTION
        if hosts := configured_hosts():
            more = ", and more" * (len(hosts) > _MOST_HOSTS_OFFERED)
            self.description += f"\n\nHosts in the user's ssh config: {', '.join(hosts[:_MOST_HOSTS_OFFERED])}{more}."
        timeout = f"Seconds for each command, connecting included; {bench.config.exec.timeout:g} by default."
        self.parameters = schema(
            {
                "host": parameter("string", "A name from the ssh config, user@host, or ssh://user@host:port."),
                "command": COMMAND_PARAMETER,
            },
            {
                "cwd": parameter("string", "The working directory on the host; the home folder by default."),
                "timeout": parameter("number", timeout, minimum=0.001),
                "sudo": parameter("boolean", "Run each whole command as root."),
                "interactive": parameter("boolean", "Put stdout on the terminal too: for editors, menus and REPLs."),
                "detach": parameter("boolean", "Return at once with a job_id, and let the command go on."),
            },
        )

    def title(self, arguments: Mapping[str, Any]) -> str:
        return f"{arguments['host']}{' (sudo)' * bool(arguments.get('sudo'))}: {super().title(arguments)}"

    @cached_property
    def _remote(self) -> "Remote":
        from ttyl.shell.ssh.remote import Remote

        remote = Remote(self.bench.runner)
        self.bench.resources.push_async_callback(remote.close)
        return remote

    def _detached_jobs(self) -> list[Job]:
        return [self._remote.job(record) for record in recorded_jobs()]

    async def fill(self, summary: Summary, call: Call) -> None:
        from ttyl.shell.ssh.batch import Batch, report_unsent
        from ttyl.shell.ssh.jobs import detach
        from ttyl.shell.ssh.launch import Launch
        from ttyl.shell.ssh.login import NotConnectedError

        arguments, runner = call.arguments, self.bench.runner
        _check(arguments)
        launch = Launch(arguments.get("cwd"), bool(arguments.get("sudo")), bool(arguments.get("interactive")))
        batch = Batch(self._remote.host(arguments["host"]), runner, call.origin, self.timeout(call))
        try:
            await self._permit(summary, batch, call)
            if arguments.get("detach"):
                await detach(batch, summary, launch, runner.around.vault.redact(summary.commands[0].command))
            else:
                await batch.run(summary, launch.code(), pty=launch.interactive)
        except NotConnectedError as error:
            report_unsent(summary, error)

    async def _permit(self, summary: Summary, batch: "Batch", call: Call) -> None:
        """What is judged, and shown to the user, is what would run: with `sudo`, a shell as root."""
        host, cwd, sudo = batch.host.name, call.arguments.get("cwd"), call.arguments.get("sudo")
        commands = [f"sudo bash -c {quote(each.command)}" if sudo else each.command for each in summary.commands]
        remote_paths: dict[str, str] = {}
        place = Place(self.bench.workspace, Path(cwd or "~"), host, remote_paths)
        targets = [target for command in commands for target in remote_targets(command)]
        must_connect = targets or not batch.host.is_connected
        blocked_anyway = must_connect and any(guard(command, place).verdict == "block" for command in commands)
        if not blocked_anyway or call.caller == "user":
            await self._permits.permit(host, call)
            remote_paths |= await batch.resolve(targets, cwd) if targets else {}
        judged = Summary.of(commands)
        try:
            await self.bench.gate.permit_commands(judged, place, call.caller, tool_call_id=call.id)
        finally:
            for result, verdict in zip(summary.commands, judged.commands, strict=True):
                vars(result).update(vars(verdict), command=result.command)


def _check(arguments: Mapping[str, Any]) -> None:
    check_host(arguments["host"])
    cwd = arguments.get("cwd", "")
    if "\0" in cwd or len(cwd) > _LONGEST_PATH:
        raise TtylError(f"`cwd` cannot hold a NUL character, or be longer than {_LONGEST_PATH} characters.")
    if arguments.get("detach") and arguments.get("interactive"):
        raise TtylError("A detached command has no terminal, so it cannot be `interactive`.")
