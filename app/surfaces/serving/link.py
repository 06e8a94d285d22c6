"""The link between a server and `ttyl answer`: where its sockets are, and its messages, a line of JSON each.

A connection carries one ask, and closes when that is over. The server sends `refused`, or `welcome`, in time an
`ask`, and an `image` for each change of an attached terminal. Back come `attach`, `resize`, `type` and `reply`.
"""

import asyncio
import json
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from ttyl import paths, records
from ttyl.surfaces.serving.peers import is_trusted

LONGEST_LINE = 1 << 24


def socket_folders() -> list[Path]:
    """Many clients start their servers without XDG_RUNTIME_DIR, so the two ends may disagree on the first."""
    own = paths.runtime_dir()
    return list(dict.fromkeys([own, Path("/tmp", own.name), Path(f"/run/user/{os.getuid()}", own.name)]))


def socket_name(server: int | str) -> str:
    """Servers that run with another home are another installation's, such as a test's."""
    return f"ask-{zlib.crc32(os.fsencode(Path.home())):08x}-{server}"


class Link:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self.is_trusted = is_trusted(writer.get_extra_info("socket"))

    def send(self, kind: str, content: Any = None) -> None:
        if not self._writer.is_closing():
            self._writer.write(json.dumps([kind, records.dump(content)]).encode() + b"\n")

    async def sent(self) -> None:
        with suppress(OSError):
            await self._writer.drain()

    async def receive(self) -> tuple[str, Any]:
        """The kind is `closed` once the link has."""
        try:
            kind, content = json.loads(await self._reader.readline())
        except (OSError, ValueError):
            return "closed", None
        return kind, content

    def close(self) -> None:
        self._writer.close()
