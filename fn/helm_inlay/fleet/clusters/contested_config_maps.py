"""This module marks each path that uses a contested ConfigMap, which leaves it to Flux.

A ConfigMap is contested if two Kustomizations apply it with different content, which
`Cluster.why_contested` decides. Whichever reconciles last wins, so only the cluster knows what the
ConfigMap holds, and nothing may be taken from it. A path that only takes variables from it
is built without knowing them.
"""

from __future__ import annotations

from collections import Counter
from contextlib import suppress

from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
from helm_inlay.fleet.clusters.own_sources import ObjectKey
from helm_inlay.fleet.clusters.post_build import substitute_from_of
from helm_inlay.model.data import get
from helm_inlay.model.errors import InlayError
from helm_inlay.model.typed_fields import listed


def doubt_users_of_contested_config_maps(cluster: Cluster) -> None:
    """Build every path, and set the `doubt` of each that uses a contested ConfigMap."""
    paths = [one for one in cluster.kustomizations if not one.find_build_errors()]
    if not _may_share_a_config_map(paths):
        return
    for kustomization in paths:
        with suppress(InlayError):  # Flux fails on such a path, whatever the ConfigMap holds.
            keys = _objects_used_by(kustomization)
            reasons = (cluster.why_contested(key, kustomization.kube_config) for key in keys)
            kustomization.doubt = kustomization.doubt or next(filter(None, reasons), "")
            if kustomization.manifest and not kustomization.doubt:
                for key in substitute_from_of(kustomization.manifest):
                    if cluster.why_contested(key, kustomization.kube_config):
                        kustomization.doubt_variables(cluster.name, f"the contested {key}")


def _may_share_a_config_map(paths: list[FluxKustomization]) -> bool:
    """This quick look at the names spares most clusters the parsing of every release."""
    names = {
        (path, item.quick_name)
        for path in paths
        for item in path.built().items
        if item.kind == "ConfigMap"
    }
    counts = Counter(name for _, name in names)
    return any(number > 1 or "$" in name for name, number in counts.items())


def _objects_used_by(kustomization: FluxKustomization) -> list[ObjectKey]:
    """The `valuesFrom` of its releases, and its `substituteFrom` if that may steer other paths."""
    manifest = kustomization.manifest
    keys = substitute_from_of(manifest) if manifest and kustomization.may_declare_more_paths else []
    return keys + [
        ObjectKey(str(get(ref, ("kind",))), release.item.namespace, str(get(ref, ("name",))))
        for release in kustomization.objects("HelmRelease")
        if "valuesFrom" in release.raw.text
        for ref in listed(release.spec, "valuesFrom")
    ]
