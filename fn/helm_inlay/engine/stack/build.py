"""Put one release's references, layers and own values in order, and stack them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.reading.scope import Scope
from helm_inlay.engine.release import Release
from helm_inlay.engine.specs.collect import Spec
from helm_inlay.engine.specs.short_forms import SHORT_FORMS, short_form
from helm_inlay.engine.stack.aliasing import push_own
from helm_inlay.engine.stack.entry import Entry
from helm_inlay.engine.stack.layers import Step
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.engine.stack.values_from import check_reference, find_referent, read_reference
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, KeyPath, Map, get
from helm_inlay.model.errors import Collect, InlayError, RunError, errors_of
from helm_inlay.model.spec import DEFAULT_MARKERS

# A valuesFrom entry with its index, a layer, or the result of an earlier run's layer.
Level = tuple[int, Map] | Step | Entry


class Builder:
    """After `build`, `references` and `results` are what a record needs to restore the stack."""

    def __init__(
        self, release: Release, catalog: Catalog, scope_of: Callable[[Spec | None], Scope]
    ) -> None:
        self.release = release
        self.catalog = catalog
        self.host = catalog.host
        self.scope_of = scope_of
        self.errors: list[InlayError] = []
        self.references: list[tuple[Map, Entry | None]] = []
        self.results: list[tuple[int | None, Entry]] = []
        self.anchors = release.anchors
        self.below, self.above = self._order()
        self.steps = [level for level in (*self.below, *self.above) if isinstance(level, Step)]

    @property
    def has_layers(self) -> bool:
        return bool(self.steps or self.release.earlier or self.release.generator)

    def build(self) -> Stack:
        release = self.release
        own = Entry("spec.values", release.field("values"), partial(self._locate, "values"))
        own.priority = 1
        substituted = Item(release.data).is_substituted
        stack = Stack(own, substituted=substituted, edited=release.edited, removed=release.removed)
        for level in self.below:
            self._push(level, stack)
        push_own(stack)
        for level in self.above:
            self._push(level, stack)
        if self.errors:
            raise RunError(self.errors)
        if self.anchors:
            from helm_inlay.engine.stack.anchors import Anchors

            Anchors(stack, self.anchors).resolve()
        return stack

    def _order(self) -> tuple[list[Level], list[Level]]:
        """The levels below the release's own values, and those above them."""
        release = self.release
        band, after_config_maps, layers = self._band()
        for field in SHORT_FORMS:
            steps = (self._short_form(field, *entry) for entry in enumerate(release.field(field)))
            layers += filter(None, steps)
        for spec in release.specs:
            layers += self._steps_of(spec)
        # In place the earlier results are a parent package's; under kustomize they are a base's.
        earlier: list[Step | Entry] = [entry for before, entry in release.earlier if before is None]
        layers = layers + earlier if self.host.in_place else earlier + layers
        ranks: dict[int, list[Level]] = {-1: [], 0: [], 1: [], 2: []}
        for layer in sorted(layers, key=_priority):
            ranks[max(-1, min(_priority(layer), 2))].append(layer)
        band[after_config_maps:after_config_maps] = ranks[0]
        return [*ranks[-1], *band, *ranks[1]], ranks[2]

    def _band(self) -> tuple[list[Level], int, list[Step | Entry]]:
        """`valuesFrom` in order, where layers go in it, and its entries of another priority."""
        band: list[Level] = []
        others: list[Step | Entry] = []
        after_config_maps = 0
        refs = self.release.field("valuesFrom")
        for index in range(len(refs) + 1):
            if placed := [entry for before, entry in self.release.earlier if before == index]:
                band += placed
                after_config_maps = len(band)
            level = self._reference(index, refs[index]) if index < len(refs) else None
            if isinstance(level, Step) and level.layer.rank:
                others.append(level)
            elif level:
                band.append(level)
                if self._names_package_config_map(level):
                    after_config_maps = len(band)
        return band, after_config_maps, others

    def _steps_of(self, spec: Spec) -> list[Step]:
        if anchors := spec.body.anchors:
            self.anchors = DEFAULT_MARKERS if anchors is True else anchors
        if not spec.body.layers:
            return []
        scope = self.scope_of(spec)
        return [
            Step(
                layer,
                f"layer {index + 1} of {spec.label}",
                scope,
                spec.directory,
                partial(_in_layer, spec, index),
            )
            for index, layer in enumerate(spec.body.layers)
        ]

    def _reference(self, index: int, ref: Data) -> Level | None:
        if isinstance(ref, dict) and "valuesExpr" in ref:
            return self._short_form("valuesFrom", index, ref)
        with self._errors_of_reference(index):
            check_reference(ref)
            return index, ref
        return None

    def _short_form(self, field: str, index: int, entry: Data) -> Step | None:
        release = self.release
        try:
            layer = short_form(entry, ("spec", field, index), release.item, self.host)
        except RunError as failure:
            self.errors += failure.errors
            return None
        scope, directory = self.scope_of(release.generator), self.host.directory_of(release.item)
        return Step(
            layer, f"{field}[{index}]", scope, directory, lambda _: self._locate(field, (index,))
        )

    def _names_package_config_map(self, level: Level) -> bool:
        if isinstance(level, Step):
            ref = level.layer.object_
            return bool(ref and ref.kind == "ConfigMap" and not ref.live)
        return (
            isinstance(level, tuple)
            and level[1]["kind"] == "ConfigMap"
            and bool(find_referent(level[1], self.release.item, self.catalog))
        )

    def _push(self, level: Level, stack: Stack) -> None:
        stack.has_gap = bool(self.errors)
        if isinstance(level, tuple):
            self._push_reference(*level, stack)
            return
        try:
            made = (
                level.apply(stack) if isinstance(level, Step) else self._push_earlier(level, stack)
            )
        except (InlayError, RunError) as failure:
            self.errors += errors_of(failure)
            return
        self.results += [
            (None if entry.priority else len(self.references), entry) for entry in made
        ]

    def _push_reference(self, index: int, ref: Map, stack: Stack) -> None:
        with self._errors_of_reference(index):
            entry = read_reference(ref, self.release.item, stack, self.catalog)
            self.references.append((ref, entry))
            if entry:
                entry.is_earlier = True
                stack.push(entry)

    def _push_earlier(self, entry: Entry, stack: Stack) -> list[Entry]:
        if entry.ref:  # the Secret that it names may have changed since
            fresh = read_reference(entry.ref, self.release.item, stack, self.catalog)
            if not fresh:
                return []
            fresh.priority, fresh.is_layer, fresh.directory = entry.priority, True, entry.directory
            entry = fresh
        stack.push(entry)
        return [entry.copy()]

    def _errors_of_reference(self, index: int) -> Collect:
        locate = partial(self._locate, "valuesFrom", (index,))
        return Collect(self.errors, locate, layer=f"valuesFrom[{index}]")

    def _locate(self, field: str, path: KeyPath) -> str:
        release = self.release
        is_unedited = field == "values" and path not in release.edited
        if is_unedited and path in release.lines:
            return release.lines[path]
        if release.generator and (is_unedited or field != "values"):
            return release.generator.locate(("release", "spec", field, *path))
        if release.record and self.host.in_place and field != "values":
            return self.host.origins.locate(release.record, (field, *path))
        if field == "values":  # any of several patches may have set it
            return self.host.origins.locate_value(
                release.item, ("spec", field, *path), get(release.field(field), path)
            )
        return self.host.origins.locate(release.item, ("spec", field, *path))


def _priority(layer: Step | Entry) -> int:
    return layer.layer.rank if isinstance(layer, Step) else layer.priority


def _in_layer(spec: Spec, index: int, path: KeyPath) -> str:
    return spec.locate(("layers", index, *path))
