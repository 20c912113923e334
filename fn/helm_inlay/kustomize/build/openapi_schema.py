"""This module decides which OpenAPI schema a build gets.

Parsing kustomize's built-in schema is most of a small build's time, so we give it an empty one
wherever no patch can need it.
"""

from __future__ import annotations

import re

from helm_inlay.files.paths import join
from helm_inlay.krm.item import Item
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.inputs import NAMES, KustomizeDir
from helm_inlay.kustomize.model.steps import Step
from helm_inlay.kustomize.model.tree import KustomizeTree
from helm_inlay.model.data import Data, Map, get, to_json
from helm_inlay.model.typed_fields import listed

SCHEMA_FILE = ".helm-inlay-schema.json"
NO_SCHEMA = b'{"definitions": {}}'
# Without the schema, only these kinds of the core group merge as they do with it.
_LISTLESS = ("ConfigMap", "Secret", "Namespace")
_OF_FLUX = ("HelmRelease", "Kustomization", "OCIRepository", "GitRepository")
_NAMESPACED = {
    *("ConfigMap", "Secret", "ServiceAccount", "Service", "PersistentVolumeClaim", "Role"),
    *("RoleBinding", "Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job", "Ingress"),
    *("NetworkPolicy", "LimitRange", "ResourceQuota", "PodDisruptionBudget"),
    *("HorizontalPodAutoscaler", "HTTPRoute"),
}
_SCHEMA_COMMENT = r'#\s*\{\s*"\$ref"'
_THROWAWAY = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "helm-inlay"}}


def merges_of(tree: KustomizeTree) -> list[tuple[Step, Map]]:
    """List the strategic-merge patches, any of which makes kustomize load the schema."""
    patches = tree.steps_of(kinds.PATCH)
    return [(step, d) for step in patches for d in step.documents if isinstance(d, dict)]


def with_schemas_added(top: KustomizeDir, listing: Map) -> tuple[Map, dict[str, bytes]]:
    """Return the fields and files that make kustomize treat `openapi` as Flux does.

    Flux adds a kustomization's schema to the built-in one, while kustomize uses it instead. But if
    the built-in one is loaded already, kustomize adds to it too. So a first base makes it load
    that, with a patch that deletes a throwaway object, and the outermost `openapi` moves to a
    second base. Neither base gives an object.
    """
    patch = {**_THROWAWAY, "$patch": "delete"}
    bases: dict[str, Map] = {
        ".helm-inlay-built-in": {"resources": ["it.json"], "patches": [{"patch": to_json(patch)}]}
    }
    if isinstance(path := get(listing, ("openapi", "path")), str):
        bases[".helm-inlay-openapi"] = {"resources": [], "openapi": {"path": f"../{path}"}}
    files = {f"{name}/{NAMES[0]}": fields for name, fields in bases.items()}
    files[".helm-inlay-built-in/it.json"] = _THROWAWAY
    edits: Map = {"resources": [*bases, *listed(listing, "resources")]}
    return (
        edits | ({"openapi": {}} if len(bases) > 1 else {}),
        {join(top.directory, name): to_json(data).encode() for name, data in files.items()},
    )


def has_own_schema(tree: KustomizeTree) -> bool:
    return any(get(node.listing, ("openapi", "path")) for node in tree.top.nodes)


def needs_schema(tree: KustomizeTree) -> bool:
    return bool(
        not tree.is_understood
        or tree.remote
        or tree.steps_of(kinds.BUILTIN)
        or any("openapi" in node.listing for node in tree.top.nodes)
        or not all(_has_no_schema(step.target, patch) for step, patch in merges_of(tree))
        # A comment may name a field's schema.
        or any(re.search(_SCHEMA_COMMENT, tree.inputs.text(path)) for path in tree.top.all_paths)
    )


def _has_no_schema(target: Map | None, patch: Data) -> bool:
    if target is None:
        group, kind = str(patch.get("apiVersion")).rpartition("/")[0], patch.get("kind")
    else:
        group, kind = str(target.get("group") or ""), target.get("kind")
    if kind in _LISTLESS:
        return not any(
            isinstance(get(patch, ("metadata", f)), list) for f in ("finalizers", "ownerReferences")
        )
    return is_custom_group(group) or kind in _OF_FLUX


def is_surely_namespaced(item: Item) -> bool:
    """Say whether kustomize takes the object to be in a namespace, as it does any unknown kind."""
    return item.kind in _NAMESPACED or is_custom_group(item.group)


def is_custom_group(group: str) -> bool:
    """Say whether the built-in schema surely has no kind of this API group."""
    is_plain = group.replace(".", "").replace("-", "").isalnum()
    return is_plain and "." in group and not group.endswith("k8s.io")
