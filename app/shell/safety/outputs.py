"""What a few commands print, so that `$(pwd)`, `echo ... | sh` and `find ... | xargs` can be followed."""

import binascii
import os
import re
import shutil
from collections.abc import Callable

from ttyl.shell.safety import files, options, wrappers
from ttyl.shell.safety.calls import FOUND, TOKEN, UNKNOWN, Call, Glob, is_exact, is_system_program
from ttyl.shell.safety.lexer import unescape

_SILENT = {":", "true", "false", "test", "[", "[[", "set", "sleep", "mkdir", "touch"}


def predict(call: Call) -> str:
    if call.program in _SILENT:
        return ""
    predictor = _PREDICTORS.get(call.program) if is_system_program(call.argv[0]) else None
    output = predictor(call) if predictor and not {"--help", "--version"} & set(call.args) else None
    return UNKNOWN if output is None else output


def _lines(*lines: str) -> str:
    return "".join(f"{line}\n" for line in lines)


def _echo(call: Call) -> str | None:
    words, flags = list(call.args), ""
    while words and re.fullmatch("-[neE]+", words[0]):
        flags += words.pop(0)
    text = " ".join(words)
    text = unescape(text) if "e" in flags else text
    return text + _unless_plain(call) + ("" if "n" in flags else "\n")


def _printf(call: Call) -> str | None:
    template, *values = call.args[1:] if call.args[:1] == ("--",) and call.args[1:] else call.args or ("",)
    pieces = unescape(template).replace("\0", "\n").split("%s")
    if template.startswith("-") or any("%" in piece for piece in pieces) or len(values) > 64:
        return None
    output = ""
    while True:
        output += pieces[0] + "".join((values.pop(0) if values else "") + piece for piece in pieces[1:])
        if not values or len(pieces) == 1:
            return output + _unless_plain(call)


def _unless_plain(call: Call) -> str:
    return f" {UNKNOWN}" if any(isinstance(word, Glob) for word in call.argv) else ""


def _cat(call: Call) -> str | None:
    return call.stdin if call.args in ((), ("-",)) or call.program == "tee" else None


def _filter(call: Call) -> str | None:
    """Some of the lines that came in. Taking all of them errs on the careful side."""
    parsed = options.parse(call.args, "-n" if call.program in ("head", "tail") else "")
    if call.program == "grep" and parsed.has("-c"):
        return _lines(TOKEN) if len(parsed.operands) <= 2 and not parsed.has("-r -R -H") else None
    if call.program == "grep" and parsed.has("-l -L"):
        return _matching_files(call)
    keeps_lines = "-v -i -E -F -w -x -z" if call.program == "grep" else "-r -u -n -V -z -0 -1 -2 -3 -4 -5 -6 -7 -8 -9"
    if call.stdin is None or not parsed.only(keeps_lines) or len(parsed.operands) != (call.program == "grep"):
        return None
    if FOUND in call.stdin:
        return call.stdin.replace(f"{FOUND}\n", f"{FOUND}*\n") if call.program == "grep" else call.stdin
    return call.stdin + UNKNOWN


def _matching_files(call: Call) -> str | None:
    parsed = options.parse(call.args, "-g --glob -t --type --include --exclude --exclude-dir")
    if not parsed.has("-l -L --files --files-with-matches") or parsed.has("-e -f --regexp --file"):
        return None
    roots = parsed.operands[0 if parsed.has("--files") and not parsed.has("-l") else 1 :] or ["."]
    skips_hidden = call.program == "rg" and not parsed.has("-u -. --hidden -g --glob")
    return _lines(*(_found_in(root, "[!.]*" if skips_hidden else "*", call) for root in roots))


def _found_in(root: str, glob: str, call: Call) -> str:
    if UNKNOWN in root or FOUND in root:
        return root
    if isinstance(root, Glob):
        return UNKNOWN if "/" in root else f"./{FOUND}{root}"
    is_file = not call.site.host and os.path.isfile(files.absolute(root, call.site))
    return root if is_file else f"{root.rstrip('/')}/{FOUND}{glob}"


def _find(call: Call) -> str | None:
    found = wrappers.search(call.args)
    if found.commands or {"-printf", "-ls"} & set(found.words):
        return None
    return _lines(*found.results())


