"""This tells whether Flux deletes an object that a Kustomization no longer applies."""

from __future__ import annotations

from typing import NamedTuple

from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.clusters.flux_kustomization import ClusterObject, FluxKustomization
from helm_inlay.fleet.clusters.resource_set_objects import ResourceSetObject
from helm_inlay.krm.item import PRUNE_MARK, Item
from helm_inlay.model.data import Map, get
from helm_inlay.model.typed_fields import as_map

_KEEPING_MARKS = {
    PRUNE_MARK: "disabled",
    "kustomize.toolkit.fluxcd.io/reconcile": "disabled",
    "kustomize.toolkit.fluxcd.io/ssa": "ignore",
}
_KEEPING_MARKS_OF_SETS = {"fluxcd.controlplane.io/prune": "disabled"}


class Deletion(NamedTuple):
    """This says what deletes an object. Each `condition` starts with a space, if there is one."""

    by: str
    condition: str = ""


def spec_of(kustomization: FluxKustomization) -> Map:
    return as_map(kustomization.manifest.data.get("spec")) if kustomization.manifest else {}


def has_mark(item: Item, applier: Map, marks: dict[str, str]) -> bool:
    """Whether a label or an annotation is one of `marks`. `applier` is a spec that may add some."""
    common = (as_map(get(applier, ("commonMetadata", part))) for part in ("labels", "annotations"))
    return any(
        str((own | added).get(key)).lower() == value
        for own, added in zip((item.labels, item.annotations), common, strict=True)
        for key, value in marks.items()
    )


def is_marked_to_stay(one: ClusterObject) -> bool:
    """Whether a mark keeps the object from being pruned by what applies it."""
    if isinstance(one, ResourceSetObject):
        return has_mark(one.item, one.maker.spec, _KEEPING_MARKS_OF_SETS)
    return has_mark(one.item, spec_of(one.kustomization), _KEEPING_MARKS)


def deletion_of(
    one: ClusterObject, later: Cluster, seen: frozenset[FluxKustomization] = frozenset()
) -> Deletion | None:
    """Say what deletes an object of the earlier revision, if anything does.

    `later` is its cluster after the change. Only the object's earlier marks count, as Flux never
    applies those that come with its removal.
    """
    if is_marked_to_stay(one):
        return None
    owner = one.kustomization
    twin = next((other for other in later.kustomizations if is_same(other, owner)), None)
    if isinstance(one, ResourceSetObject):
        maker = one.maker
        stays = twin and any(o.item.id == maker.item.id for o in twin.objects("ResourceSet"))
        return Deletion(maker.item.label) if stays else deletion_of(maker, later, seen)
    if not owner.manifest:
        return Deletion("Flux", " if the Kustomization that applies it has prune: true")
    if twin:
        spec = spec_of(twin)
        condition = " once it is resumed" if spec.get("suspend") is True else ""
        return Deletion(owner.label, condition) if spec.get("prune") is True else None
    unread = [*(path.id for path in later.broken), *(o.subject.item.id for o in later.unfollowed)]
    if owner.id in unread:  # It fails, or we cannot tell what it applies now.
        return None
    # The Kustomization is gone from Git. It takes its objects along only if it is deleted itself.
    if not owner.declared or owner in seen or not _deletes_on_its_way_out(spec_of(owner)):
        return None
    outer = deletion_of(owner.declared, later, seen | {owner})
    return outer and Deletion(f"the removal of {owner.label}", outer.condition)


def is_same(one: FluxKustomization, other: FluxKustomization) -> bool:
    return (one.id, one.kube_config) == (other.id, other.kube_config)


def _deletes_on_its_way_out(spec: Map) -> bool:
    policy = spec.get("deletionPolicy") or "MirrorPrune"
    deletes = spec.get("prune") is True if policy == "MirrorPrune" else policy != "Orphan"
    return deletes and spec.get("suspend") is not True
