"""The differences between two views of a release."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from helm_inlay.fleet.chart_source import chart_facts
from helm_inlay.fleet.compare import Pair
from helm_inlay.fleet.views import ReleaseView
from helm_inlay.model.data import MISSING, Data, leaves, same, show_path, to_json
from helm_inlay.model.trace import Variable

REFERENCES = "(valuesFrom)"


class Cell(NamedTuple):
    """One side of a change. See `Row` for the fields."""

    value: Data
    source: str
    unread: bool = False
    unless: tuple[str, ...] = ()
    pending: tuple[str, ...] = ()
    variables: tuple[Variable, ...] = ()

    def has_effect_of(self, other: Cell) -> bool:
        """What the chart gets: not where a value is written, but who may override it."""
        return (
            same(self.value, other.value)
            and self[2:5] == other[2:5]
            and (not self.unread or self.source == other.source)
            and self.doubts == other.doubts
        )

    @property
    def doubts(self) -> list[tuple[str, str]]:
        return [(variable.name, variable.doubt) for variable in self.variables if variable.doubt]


class Change(NamedTuple):
    path: str
    old: Cell | None
    new: Cell | None

    @property
    def kind(self) -> str:
        return "changed" if self.old and self.new else "added" if self.new else "removed"

    def items(self) -> list[Change]:
        """Of a list or a text of many lines, only the parts that change."""
        old, new = self.old, self.new
        if not old or not new or same(old.value, new.value):
            return [self]
        return [
            Change(
                self.path + part,
                None if was is MISSING else old._replace(value=was),
                None if now is MISSING else new._replace(value=now),
            )
            for part, was, now in _parts(old.value, new.value, "")
        ]


class ReleaseChange(NamedTuple):
    release: str
    cluster: str
    kind: str
    chart: list[Change]
    values: list[Change]


def change_of(pair: Pair) -> ReleaseChange | None:
    old, new = pair
    chart = _between(*({n: Cell(*f) for n, f in chart_facts(v).items()} if v else {} for v in pair))
    values = _between(_cells(old), _cells(new))
    kind = "changed" if old and new else "added" if new else "removed"
    if kind == "changed" and not chart and not values:
        return None
    return ReleaseChange(pair.view.id, pair.view.cluster, kind, chart, values)


def _between(old: dict[str, Cell], new: dict[str, Cell]) -> list[Change]:
    return [
        Change(path, old.get(path), new.get(path))
        for path in sorted({*old, *new})
        if path not in old or path not in new or not old[path].has_effect_of(new[path])
    ]


def _cells(view: ReleaseView | None) -> dict[str, Cell]:
    """Each value by its path. What only Flux reads counts too: the references, and their texts."""
    if not view:
        return {}
    cells = {
        show_path(row.path): Cell(
            row.value, row.source, row.unread, row.unless, row.pending, row.variables
        )
        for row in view.trace.rows
    }
    refs = [
        " ".join([e.source, *(f"{k}={v}" for k, v in e.fields.items())]) for e in view.trace.unread
    ]
    if refs:
        cells[REFERENCES] = Cell(refs, "references that only Flux reads")
    for ref, entry in zip(refs, view.trace.unread, strict=True):
        if entry.text is not None:
            waits = ("substituted",) if type(entry.text) is str and "$" in entry.text else ()
            cells[f"({ref})"] = Cell(
                str.__str__(entry.text), "a text that only Flux reads", pending=waits
            )
    return cells


def _parts(old: Data, new: Data, at: str) -> Iterator[tuple[str, Data, Data]]:
    if isinstance(old, dict) and isinstance(new, dict) and old and new:
        for key in {**old, **new}:
            yield from _parts(
                old.get(key, MISSING), new.get(key, MISSING), f"{at}.{show_path((key,))}"
            )
    elif isinstance(old, list) and isinstance(new, list):
        for index, was, now in _aligned(old, new):
            yield from _parts(was, now, f"{at}[{index}]")
    elif isinstance(old, str) and isinstance(new, str) and "\n" in old.strip() + new.strip():
        for index, was, now in _aligned(old.split("\n"), new.split("\n")):
            yield f"{at} (line {index + 1})", was, now
    elif not same(old, new):
        yield at, old, new


def _aligned(old: list[Data], new: list[Data]) -> Iterator[tuple[int, Data, Data]]:
    """Each item that changes, with its index: the new one, unless it is removed."""
    before, after = (
        [to_json(sorted(map(str, leaves(item)))) for item in side] for side in (old, new)
    )
    for tag, start, end, new_start, new_end in SequenceMatcher(
        None, before, after, autojunk=False
    ).get_opcodes():
        for offset in range(max(end - start, new_end - new_start) * (tag != "equal")):
            was = old[start + offset] if start + offset < end else MISSING
            now = new[new_start + offset] if new_start + offset < new_end else MISSING
            yield (start if now is MISSING else new_start) + offset, was, now
