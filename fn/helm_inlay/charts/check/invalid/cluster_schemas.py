"""This finds the schemas that one cluster has, from the CRDs of its paths and of its charts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.render.objects import Rendering, release_crds
from helm_inlay.charts.validate.catalog import Catalog, kind_of
from helm_inlay.charts.validate.openapi import schemas_of_crd
from helm_inlay.charts.validate.schema import Schema, Violation, as_sent
from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.model.data import Map, get, strings
from helm_inlay.model.dollars import has_placeholder
from helm_inlay.model.errors import UserError
from helm_inlay.model.once import Once

CRD = "CustomResourceDefinition"


class ClusterSchemas:
    """These are the schemas of one cluster, or of the one to which a `kube_config` leads.

    `releases` are those that have been rendered for it. `without_schema` collects the kinds that
    were asked about in vain.
    """

    def __init__(self, catalog: Catalog, cluster: Cluster, kube_config: str) -> None:
        self.cluster = cluster
        self.kube_config = kube_config
        self.releases: dict[str, tuple[Chart, Rendering]] = {}
        self.without_schema: set[str] = set()
        self._catalog = catalog
        self._crds = Once()
        self._schemas = Once()

    def add_release(self, name: str, chart: Chart, rendering: Rendering) -> None:
        self.releases[name] = chart, rendering
        self._schemas = Once()

    def violations(self, data: Map) -> list[Violation]:
        kind = kind_of(data)
        from_crds = self._schemas.answer(kind, lambda: list(self._compile(kind)))
        found = self._catalog.violations(data, from_crds)
        if found is None:
            self.without_schema.add(kind)
        return found or []

    def _compile(self, kind: str) -> Iterator[Schema]:
        group, name = kind.partition("/")[0], kind.rpartition(" ")[2]
        if self._catalog.is_built_in(kind):
            return
        for crd in (*self._crds_of_paths(group), *self._crds_of_charts(group)):
            if get(crd, ("spec", "names", "kind")) != name:
                continue
            for served, schema in schemas_of_crd(as_sent(crd)):
                if served == kind:
                    # A malformed CRD, or one with an unknown variable, proves nothing.
                    with suppress(ValueError):
                        yield Schema({} if any(map(has_placeholder, strings(schema))) else schema)

    def _crds_of_paths(self, group: str) -> Iterator[Map]:
        """Only the paths that may hold a CRD of the group are built."""

        def is_of_group(name: str) -> bool:
            return name.endswith(f".{group}")

        for path in self.cluster.kustomizations:
            with suppress(UserError):
                if path.kube_config == self.kube_config and path.may_hold(CRD, is_of_group):
                    crds = (one for one in path.objects(CRD) if is_of_group(one.raw.quick_name))
                    yield from (one.sure.item.data for one in crds)

    def _crds_of_charts(self, group: str) -> Iterator[Map]:
        for name, (chart, rendering) in self.releases.items():
            yield from (one.data for one in rendering.objects if one.data.get("kind") == CRD)
            if rendering.render.install.applies_crds and _may_define(chart, group):
                yield from self._in_crds_folder(name, rendering)

    def _in_crds_folder(self, name: str, rendering: Rendering) -> list[Map]:
        def read() -> list[Map]:
            render = rendering.render
            output = render(render.install.values, with_crds=True)
            return [one.data for one in release_crds(render.install, output)]

        with suppress(UserError):
            return self._crds.answer(name, read)
        return []


def _may_define(chart: Chart, group: str) -> bool:
    """Tell, without parsing them, whether the files in `crds/` may have a CRD of the group."""
    return any(
        name.startswith("crds/") and f".{group}".encode() in content
        for member, _, _ in chart.with_subcharts()
        for name, content in member.files.items()
    )
