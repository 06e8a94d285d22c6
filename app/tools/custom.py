"""Tools from the config: a command template that runs exactly as `exec` would run it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ttyl.config import CustomTool
from ttyl.errors import TtylError
from ttyl.shell.summary import Summary
from ttyl.tools.arguments import checked
from ttyl.tools.base import Call, Workbench, schema
from ttyl.tools.exec import Exec
from ttyl.tools.templates import Template

_TYPES = ("string", "integer", "number", "boolean", "array")
# What the check of a call's arguments enforces. A keyword that it would pass over is refused.
_KEYS: dict[str, type | tuple[type, ...]] = {
    "type": str,
    "description": str,
    "default": (str, int, float, list),
    "required": bool,
    "enum": list,
    "items": dict,
    "minimum": (int, float),
    "maximum": (int, float),
}


class Custom(Exec):
    def __init__(self, bench: Workbench, name: str, settings: CustomTool) -> None:
        super().__init__(bench)
        if not re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name, re.ASCII):
            raise TtylError(f"`tools.{name}` in the config: a name is up to 64 letters, digits, _ and -.")
        self.name, self.description = name, settings.description
        try:
            self.parameters = _schema(settings.parameters)
        except TtylError as error:
            raise TtylError(f"`tools.{name}.parameters` in the config: {error}.") from None
        properties = self.parameters["properties"]
        self._defaults = {key: each["default"] for key, each in properties.items() if "default" in each}
        numbers = [key for key, each in properties.items() if each["type"] in ("integer", "number")]
        try:
            self._template = Template(settings.command, properties, numbers)
        except TtylError as error:
            raise TtylError(f"`tools.{name}.command` in the config: {error}") from None

    def commands(self, arguments: Mapping[str, Any]) -> list[str]:
        return [self._template.fill({**self._defaults, **arguments})]

    # To Exec, the values are only values: a parameter called cwd or timeout is not one of its options.

    def changes_nothing(self, arguments: Mapping[str, Any]) -> bool:
        return False

    async def fill(self, summary: Summary, call: Call) -> None:
        await super().fill(summary, replace(call, arguments={}))


def _schema(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """From a whole JSON schema, or from a table of parameters, each a schema or just a description."""
    is_whole = parameters.get("type") == "object"
    given = parameters.get("properties", {}) if is_whole else parameters
    if not isinstance(given, Mapping):
        raise TtylError("`properties` must be a table")
    properties = {name: _property(name, value) for name, value in given.items()}
    needed = [name for name, each in properties.items() if each.pop("required", "default" not in each)]
    required = parameters.get("required", []) if is_whole else needed
    if not isinstance(required, list) or not all(isinstance(name, str) and name in properties for name in required):
        raise TtylError(f"`required` must be a list of some of {list(properties)}")
    return schema({}, properties) | {"required": required}


def _property(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, str | Mapping):
        raise TtylError(f"`{name}` must be a description in quotes, or a table")
    found: dict[str, Any] = {"type": "string", **({"description": value} if isinstance(value, str) else value)}
    if found["type"] not in _TYPES:
        raise TtylError(f"`{name}.type` must be one of {', '.join(_TYPES)}")
    for key, setting in found.items():
        if key not in _KEYS:
            raise TtylError(f"`{name}.{key}` is unknown (known: {', '.join(_KEYS)})")
        if not isinstance(setting, _KEYS[key]):
            raise TtylError(f"`{name}.{key}` cannot be {setting!r}")
    if found["type"] == "array":
        found["items"] = _property(f"{name}.items", found.get("items", {}))
    if "default" in found:
        try:
            checked({name: found["default"]}, schema({name: found}))
        except TtylError:
            raise TtylError(f"the default of `{name}` is not a value that it allows") from None
    return found
