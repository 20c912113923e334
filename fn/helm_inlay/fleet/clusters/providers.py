"""These functions tell what a cluster's ResourceSetInputProviders export, as far as Git shows."""

from __future__ import annotations

from helm_inlay.fleet.clusters.flux_kustomization import ClusterObject, FluxKustomization
from helm_inlay.fleet.resource_sets.input_providers import (
    OPERATOR_GROUP,
    PROVIDER,
    Provider,
    Values,
)
from helm_inlay.model.data import get, to_json
from helm_inlay.model.flux_fields import why_not_understood

_NOT_FOR_STATIC = (
    "url",
    "insecure",
    "secretRef",
    "certSecretRef",
    "serviceAccountName",
    "selectors",
)


def providers_applied_by(kustomization: FluxKustomization) -> list[Provider]:
    return list(map(provider_of, kustomization.objects(PROVIDER, OPERATOR_GROUP)))


def provider_of(found: ClusterObject) -> Provider:
    item = found.item
    shown, sure = (
        Values(get(one.item.data, ("spec", "defaultValues")) or {}, one.unknown)
        for one in (found.shown, found.sure)
    )
    written = found.written_in.raw
    # Its values cannot be copied into a ResourceSet if a schedule delays their changes, or if they
    # have a variable, which only the provider's own Kustomization can substitute.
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
    """Say why Git does not tell what a provider exports. The phrase follows its name."""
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
