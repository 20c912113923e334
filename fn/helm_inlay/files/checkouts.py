"""This module leads from a path on disk back to the checkout that the path belongs to.

The engine knows files only by their paths on disk. Such a path lies in a work tree, or in a copy
of a checkout: that of an old revision, or that of a sparse work tree with its missing files.
"""

from __future__ import annotations

import os

from helm_inlay.files.checkout import Checkout
from helm_inlay.files.paths import is_within, join
from helm_inlay.files.root import root_of, work_tree_of
from helm_inlay.model.caches import Caches


class Checkouts:
    """This object holds the work trees that one command has opened, and their copies."""

    def __init__(self) -> None:
        self._work_trees: dict[str, Checkout] = {}
        self._copies: dict[str, Checkout] = {}

    @staticmethod
    def of(caches: Caches) -> Checkouts:
        return caches.table("checkouts").answer(None, Checkouts)

    def open(self, root: str) -> Checkout:
        """List the files of a work tree as they are now."""
        checkout = Checkout.of_work_tree(root, self._copies)
        self._work_trees[checkout.root] = checkout
        return checkout

    def find_directory(self, directory: str) -> tuple[Checkout | None, str]:
        """Return the directory's checkout and its path there. Outside Git there is no checkout."""
        for copy, checkout in list(self._copies.items()):
            if is_within(directory, copy):
                return checkout, os.path.relpath(directory, copy)
        if not (work_tree := work_tree_of(directory)):
            return None, ""
        root = root_of(directory)
        if not is_within(directory, root) or not work_tree_of(root):
            root = work_tree
        return self._work_trees.get(root) or self.open(root), os.path.relpath(directory, root)

    def find_file(self, file: str) -> tuple[Checkout | None, str]:
        """Return the file's checkout and its path there. Outside Git there is no checkout."""
        checkout, folder = self.find_directory(os.path.dirname(file))
        return checkout, join(folder or ".", os.path.basename(file))

    def in_work_tree(self, path: str) -> str:
        """Turn a path in a copy into the same path in the user's work tree."""
        checkout, place = self.find_directory(path)
        return os.path.normpath(os.path.join(checkout.root, place)) if checkout else path

    def is_ignored(self, file: str) -> bool:
        """Whether the work tree has this file, but Git would not commit it."""
        checkout, path = self.find_file(file)
        if not checkout or path in checkout.files or path in checkout.work_tree.files:
            return False
        return os.path.isfile(os.path.join(checkout.root, path))

    def is_encrypted(self, file: str) -> bool:
        """Whether a filter such as git-crypt keeps the file's content out of Git."""
        checkout, path = self.find_file(file)
        return bool(checkout and path in checkout.files and checkout.is_encrypted(path))
