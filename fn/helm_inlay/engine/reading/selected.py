"""These functions turn a selected value into values, for both a build and the follower."""

from __future__ import annotations

from collections.abc import Callable

from helm_inlay.model.data import MISSING, Data, KeyPath, Map, clone, describe, get, merge, nest
from helm_inlay.model.errors import InlayError
from helm_inlay.model.helm_set import assign, stem_of


def holds_yaml(value: Data, wanted: str | None, *, has_target: bool) -> bool:
    """Tell whether a selected value is a text to parse. `wanted` is the layer's `format`."""
    if wanted == "text" and not isinstance(value, str):
        raise InlayError(
            f"`format: text` needs a string, not {describe(value)}",
            remedy="use string() or toYaml() in valuesExpr",
            public=True,
        )
    return isinstance(value, str) and (wanted or ("text" if has_target else "yaml")) == "yaml"


def at_paths(
    value: Data, paths: list[KeyPath], so_far: Callable[[KeyPath], Map], where: Callable[[], str]
) -> Map:
    """Put a value at each path. For a path with an index, `so_far` gives the values below."""
    if not paths and not isinstance(value, dict):
        raise InlayError(
            f"the values are {describe(value)}",
            where(),
            remedy="they must be a map, or have a targetPath",
            public=True,
        )
    data: Map = {} if paths else value
    for path in paths:
        data = merge(data, _at(path, value, data, so_far))
    return data


def _at(path: KeyPath, value: Data, placed: Map, so_far: Callable[[KeyPath], Map]) -> Map:
    stem = stem_of(path)
    if stem == path:
        return nest(path, value)  # type: ignore[no-any-return]
    existing = get(placed, stem)
    if existing is MISSING:
        existing = get(so_far(stem), stem)
    holder: Map = nest(stem, [] if existing is MISSING or existing is None else clone(existing))
    old = get(holder, path)
    assign(
        holder,
        path,
        merge(old, value) if isinstance(old, dict) and isinstance(value, dict) else value,
    )
    return holder
