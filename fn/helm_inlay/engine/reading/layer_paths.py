"""A layer's relative path may start in more than one directory. This module finds its files."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.files.confined import OutsideRootError
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.sources.source import SourceFile


class PathStart:
    """This holds the directories in which a layer's relative path may start.

    `directory` is the one that lists the function, and `beside()` gives the one whose file has the
    path in it. The path may start in either, but it is an error if they give different files,
    unless the path `is_from_base()`: a base means its own file, whatever an overlay has. If neither
    has the file, the overlays in `outer` are tried.
    """

    def __init__(
        self,
        directory: str,
        beside: Callable[[], str] = str,
        outer: Sequence[str] = (),
        is_from_base: Callable[[], bool] = bool,
    ) -> None:
        self.directory = directory
        self.beside = beside
        self.outer = outer
        self.is_from_base = is_from_base

    def files(self, pattern: str, catalog: Catalog) -> list[SourceFile]:
        beside = "" if pattern.startswith("/") else self.beside()
        if beside in ("", self.directory) and not self.outer:
            return catalog.files(self.directory, pattern)
        near, far = (_existing(start, pattern, catalog) for start in (beside, self.directory))
        if near and far and near != far and not self.is_from_base():
            one, other = near[0].label, next((f for f in far if f not in near), far[0]).label
            raise InlayError(
                f"{pattern} could mean {one} or {other}",
                remedy=f"write it from the root, as in /{one}",
                public=True,
            )
        found = (_existing(start, pattern, catalog) for start in self.outer)
        if files := near or far or next((files for files in found if files), []):
            return files
        try:
            is_visible = beside and catalog.host.can_see(beside)
            return catalog.files(beside if is_visible else self.directory, pattern)
        # From there the path leaves the root, so it was meant to start in `directory`.
        except OutsideRootError:
            return catalog.files(self.directory, pattern)


def _existing(directory: str, pattern: str, catalog: Catalog) -> list[SourceFile]:
    if not directory or not catalog.host.can_see(directory):
        return []
    try:
        files = catalog.files(directory, pattern)
    except (AbsentError, OutsideRootError):
        return []
    return [file for file in files if catalog.host.tree(directory).has(file.label)]
