import pytest

from ttyl.config import Config, ExecSettings
from ttyl.shell.environment import environment, withheld_names

CREDENTIALS = dict.fromkeys(["GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "MYSQL_PWD", "stripe_key"], "x") | {
    "DATABASE_URL": "postgres://me:hunter2@localhost/db"
}
HARMLESS = dict.fromkeys(["SSH_AUTH_SOCK", "XAUTHORITY", "GIT_AUTHOR_NAME", "TOKENIZERS_PARALLELISM", "KEYMAP"], "x")


@pytest.fixture
def crowded(scratch_env, monkeypatch):
    users_own = {"OPENAI_API_KEY": "k", "TMUX": "x", "EDITOR": "vim", "P4EDITOR": "vim", "PSQL_PAGER": "less"}
    for name, value in (CREDENTIALS | HARMLESS | users_own).items():
        monkeypatch.setenv(name, value)


def test_credentials_are_known_by_name_or_value(crowded):
    assert withheld_names(()) == sorted([*CREDENTIALS, "OPENAI_API_KEY"])


async def test_the_model_learns_the_names_and_gets_only_those_allowed(crowded, engine):
    tools = engine(None, Config(exec=ExecSettings(pass_env=("GITHUB_TOKEN", "OPENAI_API_KEY"))))
    names = set((await tools.exec("compgen -e"))["stdout"].split())
    assert names >= {*HARMLESS, "GITHUB_TOKEN"} and names.isdisjoint({"PGPASSWORD", "OPENAI_API_KEY", "TMUX"})
    assert "PGPASSWORD" in tools.toolbox.tools["exec"].description


def test_the_user_s_own_commands_lose_only_the_model_s_key(crowded, workspace):
    env = environment(workspace, (), by_user=True, interactive=False)
    assert env.keys() >= CREDENTIALS.keys() and "OPENAI_API_KEY" not in env
    assert (env["EDITOR"], env["PSQL_PAGER"]) == ("vim", "less")


@pytest.mark.parametrize(("interactive", "editor"), [(False, "true"), (True, "vim")])
def test_no_pager_starts_and_an_editor_only_when_asked_for(crowded, workspace, interactive, editor):
    env = environment(workspace, (), by_user=False, interactive=interactive)
    assert {env[name] for name in ("PAGER", "GIT_PAGER", "PSQL_PAGER")} == {"cat"}
    assert {env[name] for name in ("EDITOR", "P4EDITOR")} == {editor}
