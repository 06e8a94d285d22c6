"""Modes, rules and the file tools' paths."""

import json
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.safety.conftest import git
from ttyl import paths
from ttyl.errors import TtylError
from ttyl.shell.safety.policy import Policy
from ttyl.shell.safety.rules import Rule, Rules
from ttyl.surfaces import check


@pytest.mark.parametrize(
    ("command", "patterns"),
    [
        ("npm test -- --watch", ("npm test *",)),
        ("cd src && timeout 60 npm run build 2>&1 | tail", ("npm run build *",)),
        ("git add . && git commit -m 'a b'", ("git add *", "git commit *")),
        ("python3 -m pytest -x", ("python3 -m pytest *",)),
        ("python3 -c 'print(1)'", ("python3 -c 'print(1)'",)),
        ("uv run pytest tests", ("uv run pytest *",)),
        ("sudo apt install jq", ("sudo apt install *",)),
        ("rm build/*.o", ("rm 'build/[*].o'",)),
        ("make > log.txt", ("edit(log.txt)", "make")),
        ("cat .env", ("read(.env)",)),
    ],
)
def test_always_saves_just_enough(judge, command, patterns):
    assert judge(command).patterns == patterns
    assert judge(command, allow=patterns).verdict == "allow"


@pytest.mark.parametrize(
    ("rule", "command"),
    [
        ("npm test *", "npm test; touch x"),
        ("npm test *", "npm test $(touch x)"),
        ("npm test *", "npm test > x"),
        ("npm test *", "npm testing"),
        ("npm test *", "./npm test"),
        ("npm test *", "sudo npm test"),
        ("npm test *", "NODE_OPTIONS=--require=./x npm test"),
        ("npm test *", "ssh prod npm test"),
        ("rm 'build/[*].o'", "rm build/a.o"),
        ("cp *", "cp .env x"),
        ("cp *", "cp README.md ~/.bashrc"),
        ("cp *", "cp README.md .git/hooks/pre-commit"),
        ("read(**)", "cat .env"),
        ("edit(**)", "echo x > .ttyl/config.toml"),
    ],
)
def test_a_rule_reaches_no_further_than_it_says(judge, rule, command):
    assert judge(command, allow=[rule]).verdict == "ask"


@pytest.mark.parametrize("mode", ["ask", "auto"])
@pytest.mark.parametrize(
    "command",
    [
        "git reset --hard HEAD~1",
        "git -C . clean -fdx",
        "git push -f",
        "git push origin +main",
        "git push --force-with-lease",
        "git checkout -- .",
        "git checkout README.md",
        "git restore src",
        "git stash drop",
        "git branch -D topic",
        "rm -rf .git",
        "rm -rf ./*",
    ],
)
def test_discarding_work_asks_under_a_broad_rule(judge, command, mode):
    decision = judge(command, allow=["*"], mode=mode)
    assert (decision.verdict, decision.guard, decision.patterns) == ("ask", False, ())


@pytest.mark.parametrize("command", ["git checkout main", "git checkout -b a", "git restore --staged a", "git push"])
def test_a_broad_rule_covers_the_rest(judge, command):
    assert judge(command, allow=["git *"]).verdict == "allow"


@pytest.mark.parametrize(
    ("rule", "command"),
    [
        ("git push *", "ls && git -C src push origin"),
        ("git push *", "sudo sh -c '/usr/bin/git push'"),
        ("rm -rf *", "rm build -f -r"),
        ("sudo *", "env sudo ls"),
        ("kubectl delete *", "kubectl -n a delete pod b"),
        ("ls *", "ls"),
        ("read(src/**)", "cd src && cat main.py"),
        ("edit(*.md)", "sed -i s/a/b/ README.md"),
        ("host(prod)", "ssh me@prod uptime"),
    ],
)
def test_deny_rules_win(judge, rule, command):
    decision = judge(command, allow=["*"], deny=[rule], yes=True)
    assert (decision.verdict, decision.guard) == ("block", False)
    assert rule in decision.reason


def test_a_deny_rule_spares_a_mere_mention(judge):
    assert judge("git commit -m push; echo git push", allow=["git *"], deny=["git push *"]).verdict == "allow"


def test_plan_mode_runs_only_what_is_read_only(judge):
    verdicts = [
        judge(c, mode="plan", allow=["*"]).verdict for c in ("git log", "cat /etc/hosts", "make", "ls > x", "$X")
    ]
    assert verdicts == ["allow", "ask", "block", "block", "block"]
    assert judge("make", mode="plan", yes=True).verdict == "block"


def test_remote_commands_have_rules_of_their_own(judge):
    assert judge("uptime", host="prod").verdict == "allow"
    assert judge("make", host="prod", allow=["make *"], mode="auto").patterns == ("ssh prod make",)
    assert judge("tail /var/log/syslog", host="prod").patterns == ("read(prod:/var/log/syslog)",)
    assert judge("tail /var/log/syslog", host="prod", allow=["read(prod:/var/log/**)"]).verdict == "allow"


