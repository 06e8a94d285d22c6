"""Driving the full-screen app: in a real PTY, or in the test's own process."""

from tests.support.terminal import ENTER, ctrl
from ttyl.cli import parse_arguments
from ttyl.surfaces.launch import Launch
from ttyl.surfaces.tui.app import TtylApp

IDLE = "^j new line"
PLACEHOLDER = "Ask anything"


def open_app(ttyl, *arguments, **options):
    pane = ttyl.pane(*arguments, **options)
    pane.wait(PLACEHOLDER)
    return pane


def say(pane, text):
    """Send a message, and wait until it has left the input."""
    pane.paste(text)
    pane.wait_gone(PLACEHOLDER)
    pane.send(ENTER)


def finish(pane, text):
    """Wait until the turn that shows `text` is over."""
    pane.wait(text)
    pane.wait(IDLE)


def allow(pane, key="y"):
    pane.wait("esc deny")  # the hints appear once the dialog takes keys
    pane.send(key)
    pane.wait_gone("esc deny")


def answer(pane, text):
    pane.wait("esc decline")
    pane.send(text + ENTER)


def leave(pane):
    pane.send(ctrl("q"))
    assert pane.exit_status() == 0


def app_in(workspace, *arguments):
    return TtylApp(Launch(parse_arguments(arguments), workspace))
