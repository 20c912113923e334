"""The differences between two views of a release."""

from __future__ import annotations

from typing import NamedTuple

from helm_inlay.model.data import MISSING, Data, same, show_path
from helm_inlay.model.dollars import Verbatim, is_substitutable
from helm_inlay.model.location import Location
from helm_inlay.model.trace import UnreadEntry, Variable
from helm_inlay.views.chart_source import chart_facts
from helm_inlay.views.diff.changed_parts import changed_parts
from helm_inlay.views.diff.compare import ReleasePair
from helm_inlay.views.release_view import ReleaseView

REFERENCES = "(valuesFrom)"


class Side(NamedTuple):
    """One side of a change. See `Row` for the fields."""

    value: Data
    source: Location
    unread: bool = False
    unless: tuple[str, ...] = ()
    pending: tuple[str, ...] = ()
    variables: tuple[Variable, ...] = ()

    def has_effect_of(self, other: Side) -> bool:
        """What the chart gets: not where a value is written, but who may override it."""
        return self.has_value_of(other) and self._doubts == other._doubts

    def has_value_of(self, other: Side) -> bool:
        return same(self.value, other.value) and self._unknown == other._unknown

    @property
    def _unknown(self) -> object:
        """What decides the parts of the value that are not known."""
        variables = {variable.meaning for variable in self.variables if variable.value is None}
        return self.unread and self.source, self.pending, variables

    @property
    def _doubts(self) -> object:
        return self.unless, {(v.name, v.doubt) for v in self.variables if v.doubt}


class Change(NamedTuple):
    path: str
    old: Side | None
    new: Side | None

    @property
    def kind(self) -> str:
        return "changed" if self.old and self.new else "added" if self.new else "removed"

    def items(self) -> list[Change]:
        """Of a list or a text of many lines, only the parts that change."""
        old, new = self.old, self.new
        if not old or not new or same(old.value, new.value):
            return [self]
        return [
            Change(self.path + part, _holding(old, was), _holding(new, now))
            for part, was, now in changed_parts(old.value, new.value)
        ]


def _holding(cell: Side, part: Data) -> Side | None:
    return None if part is MISSING else cell._replace(value=part)


class ReleaseChange(NamedTuple):
    release: str
    cluster: str
    kind: str
    chart: list[Change]
    values: list[Change]


def change_of(pair: ReleasePair) -> ReleaseChange | None:
    old, new, is_repaired = pair
    chart = _between(_chart_cells(old), _chart_cells(new))
    values = _between(_cells(old), _cells(new))
    kind = "changed" if old and new else "added" if new else "removed"
    kind = "repaired" if is_repaired else kind
    if kind == "changed" and not chart and not values:
        return None
    return ReleaseChange(pair.view.id, pair.view.cluster, kind, chart, values)


def _between(old: dict[str, Side], new: dict[str, Side]) -> list[Change]:
    return [
        Change(path, old.get(path), new.get(path))
        for path in sorted({*old, *new})
        if path not in old or path not in new or not old[path].has_effect_of(new[path])
    ]


def _chart_cells(view: ReleaseView | None) -> dict[str, Side]:
    return {name: Side(*fact) for name, fact in chart_facts(view).items()} if view else {}


def _cells(view: ReleaseView | None) -> dict[str, Side]:
    """Each value by its path. What only Flux reads counts too: the references, and their texts."""
    if not view:
        return {}
    cells = {
        show_path(row.path): Side(
            row.value, row.source, row.unread, row.unless, row.pending, row.variables
        )
        for row in view.trace.rows
    }
    references = list(map(_reference, view.trace.unread))
    if references:
        cells[REFERENCES] = Side(references, Location("references that only Flux reads"))
    for reference, entry in zip(references, view.trace.unread, strict=True):
        if entry.text is not None:
            is_pending = is_substitutable(entry.text) and not isinstance(entry.text, Verbatim)
            cells[f"({reference})"] = Side(
                str.__str__(entry.text),
                Location("a text that only Flux reads"),
                pending=("substituted",) * is_pending,
                variables=entry.variables,
            )
    return cells


def _reference(entry: UnreadEntry) -> str:
    fields = (f"{name}={value}" for name, value in sorted(entry.fields.items()))
    return " ".join([entry.source, *fields])
