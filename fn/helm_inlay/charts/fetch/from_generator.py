"""The chart in an artifact of an ArtifactGenerator, which may merge values into it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce

from helm_inlay.charts.chart.chart import METADATA, VALUES, Chart, ValuesFile
from helm_inlay.files.listing import Listing
from helm_inlay.fleet.artifacts.copies import Copy
from helm_inlay.fleet.artifacts.generated_artifact import GeneratedArtifact
from helm_inlay.model.data import Map, merge
from helm_inlay.model.errors import InlayError
from helm_inlay.model.typed_fields import items
from helm_inlay.yamlio.dump import dump


def generated_chart(spec: Map, sources: Mapping[str, Listing]) -> Chart:
    """`spec` is one of the generator's `artifacts`."""
    layers: dict[str, list[tuple[str, bytes]]] = {}
    plain: list[Map] = []
    # The fleet leaves merged files to Flux, so make the artifact copy by copy, and merge here.
    for entry in items(spec, "copy", dict):
        plain.append(
            {**entry, "strategy": "Overwrite"} if entry.get("strategy") == "Merge" else entry
        )
        artifact = GeneratedArtifact({**spec, "copy": plain}, sources)  # type: ignore[arg-type]
        for gap in artifact.gaps:
            raise InlayError(f"the chart cannot be read whole: {gap.reason}")
        for path in artifact.paths:
            layer, below = (artifact.origin(path), artifact.read(path)), layers.get(path, [])
            if layer not in below[-1:]:
                layers[path] = [*below, layer] if _merges(entry, sources, path) else [layer]
    roots = [p[: -len(METADATA)] for p in layers if p.rpartition("/")[2] == METADATA]
    root = min(roots, key=lambda root: root.count("/"), default="")
    own = {path.removeprefix(root): each for path, each in layers.items() if path.startswith(root)}
    chart = Chart.of({name: _merged(each) for name, each in own.items()})
    chart.values_files = _as_values(own.get(VALUES, []))
    return chart


def _merges(entry: Map, sources: Mapping[str, Listing], path: str) -> bool:
    copy = Copy(entry)
    is_file = not copy.is_glob and sources[copy.alias].is_file(copy.base)
    return copy.strategy == "Merge" and (is_file or copy.merges(copy.source_of(path) or ""))


def _as_values(layers: list[tuple[str, bytes]]) -> list[ValuesFile]:
    return [ValuesFile.of(*layer) for layer in layers]


def _merged(layers: list[tuple[str, bytes]]) -> bytes:
    if len(layers) == 1:
        return layers[0][1]
    return dump(reduce(merge, (file.data for file in _as_values(layers)))).encode()
