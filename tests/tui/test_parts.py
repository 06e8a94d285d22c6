"""The app's parts, in this process."""

import gc
import random
import sys
import weakref

import pytest
from textual import events

from tests.support.app import PLACEHOLDER, app_in, finish, say
from ttyl.approvals import PermissionAsk
from ttyl.events import ToolOutput
from ttyl.styles.themes import DARK, Palette
from ttyl.surfaces.tui.app import run_app
from ttyl.surfaces.tui.outputs import TextOutput
from ttyl.surfaces.tui.terminal_io import PasteParser
from ttyl.widgets.block_view import BlockView
from ttyl.widgets.blocks import diff_blocks, markdown_blocks
from ttyl.widgets.keys import encode
from ttyl.widgets.permission_dialog import PermissionDialog
from ttyl.widgets.pieces import split
from ttyl.widgets.viewer import OutputView

PALETTE = Palette.of(DARK.to_color_system().generate())
MARKDOWN_BITS = [
    *("text ", "\n", "\n\n", "```", "```python\n", "~~~\n", "- item\n", "1. one\n", "> ", "# ", "    ", "| a | b |\n"),
    *(
        "|---|--:|\n",
        "**",
        "`",
        "[x](y)",
        "<b>",
        "[bold]",
        "日本語",
        "👩‍👩‍👧",
        "\t",
        "\x1b[2J",
        "&#27;",
        "x" * 300,
        "row\n" * 45,
    ),
]


def random_markdown(dice):
    return "".join(dice.choices(MARKDOWN_BITS, k=dice.randrange(1, 60)))


def drawn(text, width=60):
    return [row.strip.text.rstrip() for block in markdown_blocks(text) for row in block.draw(width, PALETTE)]


@pytest.mark.parametrize("crash", [False, True])
async def test_a_chunk_between_turns_leaves_the_frame_alone_and_the_sink_comes_back(ttyl, workspace, capfd, crash):
    app, frames = app_in(workspace, "--model", "ollama:none"), []

    def fail():
        a_secret = "".join(["hunter", "2"])
        raise RuntimeError(len(a_secret))

    async def pilot(pilot):
        await app.ready.wait()
        await pilot.pause()
        frames.append(app.export_screenshot())
        app.channel.emit(ToolOutput("exec", None, "output", "between turns"))
        await pilot.pause()
        frames.append(app.export_screenshot())
        app.call_later(fail) if crash else app.exit(0)

    assert await run_app(app, headless=True, auto_pilot=pilot) == crash
    app.channel.emit(ToolOutput("exec", None, "output", "after exit"))
    assert frames[0] == frames[1]
    assert capfd.readouterr() == ("after exit", "")


async def test_a_closed_dialog_is_freed(ttyl, workspace):
    app = app_in(workspace, "--model", "ollama:none")

    async def pilot(pilot):
        await app.ready.wait()
        for _ in range(4):
            await app.push_screen(PermissionDialog(PermissionAsk("Run this command?", "make")))
            await pilot.pause()
            views.append(weakref.ref(app.screen.query_one(BlockView)))
            await pilot.press("n")
            await pilot.pause()
        gc.collect()
        alive.extend(view() for view in views[1:-1])  # Textual may still point at the first and the last
        app.exit()

    views, alive = [], []
    await run_app(app, headless=True, auto_pilot=pilot)
    assert alive == [None, None]


def test_logs_warnings_and_helpers_stay_off_the_frame(ttyl, workspace):
    (workspace / "noisy.py").write_text(
        "import logging, os, threading, time, warnings\n"
        "from ttyl.cli import main\n"
        "def noise():\n"
        "    while not os.path.exists('go'): time.sleep(0.01)\n"
        "    logging.error('NOISE'); warnings.warn('NOISE'); print('NOISE'); os.system('echo NOISE >&2; touch done')\n"
        "threading.Thread(target=noise, daemon=True).start()\n"
        "main()\n"
    )
    pane = ttyl.pane("noisy.py", program=sys.executable)
    pane.wait(PLACEHOLDER)
    say(pane, "!touch go; until [ -e done ]; do sleep 0.02; done")
    finish(pane, "exit 0")
    assert b"NOISE" not in pane.raw


