"""The fields that we call immutable are those that a real API server refuses to update."""

import json

import pytest

from helm_inlay.model.data import put, without
from helm_inlay.views.diff.immutable_fields import immutable_changes
from support.harness import run

LABELS = {"app": "a", "tier": "b"}
POD = {"metadata": {"labels": LABELS}, "spec": {"containers": [{"name": "a", "image": "a:1"}]}}
WORKLOAD = {"selector": {"matchLabels": {"app": "a"}}, "template": POD}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}}
JOB = {"template": put(POD, ("spec", "restartPolicy"), "Never")}
PORTS = {"ports": [{"port": 80}]}
RBAC = "rbac.authorization.k8s.io/v1"
ROLE = {"roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"}}
SELECTOR = [("spec.selector.matchLabels", LABELS), ("spec.selector.matchExpressions", [])]
IMAGE = ("spec.template.spec.containers", [{"name": "a", "image": "a:2"}])


def claims(size, **more):
    spec = put(CLAIM, ("resources", "requests", "storage"), size) | more
    return [{"metadata": {"name": "data"}, "spec": spec}]


def pulled(policy):
    return IMAGE[0], [{"name": "a", "image": "a:1", "imagePullPolicy": policy}]


# Each case is an object and its edits, which are tried one at a time. None removes a field.
# fmt: off
CASES = [
    ("apps/v1", "Deployment", {"spec": WORKLOAD}, [*SELECTOR, IMAGE, ("spec.replicas", 3)]),
    ("apps/v1", "DaemonSet", {"spec": WORKLOAD}, [*SELECTOR, IMAGE]),
    ("apps/v1", "ReplicaSet", {"spec": WORKLOAD}, SELECTOR),
    ("apps/v1", "StatefulSet", {"spec": WORKLOAD | {"volumeClaimTemplates": claims("2Gi")}}, [
        *SELECTOR, IMAGE, ("spec.serviceName", "b"), ("spec.podManagementPolicy", "Parallel"),
        ("spec.podManagementPolicy", "OrderedReady"), ("spec.volumeClaimTemplates", claims("3Gi")),
        ("spec.volumeClaimTemplates", claims("2048Mi", volumeMode="Filesystem")),
        ("spec.volumeClaimTemplates", None), ("spec.minReadySeconds", 5)]),
    ("batch/v1", "Job", {"spec": JOB}, [
        IMAGE, pulled("IfNotPresent"), pulled("Always"), ("spec.completions", 2),
        ("spec.completions", 1), ("spec.backoffLimit", 1), ("spec.completionMode", "NonIndexed"),
        ("spec.template.metadata.labels.more", "x"), ("spec.template.spec.dnsPolicy", "Default")]),
    ("v1", "PersistentVolumeClaim", {"spec": CLAIM | {"storageClassName": "a"}}, [
        ("spec.accessModes", ["ReadWriteMany"]), ("spec.storageClassName", "b"),
        ("spec.storageClassName", None), ("spec.volumeMode", "Block"), ("spec.volumeName", "v"),
        ("spec.volumeMode", "Filesystem"), ("spec.resources.requests.storage", "1Gi"),
        ("spec.resources.requests.storage", "2048Mi"), ("spec.selector", {"matchLabels": LABELS}),
        ("spec.dataSource", {"kind": "PersistentVolumeClaim", "name": "b"})]),
    ("v1", "PersistentVolume", {"spec": {
        "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"},
        "nfs": {"server": "a", "path": "/a"}}}, [
        ("spec.nfs.path", "/b"), ("spec.nfs.readOnly", False), ("spec.capacity.storage", "2Gi"),
        ("spec.volumeMode", "Block")]),
    ("v1", "Service", {"spec": PORTS}, [("spec.clusterIP", "None"), ("spec.type", "NodePort")]),
    ("v1", "Service", {"spec": PORTS | {"clusterIP": "None"}}, [
        ("spec.clusterIP", None), ("spec.clusterIP", "10.0.0.9")]),
    ("v1", "Service", {"spec": PORTS | {"type": "LoadBalancer"}}, [
        ("spec.loadBalancerClass", "example.com/a")]),
    ("v1", "Secret", {"data": {"a": "YQ=="}}, [
        ("type", "example.com/a"), ("type", "Opaque"), ("data.a", "Yg=="), ("immutable", True)]),
    ("v1", "Secret", {"data": {"a": "YQ=="}, "immutable": True}, [
        ("data.a", "Yg=="), ("stringData", {"a": "a"}), ("immutable", False)]),
    ("v1", "ConfigMap", {"data": {"a": "a"}, "immutable": True}, [
        ("data.a", "b"), ("immutable", None), ("metadata.labels", LABELS)]),
    (RBAC, "RoleBinding", ROLE, [("roleRef.name", "edit"), ("roleRef.kind", "Role")]),
    (RBAC, "ClusterRoleBinding", ROLE, [
        ("roleRef.name", "edit"), ("subjects", [{"kind": "User", "name": "a"}])]),
    ("storage.k8s.io/v1", "StorageClass", {"provisioner": "example.com/a"}, [
        ("provisioner", "example.com/b"), ("parameters", LABELS), ("reclaimPolicy", "Retain"),
        ("reclaimPolicy", "Delete"), ("volumeBindingMode", "WaitForFirstConsumer"),
        ("allowVolumeExpansion", True)]),
    ("storage.k8s.io/v1", "CSIDriver", {"spec": {"podInfoOnMount": True}}, [
        ("spec.attachRequired", False), ("spec.attachRequired", True),
        ("spec.volumeLifecycleModes", ["Ephemeral"])]),
    ("scheduling.k8s.io/v1", "PriorityClass", {"value": 1}, [
        ("value", 2), ("preemptionPolicy", "Never"), ("description", "a")]),
    ("networking.k8s.io/v1", "IngressClass", {"spec": {"controller": "example.com/a"}}, [
        ("spec.controller", "example.com/b")]),
    ("node.k8s.io/v1", "RuntimeClass", {"handler": "a"}, [("handler", "b")]),
]
# fmt: on


