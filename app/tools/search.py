"""The `search` and `list` tools."""

import asyncio
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from ttyl.errors import TtylError
from ttyl.events import ToolResult
from ttyl.shell.safety.credentials import is_credentials, own_folders
from ttyl.text import count, well_formed
from ttyl.tools.base import Call, Workbench, parameter, schema
from ttyl.tools.disk import shown
from ttyl.tools.files import FileTool, judge
from ttyl.tools.finder import SECONDS, Finder, Line

_MOST_LINES, _MOST_NAMES, _LONGEST_LINE = 200, 500, 300
_SCOPE = {
    "glob": parameter("string", "Only such files: `*.py` at any depth, or `src/**/*.{ts,tsx}` from `path`."),
    "include_ignored": parameter("boolean", "Also what ignore files exclude, such as node_modules."),
}
_GLOB_TOKENS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", "}": ")", ",": "|"}
_UNFINISHED = f"[Incomplete: the tree is too large to go through in {SECONDS} s. Narrow `path`.]"


class _TreeTool(FileTool):
    def changes_nothing(self, arguments: Mapping[str, Any]) -> bool:
        return True

    @abstractmethod
    def look(self, finder: Finder, path: Path, arguments: Mapping[str, Any]) -> ToolResult: ...

    async def run(self, call: Call) -> ToolResult:
        path = await self.permit_reading(call)
        is_file = path.is_file()
        if not is_file and not path.is_dir():
            raise TtylError(f"{path} is not a file or a folder." if path.exists() else f"{path} does not exist.")
        ignored_too = is_file or call.arguments.get("include_ignored", False)
        finder = Finder(path.parent if is_file else path, ignored_too=ignored_too)
        try:
            return await asyncio.to_thread(self.look, finder, path, call.arguments)
        finally:
            finder.stop()


class Search(_TreeTool):
    name = "search"
    description = (
        "Search the content of files with a regular expression, line by line. Ignored, binary and credentials files "
        f"are skipped. Returns up to {_MOST_LINES} lines as path:number:text."
    )
    parameters = schema(
        {"pattern": parameter("string", "In ripgrep's syntax.")},
        {
            "path": parameter("string", "A folder or a file; the workspace by default."),
            **_SCOPE,
            "literal": parameter("boolean", "The pattern is plain text."),
            "ignore_case": {"type": "boolean"},
            "context": parameter("integer", "Lines to show around each match.", minimum=0, maximum=20),
            "files_only": parameter("boolean", "Only the names of the files that match."),
        },
    )

    def title(self, arguments: Mapping[str, Any]) -> str:
        return " in ".join(arguments[key] for key in ("pattern", "glob", "path") if arguments.get(key))

    def look(self, finder: Finder, path: Path, arguments: Mapping[str, Any]) -> ToolResult:
        if re.search(r"[\0\n]", pattern := arguments["pattern"]):
            raise TtylError("The pattern must be one line of text.")
        files_only, is_file = arguments.get("files_only"), path.is_file()
        options = ["-m1"] if files_only else [f"-m{_MOST_LINES + 1}", f"-C{arguments.get('context', 0)}"]
        options += [flag for key, flag in (("literal", "-F"), ("ignore_case", "-i")) if arguments.get(key)]
        folder, matches_glob = path.parent if is_file else path, _glob(arguments.get("glob"))
        may_show = privacy_filter(self.bench, folder)
        wanted = cache(lambda name: is_file or (matches_glob(name) and may_show(name)))
        found = (line for line in finder.lines(pattern, path.name if is_file else ".", options) if wanted(line.path))
        lines = list(islice(found, _MOST_LINES + 1))
        rows = [self._row(folder, line, name_only=bool(files_only)) for line in sorted(lines[:_MOST_LINES])]
        outcome = count(len(rows), "file" if files_only else "line") if rows else "no matches"
        if len(lines) > _MOST_LINES:
            outcome = f"over {outcome}"
            rows.append(f"[There is more than these {_MOST_LINES}. Narrow the pattern, `path` or `glob`.]")
        elif finder.stopped:
            rows.append(_UNFINISHED)
        return ToolResult(well_formed("\n".join(rows)) or "No matches.", outcome=outcome)

    def _row(self, folder: Path, line: Line, *, name_only: bool) -> str:
        name = shown(self.bench.workspace, folder / line.path)
        text = self.bench.runner.around.vault.redact(line.text)  # before the cut, which could leave half a secret
        return name if name_only else f"{name}:{line.number}:{text[:_LONGEST_LINE]}{'…' * (len(text) > _LONGEST_LINE)}"


