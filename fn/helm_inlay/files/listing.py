"""A listing is a view of files whose names are all known beforehand, as an archive's are."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property

from helm_inlay.files.file_view import Files


class Listing(Files):
    """A listing holds the paths of the files and directories, and a subclass reads the content.

    `directories` may name empty ones, because Flux's archives keep those.
    """

    def __init__(self, paths: set[str], directories: Iterable[str]) -> None:
        self.paths = paths
        self.directories = {".", *directories}
        self.directories |= parents_of([*paths, *self.directories])

    def is_file(self, path: str) -> bool:
        return path in self.paths

    def is_dir(self, path: str) -> bool:
        return path in self.directories

    def names_in(self, directory: str) -> list[str]:
        return sorted(self._children.get(directory, ()))

    def below(self, directory: str) -> list[str]:
        """The files at any depth, sorted."""
        if directory == ".":
            return list(self._sorted)
        # "0" is the character after the slash.
        start, end = (bisect_left(self._sorted, directory + mark) for mark in "/0")
        return self._sorted[start:end]

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.paths)

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {}
        for path in (self.paths | self.directories) - {"."}:
            parent, _, name = path.rpartition("/")
            children.setdefault(parent or ".", []).append(name)
        return children


def parents_of(paths: Iterable[str]) -> set[str]:
    """Return every directory that holds one of the paths at any depth, except the root."""
    parents: set[str] = set()
    for path in paths:
        parent = path.rpartition("/")[0]
        while parent and parent not in parents:
            parents.add(parent)
            parent = parent.rpartition("/")[0]
    return parents
