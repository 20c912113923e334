"""A cluster: the Flux Kustomizations that Flux would reach from its directory."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from helm_inlay.files.listing import Listing
from helm_inlay.fleet.clusters import own_sources
from helm_inlay.fleet.clusters.flux_kustomization import Applied
from helm_inlay.fleet.clusters.objects import Object
from helm_inlay.fleet.clusters.own_sources import Key
from helm_inlay.fleet.paths.path_build import Recipe
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Map, get
from helm_inlay.model.errors import InlayError, RunError


class Entry(NamedTuple):
    """Where a cluster starts, with the Kustomization and source of a FluxInstance that syncs it."""

    directory: str
    sync: tuple[Item, ...] = ()
    doubt: str = ""  # why the operator's may differ from those

    @property
    def kustomization(self) -> Item | None:
        return next((item for item in self.sync if item.kind == "Kustomization"), None)


class Unfollowed(NamedTuple):
    """`may_read` is what may name paths of this repository all the same."""

    subject: Object
    reason: str
    may_read: Map | str = ""


class Broken(NamedTuple):
    """A Kustomization whose path cannot even be read."""

    id: str
    place: str
    errors: list[InlayError]


class Cluster:
    """`name` is its directory, and empty for a directory that is built alone."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.applied: list[Applied] = []
        self.unfollowed: list[Unfollowed] = []
        self.broken: list[Broken] = []
        self.repeated: set[str] = set()  # Kustomizations that more than one path declares
        self.sources: dict[tuple[str, Key], Listing] = {}  # by realm: this repository's
        self.apart: set[Key] = set()  # those of them that will not serve the rendered tree
        self.generators: dict[Listing, Object] = {}  # the ArtifactGenerator of each artifact
        self.given: dict[Key, Item] = {}  # what a FluxInstance makes
        self.source_files: Callable[[Key, str], Listing | None] = lambda *_: None
        self._found: dict[tuple[str, Key], Object] = {}
        self._searched: dict[tuple[str, Key], int] = {}

    @classmethod
    def alone(cls, recipe: Recipe) -> Cluster:
        cluster = cls("")
        cluster.applied.append(Applied(None, None, recipe))
        return cluster

    @property
    def root(self) -> Applied:
        """Its own directory."""
        return self.applied[0]

    def find(self, key: Key, realm: str = "") -> Object | None:
        """Builds only the paths that may hold it."""
        known = realm, key
        start, self._searched[known] = self._searched.get(known, 0), len(self.applied)
        for applied in () if known in self._found else self.applied[start:]:
            try:
                if applied.realm == realm and (found := applied.named(*key)):
                    return self._found.setdefault(known, found)
            except (InlayError, RunError):
                continue  # The views report it: see `Applied.why_flux_fails`.
        return self._found.get(known)

    def why_contested(self, key: Key, realm: str = "") -> str:
        """A phrase, if several paths give a ConfigMap different content, so that either may win."""
        found = []
        for applied in self.applied if key.kind == "ConfigMap" else ():
            with suppress(InlayError, RunError):
                if applied.realm == realm and (one := applied.named(*key)):
                    found.append(one)
        for other in found[1:]:
            if other.item.data.get("data") != found[0].item.data.get("data"):
                return f"{found[0].applied.label} and {other.applied.label} both apply {key}"
        return ""

    def manifest(self, key: Key, realm: str = "") -> Item | None:
        found = self.find(key, realm)
        return found.item if found else self.given.get(key)


def path_of(kustomization: Item) -> str:
    """Flux joins it to the root, which no `..` can leave."""
    path = str(get(kustomization.data, ("spec", "path")) or ".")
    return posixpath.normpath(f"/{path.lstrip('/')}").lstrip("/") or "."


def source_of(kustomization: Item) -> Key:
    return own_sources.key_of(get(kustomization.data, ("spec", "sourceRef")), kustomization)
