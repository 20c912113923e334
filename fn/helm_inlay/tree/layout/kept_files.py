"""The files that Flux must find in the rendered tree just as the repository has them."""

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
    """A directory in which Flux takes whatever it finds, but for what is in `skipped`."""

    folder: str
    skipped: tuple[str, ...] = ()  # those with a kustomization, which says what to take

    def covers(self, file: str) -> bool:
        return is_within(file, self.folder) and not any(is_within(file, s) for s in self.skipped)


class KeptFiles:
    """Each claim has the names of the clusters that make it. Paths are the repository's."""

    def __init__(self) -> None:
        self.files: dict[str, set[str]] = defaultdict(set)
        self.folders: dict[str, set[str]] = defaultdict(set)  # that must exist, even if empty
        self._scans: dict[Listing, dict[Scan, set[str]]] = {}  # by paths in the listing

    def add_files(self, cluster: str, files: Listing, paths: Iterable[str]) -> None:
        for path in paths:
            self.files[files.origin(path)].add(cluster)

    def add_scan(self, cluster: str, files: Listing, scan: Scan) -> None:
        self._scans.setdefault(files, {}).setdefault(scan, set()).add(cluster)

    def would_disturb(self, place: str) -> bool:
        """Whether Flux would read a rendered path there for something else."""
        written = [join(place, name) for name in (*NAMES, MANIFESTS)]
        return any(path in self.files for path in written) or any(
            map(self.would_find, (written[0], written[-1]))
        )

    def would_find(self, new_file: str) -> bool:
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
        """As directories of the repository. An artifact's may be made up of several."""
        found = set()
        for files, scans in self._scans.items():
            for scan in (scan for scan, clusters in scans.items() if cluster in clusters):
                top = files.origin(scan.folder)
                found.add(Scan(top, tuple(map(files.origin, scan.skipped))))
                taken = filter(scan.covers, files.below(scan.folder))
                folders = {folder_of(files.origin(path)) for path in taken}
                found.update(Scan(folder) for folder in folders if not is_within(folder, top))
        return sorted(found)
