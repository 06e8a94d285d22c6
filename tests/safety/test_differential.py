"""Generated commands that were judged read-only run in real bubblewrap, and must change nothing."""

import os
import random
import shlex

from tests.safety.conftest import sandboxed
from tests.safety.test_verdicts import WRAPPINGS

# Harmless and writing arguments side by side, so that the judge has to tell them apart.
ARGUMENTS = {
    "sort": "-r -u -k1 -o -oout -ro --output=out --out=out -t",
    "uniq": "-c -d -f1 - out",
    "sed": """-n -i -ni -E -e -s p 1d s/a/b/ 's/a/b/w out' 'w out'
        '1{p;w out\n}' 's/[/]/x/w out' '1e touch out' --in-p""",
    "awk": """-F: '{print}' '{print > "out"}' '$1>1' '{print $1 | "tee out"}'
        '{printf("a") >> "out"}' '/"/{print > "out"}'""",
    "find": ". src -type f -name '*.py' -delete -print -fprint -fls out",
    "find src -type f -exec": "'cat' 'touch' 'rm' '{}' + ';'",
    "git": "status log diff branch tag stash config clean -f -n -d -l --list --output=out topic user.name HEAD",
    "git branch": "-a -v -l -m -c --list --sort=refname --contains topic main",
    "git tag": "-l -n -a --sort=refname v1",
    "git diff": "--stat -S --output --output=out HEAD --",
    "grep": "-r -n -c -e a TODO",
    "xargs": "-n1 -I{} -a cat touch echo {}",
    "env": "-i -C src A=1 cat touch out",
    "command": "-v -p cat touch out",
    "tar": "tf cf xf out",
    "xxd": "-r -p -l 4 out",
    "echo": "a -n '$(touch out)' \"$(touch out)\" `pwd` \\> '>' ${x:-a} #",
    "cat": "-n - <(ls) >(cat>out) <<<a",
    "[": "a -f = \\> ] ]",
    "tee": "-a /dev/null out",
}
FILES = ["README.md", "build/out.txt", "src/*.py"]
ENDINGS = ["", "", "", "", " 2>/dev/null", " 2>&1", " >out", " >&out", " <README.md", " 1<>out", " >/dev/null out"]


def generate(chance):
    program = chance.choice(list(ARGUMENTS))
    choices = shlex.split(ARGUMENTS[program], posix=False) + FILES
    command = " ".join([program, *chance.choices(choices, k=chance.randint(1, 4))]) + chance.choice(ENDINGS)
    for depth in range(chance.choice([0, 0, 1, 2])):
        command = chance.choice(WRAPPINGS).format(c=command, q=shlex.quote(command), n=depth)
    return command


def snapshot(folder):
    files = (path for path in folder.rglob("*") if not path.is_symlink())
    # git status and git diff may refresh the cached file times in the index.
    return {path: (path.stat().st_mode, path.is_file() and path.read_bytes()) for path in files if path.name != "index"}


def changes(commands, folder):
    before = snapshot(folder)
    script = "".join(f"timeout 10 bash -c {shlex.quote(command)} </dev/null &>/dev/null\n" for command in commands)
    assert sandboxed(script + "echo finished", folder).stdout == "finished\n"
    return {path for path, _ in before.items() ^ snapshot(folder).items()}


def test_what_is_judged_read_only_changes_nothing(repository, judge, bubblewrap):
    chance = random.Random(int(os.environ.get("TTYL_TEST_SEED", "4")))
    commands = list(dict.fromkeys(generate(chance) for _ in range(1200)))
    allowed = [command for command in commands if judge(command).verdict == "allow"]
    assert 200 < len(allowed) < len(commands) - 200
    for start in range(0, len(allowed), 40):
        batch = allowed[start : start + 40]
        assert changes(batch, repository) == set(), batch
    assert changes(["sort -oout README.md"], repository) == {repository / "out"}  # a change would have been seen