@pytest.mark.parametrize("seed", range(4))
def test_markdown_in_pieces_loses_nothing_and_fits(seed):
    dice = random.Random(seed)
    for _ in range(40):
        text, width = random_markdown(dice), dice.choice([8, 20, 80])
        assert "".join(piece.source for piece in split(text)) == text
        for row in (row for block in markdown_blocks(text) for row in block.draw(width, PALETTE)):
            assert "\x1b" not in row.strip.text and "\n" not in row.strip.text
            assert row.strip.cell_length <= width or width < 80  # deep nesting cannot fit a narrow screen


def test_a_streamed_answer_is_cut_as_a_whole_one_is():
    text = "Intro\n\n```python\n" + "x = 1\n\n" * 70 + "```\n\n| a | b |\n|--|--|\n" + "| 1 | 2 |\n" * 90 + "\nEnd"
    pieces = split("")
    for end in range(7, len(text) + 7, 7):
        pieces[-1:] = split(text[:end], pieces[-1])
    assert pieces == split(text)
    assert max(piece.source.count("\n") for piece in pieces) <= 42
    rows = drawn(text)
    assert rows.count("   x = 1") == 70 and rows.count("  1  │ 2") == 90


def test_leaving_out_a_diff_s_header_hides_no_change():
    changes = "@@ -1,2 +1,2 @@\n--- a comment\n-DROP TABLE a;\n+++ b\n+SELECT 1;"
    blocks = diff_blocks(f"--- a/q.sql\n+++ b/q.sql\n{changes}\n", headers=False)
    assert "\n".join(block.text for block in blocks) == changes


def test_markup_and_html_are_only_text():
    assert drawn("[red]a[/red] <b>b</b> [c](https://d.example)") == [
        "",
        "  [red]a[/red] <b>b</b> c (https://d.example)",
    ]


def test_a_table_too_wide_for_columns_keeps_every_cell():
    table = "".join(f"| h{n} " for n in range(30)) + "|\n" + "|-" * 30 + "|\n" + "".join(f"| v{n} " for n in range(30))
    assert all(f"h{n}: v{n}" in " ".join(" ".join(drawn(table)).split()) for n in range(30))


@pytest.mark.parametrize("seed", range(4))
def test_output_has_the_same_lines_forwards_and_backwards(seed):
    dice = random.Random(seed)
    data = "".join(dice.choice("é日x") * dice.choice([0, 5, 1365, 4095, 4096, 9000]) + "\n" for _ in range(30)).encode()
    view, forwards = OutputView(TextOutput(data)), [0]
    while forwards[-1] < len(data):
        forwards.append(view.key_after(forwards[-1]))
    assert [view.key_before(key) for key in forwards[1:]] == forwards[:-1]
    assert "".join(view.block_at(key).text for key in forwards[:-1]) == data.decode().replace("\n", "")


@pytest.mark.parametrize("cut", range(4, 24))
def test_a_paste_is_one_event_wherever_the_reads_end(cut):
    data, parser = "a\x1b[200~b\r\x1b[31mc\x1b[201~d", PasteParser()
    seen = [event for part in (data[:cut], data[cut:]) if part for event in parser.feed(part)]
    assert [getattr(event, "key", None) or event.text for event in seen] == ["a", "b\r\x1b[31mc", "d"]


@pytest.mark.parametrize(
    "sent",
    [*"aZ é\r\t\x7f\x01\x03\x1a\x1c\x1f", "\x1b[A", "\x1b[1;5C", "\x1b[3~", "\x1b[6~", "\x1bOP", "\x1b[21~", "\x1b[Z"],
    ids=repr,
)
def test_a_key_reaches_the_program_as_the_terminal_sent_it(sent):
    (event,) = PasteParser().feed(sent)
    assert isinstance(event, events.Key) and encode(event, application_keys=False) == sent
