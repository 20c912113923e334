"""This lists the differences between two views of a release."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from helm_inlay.model.data import MISSING, Data, Map, same, show_path, to_json
from helm_inlay.model.dollars import Verbatim, is_substitutable
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.model.trace import UnreadEntry, Variable
from helm_inlay.views.chart_source import chart_facts, chart_of
from helm_inlay.views.diff.changed_parts import changed_parts
from helm_inlay.views.diff.compare import ReleasePair
from helm_inlay.views.diff.concealed import conceal, conceal_values
from helm_inlay.views.diff.field_changes import FieldChange
from helm_inlay.views.release_view import ReleaseView
from helm_inlay.yamlio.dump import flow

REFERENCES = "(valuesFrom)"


class Side(NamedTuple):
    """A side is the old or the new value of a change. `Row` explains the fields.

    Parts of `value` may be concealed, so it must be made `printable` before it is shown.
    """

    value: Data
    source: Location
    unread: bool = False
    unless: tuple[str, ...] = ()
    pending: tuple[str, ...] = ()
    variables: tuple[Variable, ...] = ()
    locked: str = ""
    followed: Map | None = None

    def has_effect_of(self, other: Side) -> bool:
        """Whether the chart gets the same. What may override a value counts, but not its line."""
        return self.has_value_of(other) and self._doubts == other._doubts

    def has_value_of(self, other: Side) -> bool:
        return same(self.value, other.value) and self._unknown == other._unknown

    @property
    def _unknown(self) -> object:
        """This is all that decides the parts of the value that are not known."""
        variables = {variable.meaning for variable in self.variables if variable.value is None}
        return self.unread and self.source, to_json(self.followed), self.pending, variables

    @property
    def _doubts(self) -> object:
        return self.unless, {(v.name, v.doubt) for v in self.variables if v.doubt}


class Change(NamedTuple):
    """A change is one key whose value differs.

    An added key has no `old`, a removed one no `new`.
    """

    path: str
    old: Side | None
    new: Side | None

    @property
    def kind(self) -> str:
        return "changed" if self.old and self.new else "added" if self.new else "removed"

    def items(self, *, whole_texts: bool = False) -> list[Change]:
        """Split the change of a list, or of a text of many lines, into the parts that differ."""
        old, new = self.old, self.new
        if not old or not new or same(old.value, new.value):
            return [self]
        return [
            Change(self.path + part, _holding(old, was), _holding(new, now))
            for part, was, now in changed_parts(old.value, new.value, whole_texts=whole_texts)
        ]


def change_of_field(field: FieldChange) -> Change:
    """Give the change of an object's field in the form of a value's."""
    old, new = (
        side and Side(side.value, side.source, variables=side.variables)
        for side in (field.old, field.new)
    )
    return Change(field.path, old, new)


def _holding(side: Side, part: Data) -> Side | None:
    return None if part is MISSING else side._replace(value=part)


class ReleaseChange(NamedTuple):
    """This holds all that differs in one release of one cluster.

    `kind` is "added", "removed", "changed" or "repaired".
    """

    release: str
    cluster: str
    kind: str
    chart: list[Change]
    values: list[Change]


def change_of(pair: ReleasePair) -> ReleaseChange | None:
    old, new, is_repaired = pair
    chart, values = _changes(pair, _chart_sides), _changes(pair, _value_sides)
    kind = "changed" if old and new else "added" if new else "removed"
    kind = "repaired" if is_repaired else kind
    if kind == "changed" and not chart and not values:
        return None
    return ReleaseChange(pair.view.id, pair.view.cluster, kind, chart, values)


def is_reached(pair: ReleasePair) -> bool:
    """Whether anything may differ that decides what the release installs."""
    if not pair.old or not pair.new or change_of(pair):
        return True
    # A generator may make the chart of other sources, whose changes the facts do not show.
    if chart_of(pair.new.manifest, pair.new).source.kind == "ExternalArtifact":
        return True
    return not same(_manifests(pair.old), _manifests(pair.new))


def _manifests(view: ReleaseView) -> list[Data]:
    """Return the release, and the specs of its HelmChart and its source."""
    keys = chart_of(view.manifest).source, chart_of(view.manifest, view).source
    return [view.manifest.data, *(one and one.data.get("spec") for one in map(view.find, keys))]


def _changes(
    pair: ReleasePair, sides: Callable[[ReleaseView, bool], dict[str, Side]]
) -> list[Change]:
    """Most releases do not change, so lines are looked for only once there is a change."""

    def find(with_lines: bool) -> list[Change]:
        return _between(*(sides(view, with_lines) if view else {} for view in (pair.old, pair.new)))

    return find(with_lines=False) and find(with_lines=True)


def _between(old: dict[str, Side], new: dict[str, Side]) -> list[Change]:
    return [
        Change(path, old.get(path), new.get(path))
        for path in sorted({*old, *new})
        if path not in old or path not in new or not old[path].has_effect_of(new[path])
    ]


def _chart_sides(view: ReleaseView, with_lines: bool) -> dict[str, Side]:
    facts = chart_facts(view).items()
    return {name: Side(f.value, f.locate() if with_lines else NOWHERE) for name, f in facts}


def _value_sides(view: ReleaseView, with_lines: bool) -> dict[str, Side]:
    """Return each value by its path, and also the references and texts that only Flux reads."""
    rows = view.trace.rows if with_lines else view.trace.unlocated
    values = conceal_values({row.path: row.value for row in rows})
    sides = {
        show_path(row.path): Side(
            values[row.path],
            row.source,
            row.unread,
            row.unless,
            row.pending,
            row.variables,
            row.locked,
            row.followed,
        )
        for row in rows
    }
    references = list(map(_reference, view.trace.unread))
    if references:
        sides[REFERENCES] = Side(references, Location("references that only Flux reads"))
    for reference, entry in zip(references, view.trace.unread, strict=True):
        if entry.text is not None:
            is_pending = is_substitutable(entry.text) and not isinstance(entry.text, Verbatim)
            sides[f"({reference})"] = Side(
                conceal(str.__str__(entry.text)),
                Location("a text that only Flux reads"),
                pending=("substituted",) * is_pending,
                variables=entry.variables,
            )
    return sides


def _reference(entry: UnreadEntry) -> str:
    fields = (f"{name}={value}" for name, value in sorted(entry.fields.items()))
    # The source names the object and the path, but not the object's API version.
    more = {**entry.followed["object"], **entry.followed} if entry.followed else {}
    shown = more.keys() - {"object", "kind", "namespace", "name", "sourcePath", "valuesKey"}
    followed = (f"{name}={flow(more[name])}" for name in sorted(shown))
    return " ".join([entry.source, *fields, *followed])