def disagreements(cluster, old, edits):
    """Apply each edit as Flux does, in a dry run, and list those that we judge otherwise."""
    found = []
    for field, value in edits:
        path = tuple(field.split("."))
        new = without(old, path) if value is None else put(old, path, value)
        flags = "--server-side", "--force-conflicts", "--dry-run=server", "--validate=false"
        done = run("kubectl", "apply", *flags, "-f", "-", stdin=json.dumps(new), env=cluster.env)
        if bool(done.code) != bool(immutable_changes(old, new)):
            found.append((field, value, done.err))
    return found


@pytest.mark.parametrize("number", range(len(CASES)), ids=[case[1] for case in CASES])
def test_an_update_is_refused_just_where_the_api_server_refuses_it(cluster, number):
    version, kind, fields, edits = CASES[number]
    metadata = {"name": f"immutable-{number}", "namespace": "apps"}
    old = {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}
    cluster.apply(old)
    assert disagreements(cluster, old, edits) == []


def test_a_bound_claim_may_grow_but_not_shrink(cluster):
    head = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "grow"}}
    cluster.apply(head | {"provisioner": "example.com/a", "allowVolumeExpansion": True})
    old = {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": "bound", "namespace": "apps"},
        "spec": CLAIM | {"storageClassName": "grow", "volumeName": "a"},
    }
    cluster.apply(old)
    status = json.dumps({"status": {"phase": "Bound", "capacity": {"storage": "2Gi"}}})
    cluster.kubectl("patch", "-napps", "pvc/bound", "--subresource=status", "-p", status)
    sizes = [("spec.resources.requests.storage", size) for size in ("3Gi", "2G")]
    assert disagreements(cluster, old, [*sizes, ("spec.volumeName", "b")]) == []
