import pytest

from tests.support.engine import Person
from tests.support.model import call
from ttyl.approvals import ChoiceAsk

OPTIONS = [{"label": "SQLite", "description": "One file"}, {"label": "Postgres"}]


def test_the_plan_is_an_event(ttyl, model):
    steps = [{"text": "Look", "status": "done"}, {"text": "Fix", "status": "in_progress"}]
    model.script(call("plan", steps=steps), call("plan", steps=[{"text": "Look", "status": "maybe"}]))
    assert [event["steps"] for event in ttyl.events("go") if event["type"] == "plan_updated"] == [steps]
    assert "1 of 2 done" in model.results()[0] and "must be one of" in model.results()[1]


def test_a_question_with_nobody_to_ask_does_not_stop_the_turn(ttyl, model):
    model.script(call("ask_user", question="Which?", options=OPTIONS))
    assert ttyl.run("go").returncode == 0
    assert "nobody to ask" in model.results()[0]


@pytest.mark.parametrize(("answer", "told"), [(("SQLite", "Postgres"), "SQLite\nPostgres"), ((), "declined")])
async def test_the_model_gets_the_answer(kit, answer, told):
    person = Person(answer)
    assert told in (await kit(person).call("ask_user", question="Which?", options=OPTIONS, multiple=True)).text
    assert person.asks == [ChoiceAsk("Which?", (("SQLite", "One file"), ("Postgres", "")), True)]


@pytest.mark.parametrize("options", [[], OPTIONS[:1], OPTIONS * 2, [*OPTIONS, {"label": " "}]])
async def test_a_question_needs_real_choices(kit, options):
    assert (await kit().call("ask_user", question="Which?", options=options)).status == "failed"


def test_the_user_chooses_on_the_terminal(ttyl, model):
    model.script(call("ask_user", question="Which?", options=OPTIONS))
    pane = ttyl.pane("--no-tui", "go")
    pane.wait("your own answer")
    pane.send("2\r")
    assert pane.exit_status() == 0
    assert model.results() == ["The user answered:\nPostgres"]
