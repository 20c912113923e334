"""These functions work on plain data (maps, lists and scalars) and on paths into it.

Parsed documents are shared between releases, so nothing here changes its arguments.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator

TYPE_CHECKING = False  # Importing `typing` would take a tenth of the start-up time.
if TYPE_CHECKING:
    from typing import Any as Data
else:
    Data = object

__all__ = ["Data"]

Map = dict[str, Data]
KeyPath = tuple[str | int, ...]


class _Missing:
    """This is the type of `MISSING`, which stands for an absent key, as None stands for null."""

    def __bool__(self) -> bool:
        return False


MISSING: Data = _Missing()

_ESCAPES = {ord(char): f"\\{char}" for char in "\\.[,="}

to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def merge(base: Map, over: Map, replace: Callable[[Data, Data], Data] | None = None) -> Map:
    """Merge as Helm does: maps merge deeply, and anything else replaces.

    `replace(old, new)` sees each replacement and gives the value to keep.
    """
    if not base:
        return dict(over)
    merged = dict(base)
    for key, new in over.items():
        old = merged.get(key, MISSING)
        if type(new) is dict and type(old) is dict:
            merged[key] = merge(old, new, replace)
        else:
            merged[key] = new if replace is None or old is MISSING else replace(old, new)
    return merged


def get(data: Data, path: KeyPath) -> Data:
    """Return the value at `path`, or `MISSING`."""
    for step in path:
        if isinstance(step, int):
            if not isinstance(data, list) or step >= len(data):
                return MISSING
        elif not isinstance(data, dict) or step not in data:
            return MISSING
        data = data[step]
    return data


def nest(path: KeyPath, value: Data) -> Data:
    """Wrap `value` in the maps that lead along `path` to it."""
    for key in reversed(path):
        value = {key: value}
    return value


def put(data: Data, path: KeyPath, value: Data) -> Data:
    """Return `data` with exactly `value` at `path`, which leads through maps only."""
    if not path:
        return value
    parent = data if isinstance(data, dict) else {}
    return {**parent, path[0]: put(parent.get(path[0]), path[1:], value)}


def without(data: Data, path: KeyPath) -> Data:
    """Return `data` without the key at `path`, or the same object if it has no such key."""
    if get(data, path) is MISSING:
        return data
    parent = get(data, path[:-1])
    return put(data, path[:-1], {key: value for key, value in parent.items() if key != path[-1]})


def leaves(data: Data, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Data]]:
    """Give the path and value of each scalar, list and empty map. A merge replaces these whole."""
    if isinstance(data, dict) and (data or not path):
        for key, value in data.items():
            yield from leaves(value, (*path, key))
    else:
        yield path, data


def strings(data: Data) -> Iterator[str]:
    """Give every string in `data`, keys included."""
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict):
        for key, value in data.items():
            yield key
            yield from strings(value)
    elif isinstance(data, list):
        for value in data:
            yield from strings(value)


def map_strings(data: Data, change: Callable[[str], Data]) -> Data:
    """Return a copy of `data` with `change` applied to every string, keys included."""
    if isinstance(data, str):
        return change(data)
    if isinstance(data, dict):
        return {change(key): map_strings(value, change) for key, value in data.items()}
    if isinstance(data, list):
        return [map_strings(value, change) for value in data]
    return data


def clone(data: Data) -> Data:
    return map_strings(data, lambda text: text)


def same(left: Data, right: Data) -> bool:
    """Compare as a chart would: every number is a float, and `true` is not 1."""
    if left is right:
        return True
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(v, right[k]) for k, v in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, bool) or isinstance(right, bool):
        return False
    if isinstance(left, int | float) and isinstance(right, int | float):
        return float(left) == float(right)
    return bool(left == right)


def changes(old: Data, new: Data, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Data]]:
    """Give each path at which `new` differs, with its new value, or `MISSING` if it is gone."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from changes(old.get(key, MISSING), new.get(key, MISSING), (*path, key))
    elif not same(old, new):
        yield path, new


def describe(value: Data) -> str:
    """Name the type of a value, for messages that must not show the value."""
    names = {bool: "a boolean", dict: "a map", list: "a list", str: "a string"}
    fallback = "null" if value is None else "a number"
    return next((name for kind, name in names.items() if isinstance(value, kind)), fallback)


def show_path(path: KeyPath) -> str:
    """Write a path in Helm's `--set` syntax."""
    text = "".join(
        f"[{step}]" if isinstance(step, int) else f".{escape_key(step)}" for step in path
    )
    return text.removeprefix(".")


def escape_key(key: str) -> str:
    return key.translate(_ESCAPES)
