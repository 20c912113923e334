"""This decides which sources of a cluster are this repository, and which files each one serves.

A source is this repository if it is `flux-system/flux-system`, if the user names it with
`--source`, or if it has the address and the revision of the source of the cluster's directory.
"""

from __future__ import annotations

from typing import Protocol

from helm_inlay.files.listing import Listing
from helm_inlay.files.served import ServedFiles
from helm_inlay.fleet.clusters import own_sources
from helm_inlay.fleet.clusters.cluster import Cluster, UnreadablePath, path_of, source_of
from helm_inlay.fleet.clusters.flux_kustomization import ClusterObject
from helm_inlay.fleet.clusters.own_sources import BOOTSTRAP_SOURCE, ObjectKey, address_of
from helm_inlay.fleet.paths.repository import Repository
from helm_inlay.kustomize.model.tree import KustomizeTree
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError
from helm_inlay.model.typed_fields import items


class Find(Protocol):
    """This is a function that looks up an object of the cluster, such as `_Walk._find`."""

    def __call__(
        self, key: ObjectKey, kube_config: str, *, needed: bool = False
    ) -> ClusterObject | None: ...


class SourceFiles:
    """This fills in a cluster's `sources` during one walk, with the artifacts made of them."""

    def __init__(self, repository: Repository, cluster: Cluster, find: Find) -> None:
        self.repository = repository
        self.cluster = cluster
        self.generators: list[ClusterObject] = []  # These wait for their sources to be found.
        self._find = find
        self._serving: ObjectKey | None = None  # This source serves the cluster's own directory.
        cluster.source_files = self.of

    def before_bootstrap(self, directory: str) -> ServedFiles:
        """Return the files for the first build of a cluster's directory.

        They follow the `ignore` of the source that is written there, as the build may fail without
        it.
        """
        spec = self._written_in(directory, BOOTSTRAP_SOURCE)
        return self.repository.served("GitRepository", spec)

    def serve_cluster(self, key: ObjectKey) -> ServedFiles:
        """Take this source for the one that serves the cluster's own directory."""
        self._serving = key
        return self._take(key, "")

    def of(self, key: ObjectKey, kube_config: str = "") -> Listing | None:
        """Return the files that a source serves, or None if it is not this repository."""
        if (kube_config, key) in self.cluster.sources:
            return self.cluster.sources[kube_config, key]
        if own_sources.is_named(key, self.repository.named_sources):
            return self._take(key, kube_config)
        is_same = self._has_the_clusters_address(key, kube_config)
        if own_sources.is_bootstrap(key) and is_same is False:
            if kube_config:  # A remote cluster is bootstrapped from a repository of its own.
                return None
            self.cluster.not_serving_the_tree.add(key)
        return self._take(key, kube_config) if is_same or own_sources.is_bootstrap(key) else None

    def adopt_only_source(self, waiting: list[ClusterObject]) -> bool:
        """Try to take one more source for this repository, when the walk can go no further.

        If nothing says which source is this repository and only one is in use, it is that one.
        """
        if any(map(self._adopt_if_it_applies_itself, waiting)):
            return True
        if self.cluster.sources or self.repository.named_sources:
            return False
        keys = {source_of(declared.item) for declared in waiting}
        keys |= {key for generator in self.generators for key in _aliases(generator).values()}
        keys = {key for key in keys if key.kind in own_sources.KINDS}
        if len(keys) != 1:
            return False
        key = keys.pop()
        ours, theirs = self._spec(BOOTSTRAP_SOURCE, ""), self._spec(key, "")
        # The addresses of the two are known to differ.
        if ours and theirs and key.kind == BOOTSTRAP_SOURCE.kind:
            return False
        self.serve_cluster(key)
        return True

    def generate(self, *, partly: bool) -> None:
        """Make the artifacts of each ArtifactGenerator that copies only from this repository.

        With `partly`, do so too for a generator that also copies from other sources.
        """
        while ready := [one for one in self.generators if self._is_ready(one, partly=partly)]:
            generator = ready[0]
            self.generators.remove(generator)
            try:
                self._generate(generator)
            except InlayError as error:
                error.at(scope=generator.item.label, where=generator.locate())
                broken = UnreadablePath(generator.item.id, generator.kustomization.place, [error])
                self.cluster.broken.append(broken)

    def _adopt_if_it_applies_itself(self, declared: ClusterObject) -> bool:
        """A source that was first applied by hand may be declared in the path that it serves."""
        key, path = source_of(declared.item), path_of(declared.item)
        serving = self._serving or BOOTSTRAP_SOURCE
        if declared.kustomization.kube_config or key.kind != serving.kind or self._spec(key, ""):
            return False
        own = self._spec(serving, "")
        spec = self._written_in(path, key) if own and self.repository.files.is_dir(path) else None
        if not own or not spec or address_of(key.kind, spec) != address_of(key.kind, own):
            return False
        self._find(key, "", needed=True)  # The next walk gets the source as it is built.
        self.cluster.sources["", key] = self.repository.served(key.kind, spec)
        return True

    def _written_in(self, directory: str, key: ObjectKey) -> Map | None:
        """Read the spec of a source from the files of a directory, without a build."""
        inputs = self.repository.inputs(self.repository.files)
        tree = KustomizeTree(inputs, inputs.node(directory))
        for written in (w for file in tree.resources for w in tree.file_objects.of(file, key.kind)):
            if written.name == key.name and written.namespace in ("", key.namespace):
                return written.item.mapping_at("spec")
        return None

    def _is_ready(self, generator: ClusterObject, *, partly: bool) -> bool:
        try:
            ours = [
                self.of(key, generator.kustomization.kube_config)
                for key in _aliases(generator).values()
            ]
        except InlayError:
            return True  # `generate` meets the error again, and reports it.
        return any(ours) and (partly or all(ours))

    def _generate(self, generator: ClusterObject) -> None:
        from helm_inlay.fleet.artifacts.generated_artifact import GeneratedArtifact, artifacts_of

        kube_config = generator.kustomization.kube_config
        sources: dict[str, ServedFiles | GeneratedArtifact | None] = {}
        for alias, key in _aliases(generator).items():
            files = self.of(key, kube_config)
            sources[alias] = files if isinstance(files, ServedFiles | GeneratedArtifact) else None
            if not files:  # A later path may yet show that it is this repository.
                self._find(key, kube_config, needed=True)
        for name, artifact in artifacts_of(generator.spec, sources).items():
            if artifact.inputs:
                key = ObjectKey("ExternalArtifact", generator.item.namespace, name)
                self.cluster.sources[kube_config, key] = artifact
                self.cluster.generators[artifact] = generator

    def _has_the_clusters_address(self, key: ObjectKey, kube_config: str) -> bool | None:
        """Compare a source with that of the cluster's directory. None means that one is missing."""
        serving = self._serving or BOOTSTRAP_SOURCE
        if key.kind != serving.kind and not own_sources.is_bootstrap(key):
            return False
        own = self._spec(serving, "")
        if not own or not (spec := self._spec(key, kube_config)):
            return None
        return address_of(key.kind, spec) == address_of(serving.kind, own)

    def _take(self, key: ObjectKey, kube_config: str) -> ServedFiles:
        try:
            files = self.repository.served(key.kind, self._spec(key, kube_config, needed=True))
        except InlayError as error:
            found = self._find(key, kube_config)
            raise error.at(scope=str(key), where=found.locate() if found else "") from None
        self.cluster.sources[kube_config, key] = files
        return files

    def _spec(self, key: ObjectKey, kube_config: str, *, needed: bool = False) -> Map | None:
        found = self._find(key, kube_config, needed=needed)
        given = self.cluster.sync_objects.get(key)
        return found.spec if found else given.mapping_at("spec") if given else None


def _aliases(generator: ClusterObject) -> dict[str, ObjectKey]:
    refs = items(generator.spec, "sources", dict)
    return {str(ref.get("alias")): own_sources.key_of(ref, generator.item) for ref in refs}
