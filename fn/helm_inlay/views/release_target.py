"""A release's target is what Helm knows it by. If that changes, Flux uninstalls the release."""

from __future__ import annotations

from typing import NamedTuple

from helm_inlay.krm.item import Item


class ReleaseTarget(NamedTuple):
    """This has Helm's name for a release, its namespace, and the one in which Helm stores it."""

    name: str
    namespace: str
    storage_namespace: str


def target_of(release: Item) -> ReleaseTarget:
    spec, own = release.mapping_at("spec"), release.namespace or "default"
    target = str(spec.get("targetNamespace") or "")
    name = str(spec.get("releaseName") or "-".join(filter(None, (target, release.name))))
    return ReleaseTarget(name, target or own, str(spec.get("storageNamespace") or own))
