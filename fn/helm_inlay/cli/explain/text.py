"""`explain` prints each release once, and names clusters only where their values differ."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from helm_inlay.cli.common.coverage import Coverage
from helm_inlay.cli.common.terminal import Terminal, padded, printable, width_of
from helm_inlay.cli.common.values import (
    source_text,
    unless_phrase,
    value_text,
    variable_text,
)
from helm_inlay.model.data import KeyPath, show_path
from helm_inlay.model.trace import Row, Variable
from helm_inlay.views.release_view import ReleaseView

_WIDEST_COLUMN = 72
_LINES_OF_A_VALUE = 4
_MARKS = {"is": " (default)", "removes": " (removes the default)"}


class Explained(NamedTuple):
    """This is a release with the rows of it that are to be shown.

    Under `--charts`, `marks` says of a key that it `is`, `repeats` or `removes` the chart's
    default.
    """

    view: ReleaseView
    rows: list[Row]
    marks: Mapping[KeyPath, str] = {}


class _PrintedValue(NamedTuple):
    """This is a value as it is printed. `below` has each further line with its colour."""

    value: str
    source: str
    below: tuple[tuple[str, str], ...] = ()


class _Line(NamedTuple):
    """A line shows a value after a `label`: its key, or the clusters that get this value."""

    indent: int
    label: str
    colour: str
    printed: _PrintedValue

    @property
    def text(self) -> str:
        return f"{' ' * self.indent}{self.label}: {self.printed.value}".rstrip()


# For each key, this has each of its values with the clusters that get it.
_ValuesByKey = dict[str, dict[_PrintedValue, list[str]]]


def print_releases(
    explained: list[Explained], coverage: Coverage, terminal: Terminal, *, in_full: bool
) -> None:
    most = None if in_full else _LINES_OF_A_VALUE
    for index, (name, group) in enumerate(groupby(explained, lambda one: one.view.id)):
        print(end="\n" if index else "")
        _print_release(name, list(group), coverage, terminal, most)


def _print_release(
    name: str, group: list[Explained], coverage: Coverage, terminal: Terminal, most: int | None
) -> None:
    values: _ValuesByKey = {}
    variables: _ValuesByKey = {}
    stays: dict[str, list[str]] = {}
    for view, rows, marks in group:
        for row in rows:
            _add(values, show_path(row.path), _of_row(row, marks.get(row.path, "")), view.cluster)
            for variable in row.variables:
                _add(variables, f"${{{variable.name}}}", _of_variable(variable), view.cluster)
        for line in view.trace.stays:
            stays.setdefault(line, []).append(view.cluster)

    clusters = list(dict.fromkeys(one.view.cluster for one in group))
    terminal.line_with_aside(name, "bold", coverage.name_clusters(clusters), indent=0)
    _print_lines(list(_lines(values, 2, clusters, coverage)), terminal, most)
    if not values:
        terminal.line("no known values", 2, "dim")
    if variables:
        terminal.line("Variables:", 2, "yellow")
        _print_lines(list(_lines(variables, 4, clusters, coverage)), terminal, most)
    if stays:
        terminal.line("Stays by reference:", 2, "yellow")
    for line, where in stays.items():
        is_everywhere = set(where) == set(clusters)
        terminal.line(
            line if is_everywhere else f"{line}, in {coverage.name_among(where, clusters)}", 4
        )


def _add(by_key: _ValuesByKey, key: str, printed: _PrintedValue, cluster: str) -> None:
    where = by_key.setdefault(printable(key), {}).setdefault(printed, [])
    if cluster not in where:
        where.append(cluster)


def _lines(
    by_key: _ValuesByKey, indent: int, clusters: list[str], coverage: Coverage
) -> Iterator[_Line]:
    for key, clusters_by_value in by_key.items():
        if all(len(where) == len(clusters) for where in clusters_by_value.values()):
            yield from (_Line(indent, key, "cyan", printed) for printed in clusters_by_value)
            continue
        yield _Line(indent, key, "cyan", _PrintedValue("", ""))
        for printed, where in clusters_by_value.items():
            label = printable(f"in {coverage.name_among(where, clusters)}")
            yield _Line(indent + 2, label, "green", printed)


def _print_lines(lines: list[_Line], terminal: Terminal, most: int | None) -> None:
    """Print the lines with their sources in one column, as far as there is room for that."""
    longest_source = max((width_of(line.printed.source) for line in lines), default=0)
    widest = min(_WIDEST_COLUMN, max(terminal.width - longest_source - 2, terminal.width // 2))
    widths = (width_of(line.text) for line in lines if line.printed.source)
    column = max((width for width in widths if width <= widest), default=0)
    for line in lines:
        indent, label, colour, (_, source, below) = line
        beside = (padded(line.text, column), line.text) if source else ()
        text = next((text for text in beside if terminal.fits(f"{text}  {source}")), "")
        parts = [text] if text else terminal.wrapped(line.text.lstrip(), indent, indent + 4, most)
        end = indent + len(label)
        parts[0] = " " * indent + terminal.paint(parts[0][indent:end], colour) + parts[0][end:]
        print("\n".join(parts) + (f"  {terminal.paint(source, 'dim')}" if text else ""))
        if source and not text:
            terminal.line(f"from {source}", indent + 4, "dim")
        for note, note_colour in below:
            terminal.line(note, indent + 4, note_colour, most=most)


def _of_row(row: Row, mark: str) -> _PrintedValue:
    below = []
    for old in row.overrode[: -1 if mark == "repeats" else None]:
        was = value_text(old.value, unread=old.unread, followed=old.followed)
        was = was if old.path == row.path else f"{show_path(old.path)}: {was}"
        below.append((f"overrides {was} from {old.source}", "dim"))
    if row.unless:
        below.append((unless_phrase(row.unless), "yellow"))
    if mark == "repeats":
        below.append((f"only repeats the default from {row.overrode[-1].source}", "yellow"))
    note = _MARKS.get(mark) or ("" if row.inline or row.unread else " (by reference)")
    used = "".join(f" ${{{variable.name}}}" for variable in row.variables)
    source = printable(source_text(row.source, row.locked) + note + (used and f" with{used}"))
    return _PrintedValue(
        value_text(row.value, unread=row.unread, followed=row.followed), source, tuple(below)
    )


def _of_variable(variable: Variable) -> _PrintedValue:
    below = ((unless_phrase([variable.doubt]), "yellow"),) if variable.doubt else ()
    return _PrintedValue(variable_text(variable), printable(variable.source), below)
