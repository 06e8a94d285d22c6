"""A program in a real PTY, seen through a terminal emulator, as a user would see it."""

import os
import re
import select
import time

import pexpect
from pyghostty import Terminal

ENTER, ESC, TAB, SHIFT_TAB, BACKSPACE = "\r", "\x1b", "\t", "\x1b[Z", "\x7f"
UP, DOWN, RIGHT, LEFT, PAGE_UP, PAGE_DOWN = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D", "\x1b[5~", "\x1b[6~"
PATIENCE = 30
_SYNCHRONIZED_OUTPUT = 2026


def ctrl(letter):
    return chr(ord(letter.upper()) - 64)


def until(condition, what="the condition", timeout=PATIENCE):
    """Wait for a true value, and return it."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.002)
    return value


class Pane:
    def __init__(self, argv, env, cwd, size=(100, 32), preexec_fn=None):
        self.raw = bytearray()  # every byte that reached the user's terminal
        self._terminal = Terminal(*size, scrollback=1000)
        argv = [str(word) for word in argv]
        self.child = pexpect.spawn(argv[0], argv[1:], env=env, cwd=cwd, dimensions=size[::-1], preexec_fn=preexec_fn)
        self.child.ptyproc.delayafterclose = 0
        self.pid = self.child.pid
        self._terminal.on_reply(self._write)

    def _write(self, data):
        while data:
            if select.select([], [self.child.child_fd], [], 0.01)[1]:
                data = data[os.write(self.child.child_fd, data[:1024]) :]
            if data:
                self._read()

    def _read(self):
        for _ in range(256):
            mid_frame = self._terminal.mode(_SYNCHRONIZED_OUTPUT)  # a real terminal shows no half frame either
            if not select.select([self.child.child_fd], [], [], 1 if mid_frame else 0)[0]:
                return
            try:
                data = os.read(self.child.child_fd, 1 << 16)
            except OSError:
                return
            if not data:
                return
            self.raw += data
            self._terminal.feed(data)

    @property
    def text(self):
        self._read()
        return self._terminal.text()

    def cursor_is_in(self, label):
        return label in self.text.split("\n")[self._terminal.cursor[1]]

    def mode(self, number):
        self._read()
        return self._terminal.mode(number)

    def send(self, keys):
        self._write(keys.encode())

    def paste(self, text):
        self.send(f"\x1b[200~{text}\x1b[201~")

    def resize(self, columns, rows):
        self._terminal.resize(columns, rows)
        self.child.setwinsize(rows, columns)

    def wait(self, pattern, timeout=PATIENCE):
        """Until the screen shows `pattern`: a string, or a compiled expression."""
        pattern = pattern if isinstance(pattern, re.Pattern) else re.compile(re.escape(pattern))
        return until(lambda: pattern.search(self.text), lambda: f"{pattern.pattern!r} on:\n{self.text}", timeout)

    def wait_gone(self, text):
        until(lambda: text not in self.text, lambda: f"{text!r} to leave:\n{self.text}")

    def exit_status(self):
        until(lambda: (self._read(), not self.child.isalive())[1], lambda: f"the program to end:\n{self.text}")
        self._read()
        return self.child.exitstatus if self.child.signalstatus is None else 128 + self.child.signalstatus

    def close(self):
        if self.child.isalive():
            self.child.kill(9)
            self.child.ptyproc.fileobj.close()
            self.child.wait()
        self.child.close()
