import os
import random
import re

import pytest

from ttyl.tools.fuzzy import Ranker
from ttyl.tools.mentions import PathIndex, attachments, mention

FILES = [
    *("README.md", ".env", "build/main.o", "docs/guide/main.md", "docs/café.md", "tests/test_main.py"),
    *("src/main.py", "src/domain.py", "src/maintenance/run.py"),
    *("src/user_controller.py", "src/UserCard.tsx", "src/pursuit/scroll.py"),
]


@pytest.fixture
def index(tree, workspace):
    tree(dict.fromkeys(FILES, "") | {".gitignore": "build\n"})
    loaded = PathIndex(workspace)
    assert loaded.complete("main") == []
    loaded.load()
    return loaded


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("main", ["src/main.py", "docs/guide/main.md", "src/maintenance/"]),
        ("readme", ["README.md"]),
        ("usrctl", ["src/user_controller.py"]),
        ("ucard", ["src/UserCard.tsx"]),
        ("dgm", ["docs/guide/main.md"]),
        ("CAFÉ", ["docs/café.md"]),
        ("./docs/", ["docs/guide/", "docs/café.md", "docs/guide/main.md"]),
        ("", ["README.md", "docs/", "src/", "tests/", ".gitignore"]),
    ],
)
def test_the_likeliest_path_comes_first(index, query, first):
    assert index.complete(query, len(first)) == first


def test_ignored_and_credentials_files_are_not_offered(index):
    assert index.complete("main.o") == index.complete(".env") == []


def test_exactly_the_paths_that_hold_the_letters_in_order_match():
    chance = random.Random(6)
    paths = {"".join(chance.choices("abcé/.", k=chance.randrange(1, 12))) + "x" for _ in range(300)}
    ranker, query = Ranker(paths), ""
    for _ in range(150):
        query = query[: chance.randrange(len(query) + 2)] + chance.choice("abcé/.z")
        expected = {path for path in paths if re.search(".*".join(map(re.escape, query)), path)}
        assert set(ranker.best(query, 1000)) == expected


async def test_a_mentioned_file_is_attached_and_counts_as_read(kit, tree):
    tree({"a.py": "one\ntwo\nthree\n", "my notes": "note\n", "pkg/b": "", "example.com": "no"})
    engine = kit()
    text = f"Fix @a.py, see ({mention('my notes')}) and @pkg/ @a.py:2-2. @property me@example.com @a.py"
    assert attachments(text, engine.bench).split("\n\n") == [
        '<file path="a.py">\n1\tone\n2\ttwo\n3\tthree\n</file>',
        '<file path="my notes">\n1\tnote\n</file>',
        '<file path="pkg">\npkg/b\n</file>',
        '<file path="a.py">\n2\ttwo\n[Lines 2-2 of 3. Go on with offset 3.]\n</file>',
    ]
    assert (await engine.call("edit", path="a.py", old_string="one", new_string="1")).status == "ok"
    assert attachments("no mention @" + "x" * 5000 + " @x" + ":1" * 100, engine.bench) == ""


async def test_what_cannot_be_attached_is_named_with_the_reason(kit, tree, workspace):
    tree({".env": "KEY=hunter2", "bin": bytes(range(256))} | {f"big{n}": ("x" * 99 + "\n") * 2000 for n in range(9)})
    os.symlink(".env", workspace / "innocent")
    os.mkfifo(workspace / "fifo")
    bench = kit().bench
    attached = attachments("@.env @innocent @bin @fifo", bench)
    assert attached.count("Not attached") == 3 and "hunter2" not in attached
    attached = attachments(" ".join(f"@big{n}" for n in range(9)), bench)
    assert len(attached) < 200_000 and "the message is full" in attached


def test_a_mention_reaches_the_model_unless_reading_it_would_ask(ttyl, model, tree):
    tree({"near": "NEAR", "../far": "FAR AWAY"})
    ttyl.run("Compare @near with @../far")
    assert "1\\tNEAR" in model.everything_sent and "FAR AWAY" not in model.everything_sent
