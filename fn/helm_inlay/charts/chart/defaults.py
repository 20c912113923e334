"""This gathers a chart's default values with those of its subcharts, as Helm does."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

from helm_inlay.charts.chart.chart import Chart, ValuesFile
from helm_inlay.charts.chart.coalesce import GLOBAL, coalesce
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, get, leaves, merge, nest, same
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
        self._given = values or {}
        self._coalesced = None if values is None else coalesce(chart, values)
        self._layers = _layers(chart, (), self._coalesced and self._coalesced.subcharts)
        self.values: Map = reduce(merge, (layer.data for layer in self._layers), {})

    def in_effect(self) -> Iterator[tuple[KeyPath, Data]]:
        """Yield the defaults that templates see under the release's `values`.

        The copies of `global` that Helm hands to each subchart are left out.
        """
        assert self._coalesced
        seen, subcharts = self._coalesced
        for path, value in leaves(seen):
            owner = max((p for p in subcharts if path[: len(p)] == p), key=len, default=())
            inner = path[len(owner) :]
            is_copy = (
                bool(owner)
                and inner[:1] == (GLOBAL,)
                and (len(inner) == 1 or same(get(seen, (*owner[:-1], *inner)), value))
            )
            if path and not is_copy and get(self._given, path) is MISSING:
                yield path, value

    def source(self, path: KeyPath) -> Location:
        """Return the file and line that set a default."""
        setters = (each for each in self._layers[::-1] if get(each.data, path) is not MISSING)
        layer = next(setters, None)
        if layer is None:  # Helm has copied it from another chart's `global`.
            return Location(self._layers[-1].file.name)
        line = layer.file.line_of(layer.inner + path[len(layer.outer) :])
        return Location(layer.file.name, line) if line else Location(layer.file.name)


def _layers(chart: Chart, prefix: KeyPath, enabled: set[KeyPath] | None) -> list[_Layer]:
    """List the layers, the lowest first. A chart's own values beat those that it imports."""
    below: list[_Layer] = []
    for key, subchart in chart.subcharts.items():
        if enabled is None or (*prefix, key) in enabled:
            below += _layers(subchart, (*prefix, key), enabled)
    layers = below + [_Layer(file, prefix) for file in chart.default_files]
    imported = [
        moved
        for dependency in reversed(chart.dependencies)
        for child, parent in reversed(dependency.import_paths)
        for layer in layers
        for moved in layer.moved((*prefix, dependency.key, *child), (*prefix, *parent))
    ]
    return imported + layers
