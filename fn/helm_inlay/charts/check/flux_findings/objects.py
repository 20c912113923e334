"""This gives the `flux` finders the objects of a selected path, and makes their faults."""

from __future__ import annotations

from collections.abc import Iterator

from helm_inlay.charts.check.object_findings import ObjectFault
from helm_inlay.charts.render.install import Fault
from helm_inlay.fleet.clusters.flux_kustomization import ClusterObject
from helm_inlay.model.data import KeyPath
from helm_inlay.model.errors import UserError
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.views.built_releases import SelectedPath
from helm_inlay.views.release_view import name_of


def is_flux_object(one: ClusterObject) -> bool:
    return one.raw.group.endswith(".toolkit.fluxcd.io")


def is_exact(one: ClusterObject) -> bool:
    """Whether the cluster gets the object as we see it, apart from unknown variables."""
    if one.kustomization.may_alter(one.raw.kind) or one.raw.is_cluster_owned:
        return False
    try:
        return not one.sure.item.is_encrypted
    except UserError:  # Its variables cannot be substituted, which is reported as an error.
        return False


def is_selected(path: SelectedPath, one: ClusterObject) -> bool:
    return not path.within or one.locate().file in path.within


def flux_objects(path: SelectedPath, kind: str) -> Iterator[ClusterObject]:
    """Yield the path's selected and exact objects of one of Flux's kinds."""
    kustomization = path.kustomization
    try:
        is_there = kustomization.may_hold(kind, bool) and not kustomization.find_flux_errors()
        found = kustomization.objects(kind) if is_there else []
    except UserError:  # The path's failure is reported as an error.
        return
    yield from (o for o in found if is_flux_object(o) and is_exact(o) and is_selected(path, o))


def fault_in(
    path: SelectedPath, one: ClusterObject, field: KeyPath, reason: str, where: Location = NOWHERE
) -> ObjectFault:
    """Make a fault at a field of an object. Its line is `where`, or else that of the field."""
    position = None if where or field[:1] != ("spec",) else one.position_of(field)
    source = where or (position.location if position else one.locate(*field))
    if not source and one.kustomization.declared:
        source = one.kustomization.declared.locate()
    cluster = name_of(path.cluster, one.kustomization)
    return ObjectFault(cluster, one.item.label, source, Fault("flux", field, reason))
