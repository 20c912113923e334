"""This reads the `valuesFiles` of a HelmChart, as source-controller does."""

from __future__ import annotations

from dataclasses import replace

from helm_inlay.charts.chart.chart import VALUES, Chart, ValuesFile
from helm_inlay.files.listing import Listing
from helm_inlay.files.paths import from_root, is_within
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError, RefusedByFluxError
from helm_inlay.model.typed_fields import field, items
from helm_inlay.sources.flux.source_spec import refuse_variables


def values_files(spec: Map, chart: Chart, source: Listing | None = None) -> list[ValuesFile]:
    """Read the files from the chart's `source`, or from the chart if it is from a repository."""
    paths = [*filter(None, [field(spec, "valuesFile", str)]), *items(spec, "valuesFiles", str)]
    if not paths:
        return []
    if VALUES not in chart.files:
        raise RefusedByFluxError(
            f"source-controller cannot apply `valuesFiles` to a chart without a {VALUES}",
            remedy="add one to the chart, even an empty one, or use `values`",
        )
    found = []
    for path in paths:
        refuse_variables(path, "set the variable in a ConfigMap of the repository")
        name = from_root(path)
        if file := _in_source(source, name) if source else chart.values_file(name):
            # Only a packaged chart's own values.yaml is read by Helm, which merges its documents.
            found.append(replace(file, first_document_only=bool(source) or name != VALUES))
        elif not field(spec, "ignoreMissingValuesFiles", bool):
            raise RefusedByFluxError(
                f"the chart's source has no values file {path}",
                remedy="correct `valuesFiles`, or set `ignoreMissingValuesFiles`",
            )
    # `valuesFiles` replace the chart's values.yaml even if all of them are missing.
    return found or [ValuesFile("", "")]


def _in_source(source: Listing, path: str) -> ValuesFile | None:
    if source.is_file(path):
        return ValuesFile.of(source.origin(path), source.read(path))
    for gap in source.gaps:
        if is_within(path, gap.path):
            raise InlayError(f"the values file {path} cannot be read: {gap.reason}")
    return None
