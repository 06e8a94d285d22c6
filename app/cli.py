"""From arguments to a surface. Nothing heavy is imported until it is clear which."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Sequence

from ttyl import __version__
from ttyl.errors import TtylError

COMMANDS = {
    "exec": "run commands as the agent would, with no model",
    "check": "say whether a command would be allowed, asked about or blocked",
    "sessions": "list stored conversations, or export one",
    "doctor": "say what works on this host, and why not",
    "trust": "accept this repository's .ttyl settings",
    "mcp": "serve the shell tools over MCP on stdio",
    "acp": "serve the agent to an editor over ACP on stdio",
    "answer": "answer the secret prompts of a running server",
    "completion": "print a shell completion script",
}


def _positive(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError("must be above 0")
    return float(text)


def _add_agent_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="PROVIDER:NAME", help="the model, or claude-code (also TTYL_MODEL)")
    parser.add_argument("--base-url", metavar="URL", help="the address of the model's API")
    parser.add_argument("--mode", choices=("ask", "auto", "plan"), help="the permission mode")
    parser.add_argument("-y", "--yes", action="store_true", help="ask no permission, except for the guard")


def agent_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ttyl",
        description="A terminal agent whose commands never hang on a question.",
        epilog="commands:\n" + "\n".join(f"  ttyl {name:<12}{purpose}" for name, purpose in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"ttyl {__version__}")
    _add_agent_options(parser)
    parser.add_argument("--no-tui", action="store_true", help="plain text in place of the full-screen app")
    parser.add_argument("--json", action="store_true", help="one JSON event a line")
    earlier = parser.add_mutually_exclusive_group()
    earlier.add_argument(
        "-c", "--continue", action="store_true", dest="latest", help="go on with the last conversation"
    )
    earlier.add_argument("-r", "--resume", metavar="ID", nargs="?", const="", help="go on with that one, or pick one")
    parser.add_argument("--max-turns", metavar="N", type=_positive, help="stop after N replies of the model")
    parser.add_argument("--max-cost", metavar="USD", type=_positive, help="stop once this much is spent")
    return parser


def add_commands(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    group = parser.add_subparsers(dest="command")
    sub = {name: group.add_parser(name, help=purpose, description=purpose) for name, purpose in COMMANDS.items()}
    for name in ("exec", "check", "sessions", "doctor"):
        sub[name].add_argument("--json", action="store_true", help="print JSON")
    sub["exec"].add_argument("commands", metavar="CMD", nargs="+", help="each argument is one command")
    sub["exec"].add_argument("--host", help="run there, over ssh")
    sub["exec"].add_argument("--cwd", metavar="DIR", help="the working directory")
    sub["exec"].add_argument("--timeout", metavar="S", type=_positive, help="seconds for each command")
    sub["exec"].add_argument("--interactive", action="store_true", help="put the output on the terminal too")
    sub["exec"].add_argument("--sandbox", action="store_true", help="run inside the sandbox, or fail")
    sub["exec"].add_argument("--sudo", action="store_true", help="with --host: run as root")
    sub["exec"].add_argument("--detach", action="store_true", help="with --host: leave it running as a job")
    sub["check"].add_argument("line", metavar="CMD")
    sub["check"].add_argument("--mode", choices=("ask", "auto", "plan"), help="the permission mode")
    sub["sessions"].add_argument("--all", action="store_true", help="of every folder, not only this one")
    sub["sessions"].add_argument("--export", metavar="ID", help="print that conversation as Markdown")
    sub["completion"].add_argument("shell", choices=("bash", "zsh", "fish"))
    _add_agent_options(sub["acp"])
    return parser


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    if argv and argv[0] in COMMANDS:
        return add_commands(argparse.ArgumentParser(prog="ttyl")).parse_args(argv)
    parser = agent_parser()
    parser.add_argument("words", metavar="PROMPT", nargs="*", help="what to ask; piped input is added to it")
    return parser.parse_intermixed_args(argv, argparse.Namespace(command=None))


def main() -> None:
    gc.disable()  # imports make little garbage, and looking for it is a tenth of the start-up time
    options = parse_arguments(sys.argv[1:])
    try:
        from ttyl.surfaces.launch import launch

        status = launch(options)
        sys.stdout.flush()
    except BrokenPipeError:
        status = 128 + signal.SIGPIPE
    except (TtylError, OSError) as error:
        from ttyl.text import visible

        print(f"ttyl: {visible(str(error))}", file=sys.stderr)
        status = 2
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    os._exit(status)  # all is closed by now; tearing down the interpreter would only keep the user waiting
