"""These functions vary a release's values, to see what a key does. Paths may lead into lists."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from helm_inlay.model.data import Data, KeyPath, Map, merge, nest


def removed(values: Map, paths: Iterable[KeyPath]) -> Map:
    return _edited(values, paths, lambda _, __: {})


def changed(values: Map, paths: Iterable[KeyPath]) -> Map:
    return _edited(values, paths, lambda key, value: {key: _other(value)})


def replaced(values: Map, path: KeyPath, value: Data) -> Map:
    return _edited(values, [path], lambda key, _: {key: value})


def moved(values: Map, path: KeyPath, target: KeyPath) -> Map:
    """Move a value within its map."""
    return _edited(values, [path], lambda _, value: nest(target[len(path) - 1 :], value))


def _other(value: Data) -> Data:
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1
    if isinstance(value, dict):
        return {key: _other(item) for key, item in value.items()} or {"changed": "changed"}
    if isinstance(value, list):
        return list(map(_other, value)) or ["changed"]
    return f"{value or ''}changed"


def _edited(values: Map, paths: Iterable[KeyPath], edit: Callable[[str, Data], Map]) -> Map:
    def rebuilt(data: Data, path: KeyPath) -> Data:
        step, rest = path[0], path[1:]
        if isinstance(step, int):
            return [*data[:step], rebuilt(data[step], rest), *data[step + 1 :]]
        if rest:
            return {**data, step: rebuilt(data[step], rest)}
        rest_of_map = {key: item for key, item in data.items() if key != step}
        return merge(rest_of_map, edit(step, data[step]))

    for each in paths:
        values = rebuilt(values, each)
    return values
