"""Discovery finds a repository's clusters, and the Kustomizations that none of them reaches."""

from __future__ import annotations

from typing import NamedTuple

from helm_inlay.files.paths import folder_of, is_within
from helm_inlay.fleet.clusters.cluster import Cluster, EntryPoint
from helm_inlay.fleet.clusters.flux_instance import entry_of
from helm_inlay.fleet.clusters.walk import walk
from helm_inlay.fleet.discovery.declarations import Declaration, Declarations
from helm_inlay.fleet.discovery.self_sync import Reason, SelfSync
from helm_inlay.fleet.discovery.unsynced_clusters import find_unsynced_clusters
from helm_inlay.fleet.paths.repository import Repository
from helm_inlay.model.errors import InlayError
from helm_inlay.model.location import Location

_NAMED_IN_NOTES = 3


class Unreached(NamedTuple):
    """This names a Flux Kustomization that no cluster reaches, or a file that cannot be parsed.

    Such a file has no `name`, and `error` says what is wrong with it.
    """

    name: str
    where: Location
    error: str = ""

    @property
    def file(self) -> str:
        return self.where.file


class Discovery:
    """This finds the clusters of one repository, and walks each when it is first asked for.

    With `eager`, every path starts to build in the background as soon as it is found.
    """

    def __init__(self, repository: Repository, *, eager: bool = False) -> None:
        self.repository = repository
        self._declared = Declarations(repository)
        self._sync = SelfSync(self._declared)
        self._eager = eager
        self._clusters: dict[str, Cluster] = {}
        self._reasons: dict[str, Reason] | None = None

    def find_reasons(self) -> dict[str, Reason]:
        """Find the clusters' directories, each with the reason why it counts as one."""
        if self._reasons is None:
            self._reasons = self._sync.find_reasons() | find_unsynced_clusters(
                self._sync, self.cluster
            )
        return self._reasons

    def find_directories(self) -> list[str]:
        return sorted(self.find_reasons())

    def cluster(self, directory: str) -> Cluster:
        if directory not in self._clusters:
            files = self.repository.files
            if not files.is_dir(directory):
                why = files.why_missing(directory)
                reason = "Flux would not get this directory" + (why and f": {why}")
                raise InlayError(reason, directory)
            entries = self._sync.find_entry_points()
            entry = entries[directory][0] if directory in entries else EntryPoint(directory)
            self._clusters[directory] = walk(self.repository, entry, eager=self._eager)
        return self._clusters[directory]

    def meant_by(self, directory: str) -> list[str]:
        """Return the clusters that a user means by naming this directory.

        That is the directory itself, unless it has no manifests of its own and clusters lie below
        it.
        """
        declared = self._declared
        if (
            declared.inputs.kustomization_in(directory)
            or any(folder_of(one.file) == directory for one in declared.kustomizations)
            or directory in self.find_directories()
        ):
            return [directory]
        return [other for other in self.find_directories() if is_within(other, directory)] or [
            directory
        ]

    def unreached(self) -> list[Unreached]:
        """List the Kustomizations that no cluster reaches, then the files that cannot be parsed.

        The clusters are those that are found, and any other that `cluster` was asked for.
        """
        declared, errors = self._declared, self._declared.syntax_errors
        found = [
            Unreached(one.name, one.document.locate())
            for one in self._read_by_no_cluster()
            if one.file not in errors and not declared.is_patch(one)
        ]
        for instance in declared.instances:
            entry = entry_of(instance, self.repository) if instance.is_parsed else None
            if entry and entry.manifest and not declared.directories_at(entry.directory):
                found.append(Unreached(entry.manifest.name, instance.where))
        return found + [Unreached("", error.where, error.reason) for error in errors.values()]

    def notes(self) -> list[str]:
        """Sum up `unreached` in the notes that commands print. There are none if it is empty."""
        unreached = self.unreached()
        files = [one.where for one in unreached if one.error]
        notes = []
        if number := len(unreached) - len(files):
            subject = f"{number:,} Kustomizations are" if number > 1 else "1 Kustomization is"
            them = "them" if number > 1 else "it"
            notes.append(f"{subject} reached by no cluster; `helm-inlay clusters` lists {them}")
        if files:
            more = len(files) - _NAMED_IN_NOTES
            named = ", ".join(files[:_NAMED_IN_NOTES]) + (f" and {more} more" if more > 0 else "")
            notes.append(
                f"{named} cannot be parsed, and may declare a Kustomization or a FluxInstance; "
                "`helm-inlay clusters` says why"
            )
        return notes

    def _read_by_no_cluster(self) -> list[Declaration]:
        """Walks are slow, so this stops walking once every declaration is accounted for."""
        declared = self._declared
        directories = list(dict.fromkeys([*self._clusters, *self.find_directories()]))
        read = {one.file for directory in directories for one in declared.held_by(directory)}
        left = [
            one
            for one in declared.kustomizations
            if one.source
            and one.file not in read
            # A script or Terraform may apply the Kustomization that a cluster starts with.
            and not (one.path in directories and self._sync.is_of_this_repository(one))
        ]
        for directory in directories:
            if not left:
                break
            try:
                path_builds = [
                    kustomization.path_build
                    for kustomization in self.cluster(directory).kustomizations
                ]
            except InlayError:
                continue  # Such a cluster reaches nothing, and fails wherever it is asked for.
            read = {
                build.files.origin(file)
                for build in path_builds
                for file in build.tree.top.all_paths
            }
            left = [one for one in left if one.file not in read]
        return left
