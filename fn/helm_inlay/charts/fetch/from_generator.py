"""This reads the chart in an artifact of an ArtifactGenerator, which may merge values into it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from itertools import groupby

from helm_inlay.charts.chart.chart import METADATA, VALUES, Chart, ValuesFile
from helm_inlay.charts.fetch.refusals import refuse_top_files
from helm_inlay.files.listing import Listing
from helm_inlay.fleet.artifacts.generated_artifact import GeneratedArtifact
from helm_inlay.model.data import Map, merge
from helm_inlay.model.errors import InlayError
from helm_inlay.yamlio.dump import dump


class ChartArtifact(Listing):
    """This is the artifact of a HelmChart: the chart's files, in a directory of the chart's name.

    Its `valuesFiles` have been merged into its values.yaml.
    """

    def __init__(self, chart: Chart) -> None:
        self._files: dict[str, tuple[str, bytes]] = {}
        self._add(chart, chart.name)
        super().__init__(set(self._files), ())

    def _add(self, chart: Chart, folder: str) -> None:
        files = dict(chart.files)
        if chart.values_files:
            files[VALUES] = dump(chart.values).encode()
        for name, content in files.items():
            is_rewritten = name == VALUES and chart.values_files
            label = f"{chart.name}@{chart.version}/{name}"
            origin = chart.origin(name) if chart.origin and not is_rewritten else label
            self._files[f"{folder}/{name}"] = origin, content
        for each in chart.vendored:
            place = f"{folder}/charts/{each.name}"
            is_taken = f"{place}/{METADATA}" in self._files
            self._add(each, f"{place}-{each.version}" if is_taken else place)

    def read(self, path: str) -> bytes:
        return self._files[path][1]

    def on_disk(self) -> str:
        raise InlayError("a HelmChart's artifact is not on disk")

    def origin(self, path: str) -> str:
        return self._files[path][0] if path in self._files else path


def generated_chart(spec: Map, sources: Mapping[str, Listing]) -> Chart:
    """Make the chart of `spec`, which is one of the generator's `artifacts`."""
    artifact = GeneratedArtifact(spec, sources, as_chart=True)
    # Merging a file onto itself changes nothing.
    layers = {p: [layer for layer, _ in groupby(each)] for p, each in artifact.layers().items()}
    refuse_top_files(
        (path for path in layers if "/" not in path), "copy the chart to `@artifact/NAME/`"
    )
    roots = [p[: -len(METADATA)] for p in layers if p.rpartition("/")[2] == METADATA]
    root = min(roots, key=lambda root: root.count("/"), default="")
    own = {path.removeprefix(root): each for path, each in layers.items() if path.startswith(root)}
    chart = Chart.of({name: _merged(each) for name, each in own.items()})
    chart.values_files = _as_values(own.get(VALUES, []))
    return chart


def _as_values(layers: list[tuple[str, bytes]]) -> list[ValuesFile]:
    return [ValuesFile.of(*layer) for layer in layers]


def _merged(layers: list[tuple[str, bytes]]) -> bytes:
    if len(layers) == 1:
        return layers[0][1]
    return dump(reduce(merge, (file.data for file in _as_values(layers)))).encode()
