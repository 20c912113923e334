"""This prepares the build of a lone directory, as plain kustomize would see it without Flux."""

from __future__ import annotations

import os
from collections.abc import Callable

from helm_inlay.files.checkouts import Checkouts
from helm_inlay.files.confined import real_content
from helm_inlay.files.file_view import Disk
from helm_inlay.files.paths import is_within, join
from helm_inlay.files.root import ROOT_VARIABLE, root_of
from helm_inlay.files.served import ServedFiles
from helm_inlay.fleet.paths.builds import Builds
from helm_inlay.fleet.paths.path_build import PathBuild
from helm_inlay.fleet.paths.read_policy import CautiousPolicy
from helm_inlay.kustomize.model.inputs import Inputs
from helm_inlay.model.errors import InlayError


class Workspace(Disk):
    """A workspace gives the files on disk to a directory that is built alone.

    A kustomization may name any file below the root, and gets the same content as a layer would. A
    directory without a kustomization lists only the files that Flux would get.
    """

    def __init__(
        self, root: str, directory: str, check: Callable[[str], None], checkouts: Checkouts
    ) -> None:
        super().__init__(root)
        self._directory = directory
        self._check = check
        self._checkouts = checkouts
        checkout, _ = self._checkouts.find_directory(self.root)
        self._served: tuple[str, ServedFiles] | None = None
        # A sparse work tree has a copy with the files that are not checked out.
        self._whole = Disk(checkout.on_disk() if checkout and checkout.root == self.root else root)

    def is_file(self, path: str) -> bool:
        return super().is_file(path) or (self._is_sparse and self._whole.is_file(path))

    def is_dir(self, path: str) -> bool:
        return super().is_dir(path) or (self._is_sparse and self._whole.is_dir(path))

    def origin(self, path: str) -> str:
        place = super().origin(path)
        return self._whole.origin(place) if self._is_sparse else place

    def on_disk(self) -> str:
        return self._whole.root if self._whole.is_dir(self._directory) else self.root

    def read(self, path: str) -> bytes:
        self._check(file := os.path.join(self.root, self.origin(path)))
        checkout, place = self._checkouts.find_file(file)
        if checkout and place in checkout.files:
            return real_content(checkout.unfiltered(place), place)
        return super().read(path)

    def names_in(self, directory: str) -> list[str]:
        start, served = self._served = self._served or self._list_served_files()
        self.gaps = served.gaps if start == "." else ()
        return served.names_in(os.path.relpath(directory, start))

    @property
    def _is_sparse(self) -> bool:
        return self._whole.root != self.root

    def _list_served_files(self) -> tuple[str, ServedFiles]:
        checkout, place = self._checkouts.find_directory(self.root)
        if not checkout or place != ".":
            checkout = self._checkouts.open(self.root)
        served = ServedFiles(checkout, "GitRepository", None)
        if served.is_dir(self._directory):
            return ".", served
        # Git ignores the whole directory, but it was asked for by name.
        checkout = self._checkouts.open(join(self.root, self._directory))
        return self._directory, ServedFiles(checkout, "GitRepository", None)


def path_build_alone(directory: str, builds: Builds, root: str = "") -> PathBuild:
    directory = os.path.realpath(directory)
    named = root or root_of(directory)
    is_repository = bool(root or os.environ.get(ROOT_VARIABLE)) or os.path.lexists(f"{named}/.git")
    root = named if is_repository else _holding_all_inputs(directory)
    place = os.path.relpath(directory, root)
    if place.partition("/")[0] == "..":
        raise InlayError(f"this is outside {ROOT_VARIABLE}", directory)
    reads, checkouts = builds.options.reads, Checkouts.of(builds.options.caches)
    if isinstance(reads, CautiousPolicy) and _is_all_ignored(directory, checkouts):
        reads.trust(directory)
    files = Workspace(root, place, reads.check_file, checkouts)
    files.is_repository = is_repository
    return PathBuild(Inputs(files, builds.driver.configs), place, None, builds)


def _is_all_ignored(directory: str, checkouts: Checkouts) -> bool:
    checkout, place = checkouts.find_directory(directory)
    return bool(checkout and not any(is_within(path, place) for path in checkout.files))


def _holding_all_inputs(directory: str) -> str:
    """Outside a repository, the root is the closest directory that holds every input."""
    inputs, place = Inputs(Disk("/")), directory.lstrip("/") or "."
    if not inputs.kustomization_in(place):
        return directory
    top = inputs.node(place)
    folders = [*(node.directory for node in top.nodes), *map(os.path.dirname, top.all_paths)]
    return os.path.commonpath([f"/{folder}" for folder in folders])
