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
        """In the order in which they apply."""

    @abstractmethod
    def restore(self, releases: list[Release], catalog: Catalog) -> None:
        """Give each release what earlier runs left for it."""

    @abstractmethod
    def with_generated(self, releases: list[Release], made: list[Release]) -> list[Release]:
        """Add the releases that this run's specs made to the package."""

    # Writing

    def obstacle(self, builder: StackBuilder) -> LaterChange | None:
        """What keeps this release's references from going inline, if anything does."""
        return None

    def add_holder(self, holder: Item, release: Item) -> None:
        self.package.add(holder)

    def still_named(self, config_maps: list[Item]) -> set[Item]:
        """Those of these generated ConfigMaps that must not be dropped."""
        return set(config_maps)

    def keep(self, builder: StackBuilder, plan: Plan) -> None:
        """Note what a later run must know of a release that has just been inlaid."""

    def finish(self, dropped: list[Item]) -> None:
        """Called once, after every release has been written."""
