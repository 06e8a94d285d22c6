"""Settings: the user's config.toml, a trusted repository's, and the choices made in the app."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ttyl import paths, records
from ttyl.errors import TtylError


def _require_positive(table: str, settings: object, *names: str) -> None:
    for name in names:
        if not getattr(settings, name) > 0:
            raise records.RecordError(f"`{table}{name}` must be above 0")


@dataclass(frozen=True)
class ExecSettings:
    timeout: float = 120
    clip_bytes: int = 32 * 1024
    log_bytes: int = 1 << 30
    all_logs_bytes: int = 2 << 30
    pass_env: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _require_positive("exec.", self, "timeout", "clip_bytes", "log_bytes", "all_logs_bytes")


@dataclass(frozen=True)
class PromptSettings:
    quiet_window: float = 1.0
    expiry: float = 300
    kernel_signals: bool = True

    def __post_init__(self) -> None:
        _require_positive("prompts.", self, "quiet_window", "expiry")
        if self.quiet_window > 1.2:
            raise records.RecordError("`prompts.quiet_window` must be at most 1.2")


@dataclass(frozen=True)
class PermissionSettings:
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


@dataclass(frozen=True)
class SshSettings:
    transfer_bytes: int = 1 << 30

    def __post_init__(self) -> None:
        _require_positive("ssh.", self, "transfer_bytes")


@dataclass(frozen=True)
class ClaudeCodeSettings:
    executable: str = "claude"
    config_dir: str | None = None
    ready_timeout: float = 30
    turn_timeout: float = 3600

    def __post_init__(self) -> None:
        _require_positive("claude_code.", self, "ready_timeout", "turn_timeout")


@dataclass(frozen=True)
class CustomTool:
    description: str
    command: str
    parameters: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class McpServer:
    command: str | None = None
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Config:
    model: str | None = None
    base_url: str | None = None
    reasoning: Literal["off", "minimal", "low", "medium", "high"] | None = None
    context_window: int | None = None
    stall_timeout: float = 300
    mode: Literal["ask", "auto", "plan"] = "ask"
    theme: str | None = None
    notifications: bool = True
    exec: ExecSettings = ExecSettings()
    prompts: PromptSettings = PromptSettings()
    permissions: PermissionSettings = PermissionSettings()
    ssh: SshSettings = SshSettings()
    claude_code: ClaudeCodeSettings = ClaudeCodeSettings()
    tools: Mapping[str, CustomTool] = field(default_factory=dict)
    mcp: Mapping[str, McpServer] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _require_positive("", self, "stall_timeout", *["context_window"] * (self.context_window is not None))


def load_config(workspace: Path) -> Config:
    merged: dict[str, Any] = remembered("choices")
    for file in (folder / "config.toml" for folder in config_folders(workspace)):
        try:
            layer = tomllib.loads(file.read_text(encoding="utf-8-sig"))
            records.load(Config, layer)
        except FileNotFoundError:
            continue
        except (OSError, ValueError, TtylError) as error:
            raise TtylError(f"{file}: {error}") from None
        if "model" in layer:
            merged.pop("base_url", None)  # an address belongs to the model that it was given with
        merged = _overlay(merged, layer)
    return records.load(Config, merged)


def _overlay(base: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    merged = base | layer
    for key in base.keys() & layer.keys():
        if isinstance(layer[key], dict) and isinstance(base[key], dict):
            merged[key] = _overlay(base[key], layer[key])
        elif key in ("allow", "deny", "pass_env"):  # a repository adds to these; it cannot drop the user's
            merged[key] = base[key] + layer[key]
    return merged


def config_folders(workspace: Path) -> list[Path]:
    """The folders whose config, commands and skills apply, the most specific last."""
    project = project_folder(workspace)
    return [paths.config_dir(), *([project] if project and not needs_trust(workspace) else [])]


def project_folder(workspace: Path) -> Path | None:
    folders = (folder / ".ttyl" for folder in reversed(paths.from_repository_root(workspace)))
    return next((folder for folder in folders if folder.is_dir()), None)


def needs_trust(workspace: Path) -> bool:
    """The repository has settings of its own, and the user has not accepted them as they now are."""
    project = project_folder(workspace)
    return project is not None and remembered("trust").get(str(project)) != _fingerprint(project)


def trust(workspace: Path) -> Path:
    project = project_folder(workspace)
    if not project:
        raise TtylError(f"There is no .ttyl folder to trust in {workspace}.")
    remember("trust", {str(project): _fingerprint(project)})
    return project


def _fingerprint(project: Path) -> str:
    import hashlib

    file = project / "config.toml"
    return hashlib.sha256(file.read_bytes() if file.is_file() else b"").hexdigest()


def remembered(name: Literal["choices", "keys", "trust"]) -> dict[str, Any]:
    """What the app itself has stored. The user's config.toml is never rewritten."""
    file = paths.state_dir() / f"{name}.json"
    try:
        return dict(json.loads(file.read_bytes()))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError) as error:
        raise TtylError(f"{file} cannot be read ({error}). Repair or delete it.") from None


def remember(name: Literal["choices", "keys", "trust"], values: dict[str, Any]) -> None:
    file = paths.private(paths.state_dir()) / f"{name}.json"
    paths.write_atomically(file, json.dumps(remembered(name) | values, indent=1).encode())
