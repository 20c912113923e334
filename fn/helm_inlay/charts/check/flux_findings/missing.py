"""This tells whether a cluster surely lacks an object, as nothing that we see or miss makes it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.check.chart_jobs import ChartJobs
from helm_inlay.charts.check.flux_findings.objects import is_flux_object
from helm_inlay.charts.check.release_install import reason_to_leave_out
from helm_inlay.fleet.clusters.cluster import Cluster, source_of
from helm_inlay.fleet.clusters.flux_kustomization import ClusterObject
from helm_inlay.fleet.clusters.own_sources import ObjectKey, is_bootstrap
from helm_inlay.krm.item import Item
from helm_inlay.model.data import get, strings, to_json
from helm_inlay.views.chart_source import chart_of
from helm_inlay.views.release_view import ReleaseView, views_of


class MissingObjects:
    """This answers for one cluster. It builds all of it only when a reference leads to nothing."""

    def __init__(self, cluster: Cluster, jobs: ChartJobs) -> None:
        self._cluster = cluster
        self._jobs = jobs

    def lacks_flux_object(self, key: ObjectKey) -> bool:
        cluster = self._cluster
        if is_bootstrap(key) or cluster.manifest(key) or cluster.source_files(key, ""):
            return False
        if key.kind == "Kustomization" and f"{key.namespace}/{key.name}" == cluster.root.id:
            return False
        # source-watcher and other controllers make these, and so does each release its HelmChart.
        if key.kind == "ExternalArtifact" or self._is_chart_of_a_release(key):
            return False
        if self._may_be_hidden(key):
            return False
        # A policy, a composition or a release's values may hold a template for the object.
        template = re.compile(rf"kind\W+{key.kind}\b")
        if any(template.search(_body_of(item)) for item in self._templates):
            return False
        return not self._chart_may_make(key)

    def lacks_values(self, key: ObjectKey, twin: ClusterObject) -> bool:
        """Whether no ConfigMap or Secret has this key, though `twin` was meant to.

        An object that mentions the name, such as an ExternalSecret, may have a controller make it.
        So may an annotation that asks for copies of the twin.
        """
        if twin.item.annotations or self._cluster.find(key) or self._may_be_hidden(key):
            return False
        return not any(
            key.name in strings(one.item.data)
            for one in self._objects
            if one.raw is not twin.raw and not one.raw.group.endswith("toolkit.fluxcd.io")
        )

    def _is_chart_of_a_release(self, key: ObjectKey) -> bool:
        return key.kind == "HelmChart" and any(
            key.name == f"{view.manifest.namespace}-{view.manifest.name}" for view in self._views
        )

    def _may_be_hidden(self, key: ObjectKey) -> bool:
        """Whether a part that we do not see, or an unknown variable, may give the object."""
        if not self._is_all_followed:
            return True
        paths = self._cluster.kustomizations
        if any(one.path_build.unseen or one.may_alter(key.kind) for one in paths):
            return True
        return not self._builds or any(
            not (one.is_sure("metadata", "name") and one.is_sure("metadata", "namespace"))
            or (one.item.name == key.name and not one.item.namespace)
            for one in self._objects
            if one.raw.kind == key.kind
        )

    @cached_property
    def _is_all_followed(self) -> bool:
        """A cluster whose own source is not in the repository is set up by something else."""
        cluster, root = self._cluster, self._cluster.root.manifest
        if not root or not cluster.manifest(source_of(root)) or cluster.broken:
            return False
        # A Kustomization without a source applies nothing.
        return all(
            one.subject.raw.kind == "Kustomization"
            and not one.may_read
            and source_of(one.subject.item).kind != "ExternalArtifact"
            and not cluster.manifest(source_of(one.subject.item))
            for one in cluster.unfollowed
        )

    @cached_property
    def _builds(self) -> bool:
        for one in self._cluster.kustomizations:
            one.path_build.start()
        return not any(one.find_flux_errors() for one in self._cluster.kustomizations)

    @cached_property
    def _objects(self) -> list[ClusterObject]:
        found = []
        for one in self._cluster.kustomizations if self._builds else ():
            found += [ClusterObject(item, one) for item in one.built().items]
            found += [made for each in one.resource_sets() for made in each.made]
        return found

    @cached_property
    def _templates(self) -> list[Item]:
        """These objects may hold a template. Flux's own only refer to others, or are followed."""
        return [
            one.raw
            for one in self._objects
            if one.raw.kind not in ("ResourceSet", "CustomResourceDefinition")
            and (one.raw.kind == "HelmRelease" or not is_flux_object(one))
            and "toolkit.fluxcd.io/v" in _body_of(one.raw)
        ]

    @cached_property
    def _views(self) -> list[ReleaseView]:
        paths = self._cluster.kustomizations if self._builds else ()
        return [view for one in paths for view in views_of(self._cluster, one)[0]]

    def _chart_may_make(self, key: ObjectKey) -> bool:
        """A chart that cannot be read counts only if it is installed in the object's namespace."""
        # A chart cannot make the source that it comes from.
        views = [view for view in self._views if chart_of(view.manifest, view).source != key]
        near = [view for view in views if key.namespace in _namespaces_of(view)]
        if any(map(reason_to_leave_out, near)):
            return True
        if any(not isinstance(c, Chart) or _has_kind(c, key.kind) for c in self._jobs.charts(near)):
            return True
        far = [view for view in views if view not in near and not reason_to_leave_out(view)]
        return any(isinstance(c, Chart) and _has_kind(c, key.kind) for c in self._jobs.charts(far))


def _body_of(item: Item) -> str:
    head = "apiVersion", "kind", "metadata"
    body = {key: value for key, value in item.data.items() if key not in head}
    return to_json(body).replace("\\n", " ")


def _namespaces_of(view: ReleaseView) -> Iterator[str]:
    yield view.manifest.namespace
    yield str(get(view.manifest.data, ("spec", "targetNamespace")))


def _has_kind(chart: Chart, kind: str) -> bool:
    """Whether a template of the chart or a subchart may write an object of one of Flux's kinds."""
    written = re.compile(rb"^\s*kind:\s*\W?(%s\b|\{\{)" % kind.encode(), re.M)
    return any(
        b"toolkit.fluxcd.io/v" in text and written.search(text)
        for name, text in chart.files.items()
        if not name.startswith("crds/")
    ) or any(_has_kind(subchart, kind) for subchart in chart.vendored)
