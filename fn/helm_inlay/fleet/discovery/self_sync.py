"""A directory that syncs itself is a cluster, and this module finds such directories.

Either a FluxInstance names the directory, or a Kustomization's path holds the file that declares
that Kustomization:

    flux/config/cluster.yaml    Kustomization cluster, with path ./flux
    flux/apps.yaml              Kustomization apps, with path ./apps
    apps/shop/sync.yaml         Kustomization shop, with path ./apps/shop

Here `flux` is a cluster. `apps/shop` syncs itself too, but is no cluster, as `apps` also applies
it.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from helm_inlay.files.paths import folder_of, is_below
from helm_inlay.fleet.clusters.cluster import EntryPoint
from helm_inlay.fleet.clusters.flux_instance import entry_of
from helm_inlay.fleet.clusters.own_sources import (
    BOOTSTRAP,
    KINDS,
    ObjectKey,
    is_named,
    repository_of,
)
from helm_inlay.fleet.discovery.declarations import Declaration, Declarations
from helm_inlay.model.data import get
from helm_inlay.model.errors import InlayError
from helm_inlay.model.location import Location
from helm_inlay.model.once import Once


class Reason(NamedTuple):
    """A reason says why a directory counts as a cluster, and where that is written."""

    text: str
    where: Location


class SelfSync:
    """This searches the declarations of one repository for directories that sync themselves."""

    def __init__(self, declared: Declarations) -> None:
        self.declared = declared
        self._once = Once()

    def find_entry_points(self) -> dict[str, tuple[EntryPoint, Reason]]:
        """Find the directories that FluxInstances sync. kustomize applies their patches."""
        return self._once.answer("entry points", self._synced_by_instances)

    def find_reasons(self) -> dict[str, Reason]:
        """Find every directory that syncs itself, with the plainest reason that holds for it."""
        return self._once.answer("reasons", self._synced_in_any_way)

    def _synced_by_instances(self) -> dict[str, tuple[EntryPoint, Reason]]:
        declared = self.declared
        found = [(entry_of(one, declared.repository), one) for one in declared.instances]
        # A literal path comes last, and so wins over one with a variable.
        found.sort(key=lambda pair: "$" not in pair[0].directory)
        return {
            directory: (
                entry._replace(directory=directory),
                Reason("a FluxInstance syncs it", instance.where),
            )
            for entry, instance in found
            for directory in declared.directories_at(entry.directory)
        }

    def _synced_in_any_way(self) -> dict[str, Reason]:
        named = {directory: reason for directory, (_, reason) in self.find_entry_points().items()}
        evident = dict(self._awaiting_bootstrap()) | self._bootstrapped() | named
        return self._under_other_names(set(evident)) | evident

    def is_of_this_repository(self, one: Declaration) -> bool:
        """Whether a Kustomization's source is this repository, as far as the files tell.

        It is not enough that its path exists here, as another repository may have the same path.
        """
        source = one.source
        if not source or source.name == BOOTSTRAP:
            return True
        if is_named(source, self.declared.repository.named_sources):
            return True
        ours, theirs = self._own_addresses, self._addresses_of(source)
        if ours and theirs and source.kind == "GitRepository":
            return bool(ours & theirs)
        return source.name in self._sources_with_paths_here

    def _awaiting_bootstrap(self) -> Iterator[tuple[str, Reason]]:
        """An empty gotk-sync.yaml is how a cluster is prepared for `flux bootstrap`."""
        filled = {one.file for one in self.declared.kustomizations if one.source}
        for file in self.declared.manifests:
            if f"/{file}".endswith(f"/{BOOTSTRAP}/gotk-sync.yaml") and file not in filled:
                yield (
                    folder_of(folder_of(file)),
                    Reason("it has a gotk-sync.yaml", Location(file, 1)),
                )

    def _bootstrapped(self) -> dict[str, Reason]:
        """Find the paths of `flux-system`, even where a script or Terraform applies that object."""
        declared = self.declared
        named = [one for one in declared.kustomizations if one.name == BOOTSTRAP and one.path]
        found: dict[str, Reason] = {}
        for one in [one for one in named if "$" not in one.path] or named:
            for directory in declared.directories_at(one.path):
                if one in declared.held_by(directory):
                    found[directory] = _synced_by(one)
                elif self._is_a_cluster(directory):
                    found.setdefault(directory, _synced_by(one))
        return found

    def _is_a_cluster(self, directory: str) -> bool:
        """Whether the path of a `flux-system` that is declared elsewhere looks like a cluster.

        A Kustomization of another repository, or one for that namespace, may have the same name.
        """
        held = {one.name for one in self.declared.held_by(directory)}
        if BOOTSTRAP in held or not held:
            return bool(held)
        others = self.declared.kustomizations
        return not any(one.name != BOOTSTRAP and one.path == directory for one in others)

    def _under_other_names(self, evident: set[str]) -> dict[str, Reason]:
        """Find the directories that sync themselves by a Kustomization not named `flux-system`."""
        declared = self.declared
        in_a_cluster = {one.file for d in evident for one in declared.held_by(d)}
        found = {
            directory: one
            for one in declared.kustomizations
            if one.name != BOOTSTRAP and one.path and one.file not in in_a_cluster
            for directory in declared.directories_at(one.path)
            if directory not in evident
            and one in declared.held_by(directory)
            and self.is_of_this_repository(one)
            and not self._is_applied_by_a_wider(one, directory)
        }
        return {
            directory: _synced_by(one)
            for directory, one in found.items()
            if not self._is_an_app(one, directory, {*found, *evident})
        }

    def _is_applied_by_a_wider(self, one: Declaration, directory: str) -> bool:
        """Whether another Kustomization applies it, from outside or along with further ones."""
        declared, held = self.declared, self.declared.held_by(directory)
        return any(
            one in declared.held_by(wider)
            and (other not in held or len(declared.held_by(wider)) > len(held))
            and self.is_of_this_repository(other)
            for other in declared.kustomizations
            if other.path and other.name != one.name
            for wider in declared.directories_at(other.path)
        )

    def _is_an_app(self, one: Declaration, directory: str, synced: set[str]) -> bool:
        """Whether a directory that syncs itself is only an app, perhaps one that is switched off.

        An app holds neither its source nor another Kustomization, and it lies among other apps.
        """
        declared, held = self.declared, self.declared.held_by(directory)
        if any(other.path not in ("", one.path) for other in held):
            return False
        files = set(declared.inputs.node(directory).all_paths)
        if any(
            key.name == (one.source and one.source.name) and file in files
            for key, file, _ in self._sources
        ):
            return False
        listers = (top for top in declared.outermost_overlays if top.directory != directory)
        if any(
            len(declared.held_by(top.directory)) > len(held) and one.file in top.all_paths
            for top in listers
        ):
            return True
        paths = {other.path for other in declared.kustomizations} - {"", "."}
        homes = {*paths, *synced, *map(folder_of, paths - synced)} - {"."}
        return any(is_below(directory, home) for home in homes)

    @cached_property
    def _sources(self) -> list[tuple[ObjectKey, str, str]]:
        """Each Flux source that is written in the repository, with its file and its address."""
        found = []
        for document in self.declared.documents_with("source.toolkit.fluxcd.io"):
            item = document.item
            try:
                if item.kind in KINDS:
                    address = repository_of(get(item.data, ("spec", "url")))
                    found.append(
                        (ObjectKey(item.kind, item.namespace, item.name), document.file, address)
                    )
            except InlayError:
                continue  # Without its address, the paths of its Kustomizations decide.
        return found

    def _addresses_of(self, source: ObjectKey) -> set[str]:
        alike = (a for k, _, a in self._sources if (k.kind, k.name) == (source.kind, source.name))
        return {address for address in alike if address and "$" not in address}

    @cached_property
    def _own_addresses(self) -> set[str]:
        urls = (get(one.spec, ("sync", "url")) for one in self.declared.instances)
        of_instances = {repository_of(url) for url in urls if url and "oci:" not in str(url)}
        written = self._addresses_of(ObjectKey("GitRepository", BOOTSTRAP, BOOTSTRAP))
        return written | {address for address in of_instances if "$" not in address}

    @cached_property
    def _sources_with_paths_here(self) -> set[str]:
        """The names of the sources whose Kustomizations have paths that exist here.

        Every repository has the path `./`, so that path counts only if there is just one source.
        """
        declared = self.declared
        used = [(one.source.name, one.path) for one in declared.kustomizations if one.source]
        names = {name for name, _ in used}
        if len(names) == 1 and not declared.instances:
            return names
        return {name for name, path in used if path != "." and declared.directories_at(path)}


def _synced_by(one: Declaration) -> Reason:
    where = one.document.locate(r"\bpath['\"]?:")
    return Reason(f"the Kustomization {one.name} syncs it", where)
