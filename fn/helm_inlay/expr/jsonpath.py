"""This module follows a JSONPath as kubectl does. It counts its work, so no path takes long.

A plural step is one that can select several values. `.items[0].name` has none and gives one value,
while `.items[*].name` gives a list, however many items there are. A filter is not plural: unless a
plural step comes before it, it may match only once.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable

from helm_inlay.expr.jsonpath_syntax import (
    Children,
    Descent,
    Filter,
    IndexStep,
    KeyStep,
    Literal,
    PathStep,
    Slice,
    Union,
    parse,
)
from helm_inlay.model import limits
from helm_inlay.model.data import MISSING, Data, describe, get
from helm_inlay.model.errors import InlayError

_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_CHARACTERS_PER_VISIT = 16


def find(data: Data, path: str) -> Data:
    """Return one value, or a list if the path has a plural step, or `MISSING`."""
    steps, walk = parse(path), _PathWalk(path)
    singular = next((i for i, step in enumerate(steps) if step.plural), len(steps))
    found = walk.follow(steps[:singular], [data], lenient=True)
    if len(found) > 1:
        raise InlayError(
            f"the filter in {path} matches {len(found)} times",
            remedy="narrow it, or use valuesExpr",
            public=True,
        )
    if not found or singular == len(steps):
        return found[0] if found else MISSING
    found = walk.follow(steps[singular:], found, lenient=False)
    # This charges for the results' size. They may hold each other, and so outgrow the data.
    walk.containers(found)
    return found


class _PathWalk:
    """A walk applies the steps of one path, and fails when it has visited too many values.

    With `lenient`, an index beyond a list's end finds nothing. Otherwise it is an error.
    """

    def __init__(self, path: str) -> None:
        self._path = path
        self._visits_left = limits.JSONPATH_VISITS

    def follow(self, steps: list[PathStep], values: list[Data], *, lenient: bool) -> list[Data]:
        for step in steps:
            values = self._step(step, values, lenient)
        return values

    def containers(self, values: list[Data]) -> list[Data]:
        """Return each map and list in `values` at any depth, a parent before its children."""
        found, pending = [], values[::-1]
        while pending:
            value = pending.pop()
            if isinstance(value, dict | list):
                self._spend(len(value))
                found.append(value)
                pending += reversed(value.values() if isinstance(value, dict) else value)
            elif isinstance(value, str):
                self._spend(len(value) // _CHARACTERS_PER_VISIT)
        return found

    def _step(self, step: PathStep, values: list[Data], lenient: bool) -> list[Data]:
        self._spend(1)
        found: list[Data] = []
        if isinstance(step, Union):
            for member in step.members:
                found += self._step(member, values, lenient)
        elif isinstance(step, Descent):
            below = self.containers(values)
            if isinstance(step.step, IndexStep | Slice | Filter):
                below = [value for value in below if isinstance(value, list)]
            found = self._step(step.step, below, lenient=True)
        else:
            for value in values:
                picked = self._pick(step, value, lenient)
                self._spend(len(picked) or 1)
                found += picked
        return found

    def _pick(self, step: PathStep, value: Data, lenient: bool) -> list[Data]:
        if isinstance(step, KeyStep):
            return self._key(step, value) if isinstance(value, dict) else []
        if isinstance(step, Literal):
            return [step.value]
        if isinstance(step, Children):
            return list(_children(value))
        if value is None:
            return []
        if not isinstance(value, list):
            remedy = "write .* for a map's values" if isinstance(value, dict) else "fix the path"
            raise self._error(f"[ ] needs a list, but meets {describe(value)}", remedy)
        if isinstance(step, Filter):
            return [item for item in value if self._passes(step, item)]
        picked = _items(step, value)
        if picked is None and not lenient:
            raise self._error("an index or slice does not fit its list", "use valuesExpr")
        return picked or []

    def _key(self, step: KeyStep, mapping: Data) -> list[Data]:
        found = [mapping[step.name]] if step.name in mapping else []
        if len(step.parts) > 1 and (nested := get(mapping, tuple(step.parts))) is not MISSING:
            if found:
                raise self._error(
                    f"{step.name!r} is both a key and a path", r"write .a\.b or .a.b to say which"
                )
            return [nested]
        return found

    def _passes(self, step: Filter, item: Data) -> bool:
        self._spend(1)
        if not step.operator:
            return bool(self.follow(step.left, [item], lenient=True))
        sides = []
        for steps in (step.left, step.right):
            found = self.follow(steps, [item], lenient=False)
            if not found:
                return False
            if len(found) > 1:
                raise self._error("a filter compares one value, not several", "use valuesExpr")
            sides += found
        left, right = map(describe, sides)
        scalars = bool | str | int | float
        ordered = step.operator not in ("==", "!=")
        if (
            left != right
            or not isinstance(sides[0], scalars)
            or (ordered and type(sides[0]) is bool)
        ):
            raise self._error(
                f"`{step.operator}` cannot compare {left} with {right}",
                "check the quotes in the filter, or use valuesExpr",
            )
        return bool(_COMPARISONS[step.operator](*sides))

    def _spend(self, visits: int) -> None:
        self._visits_left -= visits
        if self._visits_left < 0:
            raise self._error(f"it visits over {limits.JSONPATH_VISITS:,} values", "narrow it")

    def _error(self, problem: str, remedy: str) -> InlayError:
        return InlayError(f"in {self._path}: {problem}", remedy=remedy, public=True)


def _children(value: Data) -> Iterable[Data]:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def _items(step: PathStep, items: list[Data]) -> list[Data] | None:
    """Return None if the step reaches beyond the list. Unlike Python, kubectl refuses that."""
    size = len(items)
    if isinstance(step, IndexStep):
        return [items[step.index]] if -size <= step.index < size else None
    assert isinstance(step, Slice)
    bounds = (step.start or 0, size if step.stop is None else step.stop)
    start, stop = (bound + size if bound < 0 else bound for bound in bounds)
    return items[start : stop : step.stride] if start == stop or 0 <= start < stop <= size else None
