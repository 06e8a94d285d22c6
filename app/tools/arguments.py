"""Checking a model's arguments against a tool's schema, with messages from which it can correct itself.

This covers the few keywords that ttyl's tools use; a full validator would double the start-up time of a headless run.
"""

from collections.abc import Mapping
from typing import Any

from ttyl.errors import TtylError

UNPARSED = "_unparsed"  # the one argument of a call whose JSON was broken
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}


def checked(arguments: Mapping[str, Any], schema: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments without the nulls that models send for what they mean to leave out."""
    if UNPARSED in arguments:
        raise TtylError(f"The arguments are not a valid JSON object, so nothing ran: {arguments[UNPARSED]:.200}")
    required = schema.get("required", ())
    given = {name: value for name, value in arguments.items() if value is not None or name in required}
    if problem := _problem(given, schema, ""):
        raise TtylError(f"Invalid arguments, so nothing ran: {problem}.")
    return given


def _problem(value: Any, schema: Any, path: str) -> str | None:
    if not isinstance(schema, Mapping):
        return None
    if "anyOf" in schema:
        problems = [_problem(value, option, path) for option in schema["anyOf"]]
        return " or ".join(map(str, problems)) if all(problems) else None
    kind = schema.get("type")
    if isinstance(kind, str) and kind in _TYPES and type(value) not in _TYPES[kind]:
        return f"`{path}` must be of type {kind}"
    if "enum" in schema and value not in schema["enum"]:
        return f"`{path}` must be one of {schema['enum']}"
    if type(value) in (int, float) and not schema.get("minimum", value) <= value <= schema.get("maximum", value):
        limits = (
            f"{word} {schema[key]}" for key, word in (("minimum", "at least"), ("maximum", "at most")) if key in schema
        )
        return f"`{path}` must be {' and '.join(limits)}"
    parts: list[tuple[Any, Any, str]] = []
    if isinstance(value, list):
        parts = [(item, schema.get("items"), f"{path}[{index}]") for index, item in enumerate(value)]
    elif isinstance(value, dict):
        prefix, properties = path and f"{path}.", schema.get("properties", {})
        for name in schema.get("required", ()):
            if name not in value:
                return f"`{prefix}{name}` is missing"
        if schema.get("additionalProperties") is False and (unknown := sorted(value.keys() - properties.keys())):
            return f"`{prefix}{unknown[0]}` is unknown (known: {', '.join(properties)})"
        parts = [(item, properties.get(name), prefix + name) for name, item in value.items()]
    return next(filter(None, (_problem(*part) for part in parts)), None)
