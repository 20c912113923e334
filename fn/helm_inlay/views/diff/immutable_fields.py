"""This finds the fields of an update that the API server refuses to change.

It knows Kubernetes' own kinds. Writing out a default, or a quantity in another unit, is no change.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from fractions import Fraction

from helm_inlay.model.data import MISSING, Data, KeyPath, Map, get
from helm_inlay.model.typed_fields import as_map

_RBAC = "rbac.authorization.k8s.io"
_VOLUME_SOURCES = ("csi", "fc", "hostPath", "iscsi", "local", "nfs")
# For each group and kind, these fields never change once the object exists.
_FIXED: dict[tuple[str, str], tuple[str, ...]] = {
    ("apps", "Deployment"): ("spec.selector",),
    ("apps", "DaemonSet"): ("spec.selector",),
    ("apps", "ReplicaSet"): ("spec.selector",),
    ("apps", "StatefulSet"): (
        "spec.selector",
        "spec.serviceName",
        "spec.podManagementPolicy",
        "spec.volumeClaimTemplates",
    ),
    ("batch", "Job"): (
        "spec.template",
        "spec.completionMode",
        "spec.podFailurePolicy",
        "spec.successPolicy",
        "spec.backoffLimitPerIndex",
    ),
    ("", "PersistentVolumeClaim"): (
        "spec.accessModes",
        "spec.volumeMode",
        "spec.selector",
        "spec.dataSource",
        "spec.dataSourceRef",
    ),
    ("", "PersistentVolume"): ("spec.volumeMode", *(f"spec.{name}" for name in _VOLUME_SOURCES)),
    ("", "Secret"): ("type",),
    (_RBAC, "RoleBinding"): ("roleRef.kind", "roleRef.name"),
    (_RBAC, "ClusterRoleBinding"): ("roleRef.kind", "roleRef.name"),
    ("storage.k8s.io", "StorageClass"): (
        "provisioner",
        "parameters",
        "reclaimPolicy",
        "volumeBindingMode",
    ),
    ("storage.k8s.io", "CSIDriver"): ("spec.attachRequired", "spec.volumeLifecycleModes"),
    ("scheduling.k8s.io", "PriorityClass"): ("value", "preemptionPolicy"),
    ("networking.k8s.io", "IngressClass"): ("spec.controller",),
    ("node.k8s.io", "RuntimeClass"): ("handler",),
    ("apiextensions.k8s.io", "CustomResourceDefinition"): ("spec.scope", "spec.names.kind"),
}
# These are fixed once they are set. Where a manifest leaves one out, the cluster may have set it.
_FIXED_ONCE_SET: dict[tuple[str, str], tuple[str, ...]] = {
    ("", "PersistentVolumeClaim"): ("spec.storageClassName", "spec.volumeName"),
    ("", "PersistentVolume"): ("spec.nodeAffinity",),
}
# The API server fills these in, wherever in a fixed field they stand.
_DEFAULTS: Map = {
    "attachRequired": True,
    "completionMode": "NonIndexed",
    "dnsPolicy": "ClusterFirst",
    "podManagementPolicy": "OrderedReady",
    "preemptionPolicy": "PreemptLowerPriority",
    "protocol": "TCP",
    "readOnly": False,
    "reclaimPolicy": "Delete",
    "schedulerName": "default-scheduler",
    "terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "type": "Opaque",
    "volumeBindingMode": "Immediate",
    "volumeLifecycleModes": ["Persistent"],
    "volumeMode": "Filesystem",
}
_UNITS = {
    "": Fraction(1),
    "m": Fraction(1, 1000),
    **{unit: Fraction(1000**power) for power, unit in enumerate("kMGTPE", 1)},
    **{f"{unit}i": Fraction(1024**power) for power, unit in enumerate("KMGTPE", 1)},
}
_SIZE = ("spec", "resources", "requests", "storage")


def immutable_changes(old: Map, new: Map) -> list[KeyPath]:
    """List the fields for which the API server would refuse to update `old` to `new`."""
    kind = str(new.get("apiVersion")).rpartition("/")[0], str(new.get("kind"))
    fixed = [tuple(name.split(".")) for name in _FIXED.get(kind, ())]
    once_set = (tuple(name.split(".")) for name in _FIXED_ONCE_SET.get(kind, ()))
    fixed += [path for path in once_set if get(old, path) not in (MISSING, None)]
    if kind == ("batch", "Job") and get(old, ("spec", "suspend")) is True:
        fixed.remove(("spec", "template"))  # Parts of it may change until the Job has started.
    found: list[KeyPath] = [path for path in fixed if _differs(old, new, path)]
    if rule := _RULES.get(kind):
        found += rule(old, new)
    return found


def _differs(old: Map, new: Map, path: KeyPath) -> bool:
    return bool(_as_stored(get(old, path), path[-1]) != _as_stored(get(new, path), path[-1]))


def _as_stored(value: Data, key: str | int) -> Data:
    """Give one form to all the ways of writing a value. What is empty or the default is None."""
    if value is MISSING or value == _DEFAULTS.get(str(key)):
        return None
    if isinstance(value, list):
        return [_as_stored(item, key) for item in value] or None
    if not isinstance(value, dict):
        return None if value == "" and key != "storageClassName" else value
    if key in ("requests", "limits"):
        return {name: _quantity(amount) for name, amount in value.items()} or None
    if key in ("labels", "matchLabels", "annotations", "parameters"):
        return value or None
    ignored = ["apiVersion", "kind", "status"] if key == "volumeClaimTemplates" else []
    if value.get("imagePullPolicy") == _default_pull_policy(str(value.get("image"))):
        ignored.append("imagePullPolicy")
    parts = {name: _as_stored(part, name) for name, part in value.items() if name not in ignored}
    return {name: part for name, part in parts.items() if part is not None} or None


def _default_pull_policy(image: str) -> str:
    name = image.rpartition("/")[2]
    return "Always" if ":" not in name or ":latest@" in f"{name}@" else "IfNotPresent"


def _quantity(value: Data) -> Data:
    """Turn `1Gi` or `500m` into a number. Anything else stays as it is."""
    match = re.fullmatch(r"([0-9]{1,30}(?:\.[0-9]{1,30})?)([A-Za-z]*)", str(value))
    return Fraction(match[1]) * _UNITS[match[2]] if match and match[2] in _UNITS else value


def _of_claim(old: Map, new: Map) -> Iterator[KeyPath]:
    was, now = _quantity(get(old, _SIZE)), _quantity(get(new, _SIZE))
    if isinstance(was, Fraction) and isinstance(now, Fraction) and now < was:
        yield _SIZE


def _of_job(old: Map, new: Map) -> Iterator[KeyPath]:
    was, now = as_map(old.get("spec")), as_map(new.get("spec"))
    counts = [spec.get("completions", None if "parallelism" in spec else 1) for spec in (was, now)]
    if now.get("completionMode") != "Indexed" and counts[0] != counts[1]:
        yield ("spec", "completions")


def _of_service(old: Map, new: Map) -> Iterator[KeyPath]:
    was, now = as_map(old.get("spec")), as_map(new.get("spec"))
    types = {was.get("type") == "LoadBalancer", now.get("type") == "LoadBalancer"}
    if types == {True} and was.get("loadBalancerClass") != now.get("loadBalancerClass"):
        yield ("spec", "loadBalancerClass")
    # A Service keeps its address if the field is left out, and may name the one that it was given.
    before, after = was.get("clusterIP"), now.get("clusterIP")
    has_address = "ExternalName" not in (was.get("type"), now.get("type"))
    if has_address and after and after != before and (before or after == "None"):
        yield ("spec", "clusterIP")


def _of_marked_immutable(old: Map, new: Map) -> Iterator[KeyPath]:
    if old.get("immutable") is not True:
        return
    if new.get("immutable") is not True:
        yield ("immutable",)
    if "sops" in old or "sops" in new:  # The same content may have been encrypted anew.
        return
    if _data_of(old) != _data_of(new):
        yield ("data",)
    if _differs(old, new, ("binaryData",)):
        yield ("binaryData",)


def _data_of(holder: Map) -> Map:
    texts = as_map(holder.get("stringData")).items()
    encoded = {key: base64.b64encode(str(text).encode()).decode() for key, text in texts}
    return as_map(holder.get("data")) | encoded


_RULES = {
    ("", "PersistentVolumeClaim"): _of_claim,
    ("", "Service"): _of_service,
    ("", "ConfigMap"): _of_marked_immutable,
    ("", "Secret"): _of_marked_immutable,
    ("batch", "Job"): _of_job,
}
