"""`helm-inlay follow --manifests` prints the follower's Deployment and the least RBAC for it."""

from __future__ import annotations

from argparse import Namespace
from collections import defaultdict

from helm_inlay.cli.common.console import say
from helm_inlay.cli.follow.needs import Need, find_needs
from helm_inlay.follow.access import Grant
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError
from helm_inlay.yamlio.dump import dump

_HOME, _NAME = "helm-inlay", "helm-inlay-follow"
_LABELS = {"app.kubernetes.io/name": _NAME}
_RBAC = "rbac.authorization.k8s.io"
_PORT = 8080
_USER = 65534


def print_manifests(arguments: Namespace, grants: list[Grant]) -> int:
    if not arguments.image:
        raise InlayError("--manifests needs --image", remedy="name your image of helm-inlay")
    needs, notes = find_needs(arguments, grants)
    say(notes)
    if not needs:
        raise InlayError(
            f"no release at or below {arguments.manifests} follows anything",
            remedy="set `follow: true` on a layer first",
        )
    readers = sorted({need.read.reader for need in needs})
    flags = [f"--namespace={reader}" for reader in readers] + [f"--allow={g}" for g in grants]
    restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
    objects = [
        _object("v1", "Namespace", "", name=_HOME, labels=restricted),
        _object("v1", "ServiceAccount", _HOME),
        *_rbac(needs),
        _deployment(arguments.image, ["follow", f"--health=:{_PORT}", *flags]),
    ]
    print("---\n".join(map(dump, objects)), end="")
    return 0


def _object(api_version: str, kind: str, namespace: str, **metadata: object) -> Map:
    place = {"namespace": namespace} if namespace else {}
    own = {"name": _NAME, **place, "labels": _LABELS, **metadata}
    return {"apiVersion": api_version, "kind": kind, "metadata": own}


def _rbac(needs: set[Need]) -> list[Map]:
    verbs: dict[str, dict[tuple[str, str], set[str]]] = defaultdict(lambda: defaultdict(set))
    for read, group, plural in needs:
        verbs[read.reader]["", "configmaps"] |= {"get", "list", "watch", "patch"}
        verbs[read.reader]["", "events"] |= {"create"}
        verbs[read.namespace][group, plural] |= {"get", "list", "watch"}
    objects = []
    for namespace, resources in sorted(verbs.items()):
        kind = "Role" if namespace else "ClusterRole"
        rules = [
            {"apiGroups": [group], "resources": [plural], "verbs": sorted(allowed)}
            for (group, plural), allowed in sorted(resources.items())
        ]
        binding = {
            "roleRef": {"apiGroup": _RBAC, "kind": kind, "name": _NAME},
            "subjects": [{"kind": "ServiceAccount", "name": _NAME, "namespace": _HOME}],
        }
        objects.append(_object(f"{_RBAC}/v1", kind, namespace) | {"rules": rules})
        objects.append(_object(f"{_RBAC}/v1", f"{kind}Binding", namespace) | binding)
    return objects


def _deployment(image: str, arguments: list[str]) -> Map:
    container = {
        "name": "follow",
        "image": image,
        "args": arguments,
        "ports": [{"name": "health", "containerPort": _PORT}],
        "livenessProbe": {"httpGet": {"path": "/healthz", "port": "health"}, "timeoutSeconds": 5},
        "readinessProbe": {"httpGet": {"path": "/readyz", "port": "health"}, "timeoutSeconds": 5},
        # The limit leaves room for the worst expression in each of the two workers.
        "resources": {"requests": {"cpu": "10m", "memory": "128Mi"}, "limits": {"memory": "640Mi"}},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
    pod = {
        "serviceAccountName": _NAME,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _USER,
            "runAsGroup": _USER,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [container],
    }
    template = {"metadata": {"labels": _LABELS}, "spec": pod}
    spec = {"replicas": 1, "selector": {"matchLabels": _LABELS}, "template": template}
    return _object("apps/v1", "Deployment", _HOME) | {"spec": spec}
