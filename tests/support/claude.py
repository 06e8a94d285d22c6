"""The real Claude Code, kept away from the network and from the user's own set-up."""

import asyncio
import ctypes
import fcntl
import json
import os
import socket
import struct
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.model import Say, ScriptedModel
from tests.support.parts import missing
from ttyl.approvals import Broker
from ttyl.channel import Channel
from ttyl.conversation import Conversation
from ttyl.drivers.claude.transcript import as_blocks
from ttyl.events import ToolFinished
from ttyl.session import Session
from ttyl.turn import fold_all

_INSTALLED = Path(__file__).parents[2] / ".cache/claude/node_modules/.bin/claude"
CLAUDE = Path(os.environ.get("TTYL_TEST_CLAUDE") or _INSTALLED).absolute()
KEY = "dummy-key-for-the-scripted-model-0123456789"
_CLONE_NEWNET, _SIOCSIFFLAGS, _IFF_UP = 0x40000000, 0x8914, 1


@contextmanager
def loopback_only():
    """This thread, and the threads and processes that it starts, see no network but a loopback of their own."""
    if not CLAUDE.exists():
        missing(f"Claude Code is not installed at {CLAUDE}")
    if sys.platform != "linux":
        missing("Claude Code is only run in a network namespace, which needs Linux")
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as original:
        if libc.unshare(_CLONE_NEWNET):
            missing(f"no network namespace can be made: {os.strerror(ctypes.get_errno())}")
        try:
            with socket.socket() as control:
                fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
            yield
        finally:
            assert libc.setns(original.fileno(), _CLONE_NEWNET) == 0, os.strerror(ctypes.get_errno())


class ClaudeModel(ScriptedModel):
    """Claude Code's requests on the side, such as for a title, are kept out of the script."""

    def __init__(self):
        super().__init__()
        self.asides = []

    def answer(self, path, headers, body):
        if body.get("tools"):
            return super().answer(path, headers, body)
        self.asides.append(body)
        return Say("aside")

    @property
    def env(self):
        return {
            "TTYL_MODEL": "claude-code",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "1",
        }


def set_up(config_dir, *trusted):
    """A config folder in which the first-run screens have been answered, and these folders are trusted."""
    config_dir.mkdir(exist_ok=True)
    state = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
        "projects": {str(folder): {"hasTrustDialogAccepted": True} for folder in trusted},
    }
    (config_dir / ".claude.json").write_text(json.dumps(state))


class Chat:
    """A conversation with Claude Code in this process. With no person, there is nobody to ask."""

    def __init__(self, workspace, config, person=None, *, resume=None, **options):
        self.session = Session(workspace, config, Broker(person), Channel(), **options)
        if resume:
            self.session.bench.conversation = Conversation.open(resume)
        self.events = []  # of the latest turn

    def start(self, typed, attached=""):
        self.events = []
        return asyncio.create_task(
            self.play(self.session.ask(typed, attached) if attached else self.session.submit(typed))
        )

    async def play(self, turn):
        """Returns the turn's last event."""
        self.events = []
        async for event in turn:
            self.events.append(event)
        return self.events[-1]

    async def answer(self, typed, attached=""):
        finished = await self.start(typed, attached)
        assert finished.status == "done", finished.error
        return finished.answer

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def results(self):
        return [event.result for event in self.of(ToolFinished)]

    @property
    def shown(self):
        """The model's text, as a surface would have drawn it."""
        return [each.text for each in fold_all(self.events).segments if getattr(each, "kind", "") == "text"]

    @property
    def process(self):
        """Claude Code's, if it is running."""
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if self.session.conversation.id in child.cmdline():
                    return child
        return None


def said_by_user(request):
    """The texts that stand as the user's in a request, without Claude Code's own reminders."""
    contents = (message["content"] for message in request["messages"] if message["role"] == "user")
    texts = (block.get("text", "") for content in contents for block in as_blocks(content))
    return [text.rstrip("\n") for text in texts if text and not text.startswith("<system-reminder>")]
