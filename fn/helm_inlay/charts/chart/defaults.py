"""This gathers a chart's default values with those of its subcharts, as Helm does."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

from helm_inlay.charts.chart.chart import Chart, Dependency, ValuesFile
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, get, merge, nest
from helm_inlay.model.location import Location


@dataclass(frozen=True)
class _Layer:
    """A layer is a part of a values file that serves as defaults.

    What `file` has at the path `inner` is a default at the path `outer`. For the values.yaml of the
    subchart `redis`, `inner` is empty and `outer` is `redis`.
    """

    file: ValuesFile
    outer: KeyPath = ()
    inner: KeyPath = ()

    @property
    def data(self) -> Map:
        found = get(self.file.data, self.inner)
        return nest(self.outer, found) if isinstance(found, dict) else {}

    def moved(self, source: KeyPath, target: KeyPath) -> Iterator[_Layer]:
        """Yield this layer's part of the map at `source`, as a default at `target`."""
        shared = min(len(source), len(self.outer))
        if source[:shared] == self.outer[:shared]:
            yield _Layer(self.file, target + self.outer[shared:], self.inner + source[shared:])


class Defaults:
    """These are the defaults of a chart and its subcharts, with the line that sets each.

    If a release's `values` are given, the subcharts that they turn off are left out.
    """

    def __init__(self, chart: Chart, values: Map | None = None) -> None:
        merged = None if values is None else merge(Defaults(chart).values, values)
        self._layers = _layers(chart, (), merged)
        self.values: Map = reduce(merge, (layer.data for layer in self._layers), {})

    def source(self, path: KeyPath) -> Location:
        """Return the file and line that set a default."""
        layer = next(each for each in self._layers[::-1] if get(each.data, path) is not MISSING)
        line = layer.file.line_of(layer.inner + path[len(layer.outer) :])
        return Location(layer.file.name, line) if line else Location(layer.file.name)


def coalesce(defaults: Map, values: Map) -> Map:
    """Return what the chart sees. A null deletes a default, and stays where there is none."""
    result = dict(defaults)
    for key, value in values.items():
        if value is None and key in defaults:
            del result[key]
        elif isinstance(value, dict) and isinstance(defaults.get(key), dict):
            result[key] = coalesce(defaults[key], value)
        else:
            result[key] = value
    return result


def _layers(chart: Chart, prefix: KeyPath, merged: Map | None) -> list[_Layer]:
    """List the layers, the lowest first. A chart's own values beat those that it imports."""
    listed = {dependency.key: dependency for dependency in chart.dependencies}
    below: list[_Layer] = []
    for key, subchart in chart.subcharts.items():
        if merged is None or key not in listed or _is_on(listed[key], prefix, merged):
            below += _layers(subchart, (*prefix, key), merged)
    layers = below + [_Layer(file, prefix) for file in chart.default_files]
    imported = [
        moved
        for dependency in reversed(chart.dependencies)
        for child, parent in map(_import_paths, reversed(dependency.imports))
        for layer in layers
        for moved in layer.moved((*prefix, dependency.key, *child), (*prefix, *parent))
    ]
    return imported + layers


def _import_paths(entry: Data) -> tuple[list[str], list[str]]:
    if not isinstance(entry, dict):
        return ["exports", *str(entry).split(".")], []
    child, parent = (str(entry.get(side)).split(".") for side in ("child", "parent"))
    return child, list(filter(None, parent))


def _is_on(dependency: Dependency, prefix: KeyPath, merged: Map) -> bool:
    for condition in dependency.conditions:
        if isinstance(answer := get(merged, (*prefix, *condition)), bool):
            return answer
    tags = [get(merged, ("tags", tag)) for tag in dependency.tags]
    return any(tag is True for tag in tags) or not any(tag is False for tag in tags)
