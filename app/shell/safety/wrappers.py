"""Programs that start other programs, and what they start."""

import re
import shlex
from collections.abc import Callable
from typing import NamedTuple

from ttyl.shell.safety import options
from ttyl.shell.safety.calls import FOUND, UNKNOWN, Call

SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "ash", "mksh", "fish", "csh", "tcsh"}
SSH_VALUED = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"


class Inner(NamedTuple):
    """A command that a wrapper starts: an argument list, or a script with its arguments."""

    argv: tuple[str, ...] = ()
    script: str | None = None
    via: tuple[str, ...] = ()  # empty if the wrapper changes nothing about what the command may do
    cwd: str | None = None
    host: str | None = None
    settings: tuple[str, ...] = ()  # NAME=value


class Wrapper(NamedTuple):
    valued: str = ""
    harmless: str | None = None  # the options with which it changes nothing; None if it always does
    operands: int = 0  # its own, before the command
    script: str = ""  # options whose value is a script
    chdir: str = ""
    joins: bool = False  # the command's words are joined and given to a shell
    elsewhere: bool = False  # the last of its own operands is a host or a container
    inert: str = ""  # options with which it starts nothing


_SU = Wrapper("-c --command -s --shell -g --group -G -u --user -w", script="-c --command", operands=1)
_CONTAINER = Wrapper("-e --env --env-file -u --user -w --workdir", operands=1, elsewhere=True)
_RUNNER = Wrapper("--with --python -p --project --directory --package --group --extra --env-file -n --name")
_WRAPPERS = {
    "command": Wrapper(harmless="-p", inert="-v -V"),
    "builtin": Wrapper(harmless=""),
    "exec": Wrapper("-a", harmless=""),
    "env": Wrapper("-u --unset -C --chdir -S --split-string -a -P", "-i -u --unset -C --chdir", chdir="-C --chdir"),
    "time": Wrapper("-f --format -o --output", "-p -v -f -l --format --verbose"),
    "timeout": Wrapper("-s --signal -k --kill-after", "-s --signal -k --kill-after --foreground --preserve-status", 1),
    "nice": Wrapper("-n --adjustment", "-n --adjustment -0 -1 -2 -3 -4 -5 -6 -7 -8 -9"),
    "ionice": Wrapper("-c -n --class --classdata", "-c -n -t"),
    "stdbuf": Wrapper("-i -o -e", "-i -o -e"),
    "watch": Wrapper("-n --interval", "-n --interval -d -t -c -g -e", joins=True),
    **dict.fromkeys(("nohup", "setsid", "busybox", "toybox", "unbuffer", "caffeinate", "fakeroot"), Wrapper()),
    **dict.fromkeys(("chronic", "eatmydata", "torsocks", "proxychains", "valgrind", "xvfb-run"), Wrapper()),
    **dict.fromkeys(("taskset", "chrt"), Wrapper(operands=1)),
    **dict.fromkeys(("strace", "ltrace"), Wrapper("-e -o -p -s -u -E -P")),
    **dict.fromkeys(("doas", "pkexec", "run0"), Wrapper("-u --user -C")),
    **dict.fromkeys(("su", "runuser", "sg"), _SU),
    "sudo": Wrapper("-u --user -g --group -h -p --prompt -C -D --chdir -R -r -t -T -U", chdir="-D --chdir"),
    "sshpass": Wrapper("-p -f -d -P"),
    "script": Wrapper("-c --command", operands=1, script="-c --command"),
    "flock": Wrapper("-w --timeout -E -c --command", operands=1, script="-c --command"),
    "chroot": Wrapper("--userspec --groups", operands=1),
    "nsenter": Wrapper("-t --target -S -G"),
    "unshare": Wrapper("-S -G -R -w"),
    "systemd-run": Wrapper("-p --property -u --unit -E --uid --gid"),
    "nix-shell": Wrapper("--run --command -p", script="--run --command"),
    "ssh": Wrapper(SSH_VALUED, operands=1, joins=True, elsewhere=True),
    **dict.fromkeys(("docker exec", "podman exec", "docker-compose exec", "docker compose exec"), _CONTAINER),
    "kubectl exec": Wrapper("-n --namespace -c --container --context", operands=1, elsewhere=True),
    **dict.fromkeys(("uv run", "poetry run", "pipenv run", "pdm run", "conda run", "bundle exec"), _RUNNER),
}
WRAPPING_PROGRAMS = {name.split()[0] for name in _WRAPPERS} | {"xargs", "parallel", "eval", "trap", "source", "."}


