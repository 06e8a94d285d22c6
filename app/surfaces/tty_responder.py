"""Asks as questions on /dev/tty, for the surfaces without a screen."""

import asyncio
import os
import signal
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from typing import Literal, TypeVar

from ttyl.approvals import Approval, ChoiceAsk, LiveTerminal, PermissionAsk, PromptAsk, Reply
from ttyl.surfaces.console import Console
from ttyl.surfaces.tty import CTRL_C, CTRL_D, Tty
from ttyl.text import one_line, visible

Answer = TypeVar("Answer")
_CTRL_A, _CTRL_G, _CTRL_T, _LEAVE = "\x01", "\x07", "\x14", "\x1d"
_ACTIONS: dict[str, Literal["decline", "eof", "delegate", "ignore"]] = {
    CTRL_C: "decline",
    CTRL_D: "eof",
    _CTRL_A: "delegate",
    _CTRL_G: "ignore",
}


class TtyResponder:
    def __init__(self, console: Console | None = None, *, bell: bool = True) -> None:
        self._console, self._bell = console, bell
        self._turn = asyncio.Lock()

    async def approve(self, ask: PermissionAsk) -> Approval | None:
        return await self._on_tty(lambda tty: _approve(tty, ask))

    async def reply(self, ask: PromptAsk) -> Reply | None:
        if ask.kind == "keys" and (terminal := ask.terminal):
            return await self._on_tty(lambda tty: self._hand_over(tty, terminal), all_keys=True)
        return await self._on_tty(lambda tty: _reply(tty, ask))

    async def choose(self, ask: ChoiceAsk) -> tuple[str, ...] | None:
        return await self._on_tty(lambda tty: _choose(tty, ask))

    async def idle(self) -> None:
        """Wait until the terminal is as it was. A withdrawn secret holds on to it for a moment."""
        async with self._turn:
            pass

    async def _on_tty(self, talk: Callable[[Tty], Awaitable[Answer]], *, all_keys: bool = False) -> Answer | None:
        async with self._turn:
            if not (tty := Tty.open()):
                return None
            if self._console:
                self._console.take_possible_prompt()
                self._console.end_line()
            with closing(tty), tty.taking_keys(all_keys=all_keys), suppress(EOFError):
                tty.write("\a" * self._bell)
                return await talk(tty)
            return None

    async def _hand_over(self, tty: Tty, terminal: LiveTerminal) -> Reply:
        changed, loop = asyncio.Event(), asyncio.get_running_loop()

        def fit() -> None:
            terminal.resize(tty.size[0], tty.size[1] - 1)
            changed.set()

        async def paint() -> None:
            while await changed.wait():
                changed.clear()
                tty.write(_frame(terminal))
                await asyncio.sleep(1 / 60)

        painter = asyncio.create_task(paint())
        loop.add_signal_handler(signal.SIGWINCH, fit)
        tty.write("\x1b[?1049h")
        if self._console:
            self._console.hold(True)
        try:
            with terminal.attached(changed.set):
                fit()
                while _LEAVE not in (keys := await tty.read_keys()):
                    terminal.type(keys)
                return Reply("decline")
        finally:
            painter.cancel()
            loop.remove_signal_handler(signal.SIGWINCH)
            tty.write("\x1b[0m\x1b[?1l\x1b[?25h\x1b[?1049l")
            if self._console:
                self._console.hold(False)


def _frame(terminal: LiveTerminal) -> str:
    image = terminal.image()
    rows = "".join(f"\x1b[{number}H\x1b[0m\x1b[K{row}" for number, row in enumerate(image.rows, start=1))
    hint = f"\x1b[{len(image.rows) + 1}H\x1b[0;2m\x1b[Kttyl: Ctrl+] ends the command\x1b[0m"
    cursor = f"\x1b[{image.cursor[1] + 1};{image.cursor[0] + 1}H\x1b[?25h" if image.cursor else ""
    return f"\x1b[?25l\x1b[?1{'h' if image.application_keys else 'l'}{rows}{hint}{cursor}"


def _heading(text: str) -> str:
    """On a fresh state, whatever colours a command left on."""
    if os.environ.get("TERM") == "dumb":
        return f"ttyl: {text}\n"
    return f"\x1b[0;1mttyl: {text}\x1b[0m\n"


async def _approve(tty: Tty, ask: PermissionAsk) -> Approval:
    details = [ask.subject, ask.diff, ask.where and f"in {ask.where}", ask.reason, ask.warning and f"! {ask.warning}"]
    if ask.patterns:
        details.append(f"Always would allow: {', '.join(ask.patterns)}")
    lines = visible("\n".join(detail.rstrip("\n") for detail in details if detail)).split("\n")
    tty.write(_heading(visible(ask.title)) + "".join(f"  {line}\n" for line in lines))
    always = ", a = always in this conversation, p = always in this project" if ask.patterns else ""
    tty.write(f"Allow? (y = once{always}, or say why not) [y/N] ")
    line, key = await tty.read_line(commands=CTRL_C + CTRL_D)
    word = line.strip().lower() if key in "\r\n" else "n"
    if word in ("y", "yes"):
        return Approval(True)
    if word in ("a", "p") and ask.patterns:
        return Approval(True, "conversation" if word == "a" else "project")
    return Approval(False, reason="" if word in ("n", "no") else line.strip())


async def _reply(tty: Tty, ask: PromptAsk) -> Reply:
    secret = ask.kind == "secret"
    keys = "Ctrl+C declines" + ("" if secret else ", Ctrl+D sends end-of-file, Ctrl+T hides typing")
    keys += ", Ctrl+A lets the agent answer" * ask.can_delegate
    tty.write(_heading(f"{one_line(ask.program or 'A program')} asks, in `{one_line(ask.command, 100)}` ({keys})"))
    tty.write((f"! {visible(ask.warning)}\n" if ask.warning else "") + f"{visible(ask.prompt) or '>'} ")
    commands = CTRL_C + CTRL_D + _CTRL_G + _CTRL_A * ask.can_delegate
    try:
        line, key = await tty.read_line(echo=not secret, commands=commands + _CTRL_T * (not secret))
        if key == _CTRL_T:
            secret = True
            tty.write("(hidden) ")
            line, key = await tty.read_line(echo=False, commands=commands)
    except asyncio.CancelledError:
        tty.write("\n" + _heading("the program no longer asks."))
        if secret and tty.half_typed:
            with suppress(TimeoutError):  # the rest of it must reach neither the chat nor the user's shell
                async with asyncio.timeout(10):
                    await tty.read_line(echo=False)
        raise
    return Reply(_ACTIONS[key]) if key in _ACTIONS else Reply("answer", line, secret)


async def _choose(tty: Tty, ask: ChoiceAsk) -> tuple[str, ...]:
    tty.write(_heading(visible(ask.question)))
    for number, (label, description) in enumerate(ask.options, start=1):
        tty.write(visible(f"  {number}. {label}" + (f": {description}" if description else "")) + "\n")
    tty.write(f"{'Numbers' if ask.multiple else 'A number'}, or your own answer: ")
    line, key = await tty.read_line(commands=CTRL_C + CTRL_D)
    labels = {str(number): label for number, (label, _) in enumerate(ask.options, start=1)}
    words = line.replace(",", " ").split()
    if key not in "\r\n" or not words:
        return ()
    if all(word in labels for word in words) and (ask.multiple or len(words) == 1):
        return tuple(labels[word] for word in words)
    return (line.strip(),)
