"""`explain` for people: each release once, and only what differs for each of its clusters."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import groupby
from typing import NamedTuple

from helm_inlay.cli.console import say
from helm_inlay.cli.coverage import Coverage
from helm_inlay.cli.terminal import Terminal, printable, shown, width_of
from helm_inlay.fleet.views import ReleaseView
from helm_inlay.model.data import KeyPath, show_path
from helm_inlay.model.trace import Row, Variable

_WIDEST_COLUMN = 60
_LINES_OF_A_VALUE = 4
_MARKS = {"is": " (default)", "removes": " (removes the default)"}


class Explained(NamedTuple):
    """`marks` say how rows stand to the chart's defaults, if those are shown."""

    view: ReleaseView
    rows: list[Row]
    marks: Mapping[KeyPath, str] = {}


class _Lines(NamedTuple):
    """A row as it is printed. `below` has each further line with its colour."""

    value: str
    source: str
    below: tuple[tuple[str, str], ...]


def print_releases(
    explained: list[Explained], coverage: Coverage, terminal: Terminal, *, in_full: bool
) -> None:
    for index, (name, group) in enumerate(groupby(explained, lambda one: one.view.id)):
        print(end="\n" if index else "")
        _print_release(
            name, list(group), coverage, terminal, None if in_full else _LINES_OF_A_VALUE
        )


def _print_release(
    name: str, group: list[Explained], coverage: Coverage, terminal: Terminal, most: int | None
) -> None:
    clusters = [one.view.cluster for one in group]
    terminal.pair(name, "bold", coverage.name(clusters) if any(clusters) else "", indent=0)
    variants: dict[str, dict[_Lines, list[str]]] = {}
    stays: dict[str, list[str]] = {}
    for view, rows, marks in group:
        for row in rows:
            variants.setdefault(printable(show_path(row.path)), {}).setdefault(
                _lines(row, marks.get(row.path, "")), []
            ).append(view.cluster)
        for line in view.trace.stays:
            stays.setdefault(line, []).append(view.cluster)
    widths = (width_of(path + lines.value) + 2 for path in variants for lines in variants[path])
    column = max(
        (width for width in widths if width <= min(_WIDEST_COLUMN, terminal.width // 2)), default=0
    )
    for path, by_lines in variants.items():
        for (value, source, below), where in by_lines.items():
            padding = " " * (column - width_of(path + value) - 2)
            if width_of(f"  {path}: {value}{padding}  {source}") <= terminal.width:
                key, origin = terminal.paint(path, "cyan"), terminal.paint(source, "dim")
                print(f"  {key}: {value}{padding}  {origin}")
            else:
                terminal.line(f"{path}: {value}", 2, "cyan", most=most)
                terminal.line(f"from {source}", 6, "dim")
            if len(where) < len(group):
                terminal.line(f"in {coverage.name(where)}", 6, "green")
            for text, colour in below:
                terminal.line(text, 6, colour, most=most)
    if not variants:
        terminal.line("no known values", 2, "dim")
    if stays:
        terminal.line("Stays by reference:", 2, "yellow")
    for line, where in stays.items():
        terminal.line(line + (f", in {coverage.name(where)}" if len(where) < len(group) else ""), 4)


def _lines(row: Row, mark: str) -> _Lines:
    below = [
        (describe_variable(v), "yellow" if v.doubt or v.value is None else "dim")
        for v in row.variables
    ]
    for old in row.overrode[: -1 if mark == "repeats" else None]:
        was = shown(old.value, unread=old.unread)
        was = was if old.path == row.path else f"{show_path(old.path)}: {was}"
        below.append((f"overrides {was} from {old.source}", "dim"))
    if row.unless:
        below.append((f"unless {' or '.join(row.unless)} sets it", "yellow"))
    if mark == "repeats":
        below.append((f"only repeats the default from {row.overrode[-1].source}", "yellow"))
    note = _MARKS.get(mark) or ("" if row.inline or row.unread else " (by reference)")
    source = printable(row.source) + note
    return _Lines(shown(row.value, unread=row.unread), source, tuple(below))


def describe_variable(variable: Variable) -> str:
    name = f"${{{variable.name}}}"
    if variable.value is None:
        return f"{name} is not known: it is up to {variable.source}"
    if not variable.source:
        return f"{name} is not set"
    doubt = f", unless {variable.doubt} sets it" if variable.doubt else ""
    return f"{name} is {shown(variable.value)} from {variable.source}{doubt}"


def print_table(
    explained: list[Explained], path: KeyPath, coverage: Coverage, terminal: Terminal
) -> None:
    """Who sets a key: one line for each release and value."""
    found: dict[tuple[str, str, str], list[str]] = {}
    for view, rows, _ in explained:
        for row in rows:
            key = "" if row.path == path else f"{show_path(row.path)}: "
            doubts = [
                *row.unless,
                *(variable.doubt for variable in row.variables if variable.doubt),
            ]
            value = (
                key
                + shown(row.value, unread=row.unread)
                + (f" (unless {' or '.join(dict.fromkeys(doubts))})" if doubts else "")
            )
            found.setdefault((view.id, value, row.source), []).append(view.cluster)
    several = len(coverage.clusters) > 1

    def where(clusters: list[str]) -> str:
        return (
            f"all {len(clusters)}"
            if len(clusters) == len(coverage.clusters) > 2
            else coverage.name(clusters)
        )

    table = [[*cells, *([where(clusters)] if several else [])] for cells, clusters in found.items()]
    terminal.table(
        ["RELEASE", "VALUE", "SOURCE", *["CLUSTERS"] * several],
        table,
        ["bold", "cyan", "dim", "green"],
    )
    if not found:
        say([f"no known value sets {show_path(path)}, but an entry that only Flux reads may"])
