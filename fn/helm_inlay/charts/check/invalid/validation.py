"""This holds what one command knows of its clusters' schemas, and validates with them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.check.findings import JudgedRelease
from helm_inlay.charts.check.invalid.chart_objects import ReleaseValidation
from helm_inlay.charts.check.invalid.cluster_schemas import ClusterSchemas
from helm_inlay.charts.check.invalid.own_objects import faults_of_path
from helm_inlay.charts.check.object_findings import ObjectFault, Scope
from helm_inlay.charts.render.install import Verdict
from helm_inlay.charts.render.objects import RenderedVerdict, Rendering
from helm_inlay.charts.validate.catalog import Catalog, group_and_name
from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
from helm_inlay.model.errors import InlayError

_MOST_KINDS_NAMED = 8


class Validation:
    """A validation first takes the releases, since their charts have CRDs, and then the paths."""

    def __init__(self, kube_version: str) -> None:
        self._catalog = Catalog(kube_version)
        self._clusters: dict[tuple[Cluster, str], ClusterSchemas] = {}

    def of_releases(self, judged: list[JudgedRelease]) -> list[JudgedRelease]:
        """Add to each verdict the faults of the objects that its chart renders."""
        for view, chart, verdict in judged:
            if isinstance(chart, Chart) and (rendering := _rendering_of(verdict)):
                schemas = self._schemas(view.around.cluster, view.kustomization)
                schemas.add_release(view.id, chart, rendering)
        return list(map(self._validated, judged))

    def of_paths(self, scope: Scope) -> Iterator[ObjectFault]:
        """Find the faults of the repository's own objects, and note what was not validated."""
        for path in scope.paths:
            yield from faults_of_path(path, self._schemas(path.cluster, path.kustomization))
        kinds = sorted({kind for each in self._clusters.values() for kind in each.without_schema})
        if kinds:
            count = "1 kind" if len(kinds) == 1 else f"{len(kinds)} kinds"
            named = _names_of(kinds)
            scope.unseen.append(f"whether objects are valid, for {count} with no schema: {named}")
        kinds_by_cause: dict[str, list[str]] = {}
        for schemas in self._clusters.values():
            for kind, causes in schemas.unreadable.items():
                for cause in causes:
                    kinds_by_cause.setdefault(cause, []).append(kind)
        for cause, kinds in kinds_by_cause.items():
            scope.unseen.append(f"whether objects are valid, for {_names_of(kinds)}: {cause}")
        if self._catalog.is_behind:
            scope.unseen.append("unknown fields of built-in kinds: this Kubernetes is too new")

    def _validated(self, judged: JudgedRelease) -> JudgedRelease:
        view, _, verdict = judged
        if not isinstance(verdict, Verdict) or not (rendering := _rendering_of(verdict)):
            return judged
        try:
            release = ReleaseValidation(
                rendering, self._schemas(view.around.cluster, view.kustomization)
            )
            found = release.faults()
        except InlayError as error:
            return judged._replace(verdict=error)
        refused = {fault.path for fault in verdict.faults if fault.kind == "schema"}
        faults = [*verdict.faults, *(fault for fault in found if fault.path not in refused)]
        doubts = (f"without what only the cluster has, {each}" for each in release.doubts)
        doubt = verdict.doubt or next(doubts, "")
        return judged._replace(verdict=replace(verdict, faults=faults, doubt=doubt))

    def _schemas(self, cluster: Cluster, path: FluxKustomization) -> ClusterSchemas:
        """With `--against`, few releases of the earlier revision are rendered.

        So it starts with the charts of the work tree, or its old faults would look new.
        """
        key = cluster, path.kube_config
        if key not in self._clusters:
            schemas = ClusterSchemas(self._catalog, *key)
            for other in self._clusters.values():
                if (other.cluster.name, other.kube_config) == (cluster.name, path.kube_config):
                    schemas.releases |= other.releases
            self._clusters[key] = schemas
        return self._clusters[key]


def _names_of(kinds: list[str]) -> str:
    names = list(dict.fromkeys(group_and_name(kind)[1] for kind in sorted(kinds)))
    return ", ".join(names[:_MOST_KINDS_NAMED]) + (", ..." if names[_MOST_KINDS_NAMED:] else "")


def _rendering_of(verdict: Verdict | InlayError) -> Rendering | None:
    return verdict.rendering if isinstance(verdict, RenderedVerdict) else None
