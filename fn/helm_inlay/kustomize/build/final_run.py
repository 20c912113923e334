"""These hosts run the engine under our own commands, where we know when kustomize has finished."""

from __future__ import annotations

import re
from collections.abc import Iterator

from helm_inlay.engine.options import Options
from helm_inlay.files.root import root_of
from helm_inlay.krm.item import HASH_SUFFIX, NEEDS_HASH, Item, without_hash_suffix
from helm_inlay.krm.resource_list import read_stream
from helm_inlay.kustomize.host.kustomize_host import KustomizeHost
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.hash_suffix import hash_of
from helm_inlay.kustomize.model.output_order import in_legacy_order
from helm_inlay.kustomize.model.tree import KustomizeTree
from helm_inlay.model.data import Map, to_json
from helm_inlay.model.target_cluster import TargetCluster


def clusters_sharing(tree: KustomizeTree, options: Options) -> list[TargetCluster]:
    """Return the command's list of the clusters that get this path, to be filled before any run.

    A quoted `${VAR}` is spelled to suit all of them, so that they can share the rendered files.
    """
    return options.caches.table("clusters of each path").answer(tree.top.directory, list)


class BuildHost(KustomizeHost):
    """This host serves a run in our own process, for one of the tree's kustomizations."""

    def __init__(
        self,
        items: list[Item],
        config: Item | None,
        tree: KustomizeTree,
        directory: str,
        options: Options,
    ) -> None:
        # For an old revision, `on_disk` makes a copy. Only a path that uses the function needs one.
        top = tree.on_disk(directory) if tree.uses_function else directory
        super().__init__(items, config, top, options, lambda: tree)

    def root_of(self, directory: str) -> str:
        files = self.inputs.files
        return files.on_disk() if files.is_repository else root_of(directory)


class FinalHost(BuildHost):
    """The final host serves the one run that inlines, on the objects that kustomize printed.

    `unfinished` has the same objects from just before kustomize's last steps. There they still have
    their earlier names, and local config is still among them. Without `unfinished`, a reference
    means exactly the name that it has, as it does for Flux.
    """

    def __init__(
        self, items: list[Item], unfinished: str | None, tree: KustomizeTree, options: Options
    ) -> None:
        self.final = items
        self._is_exact = unfinished is None
        ordered = items if unfinished is None else list(_with_twins(items, unfinished))
        super().__init__([*ordered], None, tree, tree.top.directory, options)
        self._given = len(ordered)
        self._sharing = clusters_sharing(tree, options)

    def referent(self, ref: Map, release: Item) -> Item | None:
        for item in self.package.named(ref["kind"], "", ref["name"], release.namespace):
            is_same_place = item.namespace == release.namespace and item.name == ref["name"]
            if is_same_place and not item.is_local_config:
                self._notice_hash(item)
                return item
        return None if self._is_exact else super().referent(ref, release)

    def name_for(self, item: Item, release: Item) -> str:
        self.watch(item)
        return item.name

    def substituting_clusters(self) -> list[TargetCluster]:
        own = self.options.cluster
        if not own or not own.is_substituted:
            return []
        return [own, *(other for other in self._sharing if other.is_substituted)]

    def still_named(self, config_maps: list[Item]) -> set[Item]:
        by_hash: dict[str, list[Item]] = {}
        for item in config_maps:
            by_hash.setdefault(item.name[-10:], []).append(item)
        named: set[Item] = set()
        for other in self.package.remaining():
            text = to_json(other.data) if other.changed else other.text
            for suffix in set(re.findall(r"(?<=-)[2456789bcdfghkmt]{10}", text)) & by_hash.keys():
                named.update(
                    i for i in by_hash[suffix] if i.name in text and not _is_alike(i, other)
                )
        return named

    def manifests(self) -> list[Item]:
        """Return the objects that remain, in the order in which kustomize would print them."""
        items = [item for item in self.final if not item.dropped]
        added = [item for item in self.package.items[self._given :] if not item.dropped]
        if not added or self._is_exact or self.inputs.top.listing.get("sortOptions"):
            return items + added
        return in_legacy_order(items + added)

    def _notice_hash(self, item: Item) -> None:
        """Mark an object as generated if its name ends in kustomize's hash of its content."""
        suffix = (
            re.search(HASH_SUFFIX, item.name)
            if self._is_exact and not item.before_hashing
            else None
        )
        if suffix and suffix[0][1:] == hash_of(item) and self.inputs.steps_of(kinds.GENERATOR):
            name = item.name[: suffix.start()]
            item.before_hashing = Item(
                {"metadata": {"name": name, "annotations": {NEEDS_HASH: "enabled"}}}
            )


def _is_alike(item: Item, other: Item) -> bool:
    """Say whether `other` is this ConfigMap, here or in another namespace, and not a user of it."""
    return other.kind == item.kind and other.quick_name == item.name


def _with_twins(items: list[Item], unfinished: str) -> Iterator[Item]:
    """Yield the final objects and the local config, in the order in which they are listed.

    Each final object gets its unfinished form as its `twin`.
    """
    by_name: dict[tuple[str, str], list[Item]] = {}
    for item in items:
        by_name.setdefault((item.kind, item.quick_name), []).append(item)
        if (unhashed := without_hash_suffix(item.quick_name)) != item.quick_name:
            by_name.setdefault((item.kind, f"{unhashed}#"), []).append(item)
    for twin in read_stream(unfinished, "", checked=True):
        if "local-config" in twin.text and twin.is_local_config:
            yield twin
            continue
        is_hashed = "needsHashSuffix" in twin.text and twin.needs_hash
        found = by_name.get((twin.kind, twin.quick_name + "#" * is_hashed), [])
        if len(found) > 1:
            found = [i for i in found if (i.namespace, i.group) == (twin.namespace, twin.group)]
        for item in [item for item in found if not item.before_hashing][:1]:
            item.before_hashing = twin
            yield item
    yield from (item for item in items if not item.before_hashing)