def _ls(call: Call) -> str | None:
    parsed = options.parse(call.args)
    if not parsed.only("-1 -t -r -S -A -d") or len(parsed.operands) > 1:
        return None
    if not parsed.operands:
        return _lines(FOUND)
    (word,) = parsed.operands
    folder, name = os.path.split(word)
    return _lines(os.path.join(folder, FOUND + name)) if isinstance(word, Glob) and "*" not in folder else None


def _git(call: Call) -> str | None:
    command, *args = call.args or ("",)
    parsed = options.parse(args)
    if command == "rev-parse" and args == ["--show-toplevel"]:
        known = not call.site.host and is_exact(call.site.cwd)
        return files.repository_root(os.path.realpath(call.site.cwd)) if known else None
    if command in ("rev-parse", "merge-base", "describe", "rev-list", "branch"):
        plain = parsed.only("--short --abbrev-ref --verify --tags --abbrev --count --max-parents --show-current")
        named = all(re.fullmatch(r"\w[\w/@{}~^-]*(?:\.\w+)*", word) for word in parsed.operands)
        return _lines(TOKEN) if args and plain and named else None
    lists = command == "ls-files" or (command == "diff" and parsed.has("--name-only"))
    plain = parsed.only("-z -m -o -c --others --exclude-standard --name-only --cached --staged --diff-filter")
    if not lists or not plain or any(word.startswith(("/", "..", ":")) for word in parsed.operands):
        return None
    glob = parsed.operands[0] if command == "ls-files" and len(parsed.operands) == 1 else ""
    return _lines(FOUND + (glob if re.fullmatch(r"\*\.\w+", glob) else "*" if parsed.has("-o --others") else "[!.]*"))


def _path(call: Call) -> str | None:
    operands = options.parse(call.args).operands
    if len(operands) != 1 or not is_exact(operands[0]) or isinstance(operands[0], Glob):
        return None
    (path,) = operands
    if call.program == "dirname":
        return _lines(os.path.dirname(path.rstrip("/") or "/") or ".")
    if call.program == "basename":
        return _lines(os.path.basename(path.rstrip("/")) or "/")
    if call.program in ("which", "command"):
        return _lines((not call.site.host and shutil.which(path)) or f"/usr/bin/{path}")
    if call.site.host or not is_exact(call.site.cwd) or (call.program == "readlink" and "-f" not in call.args):
        return None
    resolved = os.path.realpath(files.absolute(path, call.site))
    return _lines(resolved) if os.path.exists(resolved) and options.parse(call.args).only("-f -e") else None


def _mktemp(call: Call) -> str | None:
    return _lines(f"/tmp/tmp.{TOKEN}")


def _base64(call: Call) -> str | None:
    parsed = options.parse(call.args)
    if not parsed.has("-d -D --decode") or parsed.operands or call.stdin is None or not is_exact(call.stdin):
        return None
    try:
        return binascii.a2b_base64(call.stdin).decode() + UNKNOWN * (not parsed.only("-d -D --decode"))
    except ValueError:
        return None


def _number(call: Call) -> str | None:
    if call.program == "wc":
        is_number = not options.parse(call.args).operands
    elif call.program == "date":
        is_number = len(call.args) == 1 and bool(re.fullmatch(r"\+(?:%[YmdHMSsNF][-_]?)+", call.args[0]))
    else:
        is_number = all(re.fullmatch(rf"[\d{TOKEN}]+|-[ug]", word) for word in call.args)
    return _lines(TOKEN) if is_number and (call.args or call.program in ("nproc", "wc")) else None


_PREDICTORS: dict[str, Callable[[Call], str | None]] = {
    **dict.fromkeys(("cat", "tee"), _cat),
    **dict.fromkeys(("sort", "uniq", "head", "tail", "tac", "grep"), _filter),
    **dict.fromkeys(("dirname", "basename", "realpath", "readlink", "which", "command"), _path),
    **dict.fromkeys(("wc", "date", "seq", "nproc", "id"), _number),
    "echo": _echo,
    "printf": _printf,
    "pwd": lambda call: _lines(call.site.cwd),
    "rg": _matching_files,
    "find": _find,
    "ls": _ls,
    "git": _git,
    "mktemp": _mktemp,
    "base64": _base64,
}
