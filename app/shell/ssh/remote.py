"""All that one run of ttyl has going on other hosts."""

import asyncio

from ttyl.shell.runner import Runner
from ttyl.shell.ssh.command import RemoteCommand
from ttyl.shell.ssh.host import Host
from ttyl.shell.ssh.jobs import RemoteJob
from ttyl.shell.ssh.ledger import JobRecord


class Remote:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._hosts: dict[str, Host] = {}
        self._jobs: dict[str, RemoteJob] = {}

    def host(self, name: str) -> Host:
        if name not in self._hosts:
            self._hosts[name] = Host(name, self._runner.around)
        return self._hosts[name]

    def job(self, record: JobRecord) -> RemoteJob:
        if record.id not in self._jobs:
            self._jobs[record.id] = RemoteJob(record, self.host(record.host), self._runner)
        return self._jobs[record.id]

    async def close(self) -> None:
        """Commands first, while there is still a connection over which to end them."""
        await asyncio.gather(*(each.stop() for each in self._runner.running if isinstance(each, RemoteCommand)))
        await asyncio.gather(*(host.close() for host in self._hosts.values()))
