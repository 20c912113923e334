"""This adds a chart's defaults to a release's rows, as their lowest layer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.chart.defaults import Defaults
from helm_inlay.engine.entry import reach
from helm_inlay.model.data import MISSING, KeyPath, get, leaves, put, same
from helm_inlay.model.trace import Overridden, Row, Trace

# A row is the chart's default, only repeats it, is a null that removes it, or none of these.
Mark = Literal["is", "repeats", "removes", ""]


class MarkedRow(NamedTuple):
    """This is a row of `explain --charts`, with how it relates to the chart's default."""

    row: Row
    default: Mark = ""


def with_defaults(trace: Trace, chart: Chart) -> Iterator[MarkedRow]:
    """Yield the release's own rows, and then the defaults that they do not override."""
    ours = trace.values
    for row in trace.rows:
        ours = put(ours, row.path, row.value) if row.unread else ours
    defaults = Defaults(chart, ours)
    for row in trace.rows:
        beaten = [
            Overridden(path, value, defaults.source(path))
            for path, value in _replaced(defaults, row)
        ]
        yield MarkedRow(row._replace(overrode=(*row.overrode, *beaten)), _mark(row, defaults))
    own = {row.path for row in trace.rows}
    for path, value in defaults.in_effect():
        if path not in own:
            unless = [
                entry.source for entry in trace.unread if reach(entry.shape, path) is not MISSING
            ]
            yield MarkedRow(
                Row(path, value, defaults.source(path), False, False, (), tuple(unless), (), ()),
                "is",
            )


def _replaced(defaults: Defaults, row: Row) -> Iterator[tuple[KeyPath, object]]:
    """Yield the defaults that a row overrides. An empty map overrides nothing in a map."""
    for end in range(1, len(row.path) + 1):
        default = get(defaults.values, row.path[:end])
        is_last = end == len(row.path)
        if default is MISSING or (isinstance(default, dict) and (not is_last or row.value == {})):
            continue
        yield from leaves(default, row.path[:end])


def _mark(row: Row, defaults: Defaults) -> Mark:
    default = get(defaults.values, row.path)
    if default is MISSING or row.unread or row.pending:
        return ""
    if row.value is None:
        return "removes"
    # A row that overrides another of the user's values is needed to get back to the default.
    is_needed = any(old.unread or not same(old.value, row.value) for old in row.overrode)
    return "repeats" if same(default, row.value) and not is_needed else ""
