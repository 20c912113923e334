"""`diff` for people: by release, and a change that reaches many clusters only once."""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

from helm_inlay.cli.coverage import Coverage
from helm_inlay.cli.terminal import Terminal, shown
from helm_inlay.fleet.changes import Cell, Change, ReleaseChange

_SIGNS = {
    "added": ("+", "green"),
    "removed": ("-", "red"),
    "changed": ("~", "yellow"),
    "broken": ("!", "red"),
}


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
    groups = []
    ordered = sorted(changes, key=lambda change: (change.release, change.kind))
    for (release, kind), found in groupby(ordered, lambda change: (change.release, change.kind)):
        reach: dict[Line, list[str]] = {}
        clusters = []
        for change in found:
            clusters.append(change.cluster)
            for line in _lines(change) + more(change):
                reach.setdefault(line, []).append(change.cluster)
        by_clusters: dict[tuple[str, ...], list[Line]] = (
            {} if kind == "changed" else {tuple(clusters): []}
        )
        for line, where in reach.items():
            by_clusters.setdefault(tuple(dict.fromkeys(where)), []).append(line)
        for where_all, lines in sorted(by_clusters.items(), key=lambda group: -len(group[0])):
            groups.append(Group(release, kind, list(where_all), lines))
    return groups


def print_text(groups: list[Group], coverage: Coverage, terminal: Terminal) -> None:
    for index, (release, kind, clusters, lines) in enumerate(groups):
        print(end="\n" if index and release != groups[index - 1].release else "")
        title = release if kind == "changed" else f"{release} ({kind})"
        terminal.pair(title, "bold", coverage.name(clusters), indent=0)
        for line in lines:
            sign, colour = _SIGNS[line.kind]
            terminal.pair(
                f"{sign} {line.path}: " + " -> ".join(filter(None, (line.old, line.new))),
                colour,
                line.cause,
            )


def _lines(release: ReleaseChange) -> list[Line]:
    is_whole = release.kind != "changed"
    chart = [
        c._replace(path="(chart)" if c.path == "chart" else f"(chart {c.path})")
        for c in release.chart
        if not (is_whole and c.path in ("source", "files"))
    ]
    values = [] if release.kind == "removed" else release.values
    return [line_of(item) for change in (*chart, *values) for item in change.items()]


def line_of(change: Change) -> Line:
    old, new = change.old, change.new
    # The same text means something else with other quotes, or once Flux no longer fills it in.
    alike = bool(
        old and new and shown(old.value) == shown(new.value) and old.pending != new.pending
    )
    return Line(change.kind, change.path, _cell(old, alike), _cell(new, alike), _cause(old, new))


def _cell(cell: Cell | None, with_quoting: bool) -> str:
    if not cell:
        return ""
    notes = [", ".join(dict.fromkeys(cell.pending)) or "not substituted"] * with_quoting
    if doubts := dict.fromkeys([*cell.unless, *(doubt for _, doubt in cell.doubts)]):
        notes.append(f"unless {' or '.join(doubts)} sets it")
    return shown(cell.value, unread=cell.unread) + (f" ({'; '.join(notes)})" if notes else "")


def _cause(old: Cell | None, new: Cell | None) -> str:
    if not old or not new:
        return new.source if new else f"was {old and old.source}"
    was = {variable.name: variable.value for variable in old.variables}
    changed = [v for v in new.variables if was.get(v.name, v.value) != v.value]
    through = "".join(
        f", ${{{v.name}}} {f'from {v.source}' if v.source else 'is not set'}" for v in changed
    )
    same_file = old.source.rpartition(":")[0] == new.source.rpartition(":")[0] != ""
    return (
        new.source if same_file or old.source == new.source else f"{new.source}, was {old.source}"
    ) + through
