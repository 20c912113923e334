"""The files on disk that layers read under our commands, seen as Git sees them.

A path on disk lies in a work tree, or in a copy of a checkout: that of an old revision, or that
of a sparse work tree with its missing files. Either way a layer gets the content that Git stores,
as kustomize does. The exception is a file behind a filter. For that it gets what the filter gives,
which is a secret unless the filter is Git LFS.
"""

from __future__ import annotations

import os
from contextlib import suppress

from helm_inlay.files.checkout import COPIES, WORK_TREES, Checkout
from helm_inlay.files.confined import ConfinedFiles, text_of
from helm_inlay.files.paths import reaches
from helm_inlay.files.root import root_of, work_tree_of
from helm_inlay.model.errors import AbsentError, InlayError


def checkout_of(directory: str) -> tuple[Checkout | None, str]:
    """The checkout that a directory on disk belongs to, and its path there. None outside Git."""
    for copy, checkout in list(COPIES.items()):
        if f"{directory}/".startswith(f"{copy}/"):
            return checkout, os.path.relpath(directory, copy)
    if not (work_tree := work_tree_of(directory)):
        return None, ""
    root = root_of(directory)
    if not f"{directory}/".startswith(f"{root}/") or not work_tree_of(root):
        root = work_tree
    return WORK_TREES.get(root) or Checkout.of_work_tree(root), os.path.relpath(directory, root)


def locate(file: str) -> tuple[Checkout | None, str]:
    """As `checkout_of`, for a file."""
    checkout, folder = checkout_of(os.path.dirname(file))
    return checkout, os.path.normpath(os.path.join(folder, os.path.basename(file)))


def in_work_tree(path: str) -> str:
    """Where a path on disk is in the user's work tree, if it lies in a copy."""
    checkout, place = checkout_of(path)
    return os.path.normpath(os.path.join(checkout.root, place)) if checkout else path


def is_ignored(file: str) -> bool:
    """Whether it is a file of the work tree that Git would not commit."""
    checkout, path = locate(file)
    if not checkout or path in checkout.files or path in checkout.work_tree.files:
        return False
    return os.path.isfile(os.path.join(checkout.root, path))


def is_encrypted(file: str) -> bool:
    """Whether a filter such as git-crypt keeps its content out of Git."""
    checkout, path = locate(file)
    return bool(checkout and path in checkout.files and checkout.is_encrypted(path))


class LayerFiles(ConfinedFiles):
    """The files below a root. A copy lacks those that Git ignores, so the work tree adds them."""

    def __init__(self, root: str, base: str) -> None:
        super().__init__(root, base)
        self._work_tree = ConfinedFiles(in_work_tree(self.root), in_work_tree(self.base))
        self._ignored: set[str] = set()

    def match(self, pattern: str) -> list[str]:
        self._require_submodules(pattern)
        ignored = set()
        if self._work_tree.root != self.root:
            with suppress(AbsentError):
                names = self._work_tree.match(pattern)
                ignored = {name for name in names if is_ignored(f"{self.root}/{name}")}
        if not ignored:
            return super().match(pattern)
        self._ignored |= ignored
        with suppress(AbsentError):
            return sorted(ignored.union(filter(self.has, super().match(pattern))))
        return sorted(ignored)

    def has(self, name: str) -> bool:
        return name in self._ignored or super().has(name)

    def read(self, name: str) -> str:
        if name in self._ignored:
            return self._work_tree.read(name)
        checkout, path = locate(f"{self.root}/{name}")
        if not checkout or path not in checkout.files:
            return super().read(name)
        return text_of(checkout.unfiltered(path), name)

    def is_secret(self, name: str) -> bool:
        return is_encrypted(f"{self.root}/{name}")

    def _require_submodules(self, pattern: str) -> None:
        """The files of a submodule that is not checked out are not known, and so not absent."""
        checkout, start = checkout_of(self.root if pattern.startswith("/") else self.base)
        for submodule, is_here in checkout.submodules.items() if checkout else ():
            if not is_here and reaches(os.path.normpath(f"{start}/{pattern}"), submodule):
                raise InlayError(
                    f"the submodule {submodule} is not checked out",
                    remedy="run `git submodule update --init --recursive`",
                    public=True,
                )
