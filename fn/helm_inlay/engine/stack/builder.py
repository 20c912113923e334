"""The builder puts a release's references, layers and own values in order, and stacks them.

From the lowest to the highest, the order is:

    layers with a priority below 0
    valuesFrom, up to its last ConfigMap of the package
    layers with priority 0, which is the default
    the rest of valuesFrom
    layers with priority 1
    spec.values
    layers with priority 2 or more, which is the default for targetPath and patch
"""

from __future__ import annotations

from functools import partial

from helm_inlay.engine.entry import Entry, Provenance, Unread
from helm_inlay.engine.origins import Origins
from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.reading.layer_paths import PathStart
from helm_inlay.engine.reading.scope import Scope
from helm_inlay.engine.release import FunctionListing, Release
from helm_inlay.engine.specs.collect import Spec
from helm_inlay.engine.specs.short_forms import SHORT_FORMS, is_short_form, short_form
from helm_inlay.engine.stack.layers import LayerStep
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.engine.stack.target_path_order import push_own
from helm_inlay.engine.stack.values_from import check_reference, read_reference
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, KeyPath, Map, get
from helm_inlay.model.errors import Collect, InlayError, RunError, UserError, cannot_follow
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.model.spec import DEFAULT_MARKERS

_FROZEN = "Flux does not keep the release equal to Git, so inline values would not follow it"


class Reference:
    """A reference is an entry of `valuesFrom`, with the object of the package that it names."""

    def __init__(self, index: int, ref: Map, item: Item | None) -> None:
        self.index = index
        self.ref = ref
        self.item = item


# A level is a reference, a layer, or the result of an earlier run's layer.
Level = Reference | LayerStep | Entry


