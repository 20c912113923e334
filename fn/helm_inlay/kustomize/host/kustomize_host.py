"""This module has the base class of the hosts for kustomize."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property

from helm_inlay.engine.host import Host
from helm_inlay.engine.hosting.generated_releases import name_taken
from helm_inlay.engine.options import Options
from helm_inlay.engine.picking.pick import pick
from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.release import Release
from helm_inlay.engine.specs.collect import Spec, decode_specs
from helm_inlay.files.paths import LOCK_FILE
from helm_inlay.krm.item import PENDING, Item, with_metadata
from helm_inlay.model.data import Data
from helm_inlay.model.errors import InlayError, RunError
from helm_inlay.model.spec import GROUP, RECORD_KIND, WATCH
from helm_inlay.sources import lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from helm_inlay.kustomize.host.records import KustomizeRecords
    from helm_inlay.kustomize.model.inputs import KustomizeDir
    from helm_inlay.kustomize.model.tree import KustomizeTree
    from helm_inlay.kustomize.origins.tree_origins import TreeOrigins


class KustomizeHost(Host):
    """This host does what every run for a kustomization needs, as a function or in our commands.

    `read_tree` reads the kustomization's inputs. It is called only if the run needs them.
    """

    def __init__(
        self,
        items: list[Item],
        config: Item | None,
        top: str,
        options: Options,
        read_tree: Callable[[], KustomizeTree],
    ) -> None:
        super().__init__(items, top, options)
        self.config = config
        self.has_records = bool(self.package.of_kind(RECORD_KIND, GROUP))
        self.used_locks: list[lock.Lock] = []
        self._read_tree = read_tree
        self._own_specs: set[str] | None = None
        self._has_objects = any(item.kind != "HelmValues" for item in items)
        self.spec_homes: dict[Item, str] = {}

    @cached_property
    def inputs(self) -> KustomizeTree:
        return self._read_tree()

    @cached_property
    def records(self) -> KustomizeRecords:
        from helm_inlay.kustomize.host.records import KustomizeRecords

        return KustomizeRecords(self.package, self.config, lambda: self.inputs)

    def defer(self, build: KustomizeTree, node: KustomizeDir) -> list[Item]:
        """Only pick and generate releases for this node, and leave the rest to a later run."""
        from helm_inlay.kustomize.host.pending_specs import leave_pending
        from helm_inlay.kustomize.model.name_collisions import set_apart

        errors: list[InlayError] = []
        self._own_specs = build.specs_that_belong_to(node)
        releases = pick(self, catalog := Catalog(self), errors)
        self.used_locks = catalog.all_locks()
        if errors:
            raise RunError(errors)
        for release in releases:
            leave_pending(release, with_copy=build.may_replace_annotations)
        set_apart(self.package.remaining(), node, build.top, build.colliding_generators)
        return self.package.remaining()

    def specs(self) -> list[Spec]:
        items = self.package.of_kind("HelmValues", GROUP)
        if self._own_specs is not None:
            items = [item for item in items if item.names[0] in self._own_specs]
        if self.config:
            self.spec_homes[self.config] = self.top
        specs = decode_specs([(item, self.top) for item in items], self.config, self)
        for item in items:
            item.dropped = True
        return specs

    def restore(self, releases: list[Release], catalog: Catalog) -> None:
        if self.has_records:
            self.records.restore(releases, catalog)
        waiting = [r for r in releases if PENDING in r.item.annotations or PENDING in r.item.data]
        if waiting:
            from helm_inlay.kustomize.host.pending_specs import PendingSpecs

            pending = PendingSpecs(catalog)
            for release in waiting:
                pending.restore(release)
            specs = pending.specs.values()
            self.spec_homes.update({s.item: s.directory for s in specs if s.item and s.is_config})

    def with_generated(self, releases: list[Release], made: list[Release]) -> list[Release]:
        taken = {release.item.id for release in releases} if made else set()
        for new in made:
            if new.item.id in taken:
                raise name_taken(new)
            taken.add(new.item.id)
            self.package.add(new.item)
        return releases + made

    @cached_property
    def origins(self) -> TreeOrigins:
        from helm_inlay.kustomize.origins.tree_origins import TreeOrigins

        return TreeOrigins(self.inputs, self.spec_homes)

    def written_in(self, item: Item) -> str:
        tree = self.inputs
        if len(tree.folders) == 1 and item.kind != "HelmValues":
            return tree.on_disk(min(tree.folders))
        history = self.origins.history_of(item)
        if not history.written:
            return ""
        folder = (
            history.node.directory
            if item.kind == "HelmValues"
            else os.path.dirname(history.written.path)
        )
        return tree.on_disk(folder or ".")

    def is_from_base(self, release: Item, file: str, directory: str) -> bool:
        home = self.inputs.on_disk(self.origins.history_of(release).node.directory)
        path = ("spec", "valuesFiles")
        return home != directory and self.origins.is_only_in_own_file(release, path, file)

    def locks(self, directory: str, release: Item | None) -> tuple[str, list[tuple[str, Data]]]:
        """Find the lock beside the spec's kustomization, and any on the way to the release."""
        near = [d for d in self._locked_on_the_way(release) if d != directory]
        home = directory if lock.exists(directory) else near[-1] if near else directory
        found = [(item.label, item.data) for item in self.package.of_kind(lock.KIND, GROUP)]
        root = self.root_of(directory)
        for folder in [*self.inputs.locked_above(directory, root), *near, directory]:
            name = os.path.relpath(os.path.join(folder, LOCK_FILE), root)
            found += filter(None, [lock.read_lock(folder, name)])
        return home, found

    def _locked_on_the_way(self, release: Item | None) -> list[str]:
        """List the directories with a lock that include the release, innermost first."""
        tree = self.inputs
        if not release or not tree.locked:
            return []
        history = self.origins.history_of(release)
        file = history.written.path if history.written else ""
        return [
            tree.on_disk(folder)
            for folder in tree.locked
            if tree.leads_to(folder, history.node, file)
        ]

    def require_items(self) -> None:
        if self._has_objects:
            return
        nodes = [n for n in self.inputs.top.nodes if self.inputs.on_disk(n.directory) == self.top]
        sections = ("resources", "bases", "configMapGenerator", "secretGenerator")
        if any(n.listing.get("generators") and any(map(n.listing.get, sections)) for n in nodes):
            raise InlayError(
                "a generator sees no other objects",
                remedy="list this HelmValues under `transformers:`, or read the object with "
                "`live: true`",
                public=True,
            )

    def watch(self, item: Item) -> None:
        """Have Flux upgrade a release when an object with a stable name changes."""
        is_ours = not (item.is_encrypted or item.needs_hash or item.may_be_filled)
        if is_ours and not WATCH.keys() <= item.labels.keys():
            item.replace(with_metadata(item.data, "labels", {**item.labels, **WATCH}))
