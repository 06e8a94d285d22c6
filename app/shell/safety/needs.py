"""What each call needs the user's leave for."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from ttyl.shell.safety import credentials, effects, files, git, options, patterns, readers, startup_files, wrappers
from ttyl.shell.safety.calls import FOUND, READ, TOKEN, UNKNOWN, WRITE, Call, Glob, is_exact, shown
from ttyl.shell.safety.model import Place
from ttyl.shell.safety.startup_files import is_inside
from ttyl.shell.safety.targets import Resolver

SURVEY_LIMIT = 2_000  # entries looked at to learn whether a recursive search would print credentials

# "Always" saves these word for word: with other arguments they could do anything.
_EXACT = set(
    """rm mv cp dd ln chmod chown chgrp shred truncate tee kill pkill killall sed awk gawk mawk find fd sort rsync tar
    export declare alias set shopt printenv rg psql mysql sqlite3 redis-cli mongosh""".split()
)
_EXACT |= effects.NETWORK_CLIENTS | wrappers.WRAPPING_PROGRAMS - {"uv", "docker", "podman", "kubectl", "poetry"}
_WITHOUT_SUBCOMMANDS = {"pytest", "mkdir", "touch", "mypy", "tsc", "eslint", "prettier", "black", "jest", "vitest"}
_GROUPS = {"run", "exec", "compose", "pip", "tool", "pr", "issue", "repo", "stash", "remote", "mod", "x", "dlx"}


class Need(NamedTuple):
    kind: Literal["run", "read", "edit"]
    why: str
    subject: tuple[str, ...] = ()  # the command's words, or the one path; empty when no rule could name it
    pattern: str | None = None
    sensitive: bool = False  # the sandbox would refuse it, and only a rule that names it exactly allows credentials


class Access(NamedTuple):
    """A file that a call touches, for deny rules."""

    kind: Literal["read", "edit"]
    path: str


def for_path(path: str, workspace: str, *, write: bool) -> Need | None:
    """`path` is resolved. None for a plain read inside the workspace."""
    name = shown(path.removeprefix(workspace + "/"))
    inside = is_inside(path, workspace)
    if credentials.is_credentials(path):
        why, sensitive = f"{name}, which holds credentials", True
    elif any(is_inside(path, folder) for folder in credentials.own_folders()):
        why, sensitive = f"{name}, one of ttyl's own files", True
    elif write and startup_files.runs_later(path, workspace):
        why, sensitive = f"{name}, which can make code run later", True
    elif inside and not write:
        return None
    else:
        why, sensitive = name if inside else f"{name}, outside the workspace", False
    kind: Literal["read", "edit"] = "edit" if write else "read"
    pattern = patterns.for_path(kind, path, workspace)
    return Need(kind, f"{'writes' if write else 'reads'} {why}", (path,), pattern, sensitive)


class Assessor:
    """Lists the needs of a command's calls, and in `touched` every file they name."""

    def __init__(self, workspace: str, place: Place) -> None:
        self._workspace = workspace
        self._place = place
        self.touched: list[Access] = []

    def needs(self, call: Call) -> list[Need]:
        found = list(self._needs(call))
        return [need._replace(why=f"`{call}` {need.why}") for need in found]

    def _needs(self, call: Call) -> Iterator[Need]:
        if call.program == WRITE:
            yield from self._file(call.args[0], call, write=True)
            return
        reads = None if call.via else self._reads(call)
        if reads is not None:
            for read in reads:
                yield from self._read(read, call)
            return
        words = (("ssh", self._place.host) if self._place.host else ()) + call.via + call.argv
        if not {"sudo", "doas", "su", "pkexec", "run0"}.isdisjoint(call.via):
            why = "runs with another user's rights"
        elif is_exact("".join(call.args)):
            why = "is not known to be read-only"
        else:
            why = "has arguments known only when it runs"
        yield Need("run", why, words, _suggestion(words[: -len(call.argv)], call))
        if call.site.host:
            return
        # A rule for a program doesn't reach to credentials, or to writing outside the workspace.
        written = effects.written(call)
        for word in written:
            for need in self._file(word, call, write=True):
                if need.sensitive or (need.subject and not is_inside(need.subject[0], self._workspace)):
                    yield need
        for word in call.args:
            if word not in written and is_exact(word) and len(word) < 256 and self._exists(word, call):
                yield from (need for need in self._file(word, call, write=False) if need.sensitive)

    def _reads(self, call: Call) -> list[readers.Read] | None:
        # A file's name can turn into an option (`sort *`), a script or an output file (`uniq *.txt`).
        argv = [call.argv[0], *(each for word in call.args for each in self._as_passed(word, call))]
        if TOKEN not in "".join(argv):
            return readers.reads(call._replace(argv=tuple(argv)))
        found = []
        for stand_in in ("0", ""):  # the command that was to print it may have failed
            filled = tuple(word.replace(TOKEN, stand_in) or "0" if TOKEN in word else word for word in argv)
            if (reads := readers.reads(call._replace(argv=filled))) is None:
                return None
            found += reads
        return found

    def _as_passed(self, word: str, call: Call) -> list[str]:
        if word.startswith(FOUND) and self._exists(Glob("-*", "-*"), call):
            return [UNKNOWN]
        if FOUND in word or (call.site.host and isinstance(word, Glob)):
            return [word, word]
        if not isinstance(word, Glob):
            return [word]
        folder = "" if word.startswith("/") else os.path.join(call.site.cwd, "")
        return [path.removeprefix(folder) for path in files.expand(word, call.site)]

    def _exists(self, word: str, call: Call) -> bool:
        return any(is_exact(path) and os.path.lexists(path) for path in files.expand(word, call.site))

    def _read(self, read: readers.Read, call: Call) -> Iterator[Need]:
        root, found, name = read.word.partition(FOUND)
        if "/" in name or FOUND in call.site.cwd:
            yield Need("read", "reads a file that is known only when it runs")
            return
        word = (Glob(root, root) if root else ".") if found else read.word
        for need in self._file(word, call, write=False):
            listed_only = read.depth == "names" and need.subject and is_inside(need.subject[0], self._workspace)
            if not listed_only:
                yield need
        if read.depth != "names" and (found or read.depth == "tree") and not call.site.host:
            for folder in filter(is_exact, files.expand(word, call.site)):
                follows_all = call.program == "diff" or options.parse(call.args).has(
                    "-R -L --follow --dereference-recursive"
                )
                links = "all" if follows_all and read.depth == "tree" else "files" if found else "none"
                glob = name if name and read.depth != "tree" else "*"
                yield from self._below(os.path.realpath(folder), glob, read, links)

    def _below(self, folder: str, glob: str, read: readers.Read, links: str) -> Iterator[Need]:
        if not is_inside(folder, self._workspace):
            return
        for entry in credentials.survey(folder, SURVEY_LIMIT):
            followed = entry.is_symlink() and (links == "all" or (links == "files" and os.path.isfile(entry)))
            suspect = followed or credentials.has_credentials_name(entry.name)
            if suspect and fnmatchcase(entry.name, glob):
                need = for_path(os.path.realpath(entry.path), self._workspace, write=False)
                if need and (not read.shows or not os.path.isfile(entry) or read.shows(entry.name, _text(entry.path))):
                    yield need

    def _file(self, word: str, call: Call, *, write: bool) -> Iterator[Need]:
        kind: Literal["read", "edit"] = "edit" if write else "read"
        verb = "writes" if write else "reads"
        if files.HARMLESS_DEVICES.fullmatch(word):
            return
        for path in files.expand(word, call.site):
            if re.search(f"[{UNKNOWN}{FOUND}]", path):
                yield Need(kind, f"{verb} a file that is known only when it runs")
            elif call.site.host:
                target = next(Resolver(self._place).targets(str(path), call.site, follow=True))
                remote = f"{call.site.host}:{shown(target.path, width=4096)}"
                self.touched.append(Access(kind, remote))
                yield Need(kind, f"{verb} {shown(remote)}", (remote,), f"{kind}({patterns.literal(remote)})")
            else:
                resolved = os.path.realpath(path)
                self.touched.append(Access(kind, resolved))
                if need := for_path(resolved, self._workspace, write=write):
                    yield need._replace(pattern=need.pattern if is_exact(path) else None)


