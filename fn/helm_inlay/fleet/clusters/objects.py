"""An object that a cluster gets from this repository."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from helm_inlay.engine.origins import Origins
from helm_inlay.fleet.variables.variables import Substituted
from helm_inlay.krm.item import Item
from helm_inlay.kustomize.origins.tree_origins import TreeOrigins
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, get
from helm_inlay.model.errors import InlayError
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.yamlio.positions import Position

if TYPE_CHECKING:
    from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
    from helm_inlay.fleet.clusters.resource_set_objects import SetInCluster
    from helm_inlay.fleet.resource_sets.expansion import Made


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
        spec = self.item.data.get("spec")
        return spec if isinstance(spec, dict) else {}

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


class ResourceSetObject(ClusterObject):
    """One that a ResourceSet makes. Its variables were substituted in the set."""

    def __init__(self, resource_set: SetInCluster, made: Made) -> None:
        self._shown = resource_set.shown(made)
        super().__init__(self._shown.item, resource_set.maker.kustomization)
        self.resource_set = resource_set
        self.maker = resource_set.maker
        self.made = made

    @cached_property
    def shown(self) -> Substituted:
        return self._shown

    @cached_property
    def sure(self) -> Substituted:
        return self.resource_set.sure(self.made)

    def load_origins(self) -> Origins:
        return _InTemplate(self)

    def spot(self, path: KeyPath) -> Position | None:
        if self.made.is_of_text:
            return None
        return self.maker.spot(("spec", *self.made.template, *path))


class _InTemplate(Origins):
    """Where the fields of a made object are written. A text template is named as a whole."""

    def __init__(self, one: ResourceSetObject) -> None:
        self.one = one

    def locate(self, item: Item, path: KeyPath) -> Location:
        made = self.one.made
        return self.one.maker.locate("spec", *made.template, *(() if made.is_of_text else path))

    def locate_text(self, item: Item, key: str, line: int) -> Location:
        spot = self.one.spot(("data", key))
        return spot.line_of_text(line) if spot else NOWHERE


def _spot(origins: Origins, item: Item, path: KeyPath) -> Position | None:
    if not isinstance(origins, TreeOrigins):
        return None
    if len(path) > 2 and isinstance(path[2], int):  # a patch may have moved the entry in its list
        entry: Data = get(item.data, path[:3])
        if found := origins.list_entry(item, path[:2], entry):
            return found.at(path[3:])
    spots = origins.spots(item, path, get(item.data, path))
    return spots[-1][0] if spots else None