class StackBuilder:
    """A builder makes the stack of one release.

    After `build`, `lower` and `upper` are what went below and above `spec.values`. They hold each
    layer's results as the layer made them, so that a view can stack them again.
    """

    stack: Stack

    def __init__(self, release: Release, catalog: Catalog) -> None:
        self.release = release
        self.catalog = catalog
        self.host = catalog.host
        self.errors: list[InlayError] = []
        self.lower: list[Reference | Entry] = []
        self.upper: list[Reference | Entry] = []
        self.anchors = release.earlier_run.anchors
        self._is_frozen = release.item.is_cluster_owned
        self._below, self._above = self._order()
        self.levels = [*self._below, *self._above]
        self.steps = [level for level in self.levels if isinstance(level, LayerStep)]

    @property
    def has_layers(self) -> bool:
        earlier_run = self.release.earlier_run
        return bool(self.steps or earlier_run.below or earlier_run.above or self.release.generation)

    @property
    def references(self) -> list[Reference]:
        return [level for level in self.lower if isinstance(level, Reference)]

    @property
    def results(self) -> list[Entry]:
        return [level for level in (*self.lower, *self.upper) if isinstance(level, Entry)]

    @property
    def provenances(self) -> list[Provenance]:
        return [entry.layer for entry in self.results if entry.layer]

    def build(self) -> None:
        release = self.release
        own = Entry("spec.values", release.field("values"), self._locate_value)
        self.stack = stack = Stack(
            own,
            substituted=Item(release.data).is_substituted,
            edited=release.earlier_run.edited,
            removed=release.earlier_run.removed,
        )
        for level in self._below:
            self.lower += self._push(level)
        push_own(stack)
        for level in self._above:
            self.upper += self._push(level)
        if self.errors:
            raise RunError(self.errors)
        self.resolve_anchors(stack)

    def resolve_anchors(self, stack: Stack) -> None:
        if self.anchors:
            for entry in (entry for entry in stack.entries if entry.followed):
                raise cannot_follow(
                    f"{entry.label} may define or use an anchor, which only the build resolves",
                    "turn `anchors` off for this release",
                )
            from helm_inlay.engine.stack.anchors import Anchors

            Anchors(stack, self.anchors).resolve()

    def setters(self, path: KeyPath, origins: Origins) -> list[tuple[Location, Data]]:
        """List the file and each patch that set one of the release's own values, in order."""
        release = self.release
        value = get(release.field("values"), path)
        found = origins.setters(release.item, ("spec", "values", *path), value)
        if release.generation and path not in release.earlier_run.edited:
            made = get(release.generation.template, ("spec", "values", *path))
            where = release.generation.spec.locate(("release", "spec", "values", *path))
            return [(where, made), *(setter for setter in found if setter[1] != made)]
        return found

    def _order(self) -> tuple[list[Level], list[Level]]:
        """Return the levels below the release's own values, and those above them."""
        release = self.release
        listed, after_config_maps, layers = self._values_from()
        for field in SHORT_FORMS:
            steps = (self._short_form(field, *entry) for entry in enumerate(release.field(field)))
            layers += filter(None, steps)
        for listing in release.listings:
            for spec in listing.specs:
                layers += self._steps_of(spec, listing)
        ranks: dict[int, list[Level]] = {-1: [], 0: [], 1: [], 2: []}
        for layer in sorted(
            [*release.earlier_run.below, *layers, *release.earlier_run.above], key=_priority
        ):
            ranks[max(-1, min(_priority(layer), 2))].append(layer)
        listed[after_config_maps:after_config_maps] = ranks[0]
        return [*ranks[-1], *listed, *ranks[1]], ranks[2]

    def _values_from(self) -> tuple[list[Level], int, list[LayerStep | Entry]]:
        """Sort out the release's `valuesFrom`.

        Returns its levels in order, the index among them where layers of priority 0 go, and the
        entries that have another priority.
        """
        listed: list[Level] = []
        others: list[LayerStep | Entry] = []
        after_config_maps = 0
        for index, ref in enumerate(self.release.field("valuesFrom")):
            level = self._reference(index, ref)
            if isinstance(level, LayerStep) and level.layer.rank:
                others.append(level)
            elif level:
                listed.append(level)
                if _names_package_config_map(level):
                    after_config_maps = len(listed)
        return listed, after_config_maps, others

    def _steps_of(self, spec: Spec, listing: FunctionListing) -> list[LayerStep]:
        if anchors := spec.body.anchors:
            self.anchors = DEFAULT_MARKERS if anchors is True else anchors
        if not spec.body.layers:
            return []
        scope, start = self._scope(spec, listing), PathStart(spec.directory, spec.written_in)
        return [
            LayerStep(
                layer,
                f"layer {index + 1} of {spec.label}",
                scope,
                start,
                partial(_in_layer, spec, index),
            )
            for index, layer in enumerate(spec.body.layers)
        ]

    def _scope(self, spec: Spec | None, listing: FunctionListing) -> Scope:
        release, made = self.release, self.release.generation
        variables, context = release.settings_at(listing)
        return Scope(
            self.catalog.locked_at(listing.settings.directory, release.item),
            {**variables, **self.host.options.variables},
            (spec and spec.body.objects) or {},
            (spec and spec.body.context) or context,
            release=release.item,
            release_here=Item(listing.release),
            each=made.each if made and spec is made.spec else None,
        )

    def _reference(self, index: int, ref: Data) -> Level | None:
        if is_short_form(ref):
            return self._short_form("valuesFrom", index, ref)
        with self._errors_of_reference(index):
            check_reference(ref)
            return Reference(index, ref, self.host.referent(ref, self.release.item))
        return None

    def _short_form(self, field: str, index: int, entry: Data) -> LayerStep | None:
        release = self.release
        try:
            layer = short_form(entry, ("spec", field, index), release.item, self.host)
        except RunError as failure:
            self.errors += failure.errors
            return None
        listing, *outer = release.listings_for(field, entry)
        directory = listing.settings.directory if outer else self.host.directory_of(release.item)
        start = PathStart(
            directory,
            partial(self.host.written_in, release.item),
            [other.settings.directory for other in outer],
            partial(self.host.is_from_base, release.item, layer.file or "", directory),
        )
        scope = self._scope(release.generation.spec if release.generation else None, listing)
        return LayerStep(
            layer, f"{field}[{index}]", scope, start, lambda _: self._locate(field, index)
        )

    def _push(self, level: Level) -> list[Reference | Entry]:
        stack = self.stack
        stack.has_gap = bool(self.errors)
        if isinstance(level, Reference):
            with self._errors_of_reference(level.index):
                if entry := read_reference(level.ref, level.item, stack, self.catalog):
                    stack.push(self._unless_frozen(entry))
            return [level]
        try:
            return (
                [*level.apply(stack)] if isinstance(level, LayerStep) else self._push_earlier(level)
            )
        except UserError as failure:
            self.errors += failure.errors
            return []

    def _unless_frozen(self, entry: Entry) -> Entry:
        """Keep a reference if Flux does not update the release, so that changes still arrive."""
        reaches_cluster = entry.item and not entry.item.is_local_config
        if self._is_frozen and self.has_layers and reaches_cluster:
            return entry.leave_unread(entry.unread or Unread(_FROZEN))
        return entry

    def _push_earlier(self, entry: Entry) -> list[Reference | Entry]:
        if entry.ref:  # The Secret that it names may have changed since.
            item = self.host.referent(entry.ref.fields, self.release.item)
            fresh = read_reference(entry.ref.fields, item, self.stack, self.catalog)
            if not fresh:
                return []
            fresh.layer = entry.layer
            entry = fresh
        self.stack.push(entry)
        return [entry.copy()]

    def _errors_of_reference(self, index: int) -> Collect:
        locate = partial(self._locate, "valuesFrom", index)
        return Collect(self.errors, locate, layer=f"valuesFrom[{index}]")

    def _locate_value(self, path: KeyPath) -> Location:
        setters = self.setters(path, self.host.origins)
        return setters[-1][0] if setters else NOWHERE

    def _locate(self, field: str, index: int) -> Location:
        release, origins = self.release, self.host.origins
        if release.generation:
            return release.generation.spec.locate(("release", "spec", field, index))
        if release.earlier_run.lists_in:
            return origins.locate(release.earlier_run.lists_in, (field, index))
        return origins.locate(release.item, ("spec", field, index))


def _names_package_config_map(level: Level) -> bool:
    if isinstance(level, LayerStep):
        ref = level.layer.object_
        return bool(ref and ref.kind == "ConfigMap" and not ref.live)
    if not isinstance(level, Reference) or not level.item:
        return False
    # A ConfigMap that the cluster fills does not count, because a layer's default must not beat it.
    return level.item.kind == "ConfigMap" and not level.item.may_be_filled


def _priority(layer: LayerStep | Entry) -> int:
    if isinstance(layer, LayerStep):
        return layer.layer.rank
    return layer.layer.priority if layer.layer else 0


def _in_layer(spec: Spec, index: int, path: KeyPath) -> Location:
    return spec.locate(("layers", index, *path))
