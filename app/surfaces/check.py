"""`ttyl check`: explain what would happen to a command, without running it."""

import json
from dataclasses import asdict
from pathlib import Path

from ttyl.shell.safety.model import Place
from ttyl.shell.safety.policy import Policy


def run(command: str, policy: Policy, as_json: bool) -> int:
    decision = policy.command(command, Place(policy.workspace, Path.cwd()))
    if as_json:
        print(json.dumps(asdict(decision)))
        return 0
    print(f"{decision.verdict}: {decision.reason}")
    if decision.warning:
        print(f"warning: {decision.warning}")
    if decision.guard:
        print("The guard decided this: it holds in every mode and under --yes.")
    for pattern in decision.patterns:
        print(f'"always" would save: {pattern}')
    return 0
