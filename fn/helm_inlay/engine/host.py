"""A host adapts the engine to the program that runs it, which is kustomize or kpt."""

from __future__ import annotations

from abc import abstractmethod

from helm_inlay.engine.host_inputs import HostInputs
from helm_inlay.engine.options import Options
from helm_inlay.engine.plan.later_change import LaterChange
from helm_inlay.engine.plan.plan import Plan
from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.release import Release
from helm_inlay.engine.specs.collect import Spec
from helm_inlay.engine.stack.builder import StackBuilder
from helm_inlay.krm.item import Item
from helm_inlay.model.target_cluster import TargetCluster


class Host(HostInputs):
    """A host gives a run its specs and what earlier runs left, and takes in what the run writes.

    `kustomize/` and `kpt/` each have a subclass.
    """

    def __init__(self, items: list[Item], top: str, options: Options) -> None:
        super().__init__(items, top, options)
        self.notes: list[tuple[Item, str]] = []  # Each is a message about one release.

    # Before the run

    @abstractmethod
    def specs(self) -> list[Spec]:
        """Return the run's specs, in the order in which they apply."""

    @abstractmethod
    def restore(self, releases: list[Release], catalog: Catalog) -> None:
        """Give each release what earlier runs left for it."""

    @abstractmethod
    def with_generated(self, releases: list[Release], made: list[Release]) -> list[Release]:
        """Add the releases that this run's specs made to the package."""

    # Writing

    def later_change(self, builder: StackBuilder) -> LaterChange | None:
        """Tell whether a later step of the host may change this release's references."""
        return None

    def substituting_clusters(self) -> list[TargetCluster]:
        """List the clusters that get this output, if Flux's substitution is sure to come next."""
        return []

    def add_holder(self, holder: Item, release: Item) -> None:
        self.package.add(holder)

    def still_named(self, config_maps: list[Item]) -> set[Item]:
        """Return those of these generated ConfigMaps that something else still needs."""
        return set(config_maps)

    def keep(self, builder: StackBuilder, plan: Plan) -> None:
        """Record what a later run must know about a release that has just been inlined."""

    def finish(self, dropped: list[Item]) -> None:
        """The engine calls this once, after every release has been written."""
