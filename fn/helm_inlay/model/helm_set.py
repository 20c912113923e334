"""These functions parse and apply Helm's `--set` syntax, which `targetPath` uses."""

from __future__ import annotations

import re

from helm_inlay.model.data import Data, KeyPath, Map, describe, show_path
from helm_inlay.model.errors import InlayError

_MAX_INDEX = 65_536
_MAX_DOTS = 30
_WORDS = {"true": True, "false": False, "null": None, "0": 0}


class PathError(InlayError):
    """We cannot follow this path. Helm accepts a few such paths, such as `.a`."""


def parse_path(text: str) -> KeyPath:
    """Split a path such as `a.b[0].c` into its steps. A backslash escapes the next character."""
    path: list[str | int] = []
    position, dots = 0, 0
    while True:
        key, position = _until(text, position, ".[,=")
        if not key:
            raise PathError(f"the path {text!r} has an empty key", remedy="write it like a.b[0].c")
        path.append(key)
        while index := re.compile(r"\[([0-9]{1,9})\]").match(text, position):
            if int(index[1]) > _MAX_INDEX:
                raise PathError(f"the path {text!r} has an index above {_MAX_INDEX}")
            path.append(int(index[1]))
            position = index.end()
        if position >= len(text):
            return tuple(path)
        if text[position] != ".":
            raise PathError(
                f"the path {text!r} has a stray {text[position]!r}",
                remedy="write it like a.b[0].c, with a backslash before any of . [ , = in a key",
            )
        position += 1
        dots += isinstance(path[-1], str)
        if dots > _MAX_DOTS or len(path) > 3 * _MAX_DOTS:
            raise PathError(f"the path {text!r} is deeper than Helm's {_MAX_DOTS} levels")


def parse_assignments(target: str, value: str, *, literal: bool) -> list[tuple[KeyPath, Data]]:
    """List the paths and values that helm-controller sets for a `targetPath` entry.

    It parses `TARGET=VALUE` as `--set` does. So the target `a` with the value `1,b=2` sets both `a`
    and `b`.
    """
    if literal:
        return [(parse_path(target), value)]
    quoted = value[:1] in ("'", '"') and value[0] == value[-1]
    text = value.strip("'\"") if quoted else value
    typed = str if quoted else _typed
    assignments, position = [], 0
    while True:
        result: Data
        if text.startswith("{", position):
            result = []
            while text[position] != "}":
                item, position = _until(text, position + 1, ",}")
                if position >= len(text):
                    raise InlayError("the value opens a list with { and never closes it")
                result.append(typed(item))
            position += 2 if text.startswith(",", position + 1) else 1
        else:
            item, position = _until(text, position, ",")
            result, position = typed(item), position + 1
        assignments.append((parse_path(target), result))
        if position >= len(text):
            return assignments
        _, equals = _until(text, position, "=,")
        if not text.startswith("=", equals):
            raise InlayError("Helm reads what follows a comma or a list as another key=value")
        target, position = text[position:equals], equals + 1


def stem_of(path: KeyPath) -> KeyPath:
    """Return the path up to its first list index, which is the part that a merge can address."""
    return next((path[:i] for i, step in enumerate(path) if isinstance(step, int)), path)


def assign(values: Map, path: KeyPath, value: Data) -> None:
    """Write in place, as Helm does. A list that grows is a new list, as a Go slice is."""
    _assign(values, path, 0, value)


def _assign(parent: Data, path: KeyPath, depth: int, value: Data) -> Data:
    step = path[depth]
    exists = step < len(parent) if isinstance(step, int) else step in parent
    if depth + 1 < len(path):
        wanted = list if isinstance(path[depth + 1], int) else dict
        child = parent[step] if exists else wanted()
        if (
            isinstance(step, int)
            and not isinstance(child, wanted)
            and (child is None or wanted is dict)
        ):
            child = wanted()
        if not isinstance(child, wanted):
            raise InlayError(
                f"cannot set {show_path(path)}: {show_path(path[: depth + 1])} is "
                f"{describe(child)}, not {describe(wanted())}"
            )
        value = _assign(child, path, depth + 1, value)
    if isinstance(step, int) and not exists:
        parent = parent + [None] * (step + 1 - len(parent))
    parent[step] = value
    return parent


def _until(text: str, position: int, stops: str) -> tuple[str, int]:
    """Return the unescaped text before the first of `stops`, and the position of that stop."""
    match = re.compile(rf"(?s)(?:[^{re.escape(stops)}\\]+|\\.?)*+").match(text, position)
    raw = match[0] if match else ""
    return re.sub(r"(?s)\\(.?)", r"\1", raw) if "\\" in raw else raw, position + len(raw)


def _typed(text: str) -> Data:
    if text.casefold() in _WORDS:
        return _WORDS[text.casefold()]
    number = re.fullmatch(r"(?!0)([-+]?)0*([0-9]{1,19})", text)
    if number and -(2**63) <= (value := int(number[1] + number[2])) < 2**63:
        return value
    return text
