"""Write each release's plan into the package, and then drop or settle the objects it used."""

from __future__ import annotations

from functools import cached_property

from helm_inlay.engine.plan.holders import WATCH, name_taken
from helm_inlay.engine.plan.plan import Plan
from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.release import Release, with_fields
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.krm.item import NEEDS_HASH, SHIELDED, Item, with_metadata, without_annotations
from helm_inlay.model.data import Map, same, strings
from helm_inlay.model.dollars import SUBSTITUTE, breaks_substitution


class Output:
    def __init__(self, catalog: Catalog, releases: list[Release]) -> None:
        self.catalog = catalog
        self.package = catalog.package
        self.in_place = catalog.host.in_place
        self._unplanned = dict.fromkeys(releases)
        self._referents: dict[Item, None] = {}

    def write(self, release: Release, stack: Stack) -> Plan:
        item = release.item
        rest = with_fields(release.data, {})
        plan = Plan(Item(rest), rest, stack, lambda secret: secret in self._shared_secrets)
        data = with_fields(release.data, {"values": plan.values, "valuesFrom": plan.values_from})
        if plan.shields:
            data = with_metadata(
                data, "annotations", {**Item(data).annotations, SUBSTITUTE: "disabled"}
            )
        if not same(data, item.data):
            item.replace(data)
        self._write_holders(release, plan)
        self._referents.update(dict.fromkeys(plan.referents))
        del self._unplanned[release]
        return plan

    def finish(self) -> list[Item]:
        """Returns the ConfigMaps that were dropped."""
        for item in self._referents:
            self._settle(item)
        read = [item for item in self.catalog.consumed if not item.dropped]
        generated = [item for item in read if item.kind == "ConfigMap" and item.needs_hash]
        needed = self._named_elsewhere(generated)
        for item in generated:
            item.dropped = item not in needed
        for item in read:
            if not item.dropped and item not in self._referents and _holds_template(item):
                item.annotate({SUBSTITUTE: "disabled", SHIELDED: "true"})
        return [item for item in generated if item.dropped]

    def _settle(self, item: Item) -> None:
        """Have Flux watch an object that a release still names, as its name no longer changes."""
        if not self.in_place and not item.is_encrypted:
            item.replace(with_metadata(item.data, "labels", {**item.labels, **WATCH}))
        if item.needs_hash:
            item.replace(without_annotations(item.data, NEEDS_HASH))

    @cached_property
    def _shared_secrets(self) -> set[Item]:
        from helm_inlay.engine.plan.usage import named_elsewhere

        secrets = [item for item in self.package.of_kind("Secret", "") if item.needs_hash]
        return named_elsewhere(secrets, self.package)

    def _named_elsewhere(self, config_maps: list[Item]) -> set[Item]:
        if not config_maps:
            return set()
        from helm_inlay.engine.plan.usage import named_elsewhere

        named = named_elsewhere(config_maps, self.package)
        for item in (release.item for release in self._unplanned):
            spec = item.data.get("spec")
            refs = spec.get("valuesFrom") if isinstance(spec, dict) else None
            for ref in refs if isinstance(refs, list) else ():
                if isinstance(ref, dict):
                    named.update(
                        self.package.named("ConfigMap", "", str(ref.get("name")), item.namespace)
                    )
        return named

    def _write_holders(self, release: Release, plan: Plan) -> None:
        earlier = {(item.kind, item.name): item for item in release.holders}
        for key, item in earlier.items():
            item.dropped = key not in plan.holders.objects
        for key, data in plan.holders.objects.items():
            if key in earlier:
                earlier[key].take_over(data)
            else:
                self._add_holder(data, release.item)

    def _add_holder(self, data: Map, release: Item) -> None:
        holder = Item(data)
        directory_of = self.catalog.host.directory_of
        for other in self.package.named(holder.kind, "", holder.name, holder.namespace):
            if other.id == holder.id and directory_of(other) == directory_of(release):
                raise name_taken(other.label)
        if self.in_place:  # in the release's own file, so that whatever deploys that deploys this
            holder.place_in(release.path, release)
        self.package.add(holder)


def _holds_template(item: Item) -> bool:
    """Whether a source that goes on to the cluster would fail Flux's substitution."""
    if (item.text and "${{" not in item.text) or item.is_local_config or item.is_encrypted:
        return False
    is_source = item.kind != "HelmRelease" and item.is_substituted
    return is_source and any(map(breaks_substitution, strings(item.data)))
