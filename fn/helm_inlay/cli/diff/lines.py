"""`diff` in words: by release, and a change that reaches many clusters only once."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

from helm_inlay.cli.common.console import count
from helm_inlay.cli.common.terminal import shown
from helm_inlay.cli.explain.text import variable_value
from helm_inlay.model.data import same
from helm_inlay.model.trace import Variable
from helm_inlay.views.diff.value_changes import Change, ReleaseChange, Side

_SUMMED_UP_FROM = 4


class Line(NamedTuple):
    kind: str
    path: str
    old: str
    new: str
    cause: str


class Group(NamedTuple):
    """The changes of one release that reach the same clusters."""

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
        reach: dict[Line, dict[str, None]] = {}
        for cluster, own in lines:
            for line in own:
                reach.setdefault(line, {})[cluster] = None
        # That a release is added or removed is a change, even if it has no values.
        everywhere = tuple(dict.fromkeys(cluster for cluster, _ in lines))
        by_clusters: dict[tuple[str, ...], list[Line]] = (
            {} if kind == "changed" else {everywhere: []}
        )
        for line, where in reach.items():
            by_clusters.setdefault(tuple(where), []).append(line)
        for clusters in sorted(by_clusters, key=lambda some: (-len(some), some)):
            groups.append(Group(release, kind, list(clusters), by_clusters[clusters]))
    return groups


def line_of(change: Change) -> Line:
    old, new = change.old, change.new
    return Line(change.kind, change.path, _side(old, new), _side(new, old), _cause(old, new))


def _lines(release: ReleaseChange) -> Iterator[Line]:
    for change in release.chart:
        if release.kind == "changed" or _names_the_chart(change):
            path = "(chart)" if change.path == "chart" else f"(chart {change.path})"
            yield from map(line_of, change._replace(path=path).items())
    # One more reference that only Flux reads may override any value below it.
    by_doubts: dict[tuple[str, str], list[Change]] = {}
    for change in [] if release.kind == "removed" else release.values:
        _, old, new = change
        if old and new and old.has_value_of(new):
            by_doubts.setdefault((_doubts(old), _doubts(new)), []).append(change)
        else:
            yield from map(line_of, change.items())
    for (before, after), changes in by_doubts.items():
        if len(changes) < _SUMMED_UP_FROM:
            yield from map(line_of, changes)
        else:
            sides = (f"as written{doubts and f', {doubts}'}" for doubts in (before, after))
            yield Line("changed", f"({count(len(changes), 'value')})", next(sides), next(sides), "")


def _names_the_chart(change: Change) -> bool:
    """Whether it is worth a line for a release that is added or removed."""
    cell = change.new or change.old
    is_address = bool(cell and "://" in str(cell.value))
    return is_address if change.path == "source" else change.path != "files"


def _side(cell: Side | None, other: Side | None) -> str:
    if not cell:
        return ""
    notes = [_doubts(cell)]
    if other and same(cell.value, other.value):
        # The same text means something else with other quotes, or with other variables.
        if cell.pending != other.pending:
            notes.append(", ".join(dict.fromkeys(cell.pending)) or "not substituted")
        notes += (_unknown(v) for v in _differing(cell, other) if v.value is None)
    note = "; ".join(filter(None, notes))
    return shown(cell.value, unread=cell.unread) + (note and f" ({note})")


def _doubts(cell: Side) -> str:
    rivals = dict.fromkeys([*cell.unless, *(v.doubt for v in cell.variables if v.doubt)])
    return f"unless {' or '.join(rivals)} sets it" if rivals else ""


def _unknown(variable: Variable) -> str:
    what = f"is {variable_value(variable)}" if variable.draft else f"from {variable.source}"
    return f"${{{variable.name}}} {what}"


def _differing(cell: Side, other: Side) -> list[Variable]:
    """The variables that both use, with another meaning in each."""
    theirs = {variable.name: variable.meaning for variable in other.variables}
    return [v for v in cell.variables if theirs.get(v.name, v.meaning) != v.meaning]


def _cause(old: Side | None, new: Side | None) -> str:
    if not new:
        return f"was {old.source}" if old else ""
    if not old:
        return new.source
    parts: list[str] = [new.source]
    if old.source.file != new.source.file:
        parts.append(f"was {old.source}")
    for variable in _differing(new, old):
        origin = f"from {variable.source}" if variable.source else "is not set"
        parts.append(f"${{{variable.name}}} {origin}")
    return ", ".join(parts)
