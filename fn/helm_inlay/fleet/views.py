"""One release as one cluster gets it. `explain`, `diff` and `check` are made of these."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from helm_inlay.engine.host import Origins
from helm_inlay.engine.run import Stacked, run
from helm_inlay.engine.view.restack import Restacked, Surroundings
from helm_inlay.engine.view.trace import trace
from helm_inlay.fleet.applied import Applied
from helm_inlay.fleet.cluster import Cluster
from helm_inlay.fleet.listing import Listing
from helm_inlay.fleet.objects import MadeObject
from helm_inlay.fleet.own_sources import Key
from helm_inlay.hosts.kustomize.final import FinalHost
from helm_inlay.krm.item import Item
from helm_inlay.model.errors import InlayError, RunError, errors_of
from helm_inlay.model.spec import RELEASE_GROUP
from helm_inlay.model.trace import Trace, Variable


class InPath(Surroundings):
    def __init__(self, cluster: Cluster, applied: Applied, made: MadeObject | None = None) -> None:
        self.cluster = cluster
        self.applied = applied
        self.made = made

    @property
    def origins(self) -> Origins:
        return (self.made or self.applied).origins

    def substituted(self, item: Item) -> tuple[Item, bool]:
        if not self.cluster.name:  # alone, it is not known whether Flux substitutes at all
            return item, not item.is_substituted_by_flux
        result = self.made.shown if self.made else self.applied.variables.apply(item)
        return result.item, not result.unknown

    def substituted_text(self, text: str) -> tuple[str, bool]:
        return self.applied.variables.text(text) if self.cluster.name else (text, False)

    def variables(self, text: str) -> list[Variable]:
        return self.applied.variables.used_in(text)

    def elsewhere(self, kind: str, namespace: str, name: str) -> tuple[Item, Surroundings] | None:
        found = self.cluster.name and self.cluster.find(
            Key(kind, namespace, name), self.applied.realm
        )
        if not found or found.raw.group:
            return None
        made = found if isinstance(found, MadeObject) else None
        return found.raw, InPath(self.cluster, found.applied, made)


class ReleaseView:
    """`manifest` is the HelmRelease with its variables substituted and nothing inlined."""

    def __init__(self, stacked: Stacked, around: InPath) -> None:
        self.stacked = stacked
        self.around = around
        self.applied = around.applied
        self.manifest, _ = around.substituted(Item(stacked.release.data))

    @property
    def cluster(self) -> str:
        """Empty for a directory that is built alone."""
        return " -> ".join(filter(None, (self.around.cluster.name, self.applied.realm)))

    @property
    def id(self) -> str:
        return self.manifest.id

    @cached_property
    def trace(self) -> Trace:
        builder = self.stacked.builder
        assert builder
        try:
            return trace(self.stacked, Restacked(self.stacked, builder, self.around))
        except (InlayError, RunError) as failure:
            errors = [e.at(release=self.id, where=self.locate()) for e in errors_of(failure)]
            raise RunError(e.at(scope=self.cluster) for e in errors) from None

    def locate(self, *path: str | int) -> str:
        """The `file:line` of one of the release's own fields."""
        return self.around.origins.locate(self.stacked.release.item, path)

    def find(self, key: Key) -> Item | None:
        """An object of the release's cluster, with its variables substituted."""
        return self.around.cluster.manifest(key, self.applied.realm)

    def files_of(self, source: Key) -> Listing | None:
        """What a source serves, if it is this repository."""
        return self.around.cluster.source_files(source, self.applied.realm)


def views_of(cluster: Cluster, applied: Applied) -> Iterator[ReleaseView]:
    """Builds the path. A release that cannot be read at all has no `stacked.builder`."""
    try:
        built = applied.built()
        around = InPath(cluster, applied)
        yield from (ReleaseView(stacked, around) for stacked in built.outcome.releases)
        for _, objects, _ in applied.resource_sets():
            for made in (
                o for o in objects if (o.raw.kind, o.raw.group) == ("HelmRelease", RELEASE_GROUP)
            ):
                host = FinalHost(
                    [Item(made.raw.data)], None, applied.recipe.tree, applied.recipe.builds.options
                )
                for stacked in run(host).releases:
                    stacked.plan, stacked.left = None, "a ResourceSet makes the release"
                    yield ReleaseView(stacked, InPath(cluster, applied, made))
    except (InlayError, RunError) as failure:
        raise RunError(applied.in_context(failure)) from None
