"""Choosing the surface, and what all of them start from."""

import argparse
import gc
import os
import sys
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ttyl.config import Config, load_config
from ttyl.errors import TtylError

if TYPE_CHECKING:
    from ttyl.approvals import Broker
    from ttyl.channel import Channel
    from ttyl.conversation import Conversation
    from ttyl.session import Session


@dataclass(frozen=True)
class Launch:
    options: argparse.Namespace
    workspace: Path

    @property
    def prompt(self) -> str:
        return " ".join(self.options.words)

    def config(self, workspace: Path | None = None) -> Config:
        """The config files, overridden by TTYL_MODEL and the command line."""
        config, given = load_config(workspace or self.workspace), vars(self.options)
        model = given.get("model") or os.environ.get("TTYL_MODEL") or config.model
        same_provider = not config.model or (model or "").partition(":")[0] == config.model.partition(":")[0]
        base_url = given.get("base_url") or (config.base_url if same_provider else None)
        return replace(config, model=model, base_url=base_url, mode=given.get("mode") or config.mode)

    def earlier_conversation(self) -> "Conversation | None":
        """The one that --continue or --resume names."""
        if not (self.options.latest or self.options.resume):
            return None
        from ttyl.conversation import Conversation, stored_conversations

        if self.options.resume:
            return Conversation.open(self.options.resume)
        if not (stored := stored_conversations(self.workspace)):
            raise TtylError(f"There is no conversation to continue in {self.workspace}.")
        return Conversation.open(stored[0].id)

    def session(self, broker: "Broker", channel: "Channel", earlier: "Conversation | None") -> "Session":
        from ttyl.session import Limits, Session

        options = self.options
        limits = Limits(options.max_turns and int(options.max_turns), options.max_cost)
        session = Session(self.workspace, self.config(), broker, channel, yes=options.yes, limits=limits)
        session.bench.conversation = earlier or session.conversation
        return session


def launch(options: argparse.Namespace) -> int:
    """Each surface is a module here with a `run(Launch) -> exit status`."""
    try:
        workspace = Path.cwd()
    except FileNotFoundError:
        raise TtylError("The working directory no longer exists.") from None
    name = options.command or ("tui.app" if _wants_full_screen(options) else "headless")
    surface = import_module(f"ttyl.surfaces.{name}")
    if options.command:  # the others have a driver yet to import, and say when they have
        end_start_up()
    return int(surface.run(Launch(options, workspace)))


def end_start_up() -> None:
    """What has been imported stays for good, so the garbage collector need never look at it."""
    gc.freeze()
    gc.set_threshold(3000, 1, 100)  # small collections often: a large one is a pause that a typist notices
    gc.enable()


def _wants_full_screen(options: argparse.Namespace) -> bool:
    on_a_terminal = os.isatty(0) and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    return on_a_terminal and not (options.no_tui or options.json)
