"""What a repository's files say of its clusters, before anything is built."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from helm_inlay.fleet.clusters.applied import FLUX_GROUP
from helm_inlay.fleet.clusters.cluster import Entry, path_of
from helm_inlay.fleet.clusters.flux_instance import entry_of, instances_in
from helm_inlay.fleet.files.own_sources import BOOTSTRAP
from helm_inlay.fleet.repository import Repository
from helm_inlay.hosts.kustomize.places import Places
from helm_inlay.krm.item import Item
from helm_inlay.model.data import get
from helm_inlay.model.errors import InlayError

# kustomize's own kind has the same name, and may mention Flux's group in a patch.
_IS_OF_FLUX = rf"(?m)^\W*apiVersion\W+{FLUX_GROUP}|^\s*\{{"


class Declaration(NamedTuple):
    """A Flux Kustomization, or a patch of one, as its file has it."""

    file: str
    name: str
    item: Item

    @property
    def path(self) -> str:
        """Empty if it names none."""
        try:
            return path_of(self.item) if get(self.item.data, ("spec", "path")) else ""
        except InlayError:  # it is reported if a cluster builds this file
            return ""


class Declarations:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.files = repository.files
        self.inputs = repository.inputs(self.files)

    @cached_property
    def kustomizations(self) -> list[Declaration]:
        places = Places(self.inputs, str)
        return [
            Declaration(file, written.name, written.item)
            for file in self._manifests_with(FLUX_GROUP)
            for written in places.of(file, "Kustomization")
            if re.search(_IS_OF_FLUX, written.item.text)
        ]

    @cached_property
    def instances(self) -> dict[str, Entry]:
        """By the directory that each FluxInstance syncs."""
        entries = [
            entry_of(instance, self.repository)
            for file in self._manifests_with("sync")
            for instance in instances_in(self.inputs.text(file))
        ]
        entries.sort(key=lambda entry: "$" not in entry.directory)  # a literal path wins
        return {
            directory: entry._replace(directory=directory)
            for entry in entries
            for directory in self._matching(entry.directory)
        }

    @cached_property
    def synced(self) -> set[str]:
        """The directories that Flux is told to sync."""
        return {*self._bootstrapped(), *self._awaiting_bootstrap(), *self.instances}

    @cached_property
    def _manifests(self) -> list[str]:
        return sorted(path for path in self.files.paths if path.endswith((".yaml", ".yml")))

    def _manifests_with(self, text: str) -> Iterator[str]:
        wanted, read = text.encode(), self.files.read
        # Without its NUL bytes, a file in UTF-16 has the same ASCII.
        return (file for file in self._manifests if wanted in read(file).replace(b"\0", b""))

    def _awaiting_bootstrap(self) -> Iterator[str]:
        """An empty gotk-sync.yaml is how a cluster is prepared for `flux bootstrap`."""
        filled = {one.file for one in self.kustomizations}
        for file in self._manifests:
            if f"/{file}".endswith(f"/{BOOTSTRAP}/gotk-sync.yaml") and file not in filled:
                yield folder_of(folder_of(file))

    def _bootstrapped(self) -> Iterator[str]:
        paths = {one.path for one in self.kustomizations if one.name == BOOTSTRAP} - {""}
        for path in {path for path in paths if "$" not in path} or paths:
            yield from filter(self._is_a_cluster, self._matching(path))

    def _is_a_cluster(self, directory: str) -> bool:
        """A Kustomization of another repository, or for a namespace, may be named so too."""
        inputs = set(self.inputs.node(directory).all_paths)
        held = {one.name for one in self.kustomizations if one.file in inputs}
        if BOOTSTRAP in held or not held:
            return bool(held)
        return not any(o.name != BOOTSTRAP and o.path == directory for o in self.kustomizations)

    def _matching(self, path: str) -> list[str]:
        """A variable may stand for any one name."""
        if "$" not in path:
            return [path] if self.files.is_dir(path) else []
        pattern = re.sub(r"\$\{[^}]*\}", "*", path)
        alike = (d for d in self.files.directories if d.count("/") == pattern.count("/"))
        return sorted(directory for directory in alike if fnmatchcase(directory, pattern))


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."
