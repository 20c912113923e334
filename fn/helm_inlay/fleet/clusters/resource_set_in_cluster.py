"""This works out the objects that a ResourceSet makes in a cluster.

`fleet/resource_sets/` runs the templates. This module adds what the cluster brings: Flux first
substitutes its variables in the ResourceSet and in its input providers.
"""

from __future__ import annotations

from functools import cached_property

from helm_inlay.expr.envsubst import names_in
from helm_inlay.fleet.clusters.flux_kustomization import (
    ClusterObject,
)
from helm_inlay.fleet.resource_sets.expansion import Expansion, MadeObject, expand
from helm_inlay.fleet.resource_sets.input_providers import (
    OPERATOR_GROUP,
    Provider,
    Values,
)
from helm_inlay.fleet.resource_sets.inputs import SetContext, has_selector
from helm_inlay.fleet.resource_sets.template import Placeholders, UnknownText, is_fixed
from helm_inlay.fleet.variables.variables import Substituted
from helm_inlay.krm.item import Item, with_metadata
from helm_inlay.model.data import Data, Map, get, to_json
from helm_inlay.sources.source import has_ciphertext


class ResourceSetInCluster:
    """This stands for one ResourceSet, with the input providers of its namespace.

    It is expanded up to three times. The first two give the `shown` and the `sure` form of each
    object (see `ClusterObject`). The third leaves Flux's variables as they are written, so that the
    rendered tree can put the objects in the place of their template.
    """

    def __init__(self, maker: ClusterObject, providers: list[Provider]) -> None:
        self.maker = maker
        place = maker.kustomization.kube_config, maker.item.namespace
        near = [one for one in providers if (one.kube_config, one.namespace) == place]
        self._providers = (
            list(map(self._as_seen_here, near)) if maker.spec.get("inputsFrom") else []
        )
        self._sure_unknown = maker.sure.unknown.union(*(p.sure.unknown for p in self._providers))
        self._unknown = maker.shown.unknown.union(*(p.shown.unknown for p in self._providers))
        self._shown = self._expand(maker.spec, self._providers, self._unknown)

    def made(self) -> list[MadeObject]:
        return [one for one in self._shown.made if one.is_applied]

    def unfollowed(self) -> list[tuple[Map | str, str]]:
        """Return the templates whose objects are not known, each with the reason.

        Among them is any that computes with a variable which the cluster may override.
        """
        reasons = {reason for _, reason in self._shown.unfollowed}
        doubted = [one for one in self._sure.unfollowed if one[1] not in reasons]
        return [*self._shown.unfollowed, *doubted]

    def shown(self, made: MadeObject) -> Substituted:
        return Substituted(self._as_applied(made.data, self.maker.item), self._unknown)

    def sure(self, made: MadeObject) -> Substituted:
        """If the template cannot run on sure values alone, the object's fields are unknown."""
        if self._sure is self._shown:
            return self.shown(made)
        if not (data := self._sure_data.get(made.origin)):
            anything = f"${{{min(self._sure_unknown)}}}"
            data = dict(made.data)
            for name in ("spec", "data"):
                if isinstance(data.get(name), dict):
                    data[name] = dict.fromkeys(data[name], anything)
            if data["kind"] == "Kustomization":
                data["spec"] = {**Item(made.data).mapping_at("spec"), "path": anything}
        return Substituted(self._as_applied(data, self.maker.sure.item), self._sure_unknown)

    def written_out(self, made: MadeObject) -> list[MadeObject]:
        """Return all that the object's template makes, with Flux's variables left in.

        The result is empty unless it can replace the template without changing any object.
        """
        template = get(self.maker.raw.data, ("spec", *made.template))
        found = [one for one in self._written.made if one.template == made.template]
        same = next((one.data for one in found if one.origin == made.origin), None)
        # In a text, a variable's quotes decide its type, and they would be lost.
        is_same = not made.is_of_text if "$" in to_json(same) else same == made.data
        is_whole = is_fixed(template) or not has_selector(self.maker.spec)
        return found if is_same and is_whole and all(is_fixed(one.data) for one in found) else []

    @cached_property
    def _sure(self) -> Expansion:
        if self._sure_unknown == self._unknown:
            return self._shown
        providers = [one._replace(shown=one.sure) for one in self._providers]
        return self._expand(self.maker.sure.item.mapping_at("spec"), providers, self._sure_unknown)

    @cached_property
    def _sure_data(self) -> dict[object, Map]:
        return {one.origin: one.data for one in self._sure.made}

    @cached_property
    def _written(self) -> Expansion:
        """This fills in the inputs before the variables, and the cluster does the reverse.

        So a text with a `$` may only be passed on as it is.
        """
        raw = self.maker.raw
        providers = [
            one if one.may_be_copied else one._replace(problem="cannot be copied")
            for one in self._providers
        ]
        placeholders = Placeholders(lambda text: "$" in text, may_be_quoted=False)
        return expand(raw.mapping_at("spec"), self._context(providers), placeholders)

    def _expand(self, spec: Map, providers: list[Provider], unknown: frozenset[str]) -> Expansion:
        def is_unknown(text: str) -> bool:
            return has_ciphertext(text) or not unknown.isdisjoint(names_in(text))

        return expand(spec, self._context(providers), Placeholders(is_unknown))

    def _context(self, providers: list[Provider]) -> SetContext:
        item, caches = self.maker.item, self.maker.kustomization.path_build.builds.options.caches
        return SetContext(item.name, item.namespace, providers, caches.table("parsed templates"))

    def _as_seen_here(self, provider: Provider) -> Provider:
        """Hide the values of a provider that have unknown variables of another Kustomization.

        The ResourceSet's own Kustomization may have a different variable of the same name.
        """
        unknown = provider.shown.unknown
        if provider.owner == self.maker.kustomization.id or not unknown:
            return provider
        reason = f"its input provider {provider.name} has a variable that is not known"

        def hidden(value: Data) -> Data:
            if isinstance(value, dict) and unknown.isdisjoint(names_in(" ".join(value))):
                return {key: hidden(item) for key, item in value.items()}
            return value if unknown.isdisjoint(names_in(to_json(value))) else UnknownText(reason)

        sure = Values(hidden(provider.sure.data), provider.sure.unknown - unknown)
        return provider._replace(shown=Values(hidden(provider.shown.data)), sure=sure)

    def _as_applied(self, data: Map, maker: Item) -> Item:
        """Add the operator's labels and the ResourceSet's `commonMetadata` to an object."""
        common = maker.mapping_at("spec", "commonMetadata")
        prefix = f"resourceset.{OPERATOR_GROUP}"
        labels = {f"{prefix}/name": maker.name, f"{prefix}/namespace": maker.namespace}
        for field, own in (("labels", labels), ("annotations", {})):
            parts = get(data, ("metadata", field)), own, common.get(field)
            merged = {k: v for part in parts if isinstance(part, dict) for k, v in part.items()}
            data = with_metadata(data, field, merged)
        return Item(data)
