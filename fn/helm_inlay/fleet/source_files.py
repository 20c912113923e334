"""The files that each source of one cluster serves, if that source is this repository."""

from __future__ import annotations

from typing import Protocol

from helm_inlay.fleet import own_sources
from helm_inlay.fleet.cluster import Broken, Cluster, source_of
from helm_inlay.fleet.listing import Listing
from helm_inlay.fleet.objects import Object
from helm_inlay.fleet.own_sources import BOOTSTRAP, Key
from helm_inlay.fleet.repository import Repository
from helm_inlay.fleet.served import Served
from helm_inlay.fleet.spec_fields import items
from helm_inlay.hosts.kustomize.tree import Tree
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError


class Find(Protocol):
    def __call__(self, key: Key, realm: str, *, needed: bool = False) -> Object | None: ...


class SourceFiles:
    def __init__(self, repository: Repository, cluster: Cluster, find: Find) -> None:
        self.repository = repository
        self.cluster = cluster
        self.generators: list[Object] = []  # those that wait for their sources
        self._find = find
        self._serving: Key | None = None  # the source of the cluster's own directory
        cluster.source_files = self.of

    def before_bootstrap(self, directory: str) -> Served:
        """Its own source's `ignore` may be what lets the cluster's directory build at all."""
        inputs = self.repository.inputs(self.repository.files)
        tree = Tree(inputs, inputs.node(directory))
        for written in (
            w for file in tree.resources for w in tree.places.of(file, "GitRepository")
        ):
            if written.name == BOOTSTRAP and written.namespace in ("", BOOTSTRAP):
                return self.repository.served("GitRepository", written.item.mapping_at("spec"))
        return self.repository.files

    def serve_cluster(self, key: Key) -> Served:
        self._serving = key
        return self._take(key, "")

    def of(self, key: Key, realm: str = "") -> Listing | None:
        if (realm, key) in self.cluster.sources:
            return self.cluster.sources[realm, key]
        if own_sources.is_named(key, self.repository.named_sources):
            return self._take(key, realm)
        serving = self._serving or Key("GitRepository", BOOTSTRAP, BOOTSTRAP)
        if key.kind == serving.kind and (own := self._spec(serving, "")):
            spec = self._spec(key, realm)
            if spec and own_sources.address_of(key.kind, spec) == own_sources.address_of(
                key.kind, own
            ):
                return self._take(key, realm)
        return None

    def adopt_only_source(self, waiting: list[Object]) -> bool:
        """If nothing says which source is this repository, and there is but one, it is."""
        keys = {source_of(declared.item) for declared in waiting}
        keys |= {key for generator in self.generators for key in _aliases(generator).values()}
        keys = {key for key in keys if key.kind in own_sources.KINDS}
        if self.cluster.sources or self.repository.named_sources or len(keys) != 1:
            return False
        self.serve_cluster(keys.pop())
        return True

    def generate(self) -> None:
        """Make the artifacts of each ArtifactGenerator that copies from this repository."""
        for generator in list(self.generators):
            realm = generator.applied.realm
            try:
                sources = {alias: self.of(key, realm) for alias, key in _aliases(generator).items()}
                if not any(sources.values()):
                    continue
                from helm_inlay.fleet.artifacts import artifacts_of

                for name, artifact in artifacts_of(generator.spec, sources).items():  # type: ignore[arg-type]
                    if artifact.inputs:
                        key = Key("ExternalArtifact", generator.item.namespace, name)
                        self.cluster.sources[realm, key] = artifact
                        self.cluster.generators[artifact] = generator
            except InlayError as error:
                error.at(scope=generator.item.label, where=generator.locate())
                self.cluster.broken.append(
                    Broken(generator.item.id, generator.applied.place, [error])
                )
            self.generators.remove(generator)

    def _take(self, key: Key, realm: str) -> Served:
        files = self.repository.served(key.kind, self._spec(key, realm, needed=True))
        self.cluster.sources[realm, key] = files
        return files

    def _spec(self, key: Key, realm: str, *, needed: bool = False) -> Map | None:
        found = self._find(key, realm, needed=needed)
        given = self.cluster.given.get(key)
        return found.spec if found else given.mapping_at("spec") if given else None


def _aliases(generator: Object) -> dict[str, Key]:
    refs = items(generator.spec, "sources", dict)
    return {str(ref.get("alias")): own_sources.key_of(ref, generator.item) for ref in refs}
