"""This finds references between Flux's objects that lead nowhere, or in a circle."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial

from helm_inlay.charts.check.chart_jobs import ChartJobs
from helm_inlay.charts.check.flux_findings.missing import MissingObjects
from helm_inlay.charts.check.flux_findings.objects import fault_in, flux_objects, is_exact
from helm_inlay.charts.check.object_findings import ObjectFault, Scope
from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.clusters.flux_kustomization import ClusterObject
from helm_inlay.fleet.clusters.own_sources import ObjectKey, key_of
from helm_inlay.krm.item import HASH_SUFFIX, without_hash_suffix
from helm_inlay.model.data import Data, KeyPath, get
from helm_inlay.model.errors import UserError
from helm_inlay.model.typed_fields import listed
from helm_inlay.views.built_releases import SelectedPath

_SOURCE_FIELDS: dict[str, list[KeyPath]] = {
    "Kustomization": [("spec", "sourceRef")],
    "HelmRelease": [("spec", "chart", "spec", "sourceRef"), ("spec", "chartRef")],
    "HelmChart": [("spec", "sourceRef")],
}


def namespace_faults(scope: Scope) -> Iterator[ObjectFault]:
    """A path without a known Kustomization may have a `targetNamespace` that we do not see."""
    for path in (one for one in scope.paths if one.kustomization.manifest):
        for one in flux_objects(path, "HelmRelease"):
            if one.written_in is one and not one.sure.item.namespace:
                reason = (
                    "the release has no namespace, so Flux cannot apply it; set one here, in its "
                    "kustomization.yaml, or as its Kustomization's targetNamespace"
                )
                yield fault_in(path, one, ("metadata",), reason)


def reference_faults(jobs: ChartJobs, scope: Scope) -> Iterator[ObjectFault]:
    """Unchanged paths count too, as a change may remove what they depend on."""
    missing_in = cache(partial(MissingObjects, jobs=jobs))
    others = [
        path
        for path in scope.others
        if path.kustomization.may_declare_more_paths
        or ("dependsOn" in path.kustomization.path_build.text and scope.paths)
    ]
    # A remote cluster may have a Flux of its own, which applies more.
    paths = [
        p for p in (*scope.paths, *others) if p.cluster.name and not p.kustomization.kube_config
    ]
    for path in paths:
        path.kustomization.path_build.start()
    for path in paths:
        for one in (each for kind in _SOURCE_FIELDS for each in flux_objects(path, kind)):
            with suppress(UserError):  # What cannot be read proves nothing.
                if _is_reconciled(one):
                    yield from _faults_of(path, one, missing_in(path.cluster))


def _is_reconciled(one: ClusterObject) -> bool:
    is_placed = one.item.namespace and one.is_sure("metadata", "namespace")
    return bool(is_placed) and not get(one.sure.item.data, ("spec", "suspend"))


def _faults_of(
    path: SelectedPath, one: ClusterObject, missing: MissingObjects
) -> Iterator[ObjectFault]:
    dependencies = list(_dependencies(one))
    refs = ((field, get(one.sure.item.data, field)) for field in _SOURCE_FIELDS[one.raw.kind])
    sources = [(field, key_of(ref, one.item)) for field, ref in refs if _is_known(one, ref)]
    for field, key in (*sources, *dependencies):
        if key.kind and missing.lacks_flux_object(key):
            reason = f"Flux waits for {key}, which nothing in the cluster makes"
            yield fault_in(path, one, field, reason)
    for field, key in _waits_for(one):
        if way := _way_back(path.cluster, key, _key(one)):
            names = " -> ".join(step.name for step in (_key(one), *way))
            reason = f"dependsOn goes in a circle, so none of these becomes ready: {names}"
            yield fault_in(path, one, field, reason)
    for index, ref in enumerate(listed(one.sure.item.data.get("spec"), "valuesFrom")):
        key = key_of(ref, one.item)
        twin = _is_known(one, ref) and not get(ref, ("optional",)) and _twin_of(key, one)
        if twin and missing.lacks_values(key, twin):
            remedy = (
                "give both the same namespace"
                if twin.item.namespace != key.namespace
                else "add a nameReference for valuesFrom, or set disableNameSuffixHash"
            )
            name = re.sub(HASH_SUFFIX, "-HASH", twin.item.id)
            reason = f"Flux waits for {key}, but this path makes {name}; {remedy}"
            yield fault_in(path, one, ("spec", "valuesFrom", index), reason)


def _is_known(one: ClusterObject, ref: Data) -> bool:
    return bool(get(ref, ("name",))) and not one.sure.is_unknown(ref)


def _key(one: ClusterObject) -> ObjectKey:
    return ObjectKey(one.raw.kind, one.item.namespace, one.item.name)


def _dependencies(one: ClusterObject) -> Iterator[tuple[KeyPath, ObjectKey]]:
    for index, ref in enumerate(listed(one.sure.item.data.get("spec"), "dependsOn")):
        if _is_known(one, ref):
            key = key_of(ref, one.item)
            yield ("spec", "dependsOn", index), key._replace(kind=key.kind or one.raw.kind)


def _waits_for(one: ClusterObject) -> Iterator[tuple[KeyPath, ObjectKey]]:
    """Yield the dependencies that must be ready. A `readyExpr` may ask for less."""
    for field, key in _dependencies(one):
        if "readyExpr" not in get(one.sure.item.data, field):
            yield field, key


def _way_back(cluster: Cluster, start: ObjectKey, goal: ObjectKey) -> list[ObjectKey]:
    """Return the shortest chain of `dependsOn` from `start` to `goal`, or nothing."""
    ways, seen = [[start]], {start}
    for way in ways:
        if way[-1] == goal:
            return way
        one = cluster.find(way[-1])
        if one and is_exact(one) and _is_reconciled(one) and one.item.id not in cluster.repeated:
            fresh = [key for _, key in _waits_for(one) if key not in seen]
            seen.update(fresh)
            ways += [[*way, key] for key in fresh]
    return []


def _twin_of(key: ObjectKey, release: ClusterObject) -> ClusterObject | None:
    """Find an object of the release's path that has this name, but a hash or another namespace.

    Without one, a missing ConfigMap or Secret proves nothing: many are made outside Git.
    """
    for one in release.kustomization.objects(key.kind):
        if key.name in (one.item.name, without_hash_suffix(one.item.name)):
            return one
    return None
