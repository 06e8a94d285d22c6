"""The `read`, `write` and `edit` tools."""

import asyncio
import os
import re
from abc import abstractmethod
from base64 import b64encode
from collections.abc import Mapping
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

from ttyl.approvals import PermissionAsk
from ttyl.errors import TtylError
from ttyl.events import Image, ToolResult
from ttyl.shell.safety.credentials import is_credentials
from ttyl.shell.safety.model import Decision
from ttyl.shell.secrets import MASK
from ttyl.text import count
from ttyl.tools.base import Call, Tool, Workbench, parameter, schema
from ttyl.tools.disk import digest, read_if_present, require_text, resolve, seen, shown
from ttyl.tools.prompt_files import Library

_MOST_LINES, _LONGEST_LINE, _MOST_CHARACTERS = 2000, 2000, 64_000
_LARGEST_IMAGE = 3_750_000  # 5 MB once it is base64, which is the least that providers take
_LONGEST_STORED_DIFF = 200_000
_IMAGE = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)", re.S
)
_PATH = {"path": parameter("string", "Absolute, or relative to the workspace.")}


def judge(bench: Workbench, path: str | Path, *, write: bool = False) -> Decision:
    """Give the path as it was spelled: a deny rule may name the link, or what it leads to."""
    return bench.gate.policy.path(Path(os.path.expanduser(path)), write=write)


class FileTool(Tool):
    def title(self, arguments: Mapping[str, Any]) -> str:
        return str(arguments["path"])

    async def permit_reading(self, call: Call) -> Path:
        spelled = call.arguments.get("path", ".")
        path, decision = resolve(self.bench.workspace, spelled), judge(self.bench, spelled)
        if decision.verdict != "ask" or not self._belongs_to_a_skill(path):
            ask = PermissionAsk(f"{self.name.capitalize()} this path?", str(path), tool_call_id=call.id)
            await self.bench.gate.permit(decision, ask)
        return path

    def _belongs_to_a_skill(self, path: Path) -> bool:
        skills = Library(self.bench.workspace).skills().values()
        return not is_credentials(path) and any(
            path.is_relative_to(skill.path.parent.resolve()) or path == skill.path.resolve() for skill in skills
        )


class Read(FileTool):
    name = "read"
    description = (
        f"Read a text file as numbered lines, up to {_MOST_LINES} at a time, or look at a PNG, JPEG, GIF or WebP image."
    )
    parameters = schema(
        _PATH,
        {
            "offset": parameter("integer", "The number of the first line; 1 by default.", minimum=0),
            "limit": parameter("integer", "How many lines.", minimum=1),
        },
    )

    def changes_nothing(self, arguments: Mapping[str, Any]) -> bool:
        return True

    async def run(self, call: Call) -> ToolResult:
        path = await self.permit_reading(call)
        first, limit = call.arguments.get("offset") or 1, call.arguments.get("limit", _MOST_LINES)
        return await asyncio.to_thread(view, self.bench, path, first, limit)


def view(bench: Workbench, path: Path, first: int = 1, limit: int = _MOST_LINES) -> ToolResult:
    """What the model gets for reading `path`."""
    if (data := read_if_present(path)) is None:
        raise TtylError(f"{path} does not exist.")
    if image := _IMAGE.match(data):
        if len(data) > _LARGEST_IMAGE:
            raise TtylError(f"{path} is larger than {_LARGEST_IMAGE / 1e6} MB, the limit for an image. Scale it down.")
        picture = Image(f"image/{image.lastgroup}", b64encode(data).decode())
        return ToolResult(f"The image {shown(bench.workspace, path)}", outcome="image", images=(picture,))
    lines = require_text(path, data) if b"\n" in data else require_text(path, data).replace(b"\r", b"\n")
    total = lines.count(b"\n") + (lines[-1:] not in (b"", b"\n"))
    if first > max(total, 1):
        raise TtylError(f"{path} has only {count(total, 'line')}.")
    rows, size = [], 0
    for number, line in enumerate(islice(BytesIO(lines), first - 1, first - 1 + min(limit, _MOST_LINES)), first):
        text = line.rstrip(b"\r\n").decode("utf-8-sig", errors="replace")
        text = bench.runner.around.vault.redact(text)  # before the cut, which could leave half a secret
        if len(text) > _LONGEST_LINE:
            text = f"{text[:_LONGEST_LINE]}[… {len(text) - _LONGEST_LINE:,} more characters]"
        if (size := size + len(text)) > _MOST_CHARACTERS:
            break
        rows.append(f"{number}\t{text}")
    seen(bench.conversation)[path] = digest(data)
    last = first + len(rows) - 1
    outcome = count(total, "line") if len(rows) == total else f"lines {first}-{last} of {total}"
    rows += [f"[Lines {first}-{last} of {total}. Go on with offset {last + 1}.]"] * (last < total)
    return ToolResult("\n".join(rows) or "[The file is empty.]", outcome=outcome)