class List(_TreeTool):
    name = "list"
    description = (
        "List the files below a folder, or find files by name with a glob. Ignored and credentials files are skipped. "
        f"Past {_MOST_NAMES} files, deeper folders are shown as counts."
    )
    parameters = schema({}, {"path": parameter("string", "A folder; the workspace by default."), **_SCOPE})

    def title(self, arguments: Mapping[str, Any]) -> str:
        return " in ".join(arguments[key] for key in ("glob", "path") if arguments.get(key)) or "."

    def look(self, finder: Finder, path: Path, arguments: Mapping[str, Any]) -> ToolResult:
        if path.is_file():
            raise TtylError(f"{path} is a file. Use read.")
        return listing(self.bench, finder, path, arguments.get("glob"))


def listing(bench: Workbench, finder: Finder, folder: Path, glob: str | None = None) -> ToolResult:
    names = list(filter(_glob(glob), finder.files()))
    entries, may_show = _folded(names), privacy_filter(bench, folder)
    rows = [
        shown(bench.workspace, folder / entry) + (f"/ ({count(entries[entry], 'file')})" if entry[-1] == "/" else "")
        for entry in sorted(entries)[:_MOST_NAMES]
        if may_show(entry)
    ]
    total = len(names) - (min(len(entries), _MOST_NAMES) - len(rows))
    if len(entries) > _MOST_NAMES:
        rows.append(f"[And {len(entries) - _MOST_NAMES:,} more. Narrow `path` or `glob`.]")
    rows += [_UNFINISHED] * finder.stopped
    return ToolResult(well_formed("\n".join(rows)) or "No files.", outcome=count(total, "file"))


def _folded(names: list[str]) -> Counter[str]:
    """The tree as deep as fits. What lies deeper is counted under its folder, which ends in a slash."""
    entries = Counter(names)
    depth = max((name.count("/") for name in names), default=0)
    while len(entries) > _MOST_NAMES and depth:
        deeper, entries = entries, Counter()
        for entry, files in deeper.items():
            entries[entry if entry.count("/") < depth else "/".join(entry.split("/")[:depth]) + "/"] += files
        depth -= 1
    return entries


def privacy_filter(bench: Workbench, folder: Path) -> Callable[[str], bool]:
    """Leave to look in a folder does not cover credentials, ttyl's own files, or what a rule denies."""
    private = [own for own in own_folders() if not folder.is_relative_to(own)]

    def may_show(name: str) -> bool:
        path = folder / name
        is_private = is_credentials(path) or any(map(path.is_relative_to, private))
        return not is_private and judge(bench, path).verdict != "block"

    return may_show


def _glob(glob: str | None) -> Callable[[str], bool]:
    """As in an ignore file, a glob with no slash matches a name at any depth. A leading ! inverts it."""
    if not glob:
        return lambda path: True
    if glob.startswith("!"):
        matches = _glob(glob[1:])
        return lambda path: not matches(path)

    def translate(token: re.Match[str]) -> str:
        if token["set"]:  # or the real name of a folder, such as [id]
            return f"(?:{token[0].replace('[!', '[^')}|{re.escape(token[0])})"
        return _GLOB_TOKENS.get(token[0]) or re.escape(token[0])

    anchored = re.sub(r"^\.?/", "", glob) if "/" in glob.rstrip("/") else f"**/{glob}"
    source = re.sub(r"\*\*/?|(?P<set>\[[^][]+\])|.", translate, anchored + "**" * glob.endswith("/"))
    try:
        pattern = re.compile(source, re.DOTALL)
    except re.error as error:
        raise TtylError(f"The glob {glob!r} cannot be read: {error.msg}.") from None
    return lambda path: bool(pattern.fullmatch(path))
