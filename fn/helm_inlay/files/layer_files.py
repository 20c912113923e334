"""Under our commands, layers read the files on disk as Git sees them.

A layer gets the content that Git stores, as kustomize does. The exception is a file behind a Git
filter. For that it gets what the filter gives, which is a secret unless the filter is Git LFS.
"""

from __future__ import annotations

import os
from contextlib import suppress

from helm_inlay.files.checkouts import Checkouts
from helm_inlay.files.confined import ConfinedFiles, text_of
from helm_inlay.files.paths import reaches
from helm_inlay.model.errors import AbsentError, InlayError


class LayerFiles(ConfinedFiles):
    """These are the files below a root, which may lie in a work tree or in a copy of a checkout.

    A copy lacks the files that Git ignores, so those are taken from the work tree.
    """

    def __init__(self, root: str, base: str, checkouts: Checkouts) -> None:
        super().__init__(root, base)
        self._checkouts = checkouts
        self._work_tree = ConfinedFiles(
            checkouts.in_work_tree(self.root), checkouts.in_work_tree(self.base)
        )
        self._ignored: set[str] = set()

    def match(self, pattern: str) -> list[str]:
        self._require_submodules(pattern)
        ignored = set()
        if self._work_tree.root != self.root:
            with suppress(AbsentError):
                names = self._work_tree.match(pattern)
                ignored = {
                    name for name in names if self._checkouts.is_ignored(f"{self.root}/{name}")
                }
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
        checkout, path = self._checkouts.find_file(f"{self.root}/{name}")
        if not checkout or path not in checkout.files:
            return super().read(name)
        return text_of(checkout.unfiltered(path), name)

    def is_secret(self, name: str) -> bool:
        return self._checkouts.is_encrypted(f"{self.root}/{name}")

    def _require_submodules(self, pattern: str) -> None:
        """The files of a submodule that is not checked out are unknown, and not absent."""
        checkout, start = self._checkouts.find_directory(
            self.root if pattern.startswith("/") else self.base
        )
        for submodule, is_checked_out in checkout.submodules.items() if checkout else ():
            if not is_checked_out and reaches(os.path.normpath(f"{start}/{pattern}"), submodule):
                raise InlayError(
                    f"the submodule {submodule} is not checked out",
                    remedy="run `git submodule update --init --recursive`",
                    public=True,
                )
