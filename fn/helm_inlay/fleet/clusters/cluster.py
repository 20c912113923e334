"""A cluster: the Flux Kustomizations that Flux would reach from its directory."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from helm_inlay.files.listing import Listing
from helm_inlay.files.paths import from_root
from helm_inlay.fleet.clusters import own_sources
from helm_inlay.fleet.clusters.flux_kustomization import ClusterObject, FluxKustomization
from helm_inlay.fleet.clusters.own_sources import ObjectKey
from helm_inlay.fleet.clusters.resource_set_objects import expand_sets
from helm_inlay.fleet.paths.path_build import PathBuild
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Map, get
from helm_inlay.model.errors import InlayError, UserError


class EntryPoint(NamedTuple):
    """Where a cluster starts, with the Kustomization and source of a FluxInstance that syncs it."""

    directory: str
    sync: tuple[Item, ...] = ()
    doubt: str = ""  # why the operator's may differ from those

    @property
    def manifest(self) -> Item | None:
        return next((item for item in self.sync if item.kind == "Kustomization"), None)


class Unfollowed(NamedTuple):
    """`may_read` is what may name paths of this repository all the same."""

    subject: ClusterObject
    reason: str
    may_read: Map | str = ""


class UnreadablePath(NamedTuple):
    """A Kustomization whose path cannot even be read."""

    id: str
    place: str
    errors: list[InlayError]


class Cluster:
    """`name` is its directory, and empty for a directory that is built alone."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.kustomizations: list[FluxKustomization] = []
        self.unfollowed: list[Unfollowed] = []
        self.broken: list[UnreadablePath] = []
        self.repeated: set[str] = set()  # Kustomizations that more than one path declares
        self.sources: dict[tuple[str, ObjectKey], Listing] = {}  # by realm: this repository's
        self.apart: set[ObjectKey] = set()  # those of them that will not serve the rendered tree
        self.generators: dict[Listing, ClusterObject] = {}  # the ArtifactGenerator of each artifact
        self.given: dict[ObjectKey, Item] = {}  # what a FluxInstance makes
        self.source_files: Callable[[ObjectKey, str], Listing | None] = lambda *_: None
        self._found: dict[tuple[str, ObjectKey], ClusterObject] = {}
        self._searched: dict[tuple[str, ObjectKey], int] = {}

    @classmethod
    def alone(cls, path_build: PathBuild) -> Cluster:
        cluster = cls("")
        cluster.kustomizations.append(FluxKustomization(None, None, path_build, expand_sets))
        return cluster

    @property
    def root(self) -> FluxKustomization:
        """Its own directory."""
        return self.kustomizations[0]

    def find(self, key: ObjectKey, kube_config: str = "") -> ClusterObject | None:
        """Builds only the paths that may hold it."""
        known = kube_config, key
        start, self._searched[known] = self._searched.get(known, 0), len(self.kustomizations)
        for kustomization in () if known in self._found else self.kustomizations[start:]:
            try:
                if kustomization.kube_config == kube_config and (
                    found := kustomization.named(*key)
                ):
                    return self._found.setdefault(known, found)
            except UserError:
                continue  # The views report it: see `FluxKustomization.find_flux_errors`.
        return self._found.get(known)

    def why_contested(self, key: ObjectKey, kube_config: str = "") -> str:
        """A phrase, if several paths give a ConfigMap different content, so that either may win."""
        found = []
        for kustomization in self.kustomizations if key.kind == "ConfigMap" else ():
            with suppress(UserError):
                if kustomization.kube_config == kube_config and (one := kustomization.named(*key)):
                    found.append(one)
        for other in found[1:]:
            if other.item.data.get("data") != found[0].item.data.get("data"):
                first, second = found[0].kustomization, other.kustomization
                return f"{first.label} and {second.label} both apply {key}"
        return ""

    def manifest(self, key: ObjectKey, kube_config: str = "") -> Item | None:
        found = self.find(key, kube_config)
        return found.item if found else self.given.get(key)


def path_of(manifest: Item) -> str:
    """Flux joins it to the root, which no `..` can leave."""
    path = str(get(manifest.data, ("spec", "path")) or ".")
    return from_root(path)


def source_of(manifest: Item) -> ObjectKey:
    return own_sources.key_of(get(manifest.data, ("spec", "sourceRef")), manifest)
