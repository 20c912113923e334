"""What the engine needs of the program that runs it. `hosts/` has one class for each."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from functools import cached_property

from helm_inlay.engine.reading.policy import ReadPolicy
from helm_inlay.files.confined import ConfinedFiles
from helm_inlay.files.root import root_of
from helm_inlay.krm.item import Item
from helm_inlay.krm.package import Package
from helm_inlay.model.caches import Caches
from helm_inlay.model.data import Data, KeyPath, Map
from helm_inlay.model.errors import InlayError
from helm_inlay.model.location import NOWHERE, Location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from helm_inlay.engine.plan.later_change import LaterChange
    from helm_inlay.engine.plan.plan import Plan
    from helm_inlay.engine.reading.catalog import Catalog
    from helm_inlay.engine.release import Release
    from helm_inlay.engine.specs.collect import Spec
    from helm_inlay.engine.stack.builder import StackBuilder


class Options:
    """What a command adds to its runs. The function has only `may_fork`, as it owns its process."""

    def __init__(
        self,
        variables: Map | None = None,
        *,
        locking: bool = False,
        allow_exec: bool = False,
        reads: ReadPolicy | None = None,
        may_fork: bool = False,
    ) -> None:
        self.variables = variables or {}
        self.reads = reads or ReadPolicy()
        self.locking = locking
        self.allow_exec = allow_exec
        self.may_fork = may_fork
        self.caches = Caches()  # All the runs of a command share these.

    def with_reads(self, reads: ReadPolicy) -> Options:
        other = Options()
        vars(other).update(vars(self), reads=reads)
        return other


class Origins:
    """Where things were written. Each answer is `file:line`, or empty where that is not sure."""

    def locate(self, item: Item, path: KeyPath) -> Location:
        return NOWHERE

    def setters(self, item: Item, path: KeyPath, value: Data) -> list[tuple[Location, Data]]:
        """Each place that set this field, with what it set. The last one gave `value`."""
        where = self.locate(item, path)
        return [(where, value)] if where else []

    def locate_text(self, item: Item, key: str, line: int) -> Location:
        """A line of the text that a ConfigMap has at `key`."""
        return NOWHERE


class Host(ABC):
    """`top` is the directory of the kustomization or package that the run is for."""

    def __init__(self, items: list[Item], top: str, options: Options) -> None:
        self.package = Package(items)
        self.top = top
        self.options = options
        self.notes: list[tuple[Item, str]] = []  # what it has to say of a release
        self._trees: dict[str, ConfinedFiles] = {}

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

    # Places

    @cached_property
    def origins(self) -> Origins:
        return Origins()

    def directory_of(self, item: Item) -> str:
        """The kustomization or package that an item belongs to."""
        return self.top

    def folder_of(self, item: Item) -> str:
        """The directory that decides which specs reach an item."""
        return self.top

    def written_in(self, item: Item) -> str:
        """The directory of an item's own file, if that is known."""
        return ""

    def root_of(self, directory: str) -> str:
        return root_of(directory)

    def can_see(self, directory: str) -> bool:
        return os.path.isdir(directory) and bool(os.listdir(directory))

    def tree(self, directory: str) -> ConfinedFiles:
        if directory not in self._trees:
            if not self.can_see(directory):
                raise InlayError(
                    "the package's files are not visible",
                    remedy="mount the package at /pkg, use `exec` (for `kpt fn eval` and "
                    "`kustomize fn run`, from the package's directory), or keep the values in a "
                    "HelmValues or a local-config ConfigMap",
                    public=True,
                )
            self._trees[directory] = self.options.reads.tree(self.root_of(directory), directory)
        return self._trees[directory]

    @abstractmethod
    def locks(self, directory: str, release: Item | None) -> tuple[str, list[tuple[str, Data]]]:
        """Where the lock of a run in `directory` belongs, and each one that counts, by name.

        Among them the later wins.
        """

    # Objects

    def referent(self, ref: Map, release: Item) -> Item | None:
        """The object of the package that a `valuesFrom` entry names."""
        item = self.package.find(ref["kind"], "", ref["name"], release.namespace, release)
        return None if item and item.kind == "Secret" and item.is_local_config else item

    def require_items(self) -> None:  # noqa: B027
        """Refuse to call an object absent when the host has merely not shown it."""

    # Writing

    def obstacle(self, builder: StackBuilder) -> LaterChange | None:
        """What keeps this release's references from going inline, if anything does."""
        return None

    def name_for(self, item: Item, release: Item) -> str:
        """The name by which `release` is to refer to an object that stays."""
        return item.name

    def add_holder(self, holder: Item, release: Item) -> None:
        self.package.add(holder)

    def still_named(self, config_maps: list[Item]) -> set[Item]:
        """Those of these generated ConfigMaps that must not be dropped."""
        return set(config_maps)

    def keep(self, builder: StackBuilder, plan: Plan) -> None:  # noqa: B027
        """Note what a later run must know of a release that has just been inlaid."""

    def finish(self, dropped: list[Item]) -> None:  # noqa: B027
        """Called once, after every release has been written."""
