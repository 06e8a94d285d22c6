"""Where a command's output goes: past the redactor, then to the log, the summary and whoever watches live."""

import codecs
from collections.abc import Callable

from ttyl.config import ExecSettings
from ttyl.events import Stream
from ttyl.shell.clip import Clip, Merger
from ttyl.shell.logs import Log
from ttyl.shell.secrets import Redactor, Vault
from ttyl.shell.summary import CommandResult

Watcher = Callable[[Stream, str], None]


class Capture:
    def __init__(self, vault: Vault, settings: ExecSettings, watcher: Watcher | None) -> None:
        self.watcher = watcher
        self.log = Log(settings.log_bytes)
        self._vault = vault
        self._clips: dict[Stream, Clip] = {"stdout": Clip(settings.clip_bytes), "stderr": Clip(settings.clip_bytes)}
        self._mergers = {stream: Merger() for stream in self._clips}
        self._redactors: dict[tuple[Stream, int], Redactor] = {}
        self._decoders = {stream: codecs.getincrementaldecoder("utf-8")("surrogateescape") for stream in self._clips}
        self._closed = False

    def feed(self, stream: Stream, data: bytes, source: int = 0) -> bytes:
        """Take output, and return it redacted, for the screen. `source` tells apart two writers to one stream."""
        if self._closed:
            return b""
        redactor = self._redactors.get((stream, source))
        if not redactor:
            redactor = self._redactors[stream, source] = Redactor(self._vault)
        return redactor.for_screen(self._store(stream, source, redactor.feed(data)))

    def _store(self, stream: Stream, source: int, data: bytes, final: bool = False) -> bytes:
        self.log.write(data)
        self._clips[stream].feed(self._mergers[stream].feed(source, data, final))
        if self.watcher and (text := self._decoders[stream].decode(data, final)):
            self.watcher(stream, text)
        return data

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            for (stream, source), redactor in self._redactors.items():
                self._store(stream, source, redactor.flush(), final=True)
            self.log.close()

    def report(self, result: CommandResult) -> None:
        """Write the output so far into `result`. If that is marked truncated, only the heads are kept."""
        result.stdout, from_stdout = self._clips["stdout"].text(head_only=result.truncated)
        result.stderr, from_stderr = self._clips["stderr"].text(head_only=result.truncated)
        result.clipped_bytes = from_stdout + from_stderr
        result.log_path = str(self.log.path) if self.log.path else None
        result.warn(self.log.problem)
