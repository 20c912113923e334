"""This lists the values that may have caused a violation in a chart's object.

Say that a Deployment has the unknown field `containers[0].resources.limts`. The value
`web.resources.limts` is the first suspect, as its path ends in the same keys and it has the same
content. A render without a suspect then proves it.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from helm_inlay.charts.validate.schema import Violation, as_sent
from helm_inlay.model.data import Data, KeyPath, Map, get, same, strings, without


def suspects(values: Map, violation: Violation, data: Map) -> list[KeyPath]:
    """Return the paths in `values` that resemble the wrong part of `data`, the likeliest first."""
    wrong = as_sent(get(data, violation.written))
    ranked = []
    for path, value in _nodes(as_sent(values), ()):
        shared = _shared_end(path, violation.written)
        is_equal = same(value, wrong) or _is_same_text(value, wrong)
        if violation.rule == "unknown":
            fits = shared > 0
        elif violation.rule == "missing":
            is_map = isinstance(value, dict)
            is_equal = is_equal or (is_map and _is_part(value, wrong))
            fits = is_map and (is_equal or _has_same_name(value, wrong))
        else:
            is_scalar = not isinstance(value, dict | list)
            fits = is_equal or (is_scalar and shared > 0 and isinstance(path[-1], str))
        if fits:
            ranked.append(((is_equal, shared), path))
    return [path for _, path in sorted(ranked, key=lambda each: each[0], reverse=True)]


def removed(values: Map, path: KeyPath) -> Map:
    """Return the values without a key, or without an item of a list."""

    def rebuilt(data: Data, rest: KeyPath) -> Data:
        step = rest[0]
        if isinstance(step, int):
            kept = [rebuilt(data[step], rest[1:])] if rest[1:] else []
            return [*data[:step], *kept, *data[step + 1 :]]
        return {**data, step: rebuilt(data[step], rest[1:])} if rest[1:] else without(data, rest)

    return dict(rebuilt(values, path))


def _nodes(data: Data, path: KeyPath) -> Iterator[tuple[KeyPath, Data]]:
    if isinstance(data, dict | list):
        for step in data if isinstance(data, dict) else range(len(data)):
            inner = get(data, (step,))
            yield (*path, step), inner
            yield from _nodes(inner, (*path, step))


def _shared_end(ours: KeyPath, theirs: KeyPath) -> int:
    """Count the steps at the end of both paths that agree. Any list index agrees with another."""
    pairs = zip(reversed(ours), reversed(theirs), strict=False)
    agree = (a == b or (isinstance(a, int) and isinstance(b, int)) for a, b in pairs)
    return len(list(takewhile(bool, agree)))


def _is_same_text(value: Data, wrong: Data) -> bool:
    """A template may add or lose quotes, and may print YAML that it is given as a text."""
    if isinstance(value, dict | list):
        return False
    if isinstance(wrong, dict | list):
        words = list(strings(wrong))
        return isinstance(value, str) and bool(words) and all(word in value for word in words)
    return str(value).lower() == str(wrong).lower()


def _is_part(value: Map, whole: Data) -> bool:
    return bool(value) and all(same(item, get(whole, (key,))) for key, item in value.items())


def _has_same_name(value: Map, other: Data) -> bool:
    """A template may build an item, such as a volume's mount, from a map with other keys."""
    return "name" in value and same(value["name"], get(other, ("name",)))
