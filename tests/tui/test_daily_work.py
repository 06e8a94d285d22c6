"""The input, the slash commands and a whole piece of work, in the installed app in a real PTY."""

import base64
import json
import re

from tests.support.app import PLACEHOLDER, allow, finish, leave, open_app, say
from tests.support.model import Say, call, run
from tests.support.terminal import DOWN, ENTER, ESC, TAB, UP, ctrl, until

BROKEN = "def add(a, b):\r\n    return a - b\r\n"


def last_message(model):
    return until(lambda: model.requests)[-1]["messages"][-1]["content"]


def clipboard(pane):
    def copies():
        assert pane.text
        return re.findall(rb"\x1b\]52;c;([^\a]*)\a", pane.raw)

    return base64.b64decode(until(copies)[-1]).decode()


def test_fixing_a_failing_test_then_resuming_and_undoing(ttyl, model, workspace):
    (workspace / "calc.py").write_bytes(BROKEN.encode())
    (workspace / "check.py").write_text("from calc import add\nassert add(2, 2) == 4\nprint('all', 'good')\n")
    model.script(
        call("search", pattern="def add"),
        call("read", path="calc.py"),
        call("edit", path="calc.py", old_string="a - b", new_string="a + b"),
        run("python -B check.py"),
        "The sign was wrong.",
    )
    pane = open_app(ttyl)
    say(pane, "fix the failing test")
    pane.wait(re.compile(r"-     return a - b.*\+     return a \+ b.*Allow once", re.DOTALL))
    allow(pane)
    pane.wait("Run this command?")
    allow(pane)
    finish(pane, "The sign was wrong.")
    assert "calc.py:1" in model.results()[0] and "all good" in pane.text
    assert (workspace / "calc.py").read_bytes() == BROKEN.replace("-", "+").encode()
    leave(pane)

    pane = open_app(ttyl, "--resume", pane.wait(re.compile(r"ttyl --resume (\w+)"))[1])
    pane.wait(re.compile(r"all good.*The sign was wrong", re.DOTALL))
    say(pane, "/diff")
    pane.wait(re.compile(r"What this conversation changed.*\+     return a \+ b", re.DOTALL))
    pane.send("q")
    pane.wait(PLACEHOLDER)
    say(pane, "/undo")
    pane.wait("restored calc.py")
    pane.wait("│ ❯ fix the failing test")
    assert (workspace / "calc.py").read_bytes() == BROKEN.encode()
    pane.wait_gone("The sign was wrong")


def test_several_lines_and_a_paste_that_never_sends(ttyl, model):
    pane = open_app(ttyl)
    pane.send("one" + ctrl("j") + "twx\x7fo\\" + ENTER)
    pane.paste("\x1b[31mthree\x1b[0m\r\x1b\rfour\r")
    pane.wait("four")
    pane.send("not\rbracketed")
    pane.wait("bracketed")
    assert model.requests == []
    pane.send(ENTER)
    assert last_message(model) == "one\ntwo\nthree\n\nfour\nnot\nbracketed"


def test_a_large_paste_is_a_label_and_arrives_whole_and_a_huge_one_is_refused(ttyl, model):
    text = "\n".join(f"line {number} ünï" for number in range(60_000))
    pane = open_app(ttyl)
    pane.paste("x" * (11 << 20))
    pane.wait("at most 10 MiB")
    pane.paste(text)
    pane.wait("[paste 1: 60,000 lines")
    pane.send(ENTER)
    assert last_message(model) == text


def test_history_lasts_between_runs_and_can_be_searched(ttyl):
    pane = open_app(ttyl)
    for text in ("!echo apples", "!echo pears"):
        say(pane, text)
        finish(pane, "│ " + text[6:])
    leave(pane)
    pane = open_app(ttyl)
    pane.send(ctrl("r"))
    pane.wait("Earlier messages")
    pane.send("app" + ENTER)
    pane.wait("❯ !echo apples")
    pane.wait_gone("Earlier messages")
    pane.send(UP)
    pane.wait("❯ !echo pears")
    pane.send(DOWN)
    pane.wait("❯ !echo apples")


def test_the_draft_goes_through_the_editor(ttyl):
    ttyl.env["EDITOR"] = "perl -pi -e s/rough/polished/"
    pane = open_app(ttyl)
    pane.send("a rough draft")
    pane.wait("rough draft")
    pane.send(ctrl("g"))
    pane.wait("❯ a polished draft")


def test_a_path_completes_and_its_file_is_attached(ttyl, model, workspace):
    (workspace / "src").mkdir()
    (workspace / "src/payment_gateway.py").write_text("FEE = 42\n")
    pane = open_app(ttyl)
    pane.send("explain @pygate")
    pane.wait("❯ @src/payment_gateway.py")
    pane.send(TAB)
    pane.wait("explain @src/payment_gateway.py")
    pane.send(ENTER)
    assert "FEE = 42" in last_message(model)


