"""A chart's copy is the folder that Helm is given. It is written only if Helm has to run."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from helm_inlay.charts.chart.chart import METADATA, SCHEMA, VALUES, Chart
from helm_inlay.charts.chart.schemas import Schemas
from helm_inlay.charts.render.sorted_keys import with_sorted_keys
from helm_inlay.model.data import Data
from helm_inlay.model.errors import InlayError
from helm_inlay.model.once import Once
from helm_inlay.yamlio.dump import dump


class ChartCopy:
    """This is a chart with our `schemas` in place of its own. Threads may share it.

    With `any_kubernetes` its `kubeVersion` is left out. Copies of one `identity` render the same.
    """

    def __init__(
        self, chart: Chart, folder: Path, schemas: Schemas | None, *, any_kubernetes: bool
    ) -> None:
        self.chart = chart
        self.identity: list[Data] = [chart.digest, schemas and schemas.fetched, any_kubernetes]
        self._folder = folder
        self._schemas = schemas.roots if schemas else {}
        self._any_kubernetes = any_kubernetes
        self._once = Once()

    def write(self) -> Path:
        """Write the files, unless that has been done, and return their folder."""
        self._once.answer(
            "write", lambda: _write(self.chart, self._folder, self._schemas, self._any_kubernetes)
        )
        return self._folder


def _write(
    chart: Chart, folder: Path, schemas: Mapping[Chart, Data], any_kubernetes: bool = False
) -> None:
    files = {name: data for name, data in chart.files.items() if name != ".helmignore"}
    files |= {n: with_sorted_keys(data) for n, data in files.items() if n.startswith("templates/")}
    files.pop(SCHEMA, None)
    if chart in schemas:
        files[SCHEMA] = json.dumps(schemas[chart]).encode()
    if chart.values_files:
        files[VALUES] = dump(chart.values).encode()
    if any_kubernetes and "kubeVersion" in chart.metadata:
        files[METADATA] = dump({**chart.metadata, "kubeVersion": ""}).encode()
    try:
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
    except OSError as error:
        raise InlayError(f"the chart {chart} cannot be unpacked: {error.strerror}") from None
    for index, subchart in enumerate(chart.vendored):
        _write(subchart, folder / "charts" / str(index), schemas)
