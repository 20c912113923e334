"""The plan writer puts each release's plan into the package, and tidies up afterwards."""

from __future__ import annotations

from helm_inlay.engine.host import Host
from helm_inlay.engine.plan.holders import name_taken
from helm_inlay.engine.plan.plan import Plan
from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.release import Release, with_fields
from helm_inlay.engine.stack.builder import StackBuilder
from helm_inlay.krm.item import SHIELDED, Item, with_metadata
from helm_inlay.model.data import get, same, strings
from helm_inlay.model.dollars import SUBSTITUTE, breaks_substitution
from helm_inlay.model.typed_fields import listed


class PlanWriter:
    """One writer serves a whole run, so that it knows which objects are still needed."""

    def __init__(self, host: Host, catalog: Catalog, releases: list[Release]) -> None:
        self.catalog = catalog
        self.host = host
        self.package = catalog.package
        self._unplanned = dict.fromkeys(releases)
        self._referents: set[Item] = set()

    def write(self, builder: StackBuilder) -> Plan:
        release = builder.release
        rest, host = with_fields(release.data, {}), self.host
        plan = Plan(builder, rest, host.later_change(builder), host.substituting_clusters())
        data = with_fields(release.data, {"values": plan.values, "valuesFrom": plan.values_from})
        if plan.shields:
            data = with_metadata(
                data, "annotations", {**Item(data).annotations, SUBSTITUTE: "disabled"}
            )
        if not same(data, release.item.data):
            release.item.replace(data)
        self._write_holders(release, plan)
        self._referents.update(plan.referents)
        del self._unplanned[release]
        return plan

    def finish(self) -> list[Item]:
        """Drop the generated ConfigMaps that nothing names any more, and return them.

        A source that stays and holds a `${{ }}` is annotated so that Flux does not substitute in
        it.
        """
        read = [i for i in self.catalog.consumed if not i.dropped and i not in self._referents]
        generated = [item for item in read if item.kind == "ConfigMap" and item.needs_hash]
        if generated:
            needed = self.host.still_named(generated) | self._named_by_other_releases()
            for item in generated:
                item.dropped = item not in needed
        for item in read:
            if not item.dropped and _holds_template(item):
                item.annotate({SUBSTITUTE: "disabled", SHIELDED: "true"})
        return [item for item in generated if item.dropped]

    def _named_by_other_releases(self) -> set[Item]:
        named: set[Item] = set()
        for item in (release.item for release in self._unplanned):
            for ref in listed(item.data.get("spec"), "valuesFrom"):
                name = str(get(ref, ("name",)))
                named.update(self.package.named("ConfigMap", "", name, item.namespace))
        return named

    def _write_holders(self, release: Release, plan: Plan) -> None:
        earlier = {(item.kind, item.name): item for item in release.earlier_run.holders}
        for key, item in earlier.items():
            item.dropped = key not in plan.holders.objects
        for key, data in plan.holders.objects.items():
            if key in earlier:
                earlier[key].take_over(data)
            else:
                self._add_holder(Item(data), release.item)

    def _add_holder(self, holder: Item, release: Item) -> None:
        directory_of = self.host.directory_of
        for other in self.package.named(holder.kind, "", holder.name, holder.namespace):
            if other.id == holder.id and directory_of(other) == directory_of(release):
                raise name_taken(other.label)
        self.host.add_holder(holder, release)


def _holds_template(item: Item) -> bool:
    """Tell whether a source that goes on to the cluster would fail Flux's substitution."""
    if (item.text and "${{" not in item.text) or item.is_local_config or item.is_encrypted:
        return False
    is_source = item.kind != "HelmRelease" and item.is_substituted
    return is_source and any(map(breaks_substitution, strings(item.data)))
