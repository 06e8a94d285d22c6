"""Programs that only read, the options that would make them do more, and the files they look at."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from ttyl.shell.safety import builtins, credentials, git, options, scripts, wrappers
from ttyl.shell.safety.calls import READ, UNKNOWN, Call, is_system_program

Depth = Literal["names", "content", "tree"]  # only names and sizes; the file's content; that of every file below


class Read(NamedTuple):
    word: str
    depth: Depth
    shows: Callable[[str, str], bool] | None = None  # given a file's name and text: could any of it be printed?


class Reader(NamedTuple):
    depth: Depth | None = "content"  # None: its operands are no files
    valued: str = ""
    unsafe: str = ""  # options that write, or run another program
    files: str = ""  # options whose value is a file that it reads
    operands: int | None = None  # one more than this is written to, or changes something
    here: bool = False  # without operands it looks at the current folder


_TEXT = Reader(None)
_LISTS_OF_FILES = "--files0-from"
_READERS = {
    **dict.fromkeys(
        """: true false echo pwd cd pushd popd dirs exit return break continue shift wait sleep seq expr yes tr basename
        dirname whoami id groups uname arch nproc uptime free which whereis type tty locale getconf cal lscpu lsblk
        sw_vers lsb_release who w logname pgrep pidof df factor clear unset read""".split(),
        _TEXT,
    ),
    **dict.fromkeys("cat tac rev sum cksum cmp comm zcat bzcat xzcat expand unexpand".split(), Reader()),
    **dict.fromkeys("md5sum sha1sum sha256sum sha512sum b2sum shasum md5".split(), Reader(unsafe="-c --check")),
    **dict.fromkeys(("head", "tail"), Reader(valued="-n -c --lines --bytes")),
    **dict.fromkeys(("fold", "fmt"), Reader(valued="-w")),
    **dict.fromkeys(("realpath", "readlink"), Reader("names")),
    **dict.fromkeys(("base64", "base32"), Reader(valued="-w", unsafe="-o --output")),
    **dict.fromkeys(("od", "hexdump", "strings"), Reader(unsafe="-f")),
    "nl": Reader(valued="-b -s -w -n -v"),
    "cut": Reader(valued="-d -f -c -b --delimiter"),
    "paste": Reader(valued="-d"),
    "join": Reader(valued="-t -1 -2 -o -e -a -v -j"),
    "column": Reader(valued="-s -c -o"),
    "sort": Reader(
        valued="-k -t -S -o -T",
        unsafe=f"-o --output -T --temporary-directory --compress-program --random-source {_LISTS_OF_FILES}",
    ),
    "uniq": Reader(valued="-f -s -w", operands=1),
    "xxd": Reader(valued="-l -s -c -g", unsafe="-r", operands=1),
    "diff": Reader("tree", "-I -x -X -U -C -L -W", "-l --paginate", "-X --exclude-from --from-file --to-file"),
    "ls": Reader("names", here=True),
    "tree": Reader("names", "-L -I -P -o", "-o -R --fromfile --infofile --gitfile --hintro --houtro", here=True),
    "du": Reader("names", "-d -B -t -X", f"{_LISTS_OF_FILES} -X --exclude-from", here=True),
    "stat": Reader("names", "-c --format --printf"),
    "wc": Reader("names", unsafe=_LISTS_OF_FILES),
    "file": Reader("names", unsafe="-C --compile -f --files-from -m --magic-file -z -Z"),
    "date": Reader(None, "-d --date -r -v", "-s --set -f --file"),
    "hostname": Reader(None, unsafe="-F --file -b --boot", operands=0),
    "command": _TEXT,  # with anything but -v it is a wrapper
}
_TOOLCHAINS = re.compile(
    r"(?:python|pip|ruby|perl|php|lua|gcc|g\+\+|clang)[\d.]*|node|npm|npx|pnpm|yarn|bun|deno|tsc|uv|poetry|pytest|ruff"
    r"|mypy|black|cargo|rustc|rustup|go|java|javac|cc|make|cmake|ninja|gem|bundle|dotnet|swift|zig|bash|zsh|docker"
    r"|gh|podman|kubectl|helm|terraform|aws|curl|wget|openssl|sqlite3|psql|mysql|tar|rsync|tmux|vim|nvim|ffmpeg|brew|ttyl"
    r"|eslint|prettier|conda|bwrap|sudo|ssh|cp|mv|rm|xargs|env|gzip|zip|unzip|sed|awk|jq|yq|rg|grep|find|fd|git"
)
_FIXED_QUERIES = re.compile(
    r"(?:node|npm|pnpm|yarn|bun|ruby|perl|php|tsc|docker|gcc|clang|make) -v"
    r"|(?:python[\d.]*|pip3?|cargo|rustc|ssh|uv) -V"
    r"|javac? -version|(?:go|docker|podman|terraform|openssl|helm|zig) version"
    r"|(?:pip3?|uv pip) (?:list|freeze|show \w[\w.-]*)|npm (?:ls|list)(?: --depth=\d| \w[\w.-]*)*|bc(?: -l)?"
)
_GREP_VALUED = "-e -f -m -A -B -C -d -D --regexp --file --include --exclude --exclude-dir --exclude-from --max-count"
_RG_VALUED = (
    "-e -f -m -A -B -C -d -g -t -T -j -M -r -E --regexp --file --glob --iglob --type --type-not --max-count --max-depth"
    " --replace --context --after-context --before-context --sort --color --ignore-file --type-add --max-columns"
)


def reads(call: Call) -> list[Read] | None:
    """The files that a call looks at. None unless it provably does nothing else."""
    program = call.program
    if not is_system_program(call.argv[0]):
        return None
    describes_itself = call.args == ("--version",) or (call.args == ("--help",) and program != "pytest")  # conftest.py
    if describes_itself and _TOOLCHAINS.fullmatch(program):
        return []
    if _FIXED_QUERIES.fullmatch(" ".join(call.argv)):
        return []
    takes_anything = _READERS.get(program) == _TEXT or program in ("printf", "test", "[", "[[", "local", "declare")
    if not takes_anything and any(UNKNOWN in word for word in call.args):
        return None
    if special := _SPECIAL.get(program):
        return special(call)
    if not (reader := _READERS.get(program)):
        return None
    parsed = options.parse(call.args, reader.valued + " " + reader.files)
    if parsed.has(reader.unsafe) or (reader.operands is not None and len(parsed.operands) > reader.operands):
        return None
    if program == "date" and not all(word.startswith("+") for word in parsed.operands):
        return None
    found = _each(parsed.values(reader.files))
    return found + _each(parsed.operands or ["."] * reader.here, reader.depth) if reader.depth else found


def _each(words: list[str], depth: Depth = "content") -> list[Read]:
    return [Read(word, depth) for word in words if word != "-"]


def _grep(call: Call) -> list[Read] | None:
    is_rg = call.program == "rg"
    parsed = options.parse(call.args, _RG_VALUED if is_rg else _GREP_VALUED)
    given = {option for option, _ in parsed.given}
    if is_rg and given & {"--pre", "--hostname-bin"}:
        return None
    lists = bool(given & {"--files", "--type-list"})
    named_pattern = lists or parsed.has("-e -f --regexp --file")
    patterns = parsed.values("-e --regexp") if named_pattern else parsed.operands[:1]
    operands = parsed.operands[not named_pattern :]
    recursive = is_rg or parsed.has("-r -R -d --recursive --dereference-recursive --directories")
    if recursive and not operands and not (is_rg and call.site.host and call.stdin is not None):
        operands = ["."]
    quiet = lists or parsed.has("-l -c -q --files-with-matches --count --quiet")
    shows = scripts.search_filter(parsed, patterns, is_rg=is_rg, quiet=quiet)
    depth: Depth = "names" if lists else "tree" if recursive else "content"
    listed = _each([] if lists else parsed.values("-f --file --exclude-from --ignore-file"))
    return listed + [Read(word, depth, shows) for word in operands if word != "-"]


def _find(call: Call) -> list[Read] | None:
    found = wrappers.search(call.args)
    if any(word.startswith(("-fprint", "-fls", "-files0-from")) or word == "-f" for word in found.words):
        return None
    return _each(found.roots, "names")  # -delete and -exec are calls of their own


def _fd(call: Call) -> list[Read] | None:
    parsed = options.parse(call.args, "-e -t -d -E -S --extension --type --max-depth --exclude --search-path")
    if parsed.has("-x -X --exec-batch --base-directory -C"):
        return None
    return _each(parsed.operands[1:] + parsed.values("--search-path") or ["."], "names")


def _sed(call: Call) -> list[Read] | None:
    parsed = options.parse(call.args, "-e --expression")
    sources = parsed.values("-e --expression")
    plain = "-e --expression -n --quiet --silent -E -r --regexp-extended -s -u -z --posix"
    if not parsed.only(plain) or not scripts.sed_only_prints("\n".join(sources or parsed.operands[:1])):
        return None
    return _each(parsed.operands[not sources :])


def _awk(call: Call) -> list[Read] | None:
    parsed = options.parse(call.args, "-F -v", in_order=True)
    if not parsed.only("-F -v") or not parsed.operands or not scripts.awk_only_prints(parsed.operands[0]):
        return None
    return _each(parsed.operands[1:])


def _jq(call: Call) -> list[Read] | None:
    args = list(call.args)
    named = []
    for index, word in reversed(list(enumerate(args))):
        if word in ("--arg", "--argjson", "--slurpfile", "--rawfile"):
            named += args[index + 2 : index + 3] if word.endswith("file") else []
            del args[index : index + 3]
    parsed = options.parse(args, "--indent")
    query = "".join(parsed.operands[:1])
    unsafe = "-f --from-file -L --library-path --run-tests -i --inplace --in-place" + " -s --split-exp" * (
        call.program == "yq"
    )
    if parsed.has(unsafe) or re.search(r'(?<![.\w"])(?:env|strenv|import|include|load\w*|eval|system)\b|\$ENV', query):
        return None
    return _each(named + parsed.operands[call.program == "jq" :])


def _git(call: Call) -> list[Read] | None:
    named = git.reads(call)
    if named is None:
        return None
    name, _ = git.subcommand(call.args)
    lists = name in ("status", "ls-files", "ls-tree", "check-ignore", "check-attr", "rev-parse")
    return _each(named[:1], "names") + _each(named[1:], "names" if lists else "content") if name else []


def _test(call: Call) -> list[Read] | None:
    pairs = list(zip(call.args, call.args[1:], strict=False))
    if any(test in ("-v", "-R") and not word.isidentifier() for test, word in pairs):
        return None  # a subscript in the name is evaluated
    return _each([word for test, word in pairs if re.fullmatch("-[b-hkprsuwxGLNOS]", test)], "names")


def _printf(call: Call) -> list[Read] | None:
    template = "".join(call.args[:1])
    return None if template.startswith(UNKNOWN) or re.search(r"%[^a-zA-Z%]*n", template) else []


def _set(call: Call) -> list[Read] | None:
    plain = r"(?: (?:[-+][eux]+|[-+][eux]*o (?:pipefail|errexit|nounset|xtrace)))+"
    return [] if re.fullmatch(plain, " " + " ".join(call.args)) else None


def _declare(call: Call) -> list[Read] | None:
    if call.program == "export":
        harmless = all(map(builtins.is_harmless_setting, call.args))
    else:
        harmless = all(re.fullmatch(r"\w+=(?!\().*", word, re.DOTALL) for word in call.args)
    return [] if call.args and harmless else None


def _printenv(call: Call) -> list[Read] | None:
    plain = all(name.isidentifier() and not credentials.is_secret_variable(name) for name in call.args)
    return [] if call.args and plain else None


def _ps(call: Call) -> list[Read] | None:
    parsed = options.parse(call.args, "-o -p -u -U -C --sort --pid --ppid")
    shows_environments = any("e" in word for word in parsed.operands) or parsed.has("-E") or "env" in "".join(call.args)
    return None if shows_environments else []


def _archive(call: Call) -> list[Read] | None:
    flags, *names = call.args or ("",)
    lists = re.fullmatch(r"-?[zjJv]*t[zjJv]*f" if call.program == "tar" else "-l", flags)
    return _each(names[:1]) if lists and not any(name.startswith("-") or ":" in name for name in names) else None


_SPECIAL: dict[str, Callable[[Call], list[Read] | None]] = {
    READ: lambda call: _each(list(call.args)),
    **dict.fromkeys(("grep", "egrep", "fgrep", "rg"), _grep),
    **dict.fromkeys(("fd", "fdfind"), _fd),
    **dict.fromkeys(("awk", "gawk", "mawk"), _awk),
    **dict.fromkeys(("jq", "yq"), _jq),
    **dict.fromkeys(("test", "[", "[["), _test),
    **dict.fromkeys(("export", "local", "declare"), _declare),
    **dict.fromkeys(("tar", "unzip"), _archive),
    "find": _find,
    "sed": _sed,
    "git": _git,
    "printf": _printf,
    "set": _set,
    "printenv": _printenv,
    "ps": _ps,
}


def is_reader(program: str) -> bool:
    return program in _READERS or program in _SPECIAL
