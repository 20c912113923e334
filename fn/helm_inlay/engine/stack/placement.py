"""These functions place a layer's result, as `targetPath`, `mergeLists` and `appendLists` say."""

from __future__ import annotations

from collections.abc import Callable

from helm_inlay.engine.entry import Entry
from helm_inlay.engine.reading.evaluator import Evaluator
from helm_inlay.engine.reading.selected import at_paths
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.model.data import (
    MISSING,
    Data,
    KeyPath,
    Map,
    describe,
    escape_key,
    get,
    merge,
    put,
    show_path,
    to_json,
)
from helm_inlay.model.errors import InlayError
from helm_inlay.model.helm_set import parse_path, stem_of
from helm_inlay.model.location import Location
from helm_inlay.model.spec import Layer


def place(
    value: Data,
    label: str,
    locate: Callable[[KeyPath], Location],
    layer: Layer,
    targets: list[str],
    evaluator: Evaluator,
    stack: Stack,
) -> Entry:
    paths = [parse_path(target) for target in targets]
    data = at_paths(value, paths, stack.read, lambda: locate(()))

    def locate_placed(path: KeyPath) -> Location:
        return locate(next((path[len(p) :] for p in paths if path[: len(p)] == p), ()))

    entry = Entry(label, data, locate_placed if paths else locate)
    if layer.merge_lists or layer.append_lists:
        keys = {**dict.fromkeys(layer.append_lists or (), ""), **(layer.merge_lists or {})}
        for text, key in keys.items():
            path = parse_path(evaluator.path(text, escape_key))
            try:
                entry.data = _extended(entry.data, path, evaluator.name(key), stack)
            except InlayError as error:
                raise error.at(where=entry.locate(path)) from None
    return entry


def _extended(data: Map, path: KeyPath, key: str, stack: Stack) -> Data:
    """Return `data` with its list at `path` added to the list that the stack has there.

    With a `key`, items that have the same value for it are merged.
    """
    if stem_of(path) != path:
        raise InlayError(f"the list path {show_path(path)} cannot have an index", public=True)
    new = get(data, path)
    if new is MISSING or new is None:
        return data
    old = get(stack.read(path), path)
    old = [] if old is MISSING or old is None else old
    for items, whose in ((new, "this layer"), (old, "the values so far")):
        if not isinstance(items, list):
            raise InlayError(
                f"{show_path(path)} is {describe(items)} in {whose}, not a list", public=True
            )
    if not key:
        return put(data, path, old + new)
    merged = list(old)
    places: dict[str, list[int]] = {}
    for index, item in enumerate(old):
        places.setdefault(_identity(item, key), []).append(index)
    for item in new:
        if not isinstance(item, dict) or key not in item:
            raise InlayError(
                f"an item of {show_path(path)} has no {key!r} to merge by",
                remedy="add it, or use appendLists",
                public=True,
            )
        matches = places.setdefault(_identity(item, key), [])
        for index in matches:
            merged[index] = merge(merged[index], item)
        if not matches:
            matches.append(len(merged))
            merged.append(item)
    return put(data, path, merged)


def _identity(item: Data, key: str) -> str:
    return to_json(item[key]) if isinstance(item, dict) and key in item else ""
