"""This computes a chart's `.Values` from a release's values, as Helm 4.2 does.

Helm first drops the subcharts that conditions and tags turn off, then adds what each chart imports
to its defaults, and last merges the release's values over all defaults. The functions here change
maps in place where Helm does, because a map that two charts share shows such a change in both.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from helm_inlay.charts.chart.chart import Chart, Dependency
from helm_inlay.model.data import Data, KeyPath, Map, get, nest

GLOBAL = "global"


class Coalesced(NamedTuple):
    """These are the top chart's `.Values`, and the paths in them of the subcharts that are on."""

    values: Map
    subcharts: set[KeyPath]


@dataclass
class _Member:
    """A member is the chart, or a subchart under one of its names."""

    defaults: Map
    dependencies: list[Dependency]
    subcharts: dict[str, _Member]

    @classmethod
    def of(cls, chart: Chart) -> _Member:
        subcharts = {key: cls.of(subchart) for key, subchart in chart.subcharts.items()}
        return cls(_copy(chart.values), chart.dependencies, subcharts)

    def paths(self, prefix: KeyPath = ()) -> set[KeyPath]:
        below = (member.paths((*prefix, key)) for key, member in self.subcharts.items())
        return {(*prefix, key) for key in self.subcharts}.union(*below)


def coalesce(chart: Chart, values: Map) -> Coalesced:
    top = _Member.of(chart)
    _drop_disabled(top, values, ())
    _import_values(top)
    return Coalesced(_coalesce(top, _copy(values), keeps_nulls=False), top.paths())


def _drop_disabled(member: _Member, values: Map, prefix: KeyPath) -> None:
    if not member.dependencies:
        return
    # Helm gives a subchart the top chart's values here, so its own defaults land at their top.
    merged = _coalesce(member, _copy(values), keeps_nulls=False)
    off = {each.key for each in member.dependencies if not _is_on(each, prefix, merged)}
    member.dependencies = [each for each in member.dependencies if each.key not in off]
    member.subcharts = {key: each for key, each in member.subcharts.items() if key not in off}
    for key, subchart in member.subcharts.items():
        _drop_disabled(subchart, merged, (*prefix, key))


def _is_on(dependency: Dependency, prefix: KeyPath, merged: Map) -> bool:
    for condition in dependency.conditions:
        if isinstance(answer := get(merged, (*prefix, *condition)), bool):
            return answer
    tags = [get(merged, ("tags", tag)) for tag in dependency.tags]
    return any(tag is True for tag in tags) or not any(tag is False for tag in tags)


def _import_values(member: _Member) -> None:
    for subchart in member.subcharts.values():
        _import_values(subchart)
    if not member.dependencies:
        return
    merged = _coalesce(member, {}, keeps_nulls=True)
    imported: Map = {}
    for dependency in member.dependencies:
        for child, parent in dependency.import_paths:
            if isinstance(found := get(merged, (dependency.key, *child)), dict):
                _fill(imported, nest(parent, found), keeps_nulls=True)
    member.defaults = _fill(_copy(merged), imported, keeps_nulls=True)


def _coalesce(member: _Member, values: Map, *, keeps_nulls: bool) -> Map:
    for key, default in _copy(member.defaults).items():
        if key not in values:
            if keeps_nulls or default is not None:
                values[key] = default if keeps_nulls else _without_nulls(default)
        elif values[key] is None and not keeps_nulls:
            del values[key]
        elif isinstance(values[key], dict) and isinstance(default, dict):
            keeps = keeps_nulls or key in member.subcharts
            _fill(values[key], default if keeps else _without_nulls(default), keeps_nulls=keeps)
    for key, subchart in member.subcharts.items():
        if isinstance(inner := values.setdefault(key, {}), dict):  # Otherwise Helm fails.
            _hand_down_globals(values, inner)
            _coalesce(subchart, inner, keeps_nulls=keeps_nulls)
    return values


def _hand_down_globals(parent: Map, child: Map) -> None:
    given, own = parent.get(GLOBAL, {}), child.setdefault(GLOBAL, {})
    if not (isinstance(given, dict) and isinstance(own, dict)):
        return
    for key, value in given.items():
        if not isinstance(value, dict):
            if not isinstance(own.get(key), dict):
                own[key] = value
        elif isinstance(below := own.get(key, {}), dict):
            own[key] = _fill(dict(value), below, keeps_nulls=True)


def _fill(values: Map, defaults: Map, *, keeps_nulls: bool) -> Map:
    """Add to `values` the defaults that they lack. A null removes a default, unless it is kept."""
    for key, default in list(defaults.items()):
        if key not in values:
            values[key] = default
        elif values[key] is None and default is not None and not keeps_nulls:
            del values[key]
        elif isinstance(values[key], dict) and isinstance(default, dict):
            _fill(values[key], default, keeps_nulls=keeps_nulls)
    return values


def _without_nulls(data: Data) -> Data:
    if not isinstance(data, dict):
        return data
    return {key: _without_nulls(item) for key, item in data.items() if item is not None}


def _copy(data: Data) -> Data:
    """Copy the maps. Unlike with `deepcopy`, a map that is there twice becomes two."""
    return {key: _copy(item) for key, item in data.items()} if isinstance(data, dict) else data
