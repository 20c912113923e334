"""Clusters that nothing in the repository syncs: their Kustomizations are applied by no other.

Beside a known cluster only its siblings count. Anywhere else, a Kustomization that nothing applies
is more likely an app that is switched off.
"""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Iterator

from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.clusters.declarations import Declarations, folder_of
from helm_inlay.fleet.files.listing import parents_of
from helm_inlay.fleet.files.own_sources import BOOTSTRAP
from helm_inlay.hosts.files import is_within
from helm_inlay.hosts.kustomize.inputs import NAMES, Node


def orphans(declared: Declarations, walk: Callable[[str], Cluster]) -> Iterator[str]:
    loose = {
        one.file
        for one in declared.kustomizations
        if not any(is_within(one.file, directory) for directory in declared.synced)
    }
    clusters = set(declared.synced)
    for directory in _candidates(declared, loose):
        held = loose.intersection(declared.inputs.node(directory).all_paths)
        is_sibling = not clusters or folder_of(directory) in map(folder_of, clusters)
        if held and is_sibling and not _is_part_of(map(walk, sorted(clusters)), directory, held):
            clusters.add(directory)
            yield directory


def _is_part_of(clusters: Iterable[Cluster], directory: str, held: set[str]) -> bool:
    """`held` are the files with Kustomizations that a build of the directory would read."""
    paths = [applied for cluster in clusters for applied in cluster.applied]
    if any(is_within(applied.place, directory) for applied in paths):
        return True
    read = {a.recipe.files.origin(file) for a in paths for file in a.recipe.tree.top.all_paths}
    # Clusters may share all their Kustomizations, and differ only in what they patch.
    own = {file for file in held if is_within(file, directory)} or held
    return own <= read and any(is_within(file, directory) for file in read)


def _candidates(declared: Declarations, loose: set[str]) -> list[str]:
    """The likeliest first: those that no Kustomization's path covers, and the shallowest."""
    found = _siblings(declared, loose) if declared.synced else _outermost(declared, loose)
    nodes = map(declared.inputs.node, (*declared.synced, *found))
    found -= {below.directory for node in nodes for below in node.nodes[1:]}
    paths = {one.path for one in declared.kustomizations} - {""} if found else set()

    def rank(directory: str) -> tuple[bool, int, str]:
        return any(is_within(directory, path) for path in paths), directory.count("/"), directory

    return sorted(found, key=rank)


def _siblings(declared: Declarations, loose: set[str]) -> set[str]:
    homes = set(map(folder_of, declared.synced)) - {"."}  # the top has all sorts of directories
    overlays = {folder_of(file) for file in declared.files.paths if _is_kustomization(file)}
    folders = (parents_of(loose) | overlays) - declared.synced
    return {folder for folder in folders if folder_of(folder) in homes}


def _outermost(declared: Declarations, loose: set[str]) -> set[str]:
    """For each file, the outermost kustomizations that include it, or else its directory."""
    tops = _tops(declared) if loose else []
    with_files = set(map(folder_of, loose))
    found, included = set(), set()
    for top in tops:
        if held := loose.intersection(top.all_paths):
            included |= held
            # Flux scans a cluster's directory, and so finds the kustomization of its own parts.
            parent = folder_of(top.directory)
            is_part = posixpath.basename(top.directory) == BOOTSTRAP and parent in with_files
            found.add(parent if is_part else top.directory)
    return found | set(map(folder_of, loose - included))


def _tops(declared: Declarations) -> list[Node]:
    folders = {folder_of(file) for file in declared.files.paths if _is_kustomization(file)}
    nodes = list(map(declared.inputs.node, sorted(folders)))
    included = {below for node in nodes for below in node.nodes[1:]}
    return [n for n in nodes if n not in included and n.listing.get("kind") != "Component"]


def _is_kustomization(file: str) -> bool:
    return file.rpartition("/")[2] in NAMES
