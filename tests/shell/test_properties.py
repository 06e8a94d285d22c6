"""Seeded: how output is split into reads changes nothing, and no output can crash or stall its readers."""

import random
import re
from types import SimpleNamespace

import pytest

from ttyl.config import ExecSettings
from ttyl.shell import shapes
from ttyl.shell.capture import Capture
from ttyl.shell.clip import Clip, Merger
from ttyl.shell.modes import Modes
from ttyl.shell.probe import Signals
from ttyl.shell.secrets import MASK, Redactor, Vault
from ttyl.shell.summary import CommandResult
from ttyl.shell.terminal import Terminal
from ttyl.shell.view import View
from ttyl.shell.waits import find_wait
from ttyl.text import plain, visible

SECRETS = ["hunter2", "hunter22!", "ababac", "pä ss語"]
WORDS = ["ab", "hun", "x", " ", "語", "é", "Password: ", "Go? [y/N] ", "? Name ", "❯ ", "50%", "\n", "\r", "\r\n"]
SEQUENCES = ["\x1b[31m", "\x1b[0m", "\x1b[K", "\x1b[2K", "\x1b[?25l", "\x1b[?25h", "\x1b]0;t\x07", "\x1b[1G"]
HOSTILE = ["\x1b", "\x1b[", "\x1b]", "\b", "\0", "\x9b", "\x1b[?1049h", "\x1b[?1049l", "\x1b[A", "[", "(", "2J", "\x07"]


def output(rng, pieces, longest=30):
    return "".join(rng.choices(pieces, k=rng.randrange(longest))).encode()


def split(rng, data):
    cuts = sorted(rng.sample(range(len(data) + 1), rng.choice([1, 2, len(data)]) % (len(data) + 1)))
    return [data[start:end] for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True)]


def vault_of(secrets, **options):
    vault = Vault()
    for secret in secrets:
        vault.add(secret, **options)
    return vault


def redacted(vault, reads):
    redactor = Redactor(vault)
    return b"".join(map(redactor.feed, reads)) + redactor.flush()


def digest(reads, modes):
    """The result, the live text and the wait that these reads lead to."""
    vault, live, result = vault_of(SECRETS), [], CommandResult("")
    capture = Capture(vault, ExecSettings(clip_bytes=60), lambda _, text: live.append(text))
    capture.log.problem = "none is kept"
    terminal = Terminal(SimpleNamespace(pty=True, write=len), vault, (40, 10), lambda: None)
    terminal.modes = lambda: modes
    for data in reads:
        terminal.feed(capture.feed("stdout", data), through_terminal=True)
    waits = [find_wait(Signals(interest, modes), terminal.view(), 1) for interest in ("needs", "accepts", "unknown")]
    capture.close()
    capture.report(result)
    return result, "".join(live), waits


@pytest.mark.parametrize("modes", [Modes(), Modes(by_line=False, echo=False)], ids=["lines", "raw"])
def test_splitting_changes_neither_result_nor_prompt(modes):
    rng = random.Random(1)
    for _ in range(600):
        data = output(rng, WORDS + SEQUENCES + SECRETS) + rng.choice([b"", b"\xff"]) + b"> "
        reads = split(rng, data)
        assert digest(reads, modes) == digest([data], modes), reads


@pytest.mark.parametrize("redrawn", [False, True])
def test_splitting_does_not_change_the_redaction(redrawn):
    rng, vault = random.Random(2), vault_of(SECRETS, redrawn=redrawn)
    for _ in range(3000):
        data = output(rng, [*WORDS, *SEQUENCES, *HOSTILE, *SECRETS, "ter2", "abac", "hunt"])
        whole = redacted(vault, [data])
        assert redacted(vault, split(rng, data)) == whole, data
        assert not any(secret.encode() in whole for secret in SECRETS), data


def test_colours_inside_a_secret_do_not_hide_it():
    rng, vault = random.Random(3), vault_of(SECRETS)
    for secret in SECRETS * 50:
        coloured = "".join(character + rng.choice(["", "\x1b[01;31m\x1b[K", "\x1b[m"]) for character in secret)
        assert plain(redacted(vault, split(rng, f"<{coloured}>".encode())).decode()) == f"<{MASK}>"


def test_splitting_does_not_change_the_clipping_of_a_flood():
    rng = random.Random(4)
    for pieces in (WORDS, ["語", "\r"], ["語"]):
        data = (output(rng, pieces, 300) + b"x") * 8000
        whole, pieced = Clip(1000), Clip(1000)
        whole.feed(data)
        for start in range(0, len(data), size := rng.randrange(1000, 90_000)):
            pieced.feed(data[start : start + size])
        assert whole.text() == pieced.text() and "\ufffd" not in whole.text()[0]


def test_a_pipe_s_text_survives_whatever_the_terminal_is_drawing():
    drawing = b"\x1b[?1049h\x1b[5;5Hbox\x1b[?1049l\x1b[23;0;0t"
    for cut in range(len(drawing) + 1):
        merger, clip = Merger(), Clip(100)
        for source, data in ((1, drawing[:cut]), (2, b"chosen"), (1, drawing[cut:])):
            clip.feed(merger.feed(source, data, final=False))
        assert clip.text() == ("chosen", 0)


def read_every_way(text):
    line = text.rpartition("\n")[2]
    for judge in (shapes.shape_of, shapes.yes_no, shapes.is_secret_prompt, shapes.is_question, shapes.offers_choice):
        judge(line)
    for full_screen in (False, True):
        view = View(text[-8192:], line[-8192:], full_screen, cursor_hidden=True)
        assert len(find_wait(Signals("needs", Modes(False, False)), view, 1).prompt) < 700


def test_no_control_sequence_survives_cleaning():
    rng = random.Random(5)
    for _ in range(4000):
        text = (output(rng, WORDS + SEQUENCES + HOSTILE) + rng.randbytes(3)).decode(errors="surrogateescape")
        without_colour = re.sub(r"\x1b\[[0-9;:]*m", "", plain(text, keep_colour=True))
        for cleaned in (plain(text), without_colour, visible(text)):
            assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", cleaned), text
        read_every_way(plain(text))


@pytest.mark.parametrize(
    "unit",
    ["a", " ", "\x1b", "\x1b[", "\x1b[1;", "\x1b]", "\x1b[?1049h", "\x1b[m", "h\x1b[m", "a\b", "\r", "(", "[a/", "auth",
     "press ", "ab", "│ ", "?\n"],
)  # fmt: skip
def test_a_long_run_of_one_thing_takes_linear_time(unit):
    """Quadratic work on this much would outlast the suite's time limit many times over."""
    text = unit * (600_000 // len(unit))
    assert len(plain(text)) <= len(plain(text, keep_colour=True)) <= len(text)
    assert vault_of(SECRETS).redact(text) == text
    read_every_way(text)
