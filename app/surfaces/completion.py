"""`ttyl completion SHELL`: print a completion script."""

import shtab

from ttyl.cli import add_commands, agent_parser
from ttyl.surfaces.launch import Launch


def run(launch: Launch) -> int:
    print(shtab.complete(add_commands(agent_parser()), launch.options.shell))
    return 0
