"""Turning the policy's decisions into action: go ahead, ask the user, or refuse."""

from dataclasses import replace
from typing import Literal

from ttyl.approvals import Broker, PermissionAsk
from ttyl.errors import TtylError
from ttyl.shell.safety.guard import guard
from ttyl.shell.safety.model import Decision, Place
from ttyl.shell.safety.policy import Policy
from ttyl.shell.summary import Summary

Caller = Literal["model", "program", "user"]


class DeniedError(TtylError):
    def __init__(self, message: str, status: Literal["denied", "refused"] = "denied") -> None:
        super().__init__(message)
        self.status = status


class Gate:
    def __init__(self, policy: Policy, broker: Broker) -> None:
        self.policy, self._broker = policy, broker

    async def permit(self, decision: Decision, ask: PermissionAsk) -> None:
        """Return if the action may go ahead, and raise DeniedError if not."""
        if decision.verdict == "allow":
            return
        if decision.verdict == "block":
            raise DeniedError(f"Blocked: {decision.reason}")
        ask = replace(ask, reason=decision.reason, warning=decision.warning, patterns=decision.patterns)
        approval = await self._broker.approve(ask)
        if not approval:
            remedy = "Even --yes does not allow this." if decision.guard else "Run ttyl with --yes to allow it."
            raise DeniedError(f"This needs approval, and there is nobody to ask: {ask.reason} {remedy}", "refused")
        if not approval.allowed:
            raise DeniedError("The user denied this" + (f": {approval.reason}" if approval.reason else "."))
        for pattern in decision.patterns if approval.remember else ():
            self.policy.rules.add("allow", pattern, approval.remember or "conversation")

    async def permit_commands(
        self,
        summary: Summary,
        place: Place,
        caller: Caller,
        *,
        leave_sandbox: bool = False,
        tool_call_id: str | None = None,
    ) -> set[str]:
        """Judge a whole batch before any of it runs, with one ask at most. Returns the commands to sandbox.

        The model's commands face the whole policy. A program's (`ttyl exec`, MCP) face the guard alone, and so do
        the user's own, who may override it.
        """
        decisions = [self._decide(result.command, place, caller, leave_sandbox) for result in summary.commands]
        judged = list(zip(summary.commands, decisions, strict=True))
        for result, decision in judged:
            result.warn(decision.warning)
        held = [pair for pair in judged if pair[1].verdict == "block"] or [
            pair for pair in judged if pair[1].verdict == "ask"
        ]
        if held:
            title = "Run this command?" if len(judged) == 1 else f"Run these {len(judged)} commands?"
            subject = "\n".join(result.command for result in summary.commands)
            where = f"{place.host}:{place.cwd}" if place.host else str(place.cwd)
            try:
                ask = PermissionAsk(title, subject, where, tool_call_id=tool_call_id)
                await self.permit(_together([decision for _, decision in held]), ask)
            except DeniedError as denial:
                for result, decision in held:
                    if decision.guard or decision.verdict == "block":
                        reason = decision.reason if decision.verdict == "block" else str(denial)
                        result.blocked, result.blocked_reason, result.not_run = True, reason, False
                raise
        return {result.command for result, decision in judged if decision.sandboxed}

    def decide_typing(self, job_command: str, text: str, host: str | None, caller: Caller) -> Decision:
        """What is typed into a job may reach a shell, so the guard reads it as a command."""
        workspace = self.policy.workspace
        guarded = guard(text, Place(workspace, workspace, host))
        if guarded.verdict == "block" or caller != "model":
            return guarded
        decision = self.policy.other("type", job_command.split()[0].rpartition("/")[2])
        return guarded if guarded.verdict == "ask" and decision.verdict != "block" else decision

    def _decide(self, command: str, place: Place, caller: Caller, leave_sandbox: bool) -> Decision:
        if caller == "model":
            return self.policy.command(command, place, leave_sandbox=leave_sandbox)
        decision = guard(command, place)
        if caller == "user" and decision.verdict == "block":
            return replace(decision, verdict="ask", warning="The guard blocks this. Allow it only if you are sure.")
        return decision


def _together(decisions: list[Decision]) -> Decision:
    patterns = dict.fromkeys(pattern for decision in decisions for pattern in decision.patterns)
    return Decision(
        decisions[0].verdict,
        " ".join(dict.fromkeys(decision.reason for decision in decisions)),
        " ".join(dict.fromkeys(decision.warning for decision in decisions if decision.warning)) or None,
        guard=any(decision.guard for decision in decisions),
        patterns=tuple(patterns) if all(decision.patterns for decision in decisions) else (),
    )
