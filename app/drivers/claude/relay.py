"""What Claude Code runs as a hook and as an MCP server: a script that joins its stdin and stdout to ttyl's socket.

It starts for every hook, so it imports next to nothing. It exits with 2, which blocks the action, if ttyl says nothing.
"""

import _socket
import os
import select
import sys


def main(path: str, purpose: str) -> int:
    link = _socket.socket(_socket.AF_UNIX)
    link.connect(path)
    link.sendall(f"{purpose}\n".encode())
    sources, answered = [0, link.fileno()], False
    while True:
        if 0 in select.select(sources, [], [])[0]:
            if data := os.read(0, 1 << 16):
                link.sendall(data)
                continue
            if purpose == "mcp":
                return 0
            link.sendall(b"\0")  # not a shutdown, so that end-of-file tells ttyl that the hook was killed
            sources.remove(0)
        elif data := link.recv(1 << 16):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
            answered = True
        else:
            return 0 if answered else 2


if __name__ == "__main__":
    try:
        os._exit(main(*sys.argv[1:]))
    except OSError as error:
        os.write(2, f"ttyl cannot be reached: {error}\n".encode())
        os._exit(2)
