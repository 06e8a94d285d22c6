import os

import pytest

from tests.support.model import call
from ttyl import paths
from ttyl.config import trust
from ttyl.tools.prompt_files import prompt_commands


@pytest.fixture
def own(tree):
    """Writes files into the user's config folder."""
    return lambda files: tree({paths.config_dir() / name: content for name, content in files.items()})


@pytest.mark.parametrize(
    "content",
    [
        "---\ndescription: Review a file\nargument-hint: FILE\n---\nReview $1.\n",
        '\ufeff---\r\ndescription: "Review a file"\r\n---\r\n\r\nReview $1.',
        "---\ndescription: >-\n  Review\n  a file\nmodel: any\n---\nReview $1.\n",
    ],
)
def test_front_matter_as_people_write_it(own, workspace, content):
    own({"commands/review.md": content})
    command = prompt_commands(workspace)["review"]
    assert (command.description, command.expand("a.py")) == ("Review a file", "Review a.py.")


@pytest.mark.parametrize(
    ("body", "arguments", "expanded"),
    [
        ("Fix $ARGUMENTS now", " the user's $1 \\1 ", "Fix the user's $1 \\1 now"),
        ("$2|$1|$3", '"a b" it\'s', "it's|a b|"),
        ("It costs $1.50 or $10", "really", "It costs $1.50 or $10\n\nreally"),
    ],
)
def test_arguments(own, workspace, body, arguments, expanded):
    own({"commands/c.md": body})
    assert prompt_commands(workspace)["c"].expand(arguments) == expanded


def test_a_repository_has_commands_only_once_trusted(own, tree, workspace):
    own({"commands/c.md": "# Mine\nmine"})
    tree({".ttyl/commands/c.md": "theirs"})
    os.mkfifo(workspace / ".ttyl/commands/pipe.md")
    assert prompt_commands(workspace)["c"].description == "Mine"
    trust(workspace)
    assert {name: command.expand("") for name, command in prompt_commands(workspace).items()} == {"c": "theirs"}


def test_a_skill_is_offered_and_read_with_no_ask(ttyl, model, own, tree):
    own({"skills/ship/SKILL.md": "---\nname: ship\ndescription: Cut a release\n---\nThe steps", "config.toml": ""})
    own({"skills/ship/more.txt": "details", "skills/ship/.env": "KEY=1"})
    tree({".ttyl/skills/theirs/SKILL.md": "Not trusted"})
    skill = ttyl.config_dir / "skills/ship"
    os.symlink("../../config.toml", skill / "link")
    model.script(*(call("read", path=str(skill / name)) for name in ("SKILL.md", "more.txt", ".env", "link")))
    ttyl.run("release")
    system = model.requests[0]["messages"][0]["content"]
    assert f"ship ({skill}/SKILL.md): Cut a release" in system
    assert "The steps" not in system and "Not trusted" not in system
    steps, more, *refused = model.results()
    assert "The steps" in steps and more == "1\tdetails"
    assert ["needs approval" in result for result in refused] == [True, True]