def test_auto_mode_asks_only_to_leave_the_sandbox(judge, bubblewrap):
    for command in ("make", "rm -rf build", "source venv/bin/activate && pytest > /tmp/log", "git commit -m x"):
        decision = judge(command, mode="auto")
        assert (decision.verdict, decision.sandboxed) == ("allow", True), command
    for command in ("sudo make", "curl a.invalid", "git push", "npm install", "python3 -m pip install a", "cat .env"):
        decision = judge(command, mode="auto")
        assert (decision.verdict, decision.sandboxed) == ("ask", False), command
    assert judge("touch /opt/x", mode="auto").verdict == "ask"
    assert judge("make", mode="auto", leave_sandbox=True).verdict == "ask"
    assert judge("npm install", mode="auto", allow=["npm install *"]).verdict == "allow"
    assert judge("npm install && ./x", mode="auto", allow=["npm install *"]).patterns == ("./x *",)


def test_auto_mode_says_why_there_is_no_sandbox(judge, monkeypatch):
    monkeypatch.setenv("PATH", "/nonexistent")
    decision = judge("make", mode="auto")
    assert (decision.verdict, decision.sandboxed) == ("ask", False)
    assert "sandbox is unavailable" in decision.reason
    assert judge("ls", mode="auto").verdict == "allow"


def test_a_file_named_like_an_option_is_noticed(judge, project):
    assert judge("sort *.md").verdict == "allow"
    (project / "-ox.md").touch()
    assert judge("sort *.md").verdict == "ask"
    assert judge("sort ./*.md").verdict == "allow"


def test_a_bare_repository_in_the_workspace_is_not_trusted(judge, repository):
    git(repository, "init", "-q", "--bare", "planted")
    assert judge("cd planted && git log").verdict == "ask"


def test_paths(repository):
    git(repository, "config", "core.hooksPath", "tools/hooks")
    policy = Policy(repository, Rules(repository, deny=["read(build/**)"]))

    def verdicts(*names, write):
        return {policy.path(repository / name, write=write).verdict for name in names}

    assert verdicts("src/main.py", ".env.example", ".git/config", write=False) == {"allow"}
    assert verdicts(".env", "links/notes", "links/hosts", "../x", write=False) == {"ask"}
    assert verdicts("build/out.txt", write=False) == {"block"}
    assert policy.path(repository / "src/new.py", write=True).patterns == ("edit(**)",)
    policy.mode = "auto"
    assert verdicts("src/new.py", ".github/a.yml", write=True) == {"allow"}
    later = (".git/hooks/pre-commit", ".git/config", ".ttyl/config.toml", "tools/hooks/pre-push")
    assert verdicts(*later, paths.config_dir() / "config.toml", ".env", "links/home/x", write=True) == {"ask"}
    policy.mode = "plan"
    assert verdicts("src/new.py", write=True) == {"block"}


def test_hosts_tools_and_typing(workspace):
    policy = Policy(workspace, Rules(workspace, allow=["tool(github__*)"], deny=["tool(github__delete*)"]))
    assert policy.other("host", "prod").patterns == ("host(prod)",)
    assert policy.other("tool", "github__create_issue").verdict == "allow"
    assert policy.other("tool", "github__delete_repo").verdict == "block"
    policy.mode = "plan"
    assert [policy.other(kind, "github__x").verdict for kind in ("host", "tool", "type")] == ["ask", "block", "block"]


def test_project_rules_are_private_shared_and_outside_the_repository(workspace):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: Rules(workspace).add("allow", f"make t{number}", "project"), range(24)))
    rules = Rules(workspace)
    rules.add("deny", "curl *", "conversation")
    rules.remove(Rule("allow", "make t0", "project"))
    assert len(rules.all()) == 24
    rules.forget_conversation()
    assert rules.all() == Rules(workspace).all()
    assert Rules(Path.home()).all() == list(workspace.iterdir()) == []
    assert stat.S_IMODE((paths.state_dir() / "permissions.json").stat().st_mode) == 0o600


@pytest.mark.parametrize("content", ["{", "[]", '{"version": 2, "projects": {}}'])
def test_an_unreadable_rules_file_is_reported_and_kept(workspace, content):
    file = paths.private(paths.state_dir()) / "permissions.json"
    file.write_text(content)
    with pytest.raises(TtylError, match=r"permissions\.json"):
        Rules(workspace).add("allow", "make", "project")
    assert file.read_text() == content


@pytest.mark.parametrize("pattern", ["", "echo 'a", "Bash(ls)"])
def test_a_bad_pattern_is_named(workspace, pattern):
    with pytest.raises(TtylError, match="The rule"):
        Rules(workspace, deny=[pattern])


def test_check_explains(project, monkeypatch, capsys):
    monkeypatch.chdir(project)
    policy = Policy(project, Rules(project))
    assert check.run("chmod 777 build", policy, as_json=True) == 0
    answer = json.loads(capsys.readouterr().out)
    assert (answer["verdict"], "every user" in answer["warning"]) == ("ask", True)
    assert check.run("rm -rf / \x1b[2J", policy, as_json=False) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("block: ") and "\x1b" not in printed
