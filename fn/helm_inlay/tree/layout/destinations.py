"""This lists the places in the rendered tree from which Flux could get a rendered path."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from helm_inlay.files.file_view import Files
from helm_inlay.files.paths import folder_of, join
from helm_inlay.files.served import ServedFiles
from helm_inlay.fleet.artifacts.generated_artifact import GeneratedArtifact
from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
from helm_inlay.kustomize.model.inputs import NAMES
from helm_inlay.tree.layout.kustomization_edits import AddCopy
from helm_inlay.tree.layout.other_clusters import MOVED_TO
from helm_inlay.tree.layout.path_files import MANIFESTS

_FILES = (NAMES[0], MANIFESTS)


class Destination(NamedTuple):
    """A destination is a directory of the tree (`place`) to which a path can move.

    `path` is what its Kustomization must then say. If that reads an artifact, `add_copy` is the
    edit that brings the directory into the artifact.
    """

    place: str
    path: str
    add_copy: AddCopy | None = None


def own_place(kustomization: FluxKustomization) -> str:
    """Return where a path's files must be if its Kustomization is not edited, if anywhere."""
    files, directory = kustomization.path_build.files, kustomization.path_build.directory
    if not isinstance(files, GeneratedArtifact):
        return directory if _serves(files, directory) else ""
    places = [files.place_for(join(directory, name)) or "" for name in _FILES]
    place = folder_of(places[0])
    if places != [join(place, name) for name in _FILES]:
        return ""
    # A kustomization by another name, copied from elsewhere, would stand beside ours.
    present = filter(files.is_file, (join(directory, name) for name in NAMES))
    return place if all(folder_of(files.origin(path)) == place for path in present) else ""


def other_destinations(kustomization: FluxKustomization, cluster: Cluster) -> Iterator[Destination]:
    """Yield the usual destination, then those for a source that serves only some directories."""
    declared = kustomization.declared
    name = f"{declared.kustomization.kube_config if declared else ''}/{kustomization.id}"
    places = (
        f"{MOVED_TO}/{cluster.name}/{name}",
        f"{cluster.name}/{MOVED_TO}/{name}",
        f"{kustomization.place}/{MOVED_TO}/{cluster.name}/{name}",
    )
    files = kustomization.path_build.files
    for place in map(posixpath.normpath, places):
        if isinstance(files, GeneratedArtifact):
            yield from _through_generator(files, cluster, place, join(MOVED_TO, kustomization.id))
        elif _serves(files, place):
            yield Destination(place, f"./{place}")


def _through_generator(
    files: GeneratedArtifact, cluster: Cluster, place: str, to: str
) -> Iterator[Destination]:
    generator = cluster.generators[files]
    name = next(key.name for (_, key), other in cluster.sources.items() if other is files)
    names = [artifact.get("name") for artifact in generator.spec["artifacts"]]
    for alias, source in files.aliases.items():
        # An artifact that a `pathPattern` has named is not among `names`, and cannot be edited.
        if name in names and _serves(source, place):
            copy = {"from": f"@{alias}/{place}/**", "to": f"@artifact/{to}/"}
            yield Destination(place, f"./{to}", AddCopy(generator, names.index(name), copy))


def _serves(files: Files | None, place: str) -> bool:
    return isinstance(files, ServedFiles) and all(files.would_serve(join(place, n)) for n in _FILES)
