"""A host's inputs are the objects, files and locks that a run may read."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from functools import cached_property

from helm_inlay.engine.options import Options
from helm_inlay.engine.origins import Origins
from helm_inlay.files.confined import ConfinedFiles
from helm_inlay.files.root import root_of
from helm_inlay.krm.item import Item
from helm_inlay.krm.package import Package
from helm_inlay.model.data import Data, Map
from helm_inlay.model.errors import InlayError


class HostInputs(ABC):
    """This is the half of a `Host` that specs and layers read from.

    `top` is the directory of the kustomization or kpt package that the run is for.
    """

    def __init__(self, items: list[Item], top: str, options: Options) -> None:
        self.package = Package(items)
        self.top = top
        self.options = options
        self._trees: dict[str, ConfinedFiles] = {}

    # Places

    @cached_property
    def origins(self) -> Origins:
        return Origins()

    def directory_of(self, item: Item) -> str:
        """Return the directory of the kustomization or package that an item belongs to."""
        return self.top

    def folder_of(self, item: Item) -> str:
        """Return the directory that decides which specs apply to an item."""
        return self.top

    def written_in(self, item: Item) -> str:
        """Return the directory of an item's own file, or nothing if that is not known."""
        return ""

    def is_from_base(self, release: Item, file: str, directory: str) -> bool:
        """Say whether only a base of `directory` names this file, in the release's own manifest."""
        return False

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
        """Find the locks for a run in `directory`.

        Returns the directory in which a new lock is to be written, and the name and content of each
        lock that applies. A later lock overrides an earlier one.
        """

    # Objects

    def referent(self, ref: Map, release: Item) -> Item | None:
        """Find the object of the package that a `valuesFrom` entry names."""
        item = self.package.find(ref["kind"], "", ref["name"], release.namespace, release)
        return None if item and item.kind == "Secret" and item.is_local_config else item

    def require_items(self) -> None:  # noqa: B027
        """Raise if the host has not shown us its objects, so that none is taken for absent."""

    def name_for(self, item: Item, release: Item) -> str:
        """Return the name that `release` must use for an object that stays by reference."""
        return item.name
