"""Find a repository's clusters: they are not configured."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from helm_inlay.fleet.applied import FLUX_GROUP
from helm_inlay.fleet.cluster import Cluster, Entry, path_of
from helm_inlay.fleet.flux_instance import entry_of, instances_in
from helm_inlay.fleet.own_sources import BOOTSTRAP
from helm_inlay.fleet.repository import Repository
from helm_inlay.fleet.walk import walk
from helm_inlay.hosts.files import is_within
from helm_inlay.hosts.kustomize.inputs import NAMES, Node
from helm_inlay.hosts.kustomize.places import Places, Written
from helm_inlay.model.errors import InlayError, RunError


class Discovery:
    def __init__(self, repository: Repository, *, eager: bool = False) -> None:
        self.repository = repository
        self.files = repository.files
        self.inputs = repository.inputs(self.files)
        self.places = Places(self.inputs, str)
        self._eager = eager
        self._clusters: dict[str, Cluster] = {}

    def cluster(self, directory: str) -> Cluster:
        if directory not in self._clusters:
            if not self.files.is_dir(directory):
                why = self.files.why_missing(directory)
                raise InlayError(
                    "Flux would not get this directory" + (why and f": {why}"), directory
                )
            entry = self._of_instances.get(directory) or Entry(directory)
            self._clusters[directory] = walk(self.repository, entry, eager=self._eager)
        return self._clusters[directory]

    def meant_by(self, directory: str) -> list[str]:
        """The clusters below a directory that has no manifests of its own, or else itself."""
        own = (posixpath.dirname(written.path) or "." for written in self._kustomizations)
        if (
            self.inputs.kustomization_in(directory)
            or directory in own
            or directory in self.directories
        ):
            return [directory]
        return [other for other in self.directories if is_within(other, directory)] or [directory]

    @cached_property
    def directories(self) -> list[str]:
        """Those that Flux is told to sync, and those with Kustomizations that nothing applies."""
        synced = {*self._bootstrapped(), *self._of_instances}
        others = self._orphans(synced)
        return sorted({*synced, *others})

    @cached_property
    def _manifests(self) -> list[str]:
        return sorted(path for path in self.files.paths if path.endswith((".yaml", ".yml")))

    def _with(self, text: bytes) -> Iterator[str]:
        return (path for path in self._manifests if text in self.files.read(path))

    @cached_property
    def _kustomizations(self) -> list[Written]:
        found = (
            w
            for path in self._with(FLUX_GROUP.encode())
            for w in self.places.of(path, "Kustomization")
        )
        return [
            w
            for w in found
            if re.search(rf"(?m)^\W*apiVersion\W+{FLUX_GROUP}|^\s*\{{", w.item.text)
        ]

    @cached_property
    def _of_instances(self) -> dict[str, Entry]:
        entries = (
            entry_of(instance, self.repository)
            for path in self._with(b"sync")
            for instance in instances_in(path, self.places)
        )
        found = [entry for entry in entries if entry]
        return {
            directory: entry._replace(directory=directory)
            for entry in found
            for directory in self._matching(entry.directory)
        }

    def _bootstrapped(self) -> Iterator[str]:
        for path in self._manifests:
            folder, name = posixpath.split(path)
            is_sync = name == "gotk-sync.yaml" and posixpath.basename(folder) == BOOTSTRAP
            if is_sync and not any(written.path == path for written in self._kustomizations):
                yield posixpath.dirname(folder) or "."  # it waits for `flux bootstrap`
        literal: list[str] = []
        patterns: list[str] = []
        for written in self._kustomizations:
            if written.name == BOOTSTRAP and (path := _path(written)):
                (patterns if "$" in path else literal).append(path)
        for path in literal or patterns:
            yield from filter(self._holds_its_own, self._matching(path))

    def _holds_its_own(self, directory: str) -> bool:
        """A Kustomization of another repository, or for a namespace, may be named so too."""
        inputs = set(self.inputs.node(directory).all_paths)
        return any(w.name == BOOTSTRAP and w.path in inputs for w in self._kustomizations) or (
            not any(w.name != BOOTSTRAP and _path(w) == directory for w in self._kustomizations)
            and any(w.path in inputs for w in self._kustomizations)
        )

    def _matching(self, path: str) -> list[str]:
        if "$" not in path:
            return [path] if self.files.is_dir(path) else []
        pattern = re.sub(r"\$\{[^}]*\}", "*", path)
        alike = (d for d in self.files.directories if d.count("/") == pattern.count("/"))
        return sorted(d for d in alike if fnmatchcase(d, pattern))

    def _orphans(self, synced: set[str]) -> Iterator[str]:
        """Beside synced clusters only their siblings count: any other is an app that is switched
        off.
        """
        homes = {posixpath.dirname(directory) for directory in synced}
        loose = [
            w.path for w in self._kustomizations if not any(is_within(w.path, d) for d in synced)
        ]
        if synced:
            folders = {
                f"{h}/{p.removeprefix(h).lstrip('/').split('/')[0]}".lstrip("/")
                for h in homes
                for p in loose
                if is_within(p, h or ".")
            }
            candidates = set(filter(self.files.is_dir, folders))
        else:
            candidates = {top for path in loose for top in self._outermost(path)}
        included = {
            n.directory for d in (*synced, *candidates) for n in self.inputs.node(d).nodes[1:]
        }
        named = {path for written in self._kustomizations if (path := _path(written))}
        reached: set[str] = set()
        walked: set[str] = set()
        found = set(synced)
        for directory in sorted(
            candidates - included,
            key=lambda d: (
                any(is_within(d, n) for n in named - {d}) or d in named,
                d.count("/"),
                d,
            ),
        ):
            for other in found - walked:
                walked.add(other)
                reached.update(self._inputs_of(other))
            own = set(self.inputs.node(directory).all_paths).intersection(loose)
            is_sibling = posixpath.dirname(directory) in {posixpath.dirname(d) for d in found}
            own_files = {path for path in own if is_within(path, directory)} or own
            if (
                (is_sibling or not found)
                and own
                and (own_files - reached or not any(is_within(p, directory) for p in reached))
            ):
                found.add(directory)
                yield directory

    def _outermost(self, path: str) -> list[str]:
        """The outermost kustomizations that include this file, or else its directory."""
        tops = [node for node in self._tops if path in node.all_paths]
        if tops:
            return [self._scanned_with(node.directory) for node in tops]
        return [posixpath.dirname(path) or "."]

    def _scanned_with(self, directory: str) -> str:
        is_bootstrap = posixpath.basename(directory) == BOOTSTRAP
        return (
            (posixpath.dirname(directory) or ".")
            if is_bootstrap
            and any(
                posixpath.dirname(w.path) == posixpath.dirname(directory)
                for w in self._kustomizations
            )
            else directory
        )

    @cached_property
    def _tops(self) -> list[Node]:
        folders = {
            posixpath.dirname(p) or "." for p in self.files.paths if posixpath.basename(p) in NAMES
        }
        nodes = [self.inputs.node(folder) for folder in sorted(folders)]
        included = {below for node in nodes for below in node.nodes[1:]}
        return [
            node
            for node in nodes
            if node not in included and node.listing.get("kind") != "Component"
        ]

    def _inputs_of(self, directory: str) -> Iterator[str]:
        for applied in self.cluster(directory).applied:
            yield from map(applied.recipe.files.origin, applied.recipe.tree.top.all_paths)


def _path(written: Written) -> str:
    try:
        return path_of(written.item) if written.item.mapping_at("spec").get("path") else ""
    except (InlayError, RunError):
        return ""
