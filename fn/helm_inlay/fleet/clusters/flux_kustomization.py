"""One Flux Kustomization of a cluster, with the objects that it applies. It is built on demand."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from helm_inlay.engine.hosting.built import Built
from helm_inlay.engine.origins import Origins
from helm_inlay.fleet.paths.path_build import PathBuild
from helm_inlay.fleet.variables.variables import Substituted, Variables
from helm_inlay.krm.item import HASH_SUFFIX, Item
from helm_inlay.kustomize.model.without_building import names_of
from helm_inlay.kustomize.origins.tree_origins import TreeOrigins
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, get
from helm_inlay.model.errors import InlayError, UserError
from helm_inlay.model.location import Location
from helm_inlay.model.once import Once
from helm_inlay.model.typed_fields import as_map
from helm_inlay.yamlio.positions import Position

FLUX_GROUP = "kustomize.toolkit.fluxcd.io"
_LEADS_ON = re.compile(r"Kustomization|ResourceSet|ArtifactGenerator")


class ExpandedSet(NamedTuple):
    """A ResourceSet with what it makes, and with each template that is not followed and why."""

    maker: ClusterObject
    made: list[ClusterObject]
    unfollowed: list[tuple[Map | str, str]]


class FluxKustomization:
    """`declared` is its object. A cluster's own may have none, nor has a directory that is alone.

    `kube_config` names the other cluster to which a `kubeConfig` sends its objects.
    """

    def __init__(
        self,
        manifest: Item | None,
        declared: ClusterObject | None,
        path_build: PathBuild,
        expand_sets: Callable[[FluxKustomization], list[ExpandedSet]],
    ) -> None:
        self.manifest = manifest
        self.declared = declared
        # A cluster's own is declared by itself, so its fields are located in the build before.
        self._first_declared = declared
        self.path_build = path_build
        self.variables = Variables()
        self.kube_config = ""
        self.doubt = ""  # why Flux may build it from other fields than those that we see
        self.doubted_kinds: frozenset[str] | None = None  # that this may change, if not any
        self._expand_sets = expand_sets
        self._objects: dict[str, list[ClusterObject]] = {}
        self._sets: list[ExpandedSet] | None = None
        self._once = Once()

    @property
    def id(self) -> str:
        return self.manifest.id if self.manifest else ""

    @property
    def label(self) -> str:
        return f"Kustomization {self.id}" if self.id else self.place

    @property
    def place(self) -> str:
        """Its directory in the repository."""
        return self.path_build.files.origin(self.path_build.directory)

    @property
    def is_inexact(self) -> bool:
        """Whether its objects here may differ from those that Flux makes."""
        return bool(self.doubt or self.path_build.unseen)

    def may_alter(self, kind: str) -> bool:
        """Whether the objects of this kind that we do see may differ from Flux's."""
        if self.doubt and (self.doubted_kinds is None or kind in self.doubted_kinds):
            return True
        return self._lacks_a_step

    @cached_property
    def _lacks_a_step(self) -> bool:
        """Whether a component, a patch or a generator's file is among what only Flux gets."""
        return bool(self.path_build.unseen) and any(
            node.unread for node in self.path_build.tree.top.nodes
        )

    def built(self) -> Built:
        return self.path_build.built()

    def find_build_errors(self) -> list[InlayError]:
        """Build the path, and return the errors of that build."""
        return self._once.answer("build errors", self._try_to_build)

    def find_flux_errors(self) -> list[InlayError]:
        """Build the path and substitute its variables, and return what Flux would fail on."""
        return self.find_build_errors() or self._once.answer(
            "substitution", self._try_to_substitute
        )

    def _try_to_build(self) -> list[InlayError]:
        try:
            self.built()
        except UserError as failure:
            return self.in_context(failure)
        return []

    def _try_to_substitute(self) -> list[InlayError]:
        if not self.variables.is_on:
            return []
        found = []
        for item in self.built().items:
            try:
                if "${" in item.text and item.is_substituted_by_flux:
                    self.variables.text(item.text)
            except InlayError as error:
                found += self.in_context(
                    InlayError(
                        f"{item.label}: {error.reason}",
                        self.load_origins().locate(item, ()),
                        remedy=error.remedy,
                    )
                )
        return found

    def in_context(self, failure: UserError) -> list[InlayError]:
        scope = self.label if self.id else ""
        return [error.at(scope=scope, where=self._locate(error)) for error in failure.errors]

    def _locate(self, error: InlayError) -> Location:
        """An error without a line is about the Kustomization itself."""
        if error.where or not self.declared:
            return error.where or Location(self.place)
        from helm_inlay.kustomize.build.locate_failure import FluxFieldError

        spot = self.declared.spot(error.field) if isinstance(error, FluxFieldError) else None
        return spot.location if spot else self.declared.locate()

    def load_origins(self) -> Origins:
        """Build the path, and return what tells where each field of its objects is written."""
        in_flux = self._first_declared.spot if self._first_declared else None
        return self._once.answer("origins", lambda: self.built().origins(in_flux))

    @cached_property
    def may_lead_on(self) -> bool:
        """Whether it may hold further Kustomizations, or what makes them or their sources."""
        path_build = self.path_build
        texts = map(path_build.inputs.text, path_build.tree.resources)
        return not path_build.is_understood or any(map(_LEADS_ON.search, texts))

    def names(self, kind: str) -> list[str] | None:
        """The names that its objects of this kind will have, less any hash.

        None if it takes a build.
        """
        found = names_of(self.path_build.tree, kind) if self.path_build.is_understood else None
        try:
            return found and [
                self.variables.text(name)[0] if "$" in name else name for name in found
            ]
        except InlayError:
            return None

    def may_hold(self, kind: str, is_wanted: Callable[[str], object]) -> bool:
        names = self.names(kind)
        return names is None or any(map(is_wanted, names))

    def named(self, kind: str, namespace: str, name: str) -> ClusterObject | None:
        if not self.may_hold(kind, {name, re.sub(HASH_SUFFIX, "", name)}.__contains__):
            return None
        near = (
            o for o in self.objects(kind) if o.raw.quick_name == name or "$" in o.raw.quick_name
        )
        return next((o for o in near if (o.item.namespace, o.item.name) == (namespace, name)), None)

    def objects(self, kind: str, group: str | None = None) -> list[ClusterObject]:
        """Those of a ResourceSet too. None at all if the build fails."""
        if kind not in self._objects:
            made = [o for one in self.resource_sets() for o in one.made if o.raw.kind == kind]
            self._objects[kind] = [*self.built_objects(kind), *made]
        return [o for o in self._objects[kind] if group in (None, o.raw.group)]

    def resource_sets(self) -> list[ExpandedSet]:
        """Build the path, and work out what each of its ResourceSets makes."""
        if self._sets is None:
            self._sets = self._expand_sets(self)
        return self._sets

    def built_objects(self, kind: str) -> list[ClusterObject]:
        """The objects of this kind that kustomize builds, but none that a ResourceSet makes."""
        items = [] if self.find_build_errors() else self.built().items
        return [ClusterObject(item, self) for item in items if item.kind == kind]