def unwrap(call: Call) -> list[Inner]:
    if reader := _SPECIAL.get(call.program):
        return reader(call)
    for length in (1, 2, 3):
        if wrapper := _WRAPPERS.get(" ".join((call.program, *call.argv[1:length]))):
            return _by_table(call, wrapper, call.argv[length:])
    return []


def _by_table(call: Call, wrapper: Wrapper, args: tuple[str, ...]) -> list[Inner]:
    parsed = options.parse([word for word in args if word != "-" or not wrapper.script], wrapper.valued, in_order=True)
    count = 0 if call.program == "runuser" and parsed.has("-u") else wrapper.operands
    own, rest = parsed.operands[:count], parsed.operands[count:]
    if own or rest[:1] == ["-"]:
        later = options.parse(rest if own else ["-i", *rest[1:]], wrapper.valued, in_order=True)
        parsed, rest = options.Options(parsed.given + later.given, []), later.operands
    if parsed.has(wrapper.inert):
        return []
    mine = call.argv[: len(call.argv) - len(rest)]
    harmless = wrapper.harmless is not None and parsed.only(wrapper.harmless) and UNKNOWN not in "".join(mine)
    inner = Inner(
        via=() if harmless else mine,
        cwd=next(reversed(parsed.values(wrapper.chdir)), None),
        host=own[-1] if wrapper.elsewhere and own else None,
    )
    if scripts := parsed.values(wrapper.script):
        return [inner._replace(script=script, via=tuple(word for word in mine if word != script)) for script in scripts]
    if call.program == "env" and (split := parsed.values("-S --split-string")):
        return [inner._replace(script=f"env {' '.join(split)} {shlex.join(rest)}")]
    settings = []
    while rest and not wrapper.joins and re.match(r"[^=/]+=", rest[0]):
        settings.append(rest.pop(0))
    if rest:
        command = inner._replace(settings=tuple(settings))
        return [command._replace(script=" ".join(rest)) if wrapper.joins else command._replace(argv=tuple(rest))]
    starts_shell = call.program in ("ssh", "su", "chroot") or (call.program == "sudo" and parsed.has("-s -i"))
    return [inner._replace(script=call.stdin)] if starts_shell and call.stdin is not None else []


def _shell(call: Call) -> list[Inner]:
    args = [f"-{word[1:]}" if word.startswith("+") else word for word in call.args]
    parsed = options.parse(args, "-o -O --rcfile --init-file", in_order=True)
    operands = call.argv[len(call.argv) - len(parsed.operands) :]
    # Other shells give a meaning of their own to words that are plain text to bash.
    harmless = call.program in ("sh", "bash", "dash") and parsed.only("-c -e -u -x -s -o -l --norc --noprofile")
    harmless &= set(parsed.values("-o")) <= {"pipefail", "errexit", "nounset"}
    via = () if harmless else call.argv[: len(call.argv) - len(operands)]
    if parsed.has("-c"):
        return [Inner(operands[1:], operands[0], via)] if operands else []
    if parsed.has("-n --version --help") or call.stdin is None:
        return []
    if parsed.has("-s") or not operands or operands[0] in ("-", "/dev/stdin"):
        return [Inner((call.program, *operands), call.stdin, via)]
    return []


def _xargs(call: Call) -> list[Inner]:
    valued = "-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s --max-chars -j --jobs"
    args = [re.sub(r"^(?:-i|--replace=?)(.*)", lambda old: f"-I{old[1] or '{}'}", word) for word in call.args]
    parsed = options.parse(args, valued, in_order=True)
    command = call.argv[len(call.argv) - len(parsed.operands) :]
    plain = "-0 --null -d --delimiter -I -L -n --max-args -P --max-procs -r --no-run-if-empty -t"
    harmless = call.program == "xargs" and parsed.only(plain)
    via = () if harmless else call.argv[: len(call.argv) - len(command)]
    text = UNKNOWN if call.stdin is None or parsed.has("-a --arg-file") else call.stdin
    if ":::" in command:
        command, text = command[: command.index(":::")], "\n".join(command[command.index(":::") + 1 :])
    marker = next(iter(parsed.values("-I -J")), "{}" if call.program == "parallel" and "{}" in "".join(command) else "")
    if FOUND not in text and (parsed.has("-d --delimiter -0 --null") or re.search(r"['\"\\]", text)):
        text = re.sub(r"['\"\\]", "", text) + f"\n{UNKNOWN}"
    items = [line.strip() for line in text.splitlines()] if marker or FOUND in text else text.split()
    commands = (
        [_filled(command, marker, item) for item in items or [""]] if marker else [(*(command or ["echo"]), *items)]
    )
    if call.program == "parallel":
        return [Inner(script=" ".join(argv), via=via) for argv in commands]
    return [Inner(argv, via=via) for argv in commands if argv]


