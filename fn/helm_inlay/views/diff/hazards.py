"""This finds what a change destroys, and the reasons why it will not arrive."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.clusters.flux_kustomization import ClusterObject, FluxKustomization
from helm_inlay.krm.item import Item
from helm_inlay.model.data import get, show_path
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.model.spec import RELEASE_GROUP
from helm_inlay.views.built_releases import SelectedPath
from helm_inlay.views.diff.immutable_fields import immutable_changes
from helm_inlay.views.diff.object_change import Hazard, ObjectChange, ObjectId
from helm_inlay.views.diff.pruning import deletion_of, has_mark, is_same, spec_of
from helm_inlay.views.diff.release_hazards import has_other_input, release_hazards
from helm_inlay.views.release_view import ReleaseView

# Deleting an object of one of these kinds destroys more than Git can bring back.
LOSSES = {
    (RELEASE_GROUP, "HelmRelease"): "Flux uninstalls the release",
    ("", "PersistentVolumeClaim"): "its data is lost unless the volume is retained",
    ("", "Namespace"): "everything in it is deleted",
    ("apiextensions.k8s.io", "CustomResourceDefinition"): "every object of its kind is deleted",
}
_FORCE = {"kustomize.toolkit.fluxcd.io/force": "enabled"}
_ORDER = ("uninstall", "prune", "immutable", "suspended", "preserve-values", "chart-not-bumped")

_Releases = Sequence[tuple[ReleaseView | None, ReleaseView | None]]


def find_hazards(
    releases: _Releases,
    objects: Sequence[ObjectChange],
    before: list[SelectedPath],
    after: list[SelectedPath],
    clusters: dict[str, Cluster],
) -> list[Hazard]:
    """List a change's hazards, the most destructive first.

    `before` and `after` are the paths that it reaches, and `clusters` are those after it.
    """
    removed = {(change.cluster, change.object) for change in objects if not change.new}
    removed |= {
        (old.cluster, ObjectId.of(old.manifest)) for old, new in releases if old and not new
    }
    found = [
        *_deleted(removed, before, after, clusters),
        *(one for old, new in releases if old and new for one in release_hazards(old, new)),
        *(one for change in objects for one in _immutable(change)),
        *_suspended(releases, objects),
    ]
    # A release's suspension may be found both through its values and through its other fields.
    distinct = {hazard[:-1]: hazard for hazard in found}.values()
    return sorted(distinct, key=lambda one: (_ORDER.index(one.kind), one.subject, one.cluster))


def _precious(paths: list[SelectedPath]) -> Iterator[tuple[str, SelectedPath, ClusterObject]]:
    for path in paths:
        cluster = path.cluster_name
        for group, kind in () if path.kustomization.find_flux_errors() else LOSSES:
            yield from ((cluster, path, one) for one in path.kustomization.objects(kind, group))


def _deleted(
    removed: set[tuple[str, ObjectId]],
    before: list[SelectedPath],
    after: list[SelectedPath],
    clusters: dict[str, Cluster],
) -> Iterator[Hazard]:
    """Find the objects that are pruned, and those that may be as they change Kustomizations."""
    owners: dict[tuple[str, ObjectId], list[FluxKustomization]] = {}
    for cluster, path, one in _precious(after):
        owners.setdefault((cluster, ObjectId.of(one.item)), []).append(path.kustomization)
    earlier = list(_precious(before))
    had = {(cluster, ObjectId.of(o.item), o.kustomization.id) for cluster, _, o in earlier}
    failing = [path for path in after if path.kustomization.find_flux_errors()]
    for cluster, path, one in earlier:
        item, key = one.item, (cluster, ObjectId.of(one.item))
        heirs = owners.get(key, [])
        has_moved = heirs and not any((*key, heir.id) in had for heir in heirs)
        is_release = item.kind == "HelmRelease"
        if not (key in removed or has_moved) or (is_release and _is_suspended(item)):
            continue
        if any(
            other.cluster.name == path.cluster.name
            and is_same(other.kustomization, one.kustomization)
            for other in failing
        ):
            continue  # A Kustomization that fails prunes nothing.
        deletion = deletion_of(one, clusters.get(path.cluster.name) or Cluster(""))
        if not deletion:
            continue
        what = f"{deletion.by} prunes it{deletion.condition}"
        if has_moved:
            what = f"it moves to {heirs[0].label}, and if {what} first, then"
        else:
            what += ", so"
        message = f"{what} {LOSSES[item.group, item.kind]}"
        kind = "uninstall" if is_release else "prune"
        yield Hazard(kind, cluster, item.label, message, one.locate())


def _immutable(change: ObjectChange) -> Iterator[Hazard]:
    old, new = change.old, change.new
    # Flux does not update an object that it leaves to the cluster. A new hash makes a new object.
    if not old or not new or new.item.is_cluster_owned or old.item.name != new.item.name:
        return
    spec = spec_of(new.kustomization) if new.kustomization else {}
    if spec.get("force") is True or has_mark(new.item, spec, _FORCE):
        loss = LOSSES.get((new.item.group, new.item.kind))
        outcome = "force makes Flux delete and recreate the object" + (f": {loss}" if loss else "")
    else:
        outcome = "the API server refuses the update, and the Kustomization fails"
    for path in immutable_changes(old.item.data, new.item.data):
        message = f"{show_path(path)} cannot change in this way, so {outcome}"
        inside = (one for one in change.fields if one.keys[: len(path)] == path)
        lines = (side.source for one in inside if (side := one.new or one.old))
        source = next(lines, NOWHERE) or change.source
        yield Hazard("immutable", change.cluster, change.object.label, message, source)


def _is_suspended(item: Item | None) -> bool:
    is_of_flux = item and item.group.endswith(".toolkit.fluxcd.io")
    return bool(item and is_of_flux and get(item.data, ("spec", "suspend")) is True)


def _suspended(releases: _Releases, objects: Sequence[ObjectChange]) -> Iterator[Hazard]:
    """Find each suspended object that changes, and each suspended Kustomization of a change."""

    def hazard(cluster: str, item: Item, source: Location) -> Hazard:
        message = "it is suspended, so the change does not arrive until it is resumed"
        return Hazard("suspended", cluster, item.label, message, source)

    appliers: list[tuple[str, FluxKustomization | None]] = []
    for change in objects:
        if change.new and any(one.keys != ("spec", "suspend") for one in change.fields):
            appliers.append((change.cluster, change.new.kustomization))
            if _is_suspended(change.new.item):
                yield hazard(change.cluster, change.new.item, change.source)
    for old, new in releases:
        is_held = new and any(map(_is_suspended, (new.manifest, new.kustomization.manifest)))
        if new and is_held and (not old or has_other_input(old, new)):
            appliers.append((new.cluster, new.kustomization))
            if _is_suspended(new.manifest):
                yield hazard(new.cluster, new.manifest, new.locate("spec", "suspend"))
    for cluster, applier in dict.fromkeys(appliers):
        if applier and applier.manifest and _is_suspended(applier.manifest):
            source = applier.declared.locate("spec", "suspend") if applier.declared else NOWHERE
            yield hazard(cluster, applier.manifest, source)
