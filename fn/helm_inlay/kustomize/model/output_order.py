"""This module sorts objects as kustomize prints them when it has no `sortOptions`."""

from __future__ import annotations

from helm_inlay.krm.item import Item

_FIRST = [
    *("Namespace", "ResourceQuota", "StorageClass", "CustomResourceDefinition", "ServiceAccount"),
    *("PodSecurityPolicy", "Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding", "ConfigMap"),
    *("Secret", "Endpoints", "Service", "LimitRange", "PriorityClass", "PersistentVolume"),
    *("PersistentVolumeClaim", "Deployment", "StatefulSet", "CronJob", "PodDisruptionBudget"),
]
_RANKS = {
    **{kind: index - len(_FIRST) for index, kind in enumerate(_FIRST)},
    "MutatingWebhookConfiguration": 1,
    "ValidatingWebhookConfiguration": 2,
}


def in_legacy_order(items: list[Item]) -> list[Item]:
    """Sort by kind, and then by name. A name is read only if its kind occurs more than once."""
    by_kind: dict[tuple[int, str], list[Item]] = {}
    for item in items:
        by_kind.setdefault(_kind_key(item), []).append(item)
    groups = (by_kind[key] for key in sorted(by_kind))
    return [i for group in groups for i in (sorted(group, key=_name_key) if group[1:] else group)]


def _kind_key(item: Item) -> tuple[int, str]:
    group, _, version = item.api_version.rpartition("/")
    return _RANKS.get(item.kind, 0), f"{group or '~G'}_{version}_{item.kind}"


def _name_key(item: Item) -> str:
    namespace, name = item.quick_id
    return f"{namespace or '~X'}|{name}"