def test_commands_complete_and_a_prompt_file_is_one(ttyl, model):
    (ttyl.config_dir / "commands").mkdir(parents=True)
    (ttyl.config_dir / "commands/review.md").write_text("Review $ARGUMENTS with care.")
    pane = open_app(ttyl)
    pane.send("/rev")
    pane.wait("❯ /review")
    pane.send(TAB + "the parser" + ENTER)
    assert last_message(model).strip() == "Review the parser with care."
    finish(pane, "  ok")
    say(pane, "/nonsense")
    pane.wait("There is no command /nonsense")
    say(pane, "/etc/hosts is broken")
    until(lambda: last_message(model) == "/etc/hosts is broken")


def test_the_palette_and_the_help(ttyl):
    pane = open_app(ttyl)
    pane.send(ctrl("p"))
    pane.wait("Commands")
    pane.send("keys and" + ENTER)
    pane.wait("edit the draft in $EDITOR")


def test_switching_provider_and_compacting(ttyl, model):
    ttyl.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy"}
    model.script("first answer", Say("second answer", input_tokens=100_000), "THE SUMMARY")
    pane = open_app(ttyl)
    say(pane, "hello")
    finish(pane, "first answer")
    say(pane, "/model anthropic:claude-sonnet-4-5")
    pane.wait("The model is now anthropic")
    say(pane, "again")
    pane.wait("50% context · $0.30")
    assert model.seen[1][1] == "/v1/messages" and "first answer" in json.dumps(model.requests[1])
    say(pane, "/compact keep the names")
    finish(pane, "was summarised")
    assert "keep the names" in json.dumps(model.requests[2])
    pane.wait(" 0% context")


def test_clear_resume_and_export(ttyl, model, workspace):
    model.script("about apples", "about pears")
    pane = open_app(ttyl)
    for fruit in ("apples", "pears"):
        say(pane, f"tell me of {fruit}")
        finish(pane, f"about {fruit}")
        say(pane, "/clear")
        pane.wait_gone(fruit)
    assert "apples" not in json.dumps(model.requests[1])
    say(pane, "/resume")
    pane.wait("Resume a conversation")
    pane.send("appl" + ENTER)
    pane.wait("about apples")
    say(pane, "/export out.md")
    pane.wait("Wrote 1 turn")
    assert "about apples" in (workspace / "out.md").read_text()


def test_the_transcript_can_be_searched(ttyl, model):
    model.script("\n\n".join(["the needle is here", *["hay"] * 200, "the end"]))
    pane = open_app(ttyl)
    say(pane, "go")
    finish(pane, "the end")
    pane.send(ctrl("f"))
    pane.wait("Search the conversation")
    pane.send("Needle" + ENTER)
    pane.wait("the needle is here")


def test_copies_have_no_borders_and_no_added_line_breaks(ttyl, model):
    long_line = "result = " + " + ".join(["a_long_name"] * 20)
    model.script(f"Try this:\n\n```python\n{long_line}\n  indented\n```")
    pane = open_app(ttyl)
    say(pane, "go")
    finish(pane, "indented")
    rows = pane.text.split("\n")
    first, last = (next(number for number, row in enumerate(rows, 1) if word in row) for word in ("result", "indented"))
    pane.send(f"\x1b[<0;2;{first}M\x1b[<32;90;{last}M\x1b[<0;90;{last}m")
    assert clipboard(pane) == f"{long_line}\n  indented"
    pane.raw.clear()
    say(pane, "/copy")
    pane.wait("esc close")
    pane.send(DOWN + ENTER)
    assert clipboard(pane) == f"{long_line}\n  indented"


def test_a_theme_is_remembered_and_no_color_is_honoured(ttyl):
    ttyl.env["COLORTERM"] = "truecolor"
    pane = open_app(ttyl)
    say(pane, "/theme")
    pane.wait("ttyl-light")
    pane.send("ttyl-l" + ENTER)
    until(lambda: pane.text and b"48;2;252;252;250" in pane.raw)
    pane.send(ESC)
    leave(pane)
    assert b"48;2;252;252;250" in open_app(ttyl).raw
    ttyl.env["NO_COLOR"] = "1"
    pane = open_app(ttyl)
    say(pane, r"!printf '\033[31mred-%s' 1")
    finish(pane, "red-1")
    assert all(red == green == blue for red, green, blue in re.findall(rb"[34]8;2;(\d+);(\d+);(\d+)", pane.raw))
