"""A real sshd on loopback with throw-away keys, and an `ssh` that knows no other config, key or host."""

import getpass
import os
import pwd
import shlex
import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.parts import missing, need
from tests.support.terminal import until


def make_key(path, passphrase=""):
    subprocess.run([need("ssh-keygen"), "-q", "-t", "ed25519", "-N", passphrase, "-C", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text().strip()


def _sshd_command():
    """Root's sshd needs /run/sshd. Where that is missing, it gets a /run of its own."""
    if os.getuid() != 0 or not os.path.isdir("/run") or os.path.isdir("/run/sshd"):
        return [need("sshd")]
    private_run = [
        need("unshare"),
        "-m",
        "sh",
        "-c",
        'mount -t tmpfs -o mode=755 none /run && mkdir /run/sshd && exec "$@"',
        "sh",
    ]
    if subprocess.run([*private_run, "true"], capture_output=True).returncode:
        missing("root's sshd needs the folder /run/sshd")
    return [*private_run, need("sshd")]


class Sshd:
    """Listens by itself and hands each connection to `sshd -i`, so that its port is never raced for.

    Sessions get `home` as their home and temporary folder, and so read no start-up file of the real user's.
    """

    def __init__(self, folder, home, settings=""):
        self.folder, self.home = folder, home
        self.host_key = make_key(folder / "host_key")
        self.identity = folder / "identity"
        self.authorized_keys = folder / "authorized_keys"
        self.authorized_keys.write_text(make_key(self.identity) + "\n")
        self._config = folder / "sshd_config"
        self.configure(settings)
        self._command, self._connections = _sshd_command(), []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()

    def configure(self, settings="", environment=""):
        """For the connections to come."""
        scratch_home = f"SetEnv HOME={self.home} ZDOTDIR={self.home} {environment} TMPDIR={self.home}"
        self._config.write_text(
            f"{settings}\n{scratch_home}\nHostKey {self.folder}/host_key\nAuthorizedKeysFile {self.authorized_keys}\n"
            "StrictModes no\nUsePAM no\nPermitUserRC no\nPrintLastLog no\nPermitRootLogin prohibit-password\n"
            "PasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        )

    @property
    def connections(self):
        return len(self._connections)

    def _accept(self):
        with suppress(OSError):
            while True:
                with self._listener.accept()[0] as connection:
                    argv = [*self._command, "-i", "-f", self._config, "-E", self.folder / "sshd.log"]
                    self._connections.append(subprocess.Popen(argv, stdin=connection, stdout=connection))

    def _daemons(self):
        found = []
        for connection in self._connections:
            with suppress(psutil.Error):
                if connection.poll() is None:
                    top = psutil.Process(connection.pid)
                    found += [top, *(each for each in top.children() if each.name().startswith("sshd"))]
        return found

    def cut(self):
        """End every connection at once."""
        for daemon in self._daemons():
            with suppress(psutil.Error):
                daemon.kill()

    def freeze(self):
        """Let every connection fall silent, as when the network goes."""
        for daemon in self._daemons():
            daemon.suspend()

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()
        until(lambda: all(each.poll() is not None for each in self._connections), "sshd to end")


class Client:
    """`bin` holds the `ssh` to put first on PATH: the real one, but with this config and these known hosts."""

    def __init__(self, folder):
        self.bin, self.config, self.known_hosts = folder / "bin", folder / "ssh_config", folder / "known_hosts"
        self.bin.mkdir()
        self.known_hosts.touch()
        self.config.write_text(
            f"UserKnownHostsFile {self.known_hosts}\nGlobalKnownHostsFile /dev/null\nIdentityAgent none\n"
            "IdentitiesOnly yes\nHostName 127.0.0.1\nUpdateHostKeys no\n"
        )
        self.ssh = self.bin / "ssh"
        self.ssh.write_text(f'#!/bin/sh\nexec {need("ssh")} -F {shlex.quote(str(self.config))} "$@"\n')
        self.ssh.chmod(0o755)

    def add(self, name, sshd, *, known=True, **options):
        options = {"Port": sshd.port, "User": getpass.getuser(), "IdentityFile": sshd.identity} | options
        with self.config.open("a") as config:
            config.write(f"Host {name}\n HostKeyAlias {name}\n")
            config.writelines(f" {option} {value}\n" for option, value in options.items())
        if known:
            self.trust(name, sshd.host_key)

    def trust(self, name, key):
        with self.known_hosts.open("a") as known_hosts:
            known_hosts.write(f"{name} {key}\n")


@contextmanager
def loopback_ssh(name="box"):
    """A server with a scratch home, and a client that knows it as `name`."""
    if pwd.getpwuid(os.getuid()).pw_shell.endswith(("nologin", "false")):
        missing("this account has no login shell, so it cannot log in over ssh")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ttyl-sshd-", dir="/tmp"))).resolve()
        folder.chmod(0o755)  # a throw-away user's login reads the authorized keys
        (folder / "home").mkdir()
        sshd = Sshd(folder, folder / "home")
        stack.callback(sshd.close)
        client = Client(folder)
        client.add(name, sshd)
        yield sshd, client
