"""These functions bind and compute one CEL expression. They need no run, and read nothing."""

from __future__ import annotations

from helm_inlay.expr.cel_syntax import plain_chain
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, get, nest, strings
from helm_inlay.model.dollars import derive

OF_SELF = ("metadata", "spec", "status", "data")  # `status` is short for `self.status`.


def pruned(data: Data, path: KeyPath) -> Data:
    """Return only the part of `data` that lies along `path`."""
    if not path or not isinstance(data, dict):
        return data
    return {path[0]: pruned(data[path[0]], path[1:])} if path[0] in data else {}


def bound(content: Data, place: KeyPath, path: KeyPath) -> Data:
    """Return the variables that give `path` of a source's content, which stands at `place`."""
    part = pruned(content, path)
    # An expression can ask `has(status.x)` even before a controller has set `status`.
    if not place:
        part = {path[0]: {}, **(part if isinstance(part, dict) else {})}
    return nest(place, part)


def value_of(text: str, variables: Map, *, from_literal: bool) -> Data:
    """Compute an expression. `from_literal` says that Flux never substitutes in some input."""
    if (chain := plain_chain(text)) and (value := get(variables, chain)) is not MISSING:
        return value
    from helm_inlay.expr import cel
    from helm_inlay.expr.cel_protocol import to_input

    ingredients = [text, *strings(variables)]
    value = cel.evaluate(text, to_input(variables), ingredients)
    return derive(value, ingredients, from_literal=from_literal)
