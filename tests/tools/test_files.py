import asyncio
import base64
import os
import random
import subprocess
import threading

import pytest

from tests.support.engine import Person, eventually
from tests.support.model import call
from tests.support.parts import need
from ttyl.approvals import Approval
from ttyl.config import Config, PermissionSettings
from ttyl.events import FileChanged
from ttyl.tools import changes, diffs
from ttyl.tools.diffs import unified_diff

BOM = b"\xef\xbb\xbf"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)


async def edit(engine, path, old, new, **more):
    await engine.call("read", path=path)
    return await engine.call("edit", path=path, old_string=old, new_string=new, **more)


def test_the_model_searches_reads_and_edits(ttyl, model, tree, workspace):
    tree({"src/sum.py": "def add(a, b):\n    return a - b\n"})
    model.script(
        call("list"),
        call("search", pattern="def add"),
        call("read", path="src/sum.py"),
        call("edit", path="src/sum.py", old_string="a - b", new_string="a + b"),
        call("write", path="notes/done.md", content="fixed\n"),
    )
    done = ttyl.run("--no-tui", "--yes", "fix it")
    assert model.results() == [
        "src/sum.py",
        "src/sum.py:1:def add(a, b):",
        "1\tdef add(a, b):\n2\t    return a - b",
        "Changed src/sum.py (+1 -1).",
        "Created notes/done.md (+1 -0).",
    ]
    assert "-    return a - b\n+    return a + b\n" in done.stdout
    assert (workspace / "src/sum.py").read_text() == "def add(a, b):\n    return a + b\n"


def test_with_nobody_to_ask_nothing_is_written(ttyl, model, workspace):
    model.script(call("write", path="new/a.txt", content="x"))
    assert ttyl.run("write it").returncode == 3
    assert "--yes" in model.results()[0]
    assert not list(workspace.iterdir())


def test_an_image_reaches_the_model(ttyl, model, tree):
    tree({"shot": PNG})
    model.script(call("read", path="shot"))
    ttyl.run("look")
    assert f"data:image/png;base64,{base64.b64encode(PNG).decode()}" in model.everything_sent


async def test_read_gives_a_range_and_says_how_to_go_on(kit, tree):
    tree({"a": "".join(f"line {n}\n" for n in range(1, 3001)), "wide": ("x" * 5000 + "\n") * 100, "empty": ""})
    engine = kit()
    result = await engine.call("read", path="a", offset=10, limit=2)
    assert result.text == "10\tline 10\n11\tline 11\n[Lines 10-11 of 3000. Go on with offset 12.]"
    assert (await engine.call("read", path="a", limit=10**30)).outcome == "lines 1-2000 of 3000"
    assert "only 3,000 lines" in (await engine.call("read", path="a", offset=3001)).text
    wide = await engine.call("read", path="wide")
    assert "[… 3,000 more characters]" in wide.text and wide.outcome == "lines 1-31 of 100"
    assert (await engine.call("read", path="empty")).text == "[The file is empty.]"


@pytest.mark.parametrize("content", [b"a\nb\n", b"a\r\nb\r\n", b"a\rb\r", BOM + b"a\nb"])
async def test_read_shows_the_same_however_the_file_was_saved(kit, tree, content):
    tree({"f": content})
    assert (await kit().call("read", path="f")).text == "1\ta\n2\tb"


@pytest.mark.parametrize("tool", [{"tool": "read"}, {"tool": "write", "content": "x"}])
async def test_what_is_not_a_plain_file_is_refused_at_once(kit, workspace, tool):
    os.mkfifo(workspace / "fifo")
    os.symlink("loop", workspace / "loop")
    with open(workspace / "huge", "wb") as file:
        file.truncate(1 << 33)
    causes = {
        "fifo": "not a regular",
        "/dev/null": "not a regular",
        ".": "folder",
        "huge": "32 MiB",
        "loop": "symbolic",
    }
    for path, cause in (causes | {"a\0b": "NUL"}).items():
        result = await kit().call(**tool, path=path)
        assert result.status == "failed" and cause in result.text


async def test_read_refuses_what_the_model_cannot_take(kit, tree):
    tree({"bin": bytes(range(256)), "wide": "text\n".encode("utf-16"), "big.png": PNG + bytes(4_000_000)})
    for path, cause in {"bin": "not UTF-8", "wide": "UTF-16", "big.png": "3.75 MB", "none": "does not exist"}.items():
        assert cause in (await kit().call("read", path=path)).text


async def test_reading_is_judged_by_where_a_link_leads(kit, tree, workspace):
    tree({"../outside": "far", ".env": "KEY=1", "near": "near"})
    os.symlink("../outside", workspace / "link")
    os.symlink("near", workspace / "banned")
    engine = kit(config=Config(permissions=PermissionSettings(deny=("read(ban*)",))), yes=False)
    statuses = [(await engine.call("read", path=path)).status for path in ("link", ".env", "banned", "near")]
    assert statuses == ["refused", "refused", "denied", "ok"]


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\nc\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "x\r\ny", b"x\r\ny\r\n"),
        (b"a\rb\r", "a\nb", "x\ny", b"x\ry\r"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd\n", "a\nb\nC\nd\n", b"a\r\nb\nC\r\nd\n"),
        (b"a\nb\r\nc\n", "a\nb\nc\n", "a\nB\nc\n", b"a\nB\r\nc\n"),
        (BOM + b"a\nb\n", "a", "é", BOM + "é\nb\n".encode()),
        (b"caf\xe9 = 1\n\x0c\n", "= 1", r"= \1", b"caf\xe9 = \\1\n\x0c\n"),
    ],
)
async def test_an_edit_keeps_every_untouched_byte(kit, tree, workspace, before, old, new, after):
    tree({"f": before})
    assert (await edit(kit(), "f", old, new)).status == "ok"
    assert (workspace / "f").read_bytes() == after


