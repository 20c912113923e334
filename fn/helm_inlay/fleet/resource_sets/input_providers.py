"""A ResourceSetInputProvider of a cluster, as far as Git tells what it exports."""

from __future__ import annotations

from typing import NamedTuple

from helm_inlay.fleet.clusters.objects import ClusterObject, ResourceSetObject
from helm_inlay.model.data import Data, Map, get, to_json
from helm_inlay.model.flux_fields import why_not_understood

OPERATOR_GROUP = "fluxcd.controlplane.io"
PROVIDER = "ResourceSetInputProvider"
_NOT_FOR_STATIC = (
    "url",
    "insecure",
    "secretRef",
    "certSecretRef",
    "serviceAccountName",
    "selectors",
)


class Values(NamedTuple):
    """A provider's `defaultValues`, with the variables whose placeholders are still in them."""

    data: Data
    unknown: frozenset[str] = frozenset()


class Provider(NamedTuple):
    """One provider. It is plain data, so that two walks of a cluster can compare theirs."""

    name: str
    namespace: str
    labels: Map
    shown: Values
    sure: Values  # with the placeholder of each variable that something outside may override
    problem: str = ""  # why Git does not tell what it exports
    may_be_copied: bool = True  # whether its values may be written into a set in its stead
    owner: str = ""  # the Kustomization that applies it
    kube_config: str = ""


def provider_of(found: ClusterObject) -> Provider:
    item = found.item
    shown, sure = (
        Values(get(one.item.data, ("spec", "defaultValues")) or {}, one.unknown)
        for one in (found.shown, found.sure)
    )
    written = found.maker.raw if isinstance(found, ResourceSetObject) else found.raw
    # A schedule delays a change, and a variable is for the provider's own path to fill in.
    is_plain = "$" not in to_json([written.data, item.data]) and not found.spec.get("schedule")
    return Provider(
        item.name,
        item.namespace,
        item.labels,
        shown,
        sure,
        _problem(found),
        is_plain and not written.is_encrypted,
        found.kustomization.id,
        found.kustomization.kube_config,
    )


def _problem(found: ClusterObject) -> str:
    item, spec = found.item, found.spec
    if spec.get("type") != "Static" or not found.is_sure("spec", "type"):
        return "is not Static"
    if unknown := why_not_understood(PROVIDER, spec):
        return f"has {unknown}"
    if refused := [name for name in _NOT_FOR_STATIC if spec.get(name)]:
        return f"has spec.{refused[0]}, which the operator refuses for a Static one"
    if str(item.annotations.get(f"{OPERATOR_GROUP}/reconcile")).lower() == "disabled":
        return "is not reconciled"
    if item.is_cluster_owned or found.kustomization.may_alter(PROVIDER):
        return "may differ in the cluster"
    return ""
