"""A cluster is the set of Flux Kustomizations that Flux reaches from one directory."""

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
    """An entry point is the directory at which a cluster starts.

    If a FluxInstance syncs it, `sync` has the source and the Kustomization that flux-operator
    makes.
    """

    directory: str
    sync: tuple[Item, ...] = ()
    doubt: str = ""  # This says why the operator may make other objects than `sync`.

    @property
    def manifest(self) -> Item | None:
        return next((item for item in self.sync if item.kind == "Kustomization"), None)


class Unfollowed(NamedTuple):
    """An unfollowed object is one whose results we cannot work out, and `reason` says why.

    Flux may still read this repository for it. `may_read` is the manifest or template to search for
    such paths.
    """

    subject: ClusterObject
    reason: str
    may_read: Map | str = ""


class UnreadablePath(NamedTuple):
    """This records a Kustomization or an ArtifactGenerator that fails before any build.

    For example, its path is missing. `place` is the directory that the failure belongs to.
    """

    id: str
    place: str
    errors: list[InlayError]


class Cluster:
    """A cluster holds all that `walk` has found by following Flux from one directory.

    `name` is that directory, and is empty for a directory that is built alone. Where a key starts
    with a string, that is the `kube_config` of a remote cluster, or empty for this cluster.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.kustomizations: list[FluxKustomization] = []
        self.unfollowed: list[Unfollowed] = []
        self.broken: list[UnreadablePath] = []
        self.repeated: set[str] = set()  # More than one path declares each of these Kustomizations.
        # These are the sources that are this repository, with the files that each serves.
        self.sources: dict[tuple[str, ObjectKey], Listing] = {}
        # These of them differ in address from the source of the cluster's directory, and so will
        # not serve the rendered tree.
        self.not_serving_the_tree: set[ObjectKey] = set()
        # This has the ArtifactGenerator of each generated artifact.
        self.generators: dict[Listing, ClusterObject] = {}
        self.sync_objects: dict[ObjectKey, Item] = {}  # A FluxInstance makes these objects.
        self.source_files: Callable[[ObjectKey, str], Listing | None] = lambda *_: None
        self._found: dict[tuple[str, ObjectKey], ClusterObject] = {}
        self._searched: dict[tuple[str, ObjectKey], int] = {}

    @classmethod
    def alone(cls, path_build: PathBuild) -> Cluster:
        """Make a stand-in cluster for a directory that is built without Flux."""
        cluster = cls("")
        cluster.kustomizations.append(FluxKustomization(None, None, path_build, expand_sets))
        return cluster

    @property
    def root(self) -> FluxKustomization:
        """The Kustomization that applies the cluster's own directory."""
        return self.kustomizations[0]

    def find(self, key: ObjectKey, kube_config: str = "") -> ClusterObject | None:
        """Find an object of the cluster. Only the paths that may apply it are built."""
        known = kube_config, key
        start, self._searched[known] = self._searched.get(known, 0), len(self.kustomizations)
        for kustomization in () if known in self._found else self.kustomizations[start:]:
            try:
                if kustomization.kube_config == kube_config and (
                    found := kustomization.named(*key)
                ):
                    return self._found.setdefault(known, found)
            except UserError:
                continue  # The views report it, from `find_flux_errors`.
        return self._found.get(known)

    def why_contested(self, key: ObjectKey, kube_config: str = "") -> str:
        """Name two paths that apply this ConfigMap with different content, if there are two."""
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
        return found.item if found else self.sync_objects.get(key)


def path_of(manifest: Item) -> str:
    """Return a Kustomization's `path`, normalised as Flux does it."""
    path = str(get(manifest.data, ("spec", "path")) or ".")
    return from_root(path)


def source_of(manifest: Item) -> ObjectKey:
    return own_sources.key_of(get(manifest.data, ("spec", "sourceRef")), manifest)
