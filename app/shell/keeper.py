"""The parent of one command, run as a script: it leads the session, adopts orphans and outlives a killed ttyl.

It talks to ttyl over one socket. In come the command, then orders, a line each: `foreground GROUP` and `keep`.
Out go `exit CODE`, and `empty` once no process is left. When the socket closes, for whatever reason, the keeper
ends all that remains. Its start-up is paid by every command, so it imports next to nothing.
"""

import marshal
import os
import select
import signal
import sys

_SHIELDED = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGTTOU, signal.SIGPIPE)
_FOR_THE_TERMINAL = (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)


def _start(argv: list[str], env: dict[str, str], cwd: str, outputs: list[int]) -> int:
    if child := os.fork():
        return child
    try:
        os.setpgid(0, 0)
        if os.isatty(0):
            os.tcsetpgrp(0, os.getpid())
            env["GPG_TTY"] = os.ttyname(0)
        for number in (*_SHIELDED, *_FOR_THE_TERMINAL, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        for target, output in enumerate(outputs, start=1):
            os.dup2(output, target)
        os.chdir(cwd)
        os.execve(argv[0], argv, env)
    except OSError as error:
        os.write(2, f"ttyl: {error}\n".encode(errors="replace"))
    finally:
        os._exit(127)


def _bring_to_foreground(group: int) -> None:
    try:
        os.tcsetpgrp(0, group)
        os.killpg(group, signal.SIGCONT)
    except OSError:
        return  # it has ended meanwhile


def _tell(link: int, line: str) -> None:
    try:
        os.write(link, f"{line}\n".encode())
    except OSError:
        return  # ttyl is gone, which the next read shows


def _reap(link: int, command: int) -> bool:
    """Collect the children that have ended. True if any process is left."""
    try:
        while (found := os.waitpid(-1, os.WNOHANG | os.WUNTRACED))[0]:
            pid, status = found
            if pid == command and not os.WIFSTOPPED(status):
                code = os.waitstatus_to_exitcode(status)
                _tell(link, f"exit {code if code >= 0 else 128 - code}")
            elif pid == command and os.WSTOPSIG(status) in _FOR_THE_TERMINAL:
                _bring_to_foreground(command)
    except ChildProcessError:
        try:
            os.killpg(command, 0)  # only Linux hands us the orphans
        except OSError:
            return False
    return True


def main(link: int, job_size: int) -> None:
    for number in _SHIELDED:
        signal.signal(number, signal.SIG_IGN)
    job = b""
    while len(job) < job_size:  # and not a byte more: an order may follow at once
        job += os.read(link, job_size - len(job)) or os._exit(1)
    argv, env, cwd, outputs, import_path = marshal.loads(job)
    for descriptor in (link, *outputs):
        os.set_inheritable(descriptor, False)
    child_ended, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    command = _start(argv, env, cwd, outputs)
    for output in outputs:
        os.close(output)

    poller = select.poll()
    poller.register(link, select.POLLIN)
    poller.register(child_ended, select.POLLIN)
    occupied, kept = True, False
    while occupied or not kept:
        if child_ended in dict(poller.poll()):
            os.read(child_ended, 4096)
            if not (occupied := _reap(link, command)):
                _tell(link, "empty")
            continue
        try:
            orders = os.read(link, 4096).decode().splitlines()
        except ConnectionError:
            orders = []
        if not orders:
            break
        for order, *group in map(str.split, orders):
            if order == "keep":
                kept = True
                poller.unregister(link)
            else:
                _bring_to_foreground(int(group[0]))
    if occupied:
        sys.path[:] = import_path
        from ttyl.shell.tree import Tree

        Tree(os.getpid()).end()
        _reap(link, command)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
    os._exit(0)
