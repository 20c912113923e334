"""These functions recognise the Kustomization that applies a cluster's own directory.

It is usually `flux-system`, which `flux bootstrap` writes into that same directory.
"""

from __future__ import annotations

from helm_inlay.fleet.clusters import own_sources
from helm_inlay.fleet.clusters.cluster import Cluster, path_of, source_of
from helm_inlay.fleet.clusters.flux_kustomization import ClusterObject
from helm_inlay.fleet.clusters.own_sources import BOOTSTRAP, BOOTSTRAP_SOURCE, address_of
from helm_inlay.fleet.clusters.post_build import variables_of
from helm_inlay.fleet.paths.flux_edits import build_fields
from helm_inlay.krm.item import Item


def own_among(declared: list[ClusterObject], cluster: Cluster) -> ClusterObject | None:
    """Choose the likeliest of the Kustomizations whose path is the cluster's directory.

    A Kustomization of another repository may have the same path, above all if that is `./`.
    """
    found = [one for one in declared if _has_path(one, cluster.name)]
    likeliest = [
        *(one for one in found if one.item.name == BOOTSTRAP),
        *(one for one in found if source_of(one.item).name == BOOTSTRAP),
        *(one for one in found if cluster.name != "." and not _is_of_another(one, cluster)),
    ]
    return next(iter(likeliest), None)


def builds_alike(one: Item, other: Item) -> bool:
    """Whether two Kustomizations would make the same objects of one path."""
    specs = one.mapping_at("spec"), other.mapping_at("spec")
    return build_fields(specs[0]) == build_fields(specs[1]) and all(
        specs[0].get(name) == specs[1].get(name) for name in ("postBuild", "sourceRef")
    )


def _has_path(declared: ClusterObject, directory: str) -> bool:
    item = declared.item
    if "$" in path_of(item):
        variables = variables_of(item, declared, lambda key: declared.kustomization.named(*key), {})
        item = variables.apply(item).item
    return (
        path_of(item) == directory
        and source_of(item).kind in own_sources.KINDS
        and not item.mapping_at("spec").get("kubeConfig")
    )


def _is_of_another(declared: ClusterObject, cluster: Cluster) -> bool:
    """Whether its Git source differs from the one that `flux bootstrap` made."""
    key = source_of(declared.item)
    if key.kind != BOOTSTRAP_SOURCE.kind:
        return False
    theirs, ours = cluster.find(key), cluster.find(BOOTSTRAP_SOURCE)
    return bool(
        theirs and ours and address_of(key.kind, theirs.spec) != address_of(key.kind, ours.spec)
    )
