import os

import pytest

from tests.support.model import call


def system_prompt(ttyl, model, *arguments):
    done = ttyl.run(*arguments, "hello")
    assert done.returncode == 0, done.stderr
    return model.requests[-1]["messages"][0]["content"], done.stderr


def test_it_is_the_same_for_every_request(ttyl, model):
    model.script(call("write", path="a", content="x"))
    prompt, _ = system_prompt(ttyl, model, "--yes")
    system_prompt(ttyl, model, "--continue")
    assert [request["messages"][0]["content"] for request in model.requests] == [prompt] * 3
    assert "Never ask for a password" in prompt and "sudo" in prompt and str(ttyl.workspace) in prompt


def test_it_says_when_plan_mode_is_on(ttyl, model):
    assert "Plan mode is on" in system_prompt(ttyl, model, "--mode", "plan")[0]
    assert "Plan mode is on" not in system_prompt(ttyl, model)[0]


def test_instructions_come_from_the_user_and_then_the_root_down(ttyl, model, workspace):
    ttyl.configure("")
    ttyl.workspace = workspace / "part"
    for folder in (".git", "part", "other"):
        (workspace / folder).mkdir()
    files = [ttyl.config_dir / "AGENTS.md", workspace / "AGENTS.md", workspace / "part/CLAUDE.md"]
    for number, file in enumerate([*files, workspace / "../AGENTS.md", workspace / "other/AGENTS.md"]):
        file.write_text(f"RULE{number}")
    os.symlink("AGENTS.md", workspace / "CLAUDE.md")
    prompt, _ = system_prompt(ttyl, model)
    assert [line for line in prompt.splitlines() if "RULE" in line] == ["RULE0", "RULE1", "RULE2"]


@pytest.mark.parametrize("content", [b"\xef\xbb\xbfone\r\ntwo\r\n", b"one\rtwo"])
def test_how_the_file_was_saved_makes_no_difference(ttyl, model, workspace, content):
    (workspace / "AGENTS.md").write_bytes(content)
    assert system_prompt(ttyl, model)[0].endswith('AGENTS.md">\none\ntwo\n</file>')


def test_a_long_file_is_cut_and_does_not_crowd_out_the_others(ttyl, model, workspace):
    (workspace / "AGENTS.md").write_text("§" * 100_000)
    (workspace / "CLAUDE.md").write_text("SHORT")
    prompt, stderr = system_prompt(ttyl, model)
    assert prompt.count("§") == 64_000 - len("SHORT") and "SHORT" in prompt
    assert "AGENTS.md is cut short" in stderr


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (os.mkfifo, "not a regular file"),
        (lambda path: path.write_text("PRIVATE words", "utf-16"), "not UTF-8"),
        (lambda path: path.symlink_to("../diary.md"), "links to"),
        (lambda path: path.symlink_to(".env"), "links to"),
    ],
)
def test_a_file_that_cannot_be_used_is_left_out_with_a_warning(ttyl, model, workspace, make, cause):
    for name in ("../diary.md", ".env"):
        (workspace / name).write_text("PRIVATE")
    make(workspace / "AGENTS.md")
    prompt, stderr = system_prompt(ttyl, model)
    assert "<file" not in prompt and cause in stderr
