"""This adds the objects that a Kustomization's ResourceSets make to those of its cluster."""

from __future__ import annotations

from functools import cached_property

from helm_inlay.engine.origins import Origins
from helm_inlay.fleet.clusters.flux_kustomization import (
    ClusterObject,
    ExpandedSet,
    FluxKustomization,
)
from helm_inlay.fleet.clusters.providers import provider_of
from helm_inlay.fleet.resource_sets.input_providers import (
    OPERATOR_GROUP,
    PROVIDER,
    Provider,
)
from helm_inlay.fleet.variables.pending_text import pending_in, with_pending
from helm_inlay.fleet.variables.variables import Substituted
from helm_inlay.krm.item import Item
from helm_inlay.model.data import KeyPath, Map
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.yamlio.positions import Position

TYPE_CHECKING = False
if TYPE_CHECKING:
    from helm_inlay.fleet.clusters.resource_set_in_cluster import ResourceSetInCluster
    from helm_inlay.fleet.resource_sets.expansion import MadeObject


def expand_sets(
    kustomization: FluxKustomization, providers: tuple[Provider, ...] | None = None
) -> list[ExpandedSet]:
    """Work out what each ResourceSet of a Kustomization makes.

    `providers` are the input providers of the whole cluster. Until those are known, the
    Kustomization's own stand in.
    """
    makers = [
        o for o in kustomization.built_objects("ResourceSet") if o.raw.group == OPERATOR_GROUP
    ]
    if makers and providers is None:
        providers = tuple(map(provider_of, kustomization.built_objects(PROVIDER)))
    return [_expanded(maker, list(providers or ())) for maker in makers]


def _expanded(maker: ClusterObject, providers: list[Provider]) -> ExpandedSet:
    # The templates' code is slow to import, and most repositories have no ResourceSet.
    from helm_inlay.fleet.clusters.resource_set_in_cluster import ResourceSetInCluster

    resource_set = ResourceSetInCluster(maker, providers)
    made: list[ClusterObject] = [ResourceSetObject(resource_set, o) for o in resource_set.made()]
    nested = [(o.raw.data, "it makes a ResourceSet") for o in made if o.raw.kind == "ResourceSet"]
    return ExpandedSet(maker, made, [*resource_set.unfollowed(), *nested])


class ResourceSetObject(ClusterObject):
    """A ResourceSet makes this object. Flux has substituted the variables in that ResourceSet."""

    def __init__(self, resource_set: ResourceSetInCluster, made: MadeObject) -> None:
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

    @cached_property
    def compared(self) -> Map:
        of_providers = self.shown.unknown - self.maker.shown.unknown
        variables = {name: self.kustomization.variables.variable(name) for name in of_providers}
        data: Map = with_pending(self.item.data, variables | pending_in(self.maker.compared))
        return data

    @property
    def written_in(self) -> ClusterObject:
        return self.maker

    def load_origins(self) -> Origins:
        return _InTemplate(self)

    def position_of(self, path: KeyPath) -> Position | None:
        if self.made.is_of_text:
            return None
        return self.maker.position_of(("spec", *self.made.template, *path))


class _InTemplate(Origins):
    """This locates the fields of a ResourceSet's object in the template that makes it.

    For a `resourcesTemplate`, every field is located at the start of that text.
    """

    def __init__(self, one: ResourceSetObject) -> None:
        self.one = one

    def locate(self, item: Item, path: KeyPath) -> Location:
        made = self.one.made
        return self.one.maker.locate("spec", *made.template, *(() if made.is_of_text else path))

    def locate_text(self, item: Item, key: str, line: int) -> Location:
        position = self.one.position_of(("data", key))
        return position.line_of_text(line) if position else NOWHERE
