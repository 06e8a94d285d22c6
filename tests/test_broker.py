import asyncio

from tests.support.engine import Person, eventually
from ttyl.approvals import Approval, Broker, PermissionAsk, PromptAsk, Reply

PERMISSION = PermissionAsk("Run?", "ls")


def prompt(text):
    return PromptAsk("cmd", "/", text, "", "line")


async def test_with_nobody_to_ask_there_is_no_answer():
    assert await Broker().approve(PERMISSION) is None


async def test_asks_of_every_kind_queue_in_order_and_a_withdrawn_one_makes_way():
    person = Person()
    broker = Broker(person)
    first, second, third, fourth = (
        asyncio.ensure_future(ask)
        for ask in (broker.reply(prompt("1")), broker.approve(PERMISSION), *map(broker.reply, map(prompt, "34")))
    )
    await eventually(lambda: person.asks)
    assert person.asks == [prompt("1")]
    third.cancel()
    first.cancel()
    await eventually(lambda: person.withdrawn)
    person.answers += [Approval(True), Reply("answer", "four")]
    assert await asyncio.gather(second, fourth) == [Approval(True), Reply("answer", "four")]
    assert person.asks == [prompt("1"), PERMISSION, prompt("4")]


def test_an_answer_does_not_show_in_a_traceback():
    assert "hunter2" not in repr(Reply("answer", "hunter2"))
