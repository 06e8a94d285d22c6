import shutil

import pytest

from tests.support.model import call
from ttyl.conversation import Conversation, stored_conversations
from ttyl.errors import TtylError
from ttyl.tools.changes import Undo, conversation_diff, undo_last_turn


async def put(engine, path, content):
    await engine.call("read", path=path)
    assert (await engine.call("write", path=path, content=content)).status == "ok"


def test_diff_and_undo_work_after_a_resume(ttyl, model, tree, workspace):
    tree({"a": b"one\r\n"})
    model.script(
        call("read", path="a"),
        call("edit", path="a", old_string="one", new_string="two"),
        call("edit", path="a", old_string="two", new_string="three"),
        call("write", path="b", content="new\n"),
    )
    ttyl.run("--yes", "change them")
    conversation = Conversation.open(stored_conversations()[0].id)
    assert conversation_diff(conversation) == (
        "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-one\r\n+three\r\n--- /dev/null\n+++ b/b\n@@ -0,0 +1 @@\n+new\n"
    )
    assert conversation.files_dir.stat().st_mode & 0o077 == 0
    assert undo_last_turn(conversation) == Undo("change them", ["a", "b"], [])
    assert (workspace / "a").read_bytes() == b"one\r\n" and not (workspace / "b").exists()
    conversation.close()
    with pytest.raises(TtylError, match="no turn"):
        undo_last_turn(Conversation.open(conversation.id, read_only=True))


async def test_undo_goes_back_one_turn_at_a_time(kit, workspace):
    engine = kit()
    await put(engine, "a", "1\n")
    engine.begin_turn("second")
    await put(engine, "a", "2\n")
    conversation = engine.bench.conversation
    assert undo_last_turn(conversation).prompt == "second"
    assert (workspace / "a").read_text() == "1\n" and conversation_diff(conversation).endswith("+1\n")
    undo_last_turn(conversation)
    assert not (workspace / "a").exists() and conversation_diff(conversation) == ""


async def test_undo_never_overwrites_what_the_user_did(kit, tree, workspace):
    tree(dict.fromkeys(["after", "between", "deleted", "linked", "untouched"], "0\n"))
    engine = kit()
    for name in ("after", "between", "created", "deleted", "linked", "untouched"):
        await put(engine, name, "1\n")
    tree({"after": "mine\n", "between": "mine\n", "created": "mine\n", "other": "1\n"})
    await put(engine, "between", "mine\n2\n")
    (workspace / "deleted").unlink()
    (workspace / "linked").unlink()
    (workspace / "linked").symlink_to("other")
    assert "+mine" not in conversation_diff(engine.bench.conversation)
    undo = undo_last_turn(engine.bench.conversation)
    assert (undo.restored, undo.kept) == (["untouched"], ["after", "between", "created", "deleted", "linked"])
    assert {path.name: path.read_text() for path in workspace.iterdir()} == {
        **dict.fromkeys(["after", "between", "created"], "mine\n"),
        **{"linked": "1\n", "other": "1\n", "untouched": "0\n"},
    }


async def test_a_file_whose_copy_is_gone_is_kept(kit, tree, workspace):
    tree({"a": "0\n"})
    engine = kit()
    await put(engine, "a", "1\n")
    shutil.rmtree(engine.bench.conversation.files_dir)
    assert "no copy" in conversation_diff(engine.bench.conversation)
    assert undo_last_turn(engine.bench.conversation).kept == ["a"]
    assert (workspace / "a").read_text() == "1\n"
