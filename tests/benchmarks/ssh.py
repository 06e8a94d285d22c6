"""What a remote command costs on a warm connection, against ssh itself on the same loopback sshd."""

import asyncio
import os
import statistics
import subprocess
import time
from unittest import mock

from tests.support.engine import Engine
from tests.support.program import scratch_environment
from tests.support.sshd import loopback_ssh

ROUNDS, FRESH_ROUNDS = 40, 7


def _ssh_seconds(*arguments):
    began = time.perf_counter()
    subprocess.run(["ssh", *arguments, "box", "true"], stdin=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


async def _rounds(workspace, socket):
    engine, ours, multiplexed = Engine(workspace), [], []
    try:
        for _ in range(1 + ROUNDS):  # in turns, so that a busy moment costs both
            began = time.perf_counter()
            summary = await engine.json("ssh_exec", host="box", command="true")
            ours.append(time.perf_counter() - began)
            assert summary["commands"][0]["exit_code"] == 0, summary
            multiplexed.append(_ssh_seconds("-S", socket))
    finally:
        await engine.bench.close()
    return statistics.median(ours[1:]), statistics.median(multiplexed[1:])


def measure() -> list[tuple[str, float, float, str, float]]:
    with loopback_ssh() as (sshd, client):
        folder, socket = sshd.folder, str(sshd.folder / "bare")
        env = scratch_environment(folder, folder)
        with mock.patch.dict(os.environ, env | {"PATH": f"{client.bin}:{env['PATH']}"}, clear=True):
            # A first session with a terminal makes sshd send small packets at once: the baseline at its quickest.
            master = ["ssh", "-tt", "-q", "-S", socket, "-oControlMaster=yes", "-oControlPersist=60", "box", "true"]
            subprocess.run(master, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
            ours, multiplexed = asyncio.run(_rounds(folder, socket))
            fresh = statistics.median(_ssh_seconds() for _ in range(FRESH_ROUNDS))
    return [
        ("A remote command on a warm connection", ours, multiplexed, "multiplexed `ssh host true`", 1.2),
        ("The same", ours, fresh, "fresh `ssh host true`", 0.2),
    ]
