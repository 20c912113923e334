"""Given a glob and a key, `explain` prints a table of who sets that key in each release."""

from __future__ import annotations

from itertools import groupby
from typing import NamedTuple

from helm_inlay.cli.common.console import say
from helm_inlay.cli.common.coverage import Coverage
from helm_inlay.cli.common.terminal import Terminal, padded, printable, width_of
from helm_inlay.cli.common.values import (
    possible_overrides,
    source_text,
    unless_phrase,
    value_text,
)
from helm_inlay.cli.explain.path_pattern import matches
from helm_inlay.cli.explain.text import Explained
from helm_inlay.model.data import KeyPath, show_path
from helm_inlay.model.trace import Row

_WIDEST_CELL = 100
_NARROWEST_LAST_CELL = 16
_LINES_OF_A_VALUE = 2
_COLOURS = ("bold", "cyan", "dim", "green")


class _Setter(NamedTuple):
    """A setter is one row of the table: a release's value, and where it comes from."""

    release: str
    value: str
    source: str
    clusters: str


def print_table(
    explained: list[Explained], path: KeyPath, coverage: Coverage, terminal: Terminal
) -> None:
    found: dict[tuple[str, str, str], list[str]] = {}
    for view, rows, _ in explained:
        for row in (part for whole in rows for part in _parts(whole, path)):
            cells = (
                printable(view.id),
                _value(row, path),
                printable(source_text(row.source, row.locked)),
            )
            found.setdefault(cells, []).append(view.cluster)
    if not found:
        say([f"no known value sets {show_path(path)}, but an entry that only Flux reads may"])
        return
    has_several = len(coverage.clusters) > 1
    setters = [
        _Setter(
            *cells, printable(coverage.name_among(where, coverage.clusters)) if has_several else ""
        )
        for cells, where in found.items()
    ]
    titles = ["RELEASE", "VALUE", "SOURCE", *["CLUSTERS"] * has_several]
    table = [titles, *(list(setter[: len(titles)]) for setter in setters)]
    *widths, last = map(_column_width, zip(*table, strict=True))
    room = terminal.width - sum(width + 2 for width in widths)
    if room < (min(last, _NARROWEST_LAST_CELL) if has_several else last):
        _print_stacked(setters, terminal)
        return
    for cells_of_row, setter in zip(table, [None, *setters], strict=True):
        _print_row(cells_of_row, widths, setter, terminal)


def _parts(row: Row, path: KeyPath) -> list[Row]:
    """Narrow a row above the path, such as a list's, to the parts that the path names."""
    found = matches(row.value, row.path, path)
    return [row._replace(path=at, value=value) for at, value in found] or [row]


def _value(row: Row, path: KeyPath) -> str:
    text = value_text(row.value, unread=row.unread, followed=row.followed)
    if row.path != path:
        text = f"{printable(show_path(row.path))}: {text}"
    unless = unless_phrase(possible_overrides(row.unless, row.variables), is_short=True)
    return f"{text} ({printable(unless)})" if unless else text


def _column_width(cells: tuple[str, ...]) -> int:
    """Ignore very long cells, so that one of them does not widen the whole column."""
    return max(width for width in map(width_of, cells) if width <= _WIDEST_CELL)


def _print_row(
    cells: list[str], widths: list[int], setter: _Setter | None, terminal: Terminal
) -> None:
    """Print a row, wrapping its last cell. For the row of titles, `setter` is None."""
    first = list(map(padded, cells, widths))
    start = sum(width_of(cell) + 2 for cell in first)
    if setter and start + max(map(width_of, cells[-1].split() or [""])) > terminal.width:
        _print_stacked([setter], terminal)
        return
    last, *rest = terminal.wrapped(cells[-1], start, start)
    colours = _COLOURS if setter else ("dim",) * len(cells)
    print("  ".join(map(terminal.paint, [*first, last.lstrip()], colours)))
    for line in rest:
        print(terminal.paint(line, colours[len(first)]))


def _print_stacked(setters: list[_Setter], terminal: Terminal) -> None:
    """Print the rows as an indented list, for a terminal that is too narrow for the table."""
    for release, group in groupby(setters, lambda setter: setter.release):
        terminal.line(release, 0, "bold")
        for value, alike in groupby(group, lambda setter: setter.value):
            terminal.line(value, 2, "cyan", most=_LINES_OF_A_VALUE)
            for _, _, source, clusters in alike:
                terminal.line(source + (clusters and f", in {clusters}"), 6, "dim")
