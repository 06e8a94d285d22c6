"""Running turns as workers, and keeping the transcript and the status line in step with them."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace
from typing import TYPE_CHECKING

from ttyl import events
from ttyl.conversation import replayed
from ttyl.drivers.history import context_tokens
from ttyl.errors import TtylError
from ttyl.session import Events, Session
from ttyl.surfaces.tui.attention import Attention
from ttyl.text import count
from ttyl.turn import TurnViewModel, fold, fold_all
from ttyl.widgets.welcome import BUSY_HINTS, IDLE_HINTS

if TYPE_CHECKING:
    from ttyl.surfaces.tui.app import TtylApp

_DOING = {
    events.TurnStarted: "Thinking",
    events.ReasoningDelta: "Thinking",
    events.TextDelta: "Writing",
    events.ToolStarted: "Running",
    events.ToolFinished: "Thinking",
    events.Retrying: "Waiting to retry",
}


class Turns:
    def __init__(self, app: "TtylApp", session: Session, attention: Attention) -> None:
        self._app, self._session, self._attention = app, session, attention
        self._waiting_commands: deque[str] = deque()  # `!command`s typed during a turn
        self._began = 0.0
        self._clock = app.set_interval(0.1, self._tick, pause=True)
        self._job_watch = app.set_interval(1, self.show_status, pause=True)
        self.busy = False

    def require_idle(self) -> None:
        if self.busy:
            raise TtylError("That has to wait until the turn is over. Esc cancels it.")

    def flash(self, message: str) -> None:
        """Say something small in place of the key hints, for a moment."""
        self._app.hints.cover(message)
        self._app.set_timer(2, lambda: self._app.hints.cover(None))

    def _show_hints(self) -> None:
        self._app.hints.show(BUSY_HINTS if self.busy else IDLE_HINTS)

    def submit(self, text: str) -> None:
        if not self.busy:
            self.start(lambda: self._session.submit(text))
        else:
            (self._waiting_commands if text.startswith("!") else self._session.queued).append(text)
            self._tick()

    def start(self, begin: Callable[[], Events]) -> None:
        self.require_idle()
        self.busy, self._began = True, time.monotonic()
        width, height = self._app.size  # that of the embedded terminal, so that opening it is no resize
        self._session.bench.runner.around.size = (max(20, width - 2), max(5, height - 3))
        self._show_hints()
        self._clock.resume()
        self._app.run_worker(self._run(begin()), name="turn")

    async def _run(self, turn_events: Events) -> None:
        transcript, activity, turn = self._app.transcript, self._app.activity, TurnViewModel()
        async with aclosing(turn_events):
            async for event in turn_events:
                turn = fold(turn, event)
                if isinstance(event, events.TurnStarted):
                    transcript.begin(turn)
                elif isinstance(event, events.PlanUpdated):
                    activity.plan = event.steps
                elif isinstance(event, events.Usage | events.ToolFinished):
                    self.show_status()
                transcript.show(turn)
                activity.doing = _DOING.get(type(event), activity.doing)
                if isinstance(event, events.TextDelta | events.ReasoningDelta):
                    await asyncio.sleep(0.004)  # meanwhile the merge joins the next deltas into one
        self._finish(turn)

    def _finish(self, turn: TurnViewModel) -> None:
        app, queued = self._app, self._session.queued
        self.busy, app.activity.doing = False, ""
        if all(step.status == "done" for step in app.activity.plan):
            app.activity.plan = ()
        self._clock.pause()
        self._show_hints()
        if turn.status != "done" and (queued or self._waiting_commands):
            app.composer.draft = "\n".join([*queued, *self._waiting_commands, app.composer.draft]).strip()
            queued.clear()
            self._waiting_commands.clear()
        if self._waiting_commands:
            self.submit(self._waiting_commands.popleft())
        elif queued:
            self.submit(queued.pop(0))
        elif not app.app_focus:
            self._attention.call("the turn is over")
        self._tick()
        self.show_status()
        self._look_up_prices()

    def _tick(self) -> None:
        if self.busy and len(self._app.screen_stack) > 1:
            return  # any change under a dialog repaints the whole screen, so the clocks stand still
        activity = self._app.activity
        activity.queued = [*self._session.queued, *self._waiting_commands]
        activity.seconds = time.monotonic() - self._began
        activity.redraw()
        self._app.transcript.tick()

    def show_conversation(self) -> None:
        conversation = self._session.conversation
        self._app.transcript.load(fold_all(replayed(turn)) for turn in conversation.turns)
        plans = [event.steps for event in conversation.events() if isinstance(event, events.PlanUpdated)]
        self._app.activity.plan = plans[-1] if plans else ()
        self._app.activity.redraw()
        if conversation.damaged_lines:
            self._app.transcript.note(
                f"Skipped {count(conversation.damaged_lines, 'damaged line')} of its file.", "warning"
            )
        self.show_status()
        self._look_up_prices()

    def show_status(self) -> None:
        session, line = self._session, self._app.status_line
        usage = session.conversation.usage
        price = session.prices.known.get(usage[-1].model) if usage else None
        window = session.bench.config.context_window or (price and price.context_window)
        jobs = sum(job.is_running for job in session.bench.runner.jobs.local())
        self._job_watch.resume() if jobs else self._job_watch.pause()
        status = replace(
            line.status,
            mode=session.bench.gate.policy.mode,
            model=session.model,
            tokens=sum(each.input_tokens + each.output_tokens for each in usage),
            context_used=context_tokens(session.conversation.events()) / window if window and usage else None,
            cost=session.prices.cost(usage),
            jobs=jobs,
        )
        line.show(status)

    def _look_up_prices(self) -> None:
        async def look_up() -> None:
            for model in unknown:
                await self._session.prices.look_up(model)
            self.show_status()

        if unknown := {each.model for each in self._session.conversation.usage} - self._session.prices.known.keys():
            self._app.run_worker(look_up(), name="prices")
