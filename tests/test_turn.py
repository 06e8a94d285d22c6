from ttyl import events as e
from ttyl.turn import TAIL_CHARACTERS, TextSegment, TurnViewModel, fold, fold_all


def output(call, text, kind="output"):
    return e.ToolOutput("exec", call, kind, text)


def outline(turn):
    return [(s.kind, s.text) if isinstance(s, TextSegment) else (s.call.tool_call_id, s.tail) for s in turn.segments]


def test_segments_keep_their_order_and_output_nests_under_its_own_call():
    turn = fold_all(
        [
            e.TurnStarted("go"),
            e.ReasoningDelta("hm"),
            e.ReasoningDelta("m"),
            e.TextDelta("Running"),
            e.ToolStarted("a", "exec", "first", at=10),
            e.ToolStarted("b", "exec", "second"),
            output("b", "b1"),
            output("a", "a1"),
            output(None, "b2"),
            output("a", "careful", "warning"),
            e.ToolFinished("a", "exec", e.ToolResult("{}"), at=12.5),
            e.TextDelta("Done"),
            e.TurnFinished("done"),
        ]
    )
    expected = [("reasoning", "hmm"), ("text", "Running"), ("a", "a1\ncareful\n"), ("b", "b1b2"), ("text", "Done")]
    assert outline(turn) == expected
    assert (turn.prompt, turn.status, turn.answer, turn.segments[2].seconds) == ("go", "done", "Done", 2.5)


def test_the_fold_leaves_its_input_alone():
    before = fold(TurnViewModel(), e.TextDelta("one"))
    fold(before, e.TextDelta(" two"))
    assert outline(before) == [("text", "one")]


def test_a_retry_voids_only_the_unfinished_reply():
    turn = fold_all(
        [e.TextDelta("whole"), e.Replied(()), e.TextDelta("torn"), e.Retrying("Cut.", 1, 0.5), e.TextDelta("again")]
    )
    assert outline(turn) == [("text", "whole"), ("warning", "Cut. Retry 1 in 0.5 s."), ("text", "again")]


def test_a_card_keeps_only_the_end_of_a_flood():
    turn = fold_all([e.ToolStarted("a", "exec", ""), *[output("a", "x" * 100_000)] * 5, output("a", "end")])
    assert turn.segments[0].tail == "x" * (TAIL_CHARACTERS - 3) + "end"


def test_a_failure_is_shown():
    assert outline(fold_all([e.TurnFinished("failed", "No key.")])) == [("error", "No key.")]
