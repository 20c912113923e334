"""Kept files are those that Flux must find in the rendered tree just as the repository has them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from helm_inlay.files.listing import Listing
from helm_inlay.files.paths import folder_of, is_within, join
from helm_inlay.fleet.artifacts.generated_artifact import GeneratedArtifact
from helm_inlay.kustomize.model.inputs import NAMES
from helm_inlay.tree.layout.path_files import MANIFESTS


class Scan(NamedTuple):
    """A scan is a directory in which Flux takes every file that it finds, except in `skipped`.

    So a rendered path must not be put there.
    """

    folder: str
    skipped: tuple[str, ...] = ()  # These have a kustomization, which says what to take.

    def covers(self, file: str) -> bool:
        return is_within(file, self.folder) and not any(is_within(file, s) for s in self.skipped)


class KeptFiles:
    """This collects the kept files, directories and scans, each with the clusters that need it.

    The paths of `files` and `folders` are those of the repository.
    """

    def __init__(self) -> None:
        self.files: dict[str, set[str]] = defaultdict(set)
        # These directories must exist, even if they are empty.
        self.folders: dict[str, set[str]] = defaultdict(set)
        # These scans have the paths of their listing, which may be an artifact.
        self._scans: dict[Listing, dict[Scan, set[str]]] = {}

    def add_files(self, cluster: str, files: Listing, paths: Iterable[str]) -> None:
        for path in paths:
            self.files[files.origin(path)].add(cluster)

    def add_scan(self, cluster: str, files: Listing, scan: Scan) -> None:
        self._scans.setdefault(files, {}).setdefault(scan, set()).add(cluster)

    def would_disturb(self, place: str) -> bool:
        """Whether a rendered path at this place would change what Flux reads for something else."""
        written = [join(place, name) for name in (*NAMES, MANIFESTS)]
        return any(path in self.files for path in written) or any(
            map(self.would_find, (written[0], written[-1]))
        )

    def would_find(self, new_file: str) -> bool:
        """Whether a scan would pick up a new file of the repository."""
        return any(
            self.is_scanned(files, path)
            for files in self._scans
            for path in (
                files.arrivals(new_file) if isinstance(files, GeneratedArtifact) else [new_file]
            )
        )

    def is_scanned(self, files: Listing, path: str) -> bool:
        return any(scan.covers(path) for scan in self._scans.get(files, ()))

    def scans_of(self, cluster: str) -> list[Scan]:
        """Return a cluster's scans as directories of the repository.

        A single scan of an artifact may come from several of them.
        """
        found = set()
        for files, scans in self._scans.items():
            for scan in (scan for scan, clusters in scans.items() if cluster in clusters):
                top = files.origin(scan.folder)
                found.add(Scan(top, tuple(map(files.origin, scan.skipped))))
                taken = filter(scan.covers, files.below(scan.folder))
                folders = {folder_of(files.origin(path)) for path in taken}
                found.update(Scan(folder) for folder in folders if not is_within(folder, top))
        return sorted(found)
