"""`ssh` run as an ordinary command: its own questions are certain, and those behind it are judged by their text."""

import os

import pytest

from tests.prompts.corpus import Case, problems
from tests.support.sshd import loopback_ssh, make_key

SECRET = "tr0ub4dor-xk"


def case(name, command, *asks, by_text="found", **fields):
    return Case(name, command, by_text, asks=list(asks), **fields)


CASES = [
    case("host-key", "ssh stranger echo in", ("line", "(yes/no/[fingerprint])?", "yes"), expect="in"),
    case("passphrase", "ssh locked echo in", ("secret", "Enter passphrase for key", SECRET), expect="in"),
    case("password", "ssh passworded true; echo $?", ("secret", "'s password:", SECRET), expect="255"),
    case("question", """ssh box 'printf "Go? [y/N] "; read r; echo "<$r>"'""",
         ("line", "Go? [y/N]", "y"), expect="<y>"),
    case("secret", """ssh -t box 'read -sp "Пароль: " r; echo "<$r>"'""", ("secret", "Пароль:", SECRET),
         expect="<[redacted]>"),
    case("key", """ssh -t box 'read -n1 -p "Press any key"; echo on'""", ("keys", "Press any key", "x"), expect="on"),
    case("shell", "ssh -t box 'PS1=\"far$ \" bash --norc'", ("line", "far$", "exit")),
    case("quiet", "ssh box 'echo connected; sleep 9'", shows="connected", by_text="quiet"),
    case("quiet-on-a-terminal", "ssh -t box 'printf \"Working... \"; sleep 9'", shows="Working", by_text="quiet"),
]  # fmt: skip


@pytest.mark.parametrize("kernel_signals", [True, False], ids=["kernel", "text"])
async def test_ssh(kernel_signals, workspace, monkeypatch):
    with loopback_ssh() as (sshd, client):
        sshd.configure("PasswordAuthentication yes")
        with sshd.authorized_keys.open("a") as keys:
            keys.write(make_key(sshd.folder / "locked", SECRET) + "\n")
        client.add("stranger", sshd, known=False)
        client.add("locked", sshd, IdentityFile=sshd.folder / "locked")
        client.add("passworded", sshd, User="no-such-user", PubkeyAuthentication="no", NumberOfPasswordPrompts=1)
        monkeypatch.setenv("PATH", f"{client.bin}:{os.environ['PATH']}")
        found = await problems(CASES, workspace, kernel_signals=kernel_signals)
    assert not found, "\n".join(found)
