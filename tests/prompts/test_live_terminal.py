"""A person at a running command's terminal."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from tests.support.engine import Person, eventually
from tests.support.parts import need
from ttyl.text import plain

SECRET = "tr0ub4dor-xk"


def screen(terminal):
    return plain("\n".join(terminal.image().rows))


@pytest.fixture
def attach(engine):
    @asynccontextmanager
    async def attached(command, shows, key=None, **arguments):
        tools = engine(Person())
        tools.bench.runner.around.vault.add_keys([key] if key else [])
        call = asyncio.create_task(tools.exec(command, interactive=True, **arguments))
        [running] = await eventually(lambda: tools.bench.runner.running)
        with running.terminal.attached(lambda: None):
            await eventually(lambda: shows in screen(running.terminal), shows)
            yield running.terminal, call
        assert not tools.person.asks and "tr0" not in tools.output + screen(running.terminal)

    return attached


def press(terminal, keys):
    for key in keys:
        terminal.type(key)


@pytest.mark.parametrize("prompt", ["-sp 'Unlock: '", "-p 'Unlock token: '", "-ep 'Unlock token: '"])
async def test_a_secret_typed_key_by_key_is_protected(attach, prompt):
    async with attach(f'read {prompt} r; echo "<$r> ${{#r}}"', "Unlock") as (terminal, call):
        await eventually(lambda: terminal.hides_typing)
        press(terminal, [*"wrong\x15", *SECRET, "\x1b[D", *"x\x7f\r"])
        assert "<[redacted]> 12" in (await call)["stdout"]


async def test_any_line_can_be_masked(attach):
    async with attach('read -p "Value: " r; echo "<$r>"', "Value") as (terminal, call):
        terminal.masked = True
        terminal.paste(SECRET + "\n")
        assert "<[redacted]>" in (await call)["stdout"] and not terminal.masked


async def test_a_secret_whose_prompt_expired_mid_typing_is_dropped(attach, workspace):
    command = (
        "stty -echo; printf 'Password: '; until [ -e go ]; do sleep 0.02; done; stty echo; echo; read -p 'Name: ' r"
    )
    async with attach(command + '; echo "<$r>"', "Password") as (terminal, call):
        press(terminal, SECRET[:6])
        (workspace / "go").touch()
        await eventually(lambda: "Name:" in screen(terminal))
        press(terminal, SECRET[6:] + "\rbob\r")
        assert "<bob>" in (await call)["stdout"]


async def test_a_hidden_line_behind_a_relay_is_protected(attach):
    need("script")
    command = """SHELL=$BASH script -qc 'read -sp "Code " r; echo "<$r>"' /dev/null"""
    async with attach(command, "Code") as (terminal, call):
        await eventually(lambda: terminal.hides_typing)
        press(terminal, SECRET + "\r")
        assert "<[redacted]>" in (await call)["stdout"]


async def test_the_user_s_own_words_do_not_make_a_secret_prompt(attach):
    async with attach("PS1='$ ' bash --norc", "$") as (terminal, call):
        press(terminal, "echo password: ")
        await eventually(lambda: "echo password:" in screen(terminal))
        assert not terminal.hides_typing
        press(terminal, "none; exit\r")
        assert "\npassword: none\n" in (await call)["stdout"]


async def test_a_key_s_echo_does_not_lag_because_a_secret_starts_with_it(attach):
    async with attach("read -p '> '", ">", key="sk-0123456789abcdefgh") as (terminal, call):
        press(terminal, "ls")
        await eventually(lambda: "> ls" in screen(terminal))
        press(terminal, "\r")
        assert (await call)["stdout"] == "> ls\n"


async def test_backspace_erases_a_whole_character(attach):
    async with attach('read -p "> " r; echo "<$r>"', ">") as (terminal, call):
        press(terminal, "aé\x7fb\r")
        assert "<ab>" in (await call)["stdout"]


async def test_vim_with_resize_and_paste(attach, workspace):
    need("vim")
    (workspace / "f").write_text("password: old\n")
    async with attach("vim -u NONE -N -c 'set autoindent' f", "password: old") as (terminal, call):
        terminal.resize(60, 12)
        terminal.type("A")
        await eventually(lambda: "INSERT" in screen(terminal))
        assert len(terminal.image().rows) == 12 and not terminal.hides_typing
        terminal.paste("\n  a\nb")
        terminal.type("\x1b:wq\r")
        assert (await call)["exit_code"] == 0
    assert (workspace / "f").read_text() == "password: old\n  a\nb\n"


@pytest.mark.parametrize("interactive", [False, True])
async def test_queries_are_answered_without_a_dialog(engine, interactive):
    ask = r"""stty -icanon -echo; printf 'ab\e[6n' >/dev/tty; read -rd R r; echo "${r:1}" """
    result = await engine().exec(ask, interactive=interactive)
    assert result["stdout"].endswith("[1;3\n") and result["exit_code"] == 0


async def test_a_query_in_a_printed_file_types_nothing(engine):
    result = await engine().exec(r"printf '\e[6n\e[c'; sleep 0.2; read -t 0.1 -N1 || echo nothing")
    assert result["stdout"] == "nothing\n"
