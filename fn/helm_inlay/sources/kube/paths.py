"""These are the paths of the Kubernetes API. No name can lead to another path than its own."""

from __future__ import annotations

import re
from urllib.parse import quote

from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError


def api_path(api_version: str) -> str:
    if not re.fullmatch(r"([a-z0-9][a-z0-9.-]*/)?[a-z0-9]+", api_version):
        raise InlayError(f"{api_version!r} is not an apiVersion such as v1 or apps/v1")
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def resource_of(kind: str, resources: list[Map]) -> Map | None:
    """Find a kind in its API's discovery. A subresource is never taken for it."""
    return next((r for r in resources if r["kind"] == kind and "/" not in r["name"]), None)


def object_path(collection: str, kind: str, name: str) -> str:
    if not name or name in (".", "..") or "/" in name:
        raise InlayError(f"{name!r} cannot be the name of a {kind}")
    return f"{collection}/{quote(name, safe='')}"


def collection_path(base: str, resource: Map, namespace: str) -> str:
    if namespace and not re.fullmatch(r"[a-z0-9-]+", namespace):
        raise InlayError(
            f"{namespace!r} is not a namespace", remedy="give the live object its own `namespace`"
        )
    return (
        f"{base}/namespaces/{namespace}/{resource['name']}"
        if namespace
        else f"{base}/{resource['name']}"
    )


def permission_for(verb: str, api_version: str, resource: Map, namespace: str) -> str:
    """Describe the RBAC permission that a request needs, for the advice after HTTP 403."""
    group = api_version.rpartition("/")[0]
    scope = f"in the namespace {namespace}" if namespace else "in a ClusterRole"
    return f'the verb `{verb}` on `{resource["name"]}` (API group "{group}") {scope}'
