"""Which git commands only read, and which throw work away."""

import os
import re
from collections.abc import Sequence

from ttyl.shell.safety import files, options
from ttyl.shell.safety.calls import Call, is_exact

_GLOBAL_VALUED = "-C -c --git-dir --work-tree --namespace --config-env"
_GLOBAL_HARMLESS = "-C -c -P --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects --version"
_HARMLESS_CONFIG = re.compile(r"color\.\w+=\w+|core\.quotepath=\w+|core\.pager=(?:cat)?", re.IGNORECASE)

_READING = set(
    """status log show diff blame annotate grep shortlog describe rev-parse rev-list ls-files ls-tree cat-file show-ref
    for-each-ref merge-base name-rev diff-tree diff-index diff-files check-ignore check-attr count-objects whatchanged
    cherry range-diff show-branch version""".split()
)
_RUNS_OR_WRITES = "--output --ext-diff --open-files-in-pager --show-signature --help"
_VALUED = "-S -G -e -n -L --grep --author --since --until --format --sort"
_FILE_OPTIONS = "--contents --ignore-revs-file --exclude-from --file --pathspec-from-file"
_FILTERS = "--list --contains --no-contains --merged --no-merged --points-at"
_LISTING = {
    "branch": f"{_FILTERS} -l -a -r -v -i --all --remotes --verbose --show-current --sort --format --color --no-color",
    "tag": f"{_FILTERS} -l -n -i --sort --format --color -0 -1 -2 -3 -4 -5 -6 -7 -8 -9",
}
# The words that may follow; an empty one stands for none.
_READING_ACTIONS = {
    "stash": ("list", "show"),
    "remote": ("", "get-url"),
    "worktree": ("list",),
    "submodule": ("", "status"),
    "notes": ("", "list", "show"),
}
_CONFIG_READS = "--get --get-all --get-regexp --list -l"


def subcommand(args: Sequence[str]) -> tuple[str, list[str]]:
    name, *rest = options.parse(args, _GLOBAL_VALUED, in_order=True).operands or [""]
    return name, rest


def reads(call: Call) -> list[str] | None:
    """The folder it runs in, then the files it names. None unless the call only reads."""
    before = options.parse(call.args, _GLOBAL_VALUED, in_order=True)
    if not before.only(_GLOBAL_HARMLESS) or not all(map(_HARMLESS_CONFIG.fullmatch, before.values("-c"))):
        return None
    name, args = subcommand(call.args)
    parsed = options.parse(args, "-e -f" if name == "grep" else "--sort --format" if name in _LISTING else _VALUED)
    # An option is looked for in every word, in case what seems to take a value doesn't.
    loose = options.parse([word for word in args if word != "--"])
    if loose.has(_RUNS_OR_WRITES) or (name == "grep" and loose.has("-O --no-index --no-exclude-standard")):
        return None
    folder = os.path.join(".", *before.values("-C"))
    if (name and not _only_reads(name, parsed)) or _may_be_planted(files.absolute(folder, call.site), call):
        return None
    operands = parsed.operands[name == "grep" and not parsed.has("-e -f") :]
    named = operands + parsed.values(_FILE_OPTIONS + " -f") + (parsed.values("-L") if name == "log" else [])
    named += [word.rpartition(":")[2] for word in named if ":" in word]  # HEAD:.env
    return [folder, *(word if folder == "." else os.path.join(folder, word) for word in named)]


def _only_reads(name: str, parsed: options.Options) -> bool:
    action = parsed.operands[0] if parsed.operands else ""
    if name in _LISTING:
        return parsed.only(_LISTING[name]) and (not action or parsed.has(f"{_FILTERS} -l"))
    if name in _READING_ACTIONS:
        return action in _READING_ACTIONS[name]
    if name == "config":
        asks = parsed.has(_CONFIG_READS) or action in ("get", "list") or (len(parsed.operands) == 1 and "." in action)
        return asks and parsed.only(
            f"{_CONFIG_READS} --local --global --show-origin --show-scope --name-only --bool -z"
        )
    if name == "reflog":
        return action not in ("expire", "delete", "drop", "write")
    if name == "symbolic-ref":
        return len(parsed.operands) == 1 and parsed.only("-q --short --quiet")
    if name == "clean":
        return parsed.has("-n --dry-run") and parsed.only("-n --dry-run -d -x -X -f")
    return name in _READING


def _may_be_planted(folder: str, call: Call) -> bool:
    """A clone can carry a bare repository as plain files, and its config can name programs for git to run."""
    if call.site.host or not is_exact(folder):
        return False
    folder = os.path.realpath(folder)
    while folder != "/" and not os.path.lexists(f"{folder}/.git"):
        if os.path.isfile(f"{folder}/HEAD") and os.path.basename(folder) != ".git":
            return True
        folder = os.path.dirname(folder)
    return False


def discards(call: Call) -> str | None:
    """What the call throws away, if it does."""
    name, args = subcommand(call.args)
    parsed = options.parse(args, "-b -B -m -s --source -o -e")
    action = parsed.operands[0] if parsed.operands else ""
    forced = parsed.has("-f --force")
    if name == "checkout" and not parsed.has("-b -B"):
        named = [files.absolute(word, call.site) for word in parsed.operands]
        on_disk = not call.site.host and any(is_exact(path) and os.path.lexists(path) for path in named)
        forced |= "--" in args[:-1] or len(named) > 1 or on_disk or action == "." or "*" in action
    if (
        (name == "reset" and parsed.has("--hard --merge"))
        or (name in ("checkout", "switch", "rm", "checkout-index") and (forced or parsed.has("--discard-changes")))
        or (name == "restore" and (parsed.has("-W --worktree") or not parsed.has("-S --staged")))
        or (name == "worktree" and action == "remove" and forced)
    ):
        return "uncommitted changes"
    if name == "clean" and not parsed.has("-n --dry-run"):
        return "untracked files"
    if name == "stash" and action in ("drop", "clear"):
        return "stashed changes"
    if name == "push" and (
        parsed.has("-f --force-with-lease -d --delete --mirror --prune")
        or any(word.startswith(("+", ":")) for word in parsed.operands)
    ):
        return "commits on the remote"
    if (
        (name == "branch" and (parsed.has("-D -M") or forced))
        or (name == "reflog" and action in ("expire", "delete", "drop"))
        or (name == "gc" and parsed.has("--prune"))
        or (name == "update-ref" and parsed.has("-d"))
        or name in ("filter-branch", "filter-repo", "prune")
    ):
        return "commits"
    return None
