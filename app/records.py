"""Between dataclasses and plain data (JSON, TOML), with errors that name the key at fault."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin

from ttyl.errors import TtylError
from ttyl.text import well_formed

Record = TypeVar("Record")
_EXPECTED = {str: "text in quotes", int: "a whole number", float: "a number", bool: "true or false"}


class RecordError(TtylError):
    pass


def dump(value: Any) -> Any:
    """`value` as data that any JSON reader accepts."""
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, tuple | list):
        return [dump(item) for item in value]
    if isinstance(value, Mapping):
        return {dump(key): dump(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        tag = {"type": value.type} if hasattr(value, "type") else {}
        return tag | {field.name: dump(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return value


def load(kind: type[Record], data: Any, key: str = "") -> Record:
    """Build the dataclass `kind` from `data`. `key` says where in the whole it stands."""
    fields, required = _fields(kind)
    _expect(isinstance(data, dict), key, "a table", data)
    prefix = f"{key}." if key else ""
    for name in data.keys() - fields.keys():
        raise RecordError(f"unknown key `{prefix}{name}`; the nearest valid key is `{_nearest(name, kind, prefix)}`")
    for name in required - data.keys():
        raise RecordError(f"`{prefix}{name}` is missing")
    return kind(**{name: _convert(fields[name], value, prefix + name) for name, value in data.items()})


def _find_fields(kind: Any) -> tuple[dict[str, Any], set[str]]:
    fields = dataclasses.fields(kind)
    required = {field.name for field in fields if field.default is field.default_factory is dataclasses.MISSING}
    return {field.name: field.type for field in fields}, required


_fields: Callable[[Any], tuple[dict[str, Any], set[str]]] = cache(_find_fields)


def _nearest(name: str, kind: Any, prefix: str) -> str:
    from difflib import SequenceMatcher

    # A key that belongs in a table below is a likelier slip than a wild misspelling.
    keys = {own: own for own in _fields(kind)[0]}
    for table, table_kind in _fields(kind)[0].items():
        if dataclasses.is_dataclass(table_kind):
            keys |= {f"{table}.{inner}": inner for inner in _fields(table_kind)[0]}
    likeness = {key: SequenceMatcher(None, name.lower(), bare) for key, bare in keys.items()}
    return prefix + max(
        keys, key=lambda key: likeness[key].ratio() + 2 * likeness[key].quick_ratio()
    )  # swapped letters


def _convert(kind: Any, value: Any, key: str) -> Any:
    if kind is Any or type(value) is kind or (kind is float and type(value) is int):
        return value
    origin, arguments = get_origin(kind), get_args(kind)
    if NoneType in arguments or origin is UnionType:
        return None if value is None else _convert(arguments[0], value, key)
    if origin is Literal:
        _expect(value in arguments, key, "one of " + ", ".join(map(repr, arguments)), value)
        return value
    if origin is tuple:
        _expect(isinstance(value, list), key, "a list", value)
        return tuple(_convert(arguments[0], item, f"{key}[{index}]") for index, item in enumerate(value))
    if origin is Mapping:
        _expect(isinstance(value, dict), key, "a table", value)
        return {name: _convert(arguments[1], item, f"{key}.{name}") for name, item in value.items()}
    _expect(kind not in _EXPECTED, key, _EXPECTED.get(kind, ""), value)
    return load(kind, value, key)


def _expect(holds: bool, key: str, expected: str, value: Any) -> None:
    if not holds:
        raise RecordError(f"`{key}` must be {expected}, not {value!r:.60}")
