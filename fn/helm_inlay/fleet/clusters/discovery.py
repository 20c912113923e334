"""Find a repository's clusters: they are not configured."""

from __future__ import annotations

from functools import cached_property

from helm_inlay.fleet.clusters.cluster import Cluster, Entry
from helm_inlay.fleet.clusters.declarations import Declarations, folder_of
from helm_inlay.fleet.clusters.orphans import orphans
from helm_inlay.fleet.clusters.walk import walk
from helm_inlay.fleet.repository import Repository
from helm_inlay.hosts.files import is_within
from helm_inlay.model.errors import InlayError


class Discovery:
    """With `eager`, every path's build is set off as soon as it is known."""

    def __init__(self, repository: Repository, *, eager: bool = False) -> None:
        self.repository = repository
        self._declared = Declarations(repository)
        self._eager = eager
        self._clusters: dict[str, Cluster] = {}

    @cached_property
    def directories(self) -> list[str]:
        """Those that Flux is told to sync, and those with Kustomizations that nothing applies."""
        return sorted({*self._declared.synced, *orphans(self._declared, self.cluster)})

    def cluster(self, directory: str) -> Cluster:
        if directory not in self._clusters:
            files = self.repository.files
            if not files.is_dir(directory):
                why = files.why_missing(directory)
                reason = "Flux would not get this directory" + (why and f": {why}")
                raise InlayError(reason, directory)
            entry = self._declared.instances.get(directory) or Entry(directory)
            self._clusters[directory] = walk(self.repository, entry, eager=self._eager)
        return self._clusters[directory]

    def meant_by(self, directory: str) -> list[str]:
        """The clusters below a directory that has no manifests of its own, or else itself."""
        declared = self._declared
        if (
            declared.inputs.kustomization_in(directory)
            or any(folder_of(one.file) == directory for one in declared.kustomizations)
            or directory in self.directories
        ):
            return [directory]
        return [other for other in self.directories if is_within(other, directory)] or [directory]
