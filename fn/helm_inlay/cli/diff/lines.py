"""This module puts `diff`'s changes into words, for both the text and the Markdown format.

The lines are grouped by release, and a change that reaches many clusters appears only once. If a
new `image.tag` reaches prod and staging, and `replicas` only prod, the release gets two groups: one
for both clusters, and then one for prod.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

from helm_inlay.cli.common.console import count
from helm_inlay.cli.common.values import (
    possible_overrides,
    source_text,
    unless_phrase,
    value_text,
    variable_text,
)
from helm_inlay.model.data import same
from helm_inlay.model.trace import Variable
from helm_inlay.views.diff.value_changes import Change, ReleaseChange, Side

_SUMMED_UP_FROM = 4


class Line(NamedTuple):
    """A line describes one changed value. `cause` says where the change was made."""

    kind: str
    path: str
    old: str
    new: str
    cause: str


class Group(NamedTuple):
    """A group holds the changes of one release that reach the same clusters."""

    release: str
    kind: str
    clusters: list[str]
    lines: list[Line]


def grouped(
    changes: list[ReleaseChange], more: Callable[[ReleaseChange], list[Line]] = lambda _: []
) -> list[Group]:
    def title(change: ReleaseChange) -> tuple[str, str]:
        return change.release, change.kind

    groups = []
    for (release, kind), found in groupby(sorted(changes, key=title), title):
        lines = [(change.cluster, [*_lines(change), *more(change)]) for change in found]
        clusters_of_line: dict[Line, dict[str, None]] = {}
        for cluster, own in lines:
            for line in own:
                clusters_of_line.setdefault(line, {})[cluster] = None
        # That a release is added or removed is a change, even if it has no values.
        everywhere = tuple(dict.fromkeys(cluster for cluster, _ in lines))
        by_clusters: dict[tuple[str, ...], list[Line]] = (
            {} if kind == "changed" else {everywhere: []}
        )
        for line, where in clusters_of_line.items():
            by_clusters.setdefault(tuple(where), []).append(line)
        for clusters in sorted(by_clusters, key=lambda some: (-len(some), some)):
            groups.append(Group(release, kind, list(clusters), by_clusters[clusters]))
    return groups


def line_of(change: Change) -> Line:
    old, new = change.old, change.new
    return Line(
        change.kind, change.path, _side_text(old, new), _side_text(new, old), _cause(old, new)
    )


def _lines(release: ReleaseChange) -> Iterator[Line]:
    for change in release.chart:
        if release.kind == "changed" or _names_the_chart(change):
            path = "(chart)" if change.path == "chart" else f"(chart {change.path})"
            yield from map(line_of, change._replace(path=path).items())
    # A new reference that only Flux reads may override every value below it. Such values stay
    # the same but for their "unless", so many of them are summed up in one line.
    by_overrides: dict[tuple[str, str], list[Change]] = {}
    for change in [] if release.kind == "removed" else release.values:
        _, old, new = change
        if old and new and old.has_value_of(new):
            by_overrides.setdefault((_unless(old), _unless(new)), []).append(change)
        else:
            yield from map(line_of, change.items())
    for (before, after), changes in by_overrides.items():
        if len(changes) < _SUMMED_UP_FROM:
            yield from map(line_of, changes)
        else:
            sides = (f"as written{unless and f', {unless}'}" for unless in (before, after))
            yield Line("changed", f"({count(len(changes), 'value')})", next(sides), next(sides), "")


def _names_the_chart(change: Change) -> bool:
    """Say whether this fact about the chart is worth a line for a release that is added."""
    side = change.new or change.old
    is_address = bool(side and "://" in str(side.value))
    return is_address if change.path == "source" else change.path != "files"


def _side_text(side: Side | None, other: Side | None) -> str:
    if not side:
        return ""
    notes = [_unless(side)]
    if other and same(side.value, other.value):
        # The same text means something else with other quotes, or with other variables.
        if side.pending != other.pending:
            notes.append(", ".join(dict.fromkeys(side.pending)) or "not substituted")
        notes += (
            _unknown_variable(v) for v in _differing_variables(side, other) if v.value is None
        )
    note = "; ".join(filter(None, notes))
    return value_text(side.value, unread=side.unread, followed=side.followed) + (
        note and f" ({note})"
    )


def _unless(side: Side) -> str:
    return unless_phrase(possible_overrides(side.unless, side.variables))


def _unknown_variable(variable: Variable) -> str:
    what = f"is {variable_text(variable)}" if variable.draft else f"from {variable.source}"
    return f"${{{variable.name}}} {what}"


def _differing_variables(side: Side, other: Side) -> list[Variable]:
    """Return the variables that both sides use, but with different meanings."""
    theirs = {variable.name: variable.meaning for variable in other.variables}
    return [v for v in side.variables if theirs.get(v.name, v.meaning) != v.meaning]


def _cause(old: Side | None, new: Side | None) -> str:
    if not new:
        return f"was {source_text(old.source, old.locked)}" if old else ""
    if not old:
        return source_text(new.source, new.locked)
    parts: list[str] = [source_text(new.source, new.locked)]
    if old.source.file != new.source.file or old.locked != new.locked:
        parts.append(f"was {source_text(old.source, old.locked)}")
    for variable in _differing_variables(new, old):
        origin = f"from {variable.source}" if variable.source else "is not set"
        parts.append(f"${{{variable.name}}} {origin}")
    return ", ".join(parts)
