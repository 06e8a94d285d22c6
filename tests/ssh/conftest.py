import os
from contextlib import ExitStack

import jsonschema
import pytest

from tests.support.sshd import loopback_ssh
from tests.support.users import throwaway_user
from ttyl.shell.summary import SCHEMA


@pytest.fixture
def loopback(scratch_env, monkeypatch):
    with loopback_ssh() as (sshd, client):
        scratch_env["PATH"] = f"{client.bin}:{scratch_env['PATH']}"
        monkeypatch.setenv("PATH", scratch_env["PATH"])
        yield sshd, client


@pytest.fixture
def sshd(loopback):
    return loopback[0]


@pytest.fixture
def client(loopback):
    return loopback[1]


@pytest.fixture
def ttyl(loopback, ttyl):
    ttyl.env["PATH"] = os.environ["PATH"]
    return ttyl


@pytest.fixture
def engine(loopback, engine):
    """Closed before the server is."""
    return engine


@pytest.fixture
def account(sshd, client):
    """Makes a user who logs in to the host `account`: with a key, unless ssh's options say otherwise."""
    with ExitStack() as stack:

        def make(shell="/bin/bash", **options):
            user = stack.enter_context(throwaway_user(shell))
            sshd.home = user.home
            sshd.configure("PasswordAuthentication yes")
            client.add("account", sshd, User=user.name, **options)
            return user

        yield make


async def summary_of(engine, command, host="box", **arguments):
    summary = await engine.json("ssh_exec", host=host, command=command, **arguments)
    jsonschema.validate(summary, SCHEMA)
    return summary


async def run(engine, command, **arguments):
    """The summary's entry for one command."""
    return (await summary_of(engine, command, **arguments))["commands"][0]