def _text(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.read(1 << 20)
    except OSError:
        return ""


def _suggestion(prefix: tuple[str, ...], call: Call) -> str | None:
    """The pattern that "always" saves: the program and its subcommand, where those say what it does."""
    kept = _telling_words(call)
    words = prefix + (call.argv[:kept] if kept else call.argv)
    if (
        not is_exact("".join(words))
        or not "".join(words).isprintable()
        or len("".join(words)) > 300
        or call.program == READ
    ):
        return None
    return patterns.for_command(words, any_arguments=bool(kept))


def _telling_words(call: Call) -> int:
    """How many words to keep before ` *`; 0 to keep the command as it is."""
    program, args = call.program, call.args
    if program in _EXACT or (program != "git" and readers.is_reader(program)):
        return 0
    if program in wrappers.SHELLS or re.sub(r"[\d.]+$", "", program) in wrappers.INTERPRETERS:
        return 3 if args[:1] == ("-m",) and len(args) > 1 else 2 if args and not args[0].startswith("-") else 0
    if program in _WITHOUT_SUBCOMMANDS or "/" in call.argv[0]:
        return 1
    if program == "git":
        name, rest = git.subcommand(args)
        reaches_far = name in ("config", "") or options.parse(rest).has("--output --ext-diff --exec --upload-pack")
        return 0 if reaches_far else len(call.argv) - len(rest)
    if not args or not re.fullmatch(r"[a-z][\w:-]*", args[0]):
        return 0 if program in ("docker", "kubectl", "npm", "npx", "uv", "gh") or not args else 1
    return 3 if args[0] in _GROUPS and len(args) > 1 and not args[1].startswith("-") else 0 if args[0] in _GROUPS else 2