class ClusterObject:
    """`raw` is as kustomize builds it, and `item` as Flux applies it."""

    def __init__(self, raw: Item, kustomization: FluxKustomization) -> None:
        self.raw = raw
        self.kustomization = kustomization

    @cached_property
    def shown(self) -> Substituted:
        return self._substituted(surely=False)

    @cached_property
    def sure(self) -> Substituted:
        """With the placeholder of each variable that something outside may override."""
        return (
            self._substituted(surely=True)
            if self.kustomization.variables.has_doubts
            else self.shown
        )

    @property
    def item(self) -> Item:
        return self.shown.item

    @property
    def spec(self) -> Map:
        return as_map(self.item.data.get("spec"))

    @property
    def written_in(self) -> ClusterObject:
        """The object whose manifest gives this one: itself, or the ResourceSet that makes it."""
        return self

    def load_origins(self) -> Origins:
        return self.kustomization.load_origins()

    def is_sure(self, *path: str) -> bool:
        value = get(self.sure.item.data, path)
        return value is MISSING or not self.sure.is_unknown(value)

    def locate(self, *path: str | int) -> Location:
        return self.load_origins().locate(self.raw, path)

    def spot(self, path: KeyPath) -> Position | None:
        """Where a field of its spec is written, in its own file or in a patch."""
        return _spot(self.load_origins(), self.raw, path)

    def _substituted(self, *, surely: bool) -> Substituted:
        try:
            return self.kustomization.variables.apply(self.raw, surely=surely)
        except InlayError as error:
            raise error.at(where=self.locate()) from None


def _spot(origins: Origins, item: Item, path: KeyPath) -> Position | None:
    if not isinstance(origins, TreeOrigins):
        return None
    if len(path) > 2 and isinstance(path[2], int):  # a patch may have moved the entry in its list
        entry: Data = get(item.data, path[:3])
        if found := origins.list_entry(item, path[:2], entry):
            return found.at(path[3:])
    spots = origins.positions(item, path, get(item.data, path))
    return spots[-1][0] if spots else None
