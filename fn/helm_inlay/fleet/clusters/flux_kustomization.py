"""A `FluxKustomization` applies one path to a cluster, and a `ClusterObject` is what it applies.

Each refers to the other: an object takes its variables from its Kustomization, and a Kustomization
is itself an object that another one applies.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from helm_inlay.engine.hosting.built import Built
from helm_inlay.engine.origins import Origins
from helm_inlay.fleet.paths.path_build import PathBuild
from helm_inlay.fleet.variables.variables import Substituted, Variables
from helm_inlay.krm.item import Item, without_hash_suffix
from helm_inlay.kustomize.model.without_building import names_of
from helm_inlay.kustomize.origins.tree_origins import TreeOrigins
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, get, to_json
from helm_inlay.model.errors import InlayError, UserError
from helm_inlay.model.location import Location
from helm_inlay.model.once import Once
from helm_inlay.model.typed_fields import as_map
from helm_inlay.yamlio.positions import Position
from helm_inlay.yamlio.scalars import style_of

FLUX_GROUP = "kustomize.toolkit.fluxcd.io"
_ANY_NAME = "$"
_DECLARES_MORE_PATHS = re.compile(r"Kustomization|ResourceSet|ArtifactGenerator")
# With an escape or a nested variable, a name need not stand in the text as it is.
_HIDES_A_NAME = re.compile(r"\\[xuU]|\$\{[^}]*\$|!!binary")
# In double quotes, YAML joins a line that ends in a backslash to the next. A patch may double it.
_ESCAPED_LINE_BREAK = re.compile(r"\\+[\r\n]+[ \t]*")


class ExpandedSet(NamedTuple):
    """An expanded set is a ResourceSet (`maker`) with the objects that flux-operator makes of it.

    `unfollowed` has each template whose objects we cannot work out, with the reason.
    """

    maker: ClusterObject
    made: list[ClusterObject]
    unfollowed: list[tuple[Map | str, str]]


class FluxKustomization:
    """A Flux Kustomization is one path as one cluster applies it. It is built when first needed.

    `manifest` is the Kustomization with its variables substituted, and `declared` is the object
    that gives it. A cluster's own directory may lack both, and so does a directory that is built
    alone.

    `kube_config` names the remote cluster to which a `kubeConfig` sends its objects, if any.
    `expand_sets` works out what its ResourceSets make.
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
        # A cluster's own Kustomization applies itself, so the walk replaces its `declared` with an
        # object of this very build. Its fields are located through the earlier object.
        self._first_declared = declared
        self.path_build = path_build
        self.variables = Variables()
        self.kube_config = ""
        self.doubt = ""  # This says why Flux may build it with other fields than we see.
        # The doubt affects only these kinds of object. None means that it may affect any.
        self.doubted_kinds: frozenset[str] | None = None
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
        """The directory of the repository that its path stands for."""
        return self.path_build.files.origin(self.path_build.directory)

    @cached_property
    def common_metadata(self) -> Map:
        """Its `commonMetadata`, in which a text with an unknown variable is a `PendingText`."""
        path = "spec", "commonMetadata"
        found = as_map(get(self.manifest.data, path)) if self.manifest else {}
        if self._first_declared and "${" in to_json(found):
            return as_map(get(self._first_declared.compared, path))
        return found

    @property
    def is_inexact(self) -> bool:
        """Whether the objects that we build may differ from those that Flux builds."""
        return bool(self.doubt or self.path_build.unseen)

    def may_alter(self, kind: str) -> bool:
        """Whether the objects of this kind that we do see may differ from Flux's."""
        if self.doubt and (self.doubted_kinds is None or kind in self.doubted_kinds):
            return True
        return self._lacks_a_step

    @cached_property
    def _lacks_a_step(self) -> bool:
        """Whether our build lacks a component, a patch or a generator's file that Flux gets."""
        return bool(self.path_build.unseen) and any(
            node.unread for node in self.path_build.tree.top.nodes
        )

    def built(self) -> Built:
        return self.path_build.built()

    def doubt_variables(self, cluster: str, doubt: str) -> None:
        """Forget the path's build, and tell its specs that `doubt` may override any variable."""
        for_specs = self.variables.for_specs(cluster, self.kube_config, doubt)
        self.path_build = self.path_build.for_cluster(for_specs)
        self._objects, self._sets, self._once = {}, None, Once()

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
                self.variables.check(item)
            except InlayError as error:
                if self.is_left_out(item):
                    continue
                found += self.in_context(
                    InlayError(
                        f"{item.label}: {error.reason}",
                        self.load_origins().locate(item, ()),
                        remedy=error.remedy,
                    )
                )
        return found

    def is_left_out(self, item: Item) -> bool:
        """Whether an object holds a template that only the function reads, and Flux never gets."""
        if item.kind == "HelmRelease" or "${{" not in item.text:
            return False
        try:
            return all(item.label != one.label for one in self.built().manifests())
        except UserError:
            return False

    def in_context(self, failure: UserError) -> list[InlayError]:
        """Return the errors of a failure, each with this Kustomization's name and a location."""
        scope = self.label if self.id else ""
        return [error.at(scope=scope, where=self._locate(error)) for error in failure.errors]

    def _locate(self, error: InlayError) -> Location:
        """An error that has no location yet is about the Kustomization itself."""
        if error.where or not self.declared:
            return error.where or Location(self.place)
        from helm_inlay.kustomize.build.locate_failure import FluxFieldError

        position = (
            self.declared.position_of(error.field) if isinstance(error, FluxFieldError) else None
        )
        return position.location if position else self.declared.locate()

    def load_origins(self) -> Origins:
        """Build the path, and return what tells where each field of its objects is written."""
        in_flux = self._first_declared.position_of if self._first_declared else None
        return self._once.answer("origins", lambda: self.built().origins(in_flux))

    @cached_property
    def may_declare_more_paths(self) -> bool:
        """Whether it may apply a Kustomization, a ResourceSet or an ArtifactGenerator."""
        path_build = self.path_build
        texts = map(path_build.inputs.text, path_build.tree.resources)
        return not path_build.is_understood or any(map(_DECLARES_MORE_PATHS.search, texts))

    def names(self, kind: str) -> list[str] | None:
        """Read from its files the names of its objects of this kind, without any hash suffix.

        The result is None if only a build can tell.
        """
        return self._once.answer(("names", kind), lambda: self._read_names(kind))

    def _read_names(self, kind: str) -> list[str] | None:
        found = names_of(self.path_build.tree, kind) if self.path_build.is_understood else None
        try:
            filled = {name: self.variables.text(name)[0] for name in found or () if "$" in name}
        except InlayError:
            return None
        # Flux parses an object after it has substituted, so `"a"` and `a #b` both give the name a.
        if any(not name or style_of(name) for name in filled.values()):
            return None
        return found and [filled.get(name, name) for name in found]

    @cached_property
    def searchable_text(self) -> str | None:
        """The text of its inputs, both as it is written and with its variables substituted.

        It is None if the objects may have a name that this text lacks.
        """
        text = self.path_build.text
        if (joined := _ESCAPED_LINE_BREAK.sub("", text)) != text:
            text += "\n" + joined
        try:
            if "$" in text and self.variables.is_on:
                text += "\n" + self.variables.text(text)[0]
        except InlayError:
            return None
        return None if _HIDES_A_NAME.search(text) else text

    def may_hold(self, kind: str, is_wanted: Callable[[str], object]) -> bool:
        """Tell without a build whether it may apply an object of this kind with a wanted name."""
        names = self.names(kind)
        return names is None or any(map(is_wanted, names))

    def named(self, kind: str, namespace: str, name: str) -> ClusterObject | None:
        """Find one of its objects. The path is built only if its files may give that name."""
        if (names := self.names(kind)) is not None:
            written = self._once.answer(("set of names", kind), lambda: set(names))
            if written.isdisjoint((name, without_hash_suffix(name))):
                return None
        by_name = self._once.answer(("by name", kind), lambda: _by_name(self.objects(kind)))
        near = (*by_name.get(name, ()), *by_name.get(_ANY_NAME, ()))
        return next((o for o in near if (o.item.namespace, o.item.name) == (namespace, name)), None)

    def objects(self, kind: str, group: str | None = None) -> list[ClusterObject]:
        """Return the objects of this kind that it applies, or that its ResourceSets make.

        There are none if the build fails.
        """
        if kind not in self._objects:
            made = [o for one in self.resource_sets() for o in one.made if o.raw.kind == kind]
            self._objects[kind] = [*self.built_objects(kind), *made]
        return [o for o in self._objects[kind] if group is None or o.raw.group == group]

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
    """A cluster object is one that a cluster gets from this repository.

    It comes in three forms. Say that `${REGION}` is `eu` in a ConfigMap of the repository, and that
    a later entry of `substituteFrom` names a Secret that only the cluster has:

        raw      region: ${REGION}    as kustomize builds it
        shown    region: eu           with every value that the repository gives; `item` is this
        sure     region: ${REGION}    with only the values that nothing else can override
    """

    def __init__(self, raw: Item, kustomization: FluxKustomization) -> None:
        self.raw = raw
        self.kustomization = kustomization

    @cached_property
    def shown(self) -> Substituted:
        return self._substituted(surely=False)

    @cached_property
    def sure(self) -> Substituted:
        """The object with a placeholder left for each variable that the cluster may override."""
        return (
            self._substituted(surely=True)
            if self.kustomization.variables.has_doubts
            else self.shown
        )

    @cached_property
    def compared(self) -> Map:
        """The data of `shown`, in which each text with an unknown variable is a `PendingText`."""
        return self.kustomization.variables.with_pending(self.raw, self.shown)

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
        """Whether no unknown or overridable variable affects the field at this path."""
        value = get(self.sure.item.data, path)
        return value is MISSING or not self.sure.is_unknown(value)

    def locate(self, *path: str | int) -> Location:
        return self.load_origins().locate(self.raw, path)

    def position_of(self, path: KeyPath) -> Position | None:
        """Find where a field of its spec is written, in its own file or in a patch."""
        return _position_in(self.load_origins(), self.raw, path)

    def _substituted(self, *, surely: bool) -> Substituted:
        try:
            return self.kustomization.variables.apply(self.raw, surely=surely)
        except InlayError as error:
            if self.kustomization.is_left_out(self.raw):
                return Substituted(self.raw)
            raise error.at(where=self.locate()) from None


def _by_name(objects: list[ClusterObject]) -> dict[str, list[ClusterObject]]:
    """Index objects by their names as they are built. A name with a variable may become any."""
    found: dict[str, list[ClusterObject]] = {}
    for one in objects:
        name = one.raw.quick_name
        found.setdefault(_ANY_NAME if "$" in name else name, []).append(one)
    return found


def _position_in(origins: Origins, item: Item, path: KeyPath) -> Position | None:
    if not isinstance(origins, TreeOrigins):
        return None
    if len(path) > 2 and isinstance(path[2], int):  # A patch may have moved the entry in its list.
        entry: Data = get(item.data, path[:3])
        if found := origins.list_entry(item, path[:2], entry):
            return found.at(path[3:])
    positions = origins.positions(item, path, get(item.data, path))
    return positions[-1][0] if positions else None
