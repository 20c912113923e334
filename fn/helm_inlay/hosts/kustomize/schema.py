"""Whether a build needs kustomize's built-in schema. Parsing it is most of a small build's time."""

from __future__ import annotations

from helm_inlay.hosts.kustomize import steps as kinds
from helm_inlay.hosts.kustomize.steps import Step
from helm_inlay.hosts.kustomize.tree import Tree
from helm_inlay.model.data import Data, Map, get

SCHEMA_FILE = ".helm-inlay-schema.json"
NO_SCHEMA = b'{"definitions": {}}'
# Without the schema, only these kinds of the core group merge as they do with it.
_LISTLESS = ("ConfigMap", "Secret", "Namespace")


def merges_of(tree: Tree) -> list[tuple[Step, Map]]:
    """The strategic-merge patches, any of which makes kustomize load the schema."""
    patches = tree.steps_of(kinds.PATCH)
    return [(step, d) for step in patches for d in step.documents if isinstance(d, dict)]


def needs_schema(tree: Tree) -> bool:
    return bool(
        tree.foreign
        or tree.remote
        or tree.steps_of(kinds.BUILTIN)
        or any("openapi" in node.listing for node in tree.top.nodes)
        or not all(_has_no_schema(step.target, patch) for step, patch in merges_of(tree))
        # A comment may name a field's schema.
        or any('{"$ref"' in tree.inputs.text(path) for path in tree.top.all_paths)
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
    is_plain = group.replace(".", "").replace("-", "").isalnum()
    is_custom = is_plain and "." in group and not group.endswith("k8s.io")
    return is_custom or kind in ("HelmRelease", "Kustomization", "OCIRepository", "GitRepository")