def _filled(command: tuple[str, ...], marker: str, item: str) -> tuple[str, ...]:
    return tuple(word.replace(marker, item) if marker in word else word for word in command)


class Search(NamedTuple):
    """A `find` command, taken apart."""

    roots: list[str]
    words: list[str]  # its expression, less the commands
    commands: list[tuple[str, ...]]

    def results(self) -> list[str]:
        selective = r"-i?(?:name|path|wholename|regex|lname)|-[acm](?:time|min)|-.?newer.*|-size|-empty|-user|-perm"
        names = [name for test, name in zip(self.words, self.words[1:], strict=False) if test == "-name"]
        tests = [word for word in self.words if re.fullmatch(selective, word)]
        simple = len(names) == 1 and "/" not in names[0] and not {"-o", "-or", "!", "-not", ","} & set(self.words)
        glob = "" if not tests or (names == ["*"] and len(tests) == 1) else names[0] if simple else "*"
        return [f"{root.rstrip('/')}/{FOUND}{glob}" for root in self.roots]


def search(args: tuple[str, ...]) -> Search:
    found = Search([], [], [])
    words = iter(args)
    for word in words:
        if word in ("-exec", "-execdir", "-ok", "-okdir"):
            command: list[str] = []
            for part in words:
                if part == ";" or (part == "+" and command[-1:] == ["{}"]):
                    break
                command.append(part)
            found.commands.append(tuple(command))
        if found.words or word.startswith("-") or word in ("(", "!"):
            if found.roots or not re.fullmatch(r"-[HLPEXdsx]|-O\d|--", word):
                found.words.append(word)
        else:
            found.roots.append(word)
    return found._replace(roots=found.roots or ["."])


def _find(call: Call) -> list[Inner]:
    found = search(call.args)
    commands = found.commands + ([("rm", "-r", "{}")] if "-delete" in found.words else [])
    via = ("find", "-execdir") if {"-execdir", "-okdir"} & set(found.words) else ()
    return [Inner(_filled(argv, "{}", item), via=via) for argv in commands if argv for item in found.results()]


def _fd(call: Call) -> list[Inner]:
    starts = [index for index, word in enumerate(call.argv) if word in ("-x", "-X", "--exec", "--exec-batch")]
    if not starts or not (command := call.argv[starts[0] + 1 :]):
        return []
    pattern, *roots = options.parse(call.argv[1 : starts[0]], "-e -t -d -E").operands or ["."]
    command = command if "{}" in "".join(command) else (*command, "{}")
    glob = "" if pattern in ("", ".") else "*"
    return [Inner(_filled(command, "{}", f"{root.rstrip('/')}/{FOUND}{glob}")) for root in roots or ["."]]


def _trap(call: Call) -> list[Inner]:
    operands = options.parse(call.args, in_order=True).operands
    return [Inner(script=operands[0], via=("trap",))] if len(operands) > 1 else []


def _interpreter(call: Call) -> list[Inner]:
    """Shell commands and tree removals that stand as literals in a one-liner."""
    code = "\n".join((*call.args, call.stdin or ""))
    literal = r"""\s*\(?\s*(?:os\.path\.expanduser\()?(['"])(.{1,1000}?)\1"""
    runs = re.findall(r"\b(?:system|popen|execSync|exec|run|call|Popen|check_call|check_output)" + literal, code)
    removals = re.findall(r"\b(?:rmtree|rm_rf|remove_tree|rmSync|rmdirSync)" + literal, code)
    scripts = [text for _, text in runs] + [
        f"rm -r {path if path == '~' else shlex.quote(path)}" for _, path in removals
    ]
    return [Inner(script=script, via=(call.program,)) for script in scripts]


# These do work of their own besides starting other commands.
INTERPRETERS = {"python", "python2", "python3", "perl", "ruby", "node", "php", "awk", "gawk", "mawk"}
SEARCHERS = {"find", "fd", "fdfind"}
_SPECIAL: dict[str, Callable[[Call], list[Inner]]] = {
    **dict.fromkeys(SHELLS, _shell),
    **dict.fromkeys(INTERPRETERS, _interpreter),
    **dict.fromkeys(("xargs", "parallel"), _xargs),
    **dict.fromkeys(("fd", "fdfind"), _fd),
    "find": _find,
    "trap": _trap,
}