class _Writer(FileTool):
    @abstractmethod
    def content(self, before: bytes | None, arguments: Mapping[str, Any]) -> bytes: ...

    async def run(self, call: Call) -> ToolResult:
        from ttyl.tools.changes import change_file
        from ttyl.tools.diffs import tally

        bench = self.bench
        path = resolve(bench.workspace, call.arguments["path"])
        name, decision = shown(bench.workspace, path), judge(bench, call.arguments["path"], write=True)
        if decision.verdict == "block":
            await bench.gate.permit(decision, PermissionAsk("", name))
        before, after, diff = await asyncio.to_thread(self._prepare, path, call.arguments)
        if before == after:
            return ToolResult(f"{name} already has this content.", outcome="unchanged")
        title = "Create this file?" if before is None else "Change this file?"
        await bench.gate.permit(decision, PermissionAsk(title, name, diff=diff, tool_call_id=call.id))
        secrets = [secret.value for secret in bench.runner.around.vault.secrets]
        writing = asyncio.create_task(asyncio.to_thread(change_file, bench.conversation, path, before, after, secrets))
        done = f"{'Created' if before is None else 'Changed'} {name} ({tally(diff)})."
        result = ToolResult(done, outcome=tally(diff), diff=for_the_card(diff))
        try:
            await asyncio.shield(writing)
        finally:
            await asyncio.wait([writing])  # a thread cannot be cancelled, and what it writes must be on record
            if not writing.exception():
                call.emit(writing.result())
                call.if_cancelled = result
        return result

    def _prepare(self, path: Path, arguments: Mapping[str, Any]) -> tuple[bytes | None, bytes, str]:
        from ttyl.tools.diffs import unified_diff

        before, known = read_if_present(path), seen(self.bench.conversation).get(path)
        if before is not None:
            if before and not known:
                raise TtylError(f"{path} exists, and you have not read it. Read it first.")
            if known and known != digest(before):
                raise TtylError(f"{path} has changed since you read it, so nothing was written. Read it again.")
            if not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
                raise TtylError(f"{path} is read-only.")
        after, vault = self.content(before, arguments), self.bench.runner.around.vault
        lost_secret = any(each.value in (before or b"") and each.value not in after for each in vault.secrets)
        if lost_secret and MASK.encode() in after:
            raise TtylError(f"This would replace a secret in the file with {MASK}. Use edit around it.")
        return before, after, vault.redact(unified_diff(shown(self.bench.workspace, path), before, after))


def for_the_card(diff: str) -> str:
    if len(diff) <= _LONGEST_STORED_DIFF:
        return diff
    return diff[:_LONGEST_STORED_DIFF].rpartition("\n")[0] + "\n\\ The rest is left out here; /diff shows it all\n"


class Write(_Writer):
    name = "write"
    description = "Create a file, with any folders it needs, or replace all of one that you have read. Prefer edit."
    parameters = schema(_PATH | {"content": {"type": "string"}})

    def content(self, before: bytes | None, arguments: Mapping[str, Any]) -> bytes:
        from ttyl.tools.rewriting import overwritten

        return overwritten(before or b"", arguments["content"])


class Edit(_Writer):
    name = "edit"
    description = "Replace exact text in a file that you have read. Line ends and everything else stay as they are."
    parameters = schema(
        _PATH
        | {
            "old_string": parameter("string", "As in the file, without read's line numbers. It must occur once."),
            "new_string": {"type": "string"},
        },
        {"replace_all": parameter("boolean", "Replace every occurrence.")},
    )

    def content(self, before: bytes | None, arguments: Mapping[str, Any]) -> bytes:
        from ttyl.tools.rewriting import replaced

        if before is None:
            raise TtylError(f"{arguments['path']} does not exist. To create it, use write.")
        everywhere = arguments.get("replace_all", False)
        return replaced(before, arguments["old_string"], arguments["new_string"], everywhere=everywhere)
