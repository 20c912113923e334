"""Shards are small builds that together give the objects of one large build.

kustomize's time grows with the square of its objects. So a kustomization with 200 files under
`resources` is built as four copies of itself that list 50 each. That is exact where the outermost
kustomization treats each object by itself, and where nothing is left for kustomize's last steps:
see `batches.py`.
"""

from __future__ import annotations

import itertools

from helm_inlay.files.paths import join
from helm_inlay.krm.item import Item
from helm_inlay.kustomize.build.batches import entangled, has_no_last_steps
from helm_inlay.kustomize.build.mirror import Mirror
from helm_inlay.kustomize.build.openapi_schema import is_surely_namespaced
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.inputs import KustomizeDir
from helm_inlay.kustomize.model.patch_targets import edits_of, meet
from helm_inlay.kustomize.model.tree import KustomizeTree
from helm_inlay.model.typed_fields import listed

_FILES_OF_A_SHARD = 48
_FOR_EACH_OBJECT = (kinds.NAMESPACE, kinds.MARKS, kinds.IMAGES)


def shards_of(mirror: Mirror) -> list[Mirror]:
    """Split the mirror. The list is empty if the build is small, or cannot be split."""
    tree, top = mirror.tree, mirror.tree.top
    count = round(len(tree.resources) / _FILES_OF_A_SHARD)
    if count < 2 or not _treats_each_alone(top) or not has_no_last_steps(mirror):
        return []
    sizes = {base.directory: len(base.all_paths) for base in top.bases}
    entries = listed(top.listing, "resources")
    loads = [sizes.get(join(top.directory, str(entry)), 1) for entry in entries]
    share = sum(loads) / count
    groups: dict[int, list[str]] = {}
    for entry, before in zip(entries, itertools.accumulate(loads, initial=0), strict=False):
        groups.setdefault(int(before / share), []).append(entry)
    return [_shard(tree, group) for group in groups.values()] if len(groups) > 1 else []


def joined(shards: list[list[Item]]) -> list[Item] | None:
    """Return the objects of all shards, or None if the path must be built whole after all.

    That is so if two shards may have the same object, which kustomize refuses, or if one refers to
    an object of another.
    """
    identities = [set(map(_identity, shard)) for shard in shards]
    if entangled(shards) or sum(map(len, identities)) > len(set().union(*identities)):
        return None
    return [item for shard in shards for item in shard]


def _identity(item: Item) -> tuple[str, str, str]:
    """Identify an object as kustomize does, which ignores the namespace of a cluster-wide kind."""
    namespace, name = item.quick_id
    return item.kind, name, (namespace or "default") if is_surely_namespaced(item) else ""


def _keeps_identities(step: kinds.Step) -> bool:
    """Say whether two objects of one identity are still there, and still collide, after a patch."""
    edits = (edit for document in step.documents for edit in edits_of(document))
    moves = any(meet(edit.path, ("metadata", "namespace")) for edit in edits)
    return step.target is not None and "$patch" not in step.text and not moves


def _treats_each_alone(top: KustomizeDir) -> bool:
    is_plain = not (
        top.components or top.generating or top.listing.get("bases") or top.listing.get("replicas")
    )
    return (
        is_plain
        and not any(node.absent for node in top.nodes)
        and all(
            step.kind in _FOR_EACH_OBJECT or (step.kind == kinds.PATCH and _keeps_identities(step))
            for step in top.transforming
        )
    )


def _shard(tree: KustomizeTree, entries: list[str]) -> Mirror:
    node = KustomizeDir(
        tree.top.directory, tree.top.file, {**tree.top.listing, "resources": entries}
    )
    node.is_edited = True
    return Mirror(KustomizeTree(tree.inputs, tree.inputs.filled(node)))
