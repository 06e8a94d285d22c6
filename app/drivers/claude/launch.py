"""How Claude Code is started: its arguments, environment and the settings of this one run."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

from ttyl import paths
from ttyl.config import ClaudeCodeSettings
from ttyl.errors import TtylError
from ttyl.shell.environment import environment

TOOL_PREFIX = "mcp__ttyl__"
_RELAY = [sys.executable, "-IS", str(Path(__file__).with_name("relay.py"))]
_NO_LIMIT = 2_000_000  # seconds; about as many as a JavaScript timer takes
_DECIDING_HOOKS = ("UserPromptSubmit", "PreToolUse")
_OTHER_HOOKS = (
    "SessionStart", "MessageDisplay", "PermissionRequest", "PostToolUse", "PostToolBatch", "PostCompact", "Stop",
    "StopFailure",
)  # fmt: skip
_WITHHELD_TOOLS = (
    *("Bash", "PowerShell", "Monitor"),  # they run commands past ttyl
    *("Workflow", "ScheduleWakeup"),  # they start turns of their own
    *("EnterPlanMode", "ExitPlanMode", "EnterWorktree"),  # the mode and the workspace are ttyl's
    *("ListAgents", "SendMessage"),  # they reach the user's other sessions
)
_VARIABLES = {
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # all work is done within its turn
    "CLAUDE_CODE_DISABLE_CRON": "1",
    "CLAUDE_CODE_DISABLE_FEEDBACK_SURVEY": "1",  # nothing but ttyl's message may be in the way of Enter
    "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",
    "CLAUDE_CODE_ENABLE_TASKS": "0",  # so that a plan comes whole, by TodoWrite
    "CLAUDE_CODE_SKIP_PROMPT_HISTORY": "",  # which would turn the transcript off
    "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT": "0",  # ttyl's commands have their own time limits
    "MCP_TOOL_TIMEOUT": str(_NO_LIMIT * 1000),
}
_INSTRUCTIONS = (
    "You are running inside ttyl, and the user sees ttyl's screen: Claude Code's slash commands and keys are not "
    f"available to them. Run shell commands with {TOOL_PREFIX}exec."
)


def executable(settings: ClaudeCodeSettings) -> str:
    if found := shutil.which(os.path.expanduser(settings.executable)):
        return found
    raise TtylError(
        f"Claude Code was not found as {settings.executable!r}. Install it, or set `executable` under [claude_code]."
    )


def config_dir(settings: ClaudeCodeSettings) -> Path:
    return Path(settings.config_dir or os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser().absolute()


def stored_transcript(settings: ClaudeCodeSettings, session_id: str) -> Path | None:
    """It stays under the folder in which the session began."""
    return next(config_dir(settings).glob(f"projects/*/{session_id}.jsonl"), None)


def variables(settings: ClaudeCodeSettings, workspace: Path) -> dict[str, str]:
    """A command's environment, which leads nowhere near the user's terminal, with Claude Code's own key put back."""
    env = environment(workspace, (), by_user=True, interactive=True)
    env |= {name: value for name, value in os.environ.items() if name.startswith(("ANTHROPIC_", "CLAUDE_"))}
    for name in ("CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT"):
        env.pop(name, None)  # if a Claude Code started ttyl, ours is still a session of its own
    if settings.config_dir:  # naming even the default folder would hide the user's login
        env["CLAUDE_CONFIG_DIR"] = str(config_dir(settings))
    return env | _VARIABLES


def arguments(settings: ClaudeCodeSettings, session_id: str, model: str, socket: Path) -> list[str]:
    """Writes the run's settings beside `socket`."""
    hook = {"type": "command", "command": f"exec {shlex.join([*_RELAY, str(socket), 'hook'])}", "timeout": _NO_LIMIT}
    hooks = dict.fromkeys(_OTHER_HOOKS, hook) | dict.fromkeys(_DECIDING_HOOKS, hook | {"onFailure": "block"})
    overrides = {
        "hooks": {event: [{"hooks": [each]}] for event, each in hooks.items()},
        "env": _VARIABLES,  # which outranks the `env` of the user's settings
        "editorMode": "normal",
        "showTurnDuration": True,
    }
    file = socket.with_name("settings.json")
    paths.write_atomically(file, json.dumps(overrides).encode())
    server = {"command": _RELAY[0], "args": [*_RELAY[1:], str(socket), "mcp"], "alwaysLoad": True}
    return [
        executable(settings),
        *("--resume" if stored_transcript(settings, session_id) else "--session-id", session_id),
        *("--settings", str(file)),
        *("--permission-mode", "default"),
        *("--mcp-config", json.dumps({"mcpServers": {"ttyl": server}})),
        *("--disallowedTools", ",".join(_WITHHELD_TOOLS)),
        *("--append-system-prompt", _INSTRUCTIONS),
        *([f"--model={model}"] if model else []),
    ]
