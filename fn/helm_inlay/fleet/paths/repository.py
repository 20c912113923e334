"""A repository is the user's Git repository at one revision, as Flux's sources serve it."""

from __future__ import annotations

import os
from collections.abc import Hashable
from functools import cached_property

from helm_inlay.files.checkout import Checkout
from helm_inlay.files.file_view import Files
from helm_inlay.files.served import ServedFiles
from helm_inlay.files.serving import ServingSettings
from helm_inlay.fleet.paths.builds import Builds
from helm_inlay.fleet.paths.path_build import PathBuild
from helm_inlay.kustomize.model.inputs import Inputs
from helm_inlay.model.data import Map, to_json
from helm_inlay.model.errors import InlayError


class Repository:
    """A repository hands out its files and the builds of its paths, and makes each only once.

    `named_sources` are the Flux sources that the user says are this repository.
    """

    def __init__(self, checkout: Checkout, builds: Builds, named_sources: list[str]) -> None:
        self.checkout = checkout
        self.builds = builds
        self.named_sources = named_sources
        self._served: dict[Hashable, ServedFiles] = {}
        self._inputs: dict[Files, Inputs] = {}
        self._path_builds: dict[Hashable, PathBuild] = {}

    @cached_property
    def files(self) -> ServedFiles:
        """The files that a GitRepository with default settings would serve."""
        return self.served("GitRepository", None)

    def served(self, kind: str, spec: Map | None) -> ServedFiles:
        key = ServingSettings.of(kind, spec)
        if not self.checkout.submodules:
            key = key._replace(submodules=False)
        if key not in self._served:
            self._served[key] = ServedFiles(self.checkout, kind, spec)
        return self._served[key]

    def inputs(self, files: Files) -> Inputs:
        if files not in self._inputs:
            builds = self.builds
            self._inputs[files] = Inputs(files, builds.driver.configs, builds.options.caches)
        return self._inputs[files]

    def path_build(self, files: Files, directory: str, fields: Map | None) -> PathBuild:
        if (key := (files, directory, to_json(fields))) not in self._path_builds:
            self._path_builds[key] = PathBuild(self.inputs(files), directory, fields, self.builds)
        return self._path_builds[key]

    def place_of(self, directory: str) -> str:
        """Turn a directory of the command line into a path from the root."""
        place = os.path.relpath(os.path.realpath(directory), self.checkout.root)
        if place.partition("/")[0] == "..":
            raise InlayError("this is outside the repository", directory)
        return place


def check_directory(directory: str) -> None:
    if os.path.isfile(directory):
        parent = os.path.dirname(directory) or "."
        raise InlayError("this is a file", directory, remedy=f"name its directory, {parent}")
    if not os.path.isdir(directory):
        raise InlayError("there is no such directory", directory)
