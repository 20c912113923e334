"""The files of a directory that is built by itself, as kustomize would, and not for a cluster."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property

from helm_inlay.engine.host import ROOT_VARIABLE, root_of
from helm_inlay.fleet.builds import Builds
from helm_inlay.fleet.files.checkout import Checkout
from helm_inlay.fleet.files.served import Served
from helm_inlay.fleet.recipe import Recipe
from helm_inlay.fleet.views.caution import Cautious, is_ignored
from helm_inlay.hosts.files import Disk
from helm_inlay.hosts.kustomize.inputs import Inputs, join
from helm_inlay.model.errors import InlayError


class Workspace(Disk):
    """A kustomization may name any file below the root. A scan sees those that Flux would."""

    def __init__(self, root: str, directory: str, check: Callable[[str], None]) -> None:
        super().__init__(root)
        self._directory = directory
        self._check = check

    def read(self, path: str) -> bytes:
        self._check(os.path.join(self.root, self.origin(path)))
        return super().read(path)

    def names_in(self, directory: str) -> list[str]:
        start, served = self._served
        self.gaps = served.gaps if start == "." else ()
        return served.names_in(os.path.relpath(directory, start))

    @cached_property
    def _served(self) -> tuple[str, Served]:
        served = Served(Checkout.of_work_tree(self.root), "GitRepository", None)
        if served.is_dir(self._directory):
            return ".", served
        # Git ignores the whole directory, but it was asked for by name.
        checkout = Checkout.of_work_tree(join(self.root, self._directory))
        return self._directory, Served(checkout, "GitRepository", None)


def recipe_alone(directory: str, builds: Builds, root: str = "") -> Recipe:
    directory = os.path.realpath(directory)
    named = root or root_of(directory)
    is_repository = bool(root or os.environ.get(ROOT_VARIABLE)) or os.path.lexists(f"{named}/.git")
    root = named if is_repository else _holding_all_inputs(directory)
    place = os.path.relpath(directory, root)
    if place.partition("/")[0] == "..":
        raise InlayError(f"this is outside {ROOT_VARIABLE}", directory)
    reads = builds.options.reads
    if isinstance(reads, Cautious) and is_ignored(directory):
        reads.trust(directory)
    files = Workspace(root, place, reads.check_file)
    files.is_repository = is_repository
    return Recipe(Inputs(files, builds.driver.configs), place, None, builds)


def _holding_all_inputs(directory: str) -> str:
    """Outside a repository, the root is as far up as the kustomizations name something."""
    inputs, place = Inputs(Disk("/")), directory.lstrip("/") or "."
    if not inputs.kustomization_in(place):
        return directory
    top = inputs.node(place)
    folders = [*(node.directory for node in top.nodes), *map(os.path.dirname, top.all_paths)]
    return os.path.commonpath([f"/{folder}" for folder in folders])
