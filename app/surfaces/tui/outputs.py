"""Showing and copying what calls and jobs have printed."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ttyl.errors import TtylError
from ttyl.surfaces.tui.desktop import COPY_LIMIT
from ttyl.text import plain
from ttyl.turn import ToolSegment
from ttyl.widgets.blocks import diff_blocks
from ttyl.widgets.viewer import Output, Viewer

if TYPE_CHECKING:
    from ttyl.shell.runner import Runner
    from ttyl.surfaces.tui.app import TtylApp


class LogOutput:
    """Log files end to end, read as they are needed."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = paths

    @property
    def size(self) -> int:
        return sum(map(_size, self._paths))

    def read(self, offset: int, size: int) -> bytes:
        data = b""
        for path in self._paths:
            if len(data) < size and offset < _size(path):
                with suppress(OSError), open(path, "rb", buffering=0) as log:
                    data += os.pread(log.fileno(), size - len(data), offset)
            offset = max(0, offset - _size(path))
        return data


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0  # pruned


class TextOutput:
    def __init__(self, data: bytes) -> None:
        self._data, self.size = data, len(data)

    def read(self, offset: int, size: int) -> bytes:
        return self._data[offset : offset + size]


def output_of(tool: ToolSegment, runner: "Runner") -> Output:
    running = (command for command in runner.running if command.origin.tool_call_id == tool.call.tool_call_id)
    logs = [str(command.capture.log.path) for command in running if command.capture.log.path]
    output = LogOutput(tool.result.log_paths or logs if tool.result else logs)
    if output.size:
        return output
    is_summary = not tool.result or tool.result.text.startswith('{"commands"')
    text = tool.tail if is_summary or not tool.result else tool.result.diff or tool.result.text
    return TextOutput(text.encode(errors="replace"))


def text_of(output: Output) -> str:
    if output.size > COPY_LIMIT:
        raise TtylError(f"At most {COPY_LIMIT >> 20} MiB can be copied, and that output is larger.")
    return plain(output.read(0, output.size).decode(errors="replace"))


async def show_calls(app: "TtylApp", runner: "Runner", first: ToolSegment | None) -> None:
    """One call's whole output, the latest by default. The user can go on to its neighbours."""
    tools = app.transcript.tools()
    if not tools:
        raise TtylError("No tool has run yet.")
    index = next((index for index, tool in enumerate(tools) if first and tool.call is first.call), len(tools) - 1)
    while True:
        tool = tools[index]
        output, diff = output_of(tool, runner), tool.result.diff if tool.result else ""
        viewer = Viewer(
            f"{index + 1}/{len(tools)}  {tool.call.tool_name}  {tool.call.title}",
            diff_blocks(diff) if diff else output,
            copy=lambda output=output: app.action_do("copy_output", output),  # type: ignore[misc]
            has_neighbours=len(tools) > 1,
        )
        if not (step := await app.dialogs.show(viewer)):
            return
        index = (index + (1 if step == "later" else -1)) % len(tools)
