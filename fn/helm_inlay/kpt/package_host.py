"""This module finds where the items that kpt passes us lie on disk."""

from __future__ import annotations

import os
from functools import cached_property

from helm_inlay.engine.host import Host
from helm_inlay.engine.options import Options
from helm_inlay.engine.origins import Origins
from helm_inlay.files.root import ROOT_VARIABLE
from helm_inlay.kpt.file_names import RECORD_ENDING, RELEASE_ENDING, SECRET_ENDING
from helm_inlay.krm.item import FUNCTION, INTERNAL, PACKAGE_PATH, Item
from helm_inlay.model.data import Data
from helm_inlay.model.spec import GROUP
from helm_inlay.sources import lock


class PackageHost(Host):
    """This part of the kpt host knows each item's file and package. `KptHost` adds the rest.

    `kpt fn render` tells us each item's package in an annotation. `kpt fn eval` and
    `kustomize fn run` give only relative paths, so the package must be found from those.
    """

    def __init__(self, items: list[Item], config: Item | None, cwd: str, options: Options) -> None:
        super().__init__(items, cwd, options)
        self.cwd = cwd
        self.kptfiles = self.package.of_kind("Kptfile", "kpt.dev")
        self._nested = {os.path.dirname(kptfile.path) for kptfile in self.kptfiles}
        # Without kpt's absolute paths, the package is the directory that holds the items' files.
        annotations = (items[0] if items else config or Item({})).annotations
        must_find = INTERNAL + "id" in annotations and PACKAGE_PATH not in annotations
        self._given_paths = _stored_paths(items) if must_find else set()
        self._is_kpt = bool(self.kptfiles) or INTERNAL + "seqindent" in annotations
        named_root = os.environ.get(ROOT_VARIABLE)
        if named_root and self._given_paths and not self._holds_items(self.cwd):
            self.cwd = os.path.abspath(named_root)
        anchors = [config] if config and config.path and not self.kptfiles else self.kptfiles
        self.top = min((self.directory_of(item) for item in anchors), key=len, default=self.cwd)
        # The step's selectors have hidden the Kptfile.
        if PACKAGE_PATH in annotations and not anchors:
            self.top = min(
                filter(None, map(self.annotated_package, items)), key=len, default=self.top
            )
        self._step_configs: set[Item] = set()
        self._package_at: dict[str, str] = {}

    @cached_property
    def origins(self) -> Origins:
        from helm_inlay.kpt.origins import FileOrigins

        return FileOrigins(self.file_of, lambda: self.root_of(self.top))

    def annotated_package(self, item: Item) -> str:
        """Return the directory of an item's package, which only `kpt fn render` tells us."""
        return str(item.annotations.get(PACKAGE_PATH) or "")

    def directory_of(self, item: Item) -> str:
        """Return the directory of the package that an item belongs to."""
        if package := self.annotated_package(item):
            return package
        folder = os.path.dirname(item.path)
        if FUNCTION in item.annotations and not self._is_kpt:
            # `kustomize fn run` gives a function its own directory, or the one above `functions`.
            folder = os.path.dirname(folder) if os.path.basename(folder) == "functions" else folder
        else:
            while folder.strip("/") and folder not in self._nested:
                folder = os.path.dirname(folder)
        inside = not os.path.isabs(folder) and not folder.startswith("..")
        return os.path.normpath(os.path.join(self.cwd, folder if inside else ""))

    def file_of(self, item: Item) -> str:
        """Return the absolute path of an item's file."""
        return os.path.join(self.annotated_package(item) or self.cwd, item.path)

    def folder_of(self, item: Item) -> str:
        return os.path.dirname(self.file_of(item))

    def written_in(self, item: Item) -> str:
        # A step's config must mean the same in a parent's run as in its own, where it is no item.
        if item in self._step_configs:
            return ""
        folder = os.path.normpath(self.folder_of(item))
        self._package_at[folder] = self.directory_of(item)
        return folder

    def root_of(self, directory: str) -> str:
        return super().root_of(self._package_at.get(directory, directory))

    def is_gone(self, package: str) -> bool:
        """Say whether a directory that was a parent package has lost its Kptfile."""
        is_seen = any(os.path.exists(self.file_of(kptfile)) for kptfile in self.kptfiles)
        return is_seen and not os.path.exists(os.path.join(package, "Kptfile"))

    def require_ignored(self, path: str, beside: Item) -> None:
        """Refuse to put a secret into a file of an item's package that Git would commit."""
        from helm_inlay.kpt.git_ignored import require_ignored

        folder, package = self.folder_of(beside), self.directory_of(beside)
        is_visible = self.can_see(package) and os.path.isdir(folder)
        file = os.path.join(folder, os.path.basename(path))
        require_ignored(file, path, self.root_of(package), is_visible=is_visible)

    def can_see(self, directory: str) -> bool:
        if self._given_paths:
            return self._holds_items(self.cwd)
        return super().can_see(directory)

    def _holds_items(self, directory: str) -> bool:
        return all(os.path.exists(os.path.join(directory, path)) for path in self._given_paths)

    def locks(self, directory: str, release: Item | None) -> tuple[str, list[tuple[str, Data]]]:
        items = self.package.of_kind(lock.KIND, GROUP)
        items.sort(key=lambda item: -len(self.directory_of(item)))
        found = [(item.path or item.label, item.data) for item in items]
        if not items and self.can_see(self.top) and (on_disk := lock.read_lock(self.top)):
            found.append(on_disk)
        return self.top, found


def _stored_paths(items: list[Item]) -> set[str]:
    """Return the items' files, except those that an earlier function may not have written yet."""
    stored = {
        item.path
        for item in items
        if not item.path.endswith(
            (RECORD_ENDING, RELEASE_ENDING, SECRET_ENDING, f"{item.kind.lower()}_{item.name}.yaml")
        )
    }
    return stored or {item.path for item in items}