async def test_write_keeps_what_the_model_cannot_see(kit, tree, workspace):
    tree({"f": BOM + b"a\r\nb\r\n", "latin": b"caf\xe9\n"})
    engine = kit()
    assert "not read it" in (await engine.call("write", path="f", content="x")).text
    for path in ("f", "latin"):
        await engine.call("read", path=path)
    await engine.call("write", path="f", content="a\nc\n")
    assert (workspace / "f").read_bytes() == BOM + b"a\r\nc\r\n"
    assert "would destroy" in (await engine.call("write", path="latin", content="caf\ufffd\nmore\n")).text


async def test_an_edit_keeps_the_mode_and_the_link(kit, tree, workspace):
    tree({"real": "a\n"})
    (workspace / "real").chmod(0o750)
    os.symlink("real", workspace / "link")
    await edit(kit(), "link", "a", "b")
    assert (workspace / "link").is_symlink() and (workspace / "real").read_text() == "b\n"
    assert (workspace / "real").stat().st_mode & 0o777 == 0o750
    assert sorted(os.listdir(workspace)) == ["link", "real"]
    (workspace / "real").chmod(0o444)
    assert "read-only" in (await edit(kit(), "real", "b", "c")).text


async def test_an_edit_must_name_one_place(kit, tree, workspace):
    tree({"f": "\tx = 1\naaa\nx = 1\n"})
    engine = kit()
    for old, cause in {"x = 1": "lines 1 and 3", "aa": "more than once", "  x =  1": "whitespace", "": "empty"}.items():
        assert cause in (await edit(engine, "f", old, "y")).text
    assert (await edit(engine, "f", "x = 1", "y", replace_all=True)).outcome == "+2 -2"
    assert (await engine.call("edit", path="f", old_string="aaa", new_string="b")).status == "ok"  # with no new read
    assert (workspace / "f").read_text() == "\ty\nb\ny\n"


async def test_a_file_that_changed_since_it_was_read_is_refused(kit, tree, workspace):
    tree({"f": "a = 1\n"})
    engine = kit()
    await engine.call("read", path="f")
    status = (workspace / "f").stat()
    tree({"f": "a = 2\n"})
    os.utime(workspace / "f", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "changed since" in (await engine.call("edit", path="f", old_string="a", new_string="b")).text
    assert (workspace / "f").read_text() == "a = 2\n"


@pytest.mark.parametrize("exists", [True, False])
async def test_a_change_while_the_dialog_is_open_is_kept(kit, tree, workspace, exists):
    tree({"f": "old\n"} if exists else {})
    person = Person(lambda ask: tree({"f": "mine\n"}) or Approval(True))
    engine = kit(person, yes=False)
    await engine.call("read", path="f")
    assert "changed while" in (await engine.call("write", path="f", content="new\n")).text
    assert person.asks[0].diff.endswith("+new\n") and person.asks[0].tool_call_id
    assert (workspace / "f").read_text() == "mine\n"


async def test_plan_mode_writes_nothing(kit, workspace):
    assert (await kit(config=Config(mode="plan")).call("write", path="f", content="x")).status == "denied"
    assert not list(workspace.iterdir())


async def test_a_cancelled_write_that_happened_is_on_record(kit, monkeypatch):
    writing, go_on, put = threading.Event(), threading.Event(), changes._put
    monkeypatch.setattr(changes, "_put", lambda *arguments: (writing.set(), go_on.wait(), put(*arguments)))
    engine = kit()
    task = asyncio.create_task(engine.call("write", path="f", content="x\n"))
    await eventually(writing.is_set)
    task.cancel()
    go_on.set()
    await asyncio.wait([task])
    assert task.cancelled() and isinstance(engine.events[-2], FileChanged)
    assert engine.events[-1].result.outcome == "+1 -0"


async def test_a_secret_in_a_file_is_neither_shown_stored_nor_lost(kit, tree, workspace, tmp_path):
    tree({"f": f"{'x' * 1990}hunter2-hunter2\nport 1\n"})
    engine = kit()
    engine.bench.runner.around.vault.add("hunter2-hunter2")
    await edit(engine, "f", "port 1", "port 2")
    await engine.call("search", pattern="x")
    assert "would replace a secret" in (await engine.call("write", path="f", content="[redacted]\n")).text
    stored = b"".join(path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file())
    assert b"port 2" in stored and b"hunter2" not in stored
    assert (workspace / "f").read_text().endswith("hunter2-hunter2\nport 2\n")


@pytest.mark.parametrize("block", [8, diffs._BLOCK])
def test_git_applies_any_diff(workspace, monkeypatch, block):
    monkeypatch.setattr(diffs, "_BLOCK", block)
    chance, expected, patch = random.Random(6), {}, ""
    for number in range(200):
        lines = [f"{chance.randrange(chance.choice([3, 500]))}\n" for _ in range(chance.choice([1, 5, 40, 400]))]
        before = "".join(lines).encode()[: chance.choice([None, -1])]
        for _ in range(chance.randrange(1, 6)):
            at = chance.randrange(len(lines) + 1)
            lines[at : at + chance.randrange(4)] = chance.choices([*lines, "new\r\n"], k=chance.randrange(4))
        after = expected[f"f{number}"] = "".join(lines).encode()[: chance.choice([None, -1])] or b"x"
        (workspace / f"f{number}").write_bytes(before)
        patch += unified_diff(f"f{number}", before, after)
    subprocess.run([need("git"), "apply", "--whitespace=nowarn"], input=patch.encode(), cwd=workspace, check=True)
    assert {name: (workspace / name).read_bytes() for name in expected} == expected
