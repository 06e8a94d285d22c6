import json
import subprocess

import pytest
from markdown_it import MarkdownIt

from tests.support.model import Say, call, run
from tests.support.parts import need
from tests.support.terminal import until
from ttyl.conversation import Conversation


def listed(ttyl, *arguments):
    return json.loads(ttyl.run("sessions", "--json", *arguments).stdout)


def test_sessions_lists_this_folder_or_all(ttyl, workspace):
    nothing = ttyl.run("sessions")
    assert (nothing.returncode, nothing.stdout, listed(ttyl)) == (0, "", []) and "no conversations" in nothing.stderr
    ttyl.run("first \x1b[31mone")
    ttyl.workspace = workspace / "other"
    ttyl.workspace.mkdir()
    ttyl.run("second")
    (here,) = listed(ttyl)
    assert (here["title"], here["workspace"]) == ("second", str(ttyl.workspace))
    second, first = ttyl.run("sessions", "--all").stdout.splitlines()
    assert second.startswith(here["id"][:8]) and second.endswith(f"{ttyl.workspace}  second")
    assert first.endswith("first ␛[31mone")


def test_export_is_markdown_that_no_output_can_break(ttyl, model):
    model.script(
        Say("Looking.", [("write", {"path": "a", "content": "new\n"})], reasoning="PONDERING"),
        run("printf '\\033[31m```\\n# not a heading\\n'"),
        call("read", path="none"),
        "An open block:\n```python\nx = 1",
    )
    ttyl.run("--yes", "do it ✓")
    chat = ttyl.pane("--no-tui", "--continue")
    chat.send("!echo mine\r")
    until(lambda: chat.text.count("›") == 2)
    chat.send("/quit\r")
    chat.exit_status()
    conversation = Conversation.open(listed(ttyl)[0]["id"])  # as if it were still open in another ttyl
    ttyl.env |= {"LC_ALL": "C", "PYTHONUTF8": "0"}
    text = ttyl.run("sessions", "--export", conversation.id[:8]).stdout
    conversation.close()
    tokens = MarkdownIt().parse(text)
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    assert headings == [f"Conversation {conversation.id[:8]}", "You", "ttyl", "You"]
    assert [token.content for token in tokens if token.type == "fence"] == [
        "--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n+new\n",
        "```\n# not a heading\n",
        f"{ttyl.workspace}/none does not exist.\n",
        "x = 1\n",
        "mine\n",
    ]
    assert "do it ✓" in text and "Looking." in text and "PONDERING" not in text


def test_exporting_an_unknown_conversation_is_an_error(ttyl):
    done = ttyl.run("sessions", "--export", "nope")
    assert done.returncode == 2 and "no conversation 'nope'" in done.stderr


def test_trust_turns_a_repositorys_settings_on_until_they_change(ttyl, model, workspace):
    def is_offered():
        ttyl.run("hello")
        return "theirs" in [tool["function"]["name"] for tool in model.requests[-1]["tools"]]

    assert "no .ttyl folder" in ttyl.run("trust").stderr
    (workspace / ".ttyl").mkdir()
    config = workspace / ".ttyl/config.toml"
    config.write_text("[tools.theirs]\ndescription = 'd'\ncommand = 'true'\n")
    assert not is_offered()
    assert ttyl.run("trust").stdout.startswith(f"Trusted {workspace}/.ttyl\n  config.toml\n")
    assert is_offered()
    config.write_text(config.read_text().replace("true", "false"))
    assert not is_offered()


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("ttyl ses", "sessions"),
        ("ttyl --no-", "--no-tui"),
        ("ttyl sessions --ex", "--export"),
        ("ttyl --mode p", "plan"),
    ],
)
@pytest.mark.parametrize(
    ("shell", "set_up"),
    [
        (["bash", "--norc"], 'eval "$(ttyl completion bash)"'),
        (["zsh", "-f"], 'autoload compinit; compinit -uD; eval "$(ttyl completion zsh)"'),
    ],
)
def test_tab_completes_in_a_real_shell(ttyl, shell, set_up, typed, completed):
    pane = ttyl.pane(*shell[1:], program=need(shell[0]))
    pane.send(f"{set_up}; PS1=$(echo rea)dy:\r")
    pane.wait("ready:")
    pane.send(f"{typed}\t")
    pane.wait(f"ready:{typed.rpartition(' ')[0]} {completed}")


def test_fish_completes(ttyl):
    script = "ttyl completion fish | source; complete -C 'ttyl ses'; complete -C 'ttyl sessions --ex'"
    done = subprocess.run(
        [need("fish"), "-c", script], env=ttyl.env, cwd=ttyl.workspace, capture_output=True, text=True
    )
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["sessions", "--export"]
