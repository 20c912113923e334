"""This reads the chart in an artifact of an ArtifactGenerator, which may merge values into it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from itertools import groupby

from helm_inlay.charts.chart.chart import METADATA, VALUES, Chart, ValuesFile
from helm_inlay.files.listing import Listing
from helm_inlay.fleet.artifacts.generated_artifact import GeneratedArtifact
from helm_inlay.model.data import Map, merge
from helm_inlay.yamlio.dump import dump


def generated_chart(spec: Map, sources: Mapping[str, Listing]) -> Chart:
    """Make the chart of `spec`, which is one of the generator's `artifacts`."""
    artifact = GeneratedArtifact(spec, sources, as_chart=True)
    # Merging a file onto itself changes nothing.
    layers = {p: [layer for layer, _ in groupby(each)] for p, each in artifact.layers().items()}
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
