"""This finds the clusters that do not sync themselves, such as those that Terraform bootstraps.

The sign of one is a directory with Kustomizations that nothing applies. If `clusters/prod` is a
known cluster, then `clusters/staging` counts, because it is a sibling. `apps/old` does not: there
it is more likely an app that is switched off.

In a repository with no known cluster, the directory that leads to the most Kustomizations is taken
for the first.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable

from helm_inlay.files.listing import parents_of
from helm_inlay.files.paths import folder_of, is_below, is_within
from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.clusters.own_sources import BOOTSTRAP
from helm_inlay.fleet.discovery.declarations import Declaration, Declarations
from helm_inlay.fleet.discovery.self_sync import Reason, SelfSync

# Only its name tells a folder of Kustomizations that are switched off from a cluster's directory.
_SET_ASIDE = re.compile(
    r"(?i)(^|/)[._]*(archived?s?|attic|deprecated|disabled|retired|unused)(/|$)"
)


def find_unsynced_clusters(sync: SelfSync, walk: Callable[[str], Cluster]) -> dict[str, Reason]:
    """Return the directory of each such cluster, with the reason why it counts as one."""
    declared, synced = sync.declared, set(sync.find_reasons())
    loose = {
        one.file
        for one in declared.kustomizations
        if not any(is_within(one.file, directory) for directory in synced)
    }
    found: dict[str, Reason] = {}
    for directory in _candidates(sync, loose):
        clusters = sorted({*synced, *found})
        held = [one for one in declared.held_by(directory) if one.file in loose]
        beside = [c for c in clusters if _are_siblings(c, directory, are_guessed=not synced)]
        if not held or (clusters and not beside):
            continue
        if beside and _is_a_folder_of_apps(sync, directory, beside):
            continue
        if any(is_within(path, directory) for c in clusters for path in _paths_from(sync, c)):
            continue  # A cluster names it, even if a broken file keeps the walk from getting there.
        if not _is_part_of(map(walk, clusters), directory, {one.file for one in held}):
            text = "nothing else applies its Kustomizations"
            text += f", and it lies beside {beside[0]}" if synced else ""
            own = min(held, key=lambda one: not is_within(one.file, directory))
            found[directory] = Reason(text, own.document.locate())
    return found


def _are_siblings(cluster: str, directory: str, *, are_guessed: bool) -> bool:
    """Where no cluster syncs itself, `k8s/main/flux` and `k8s/staging/flux` are siblings too."""
    if folder_of(cluster) == folder_of(directory):
        return True
    ours, theirs = cluster.split("/"), directory.split("/")
    return are_guessed and len(ours) == len(theirs) and sum(map(str.__ne__, ours, theirs)) == 1


def _is_a_folder_of_apps(sync: SelfSync, directory: str, clusters: list[str]) -> bool:
    """Whether most of its Kustomizations have a missing path, or apply only their own folder.

    A directory that shares the name of a Kustomization with a cluster is a cluster, even if broken.
    """
    declared = sync.declared
    held = declared.held_by(directory)
    if {one.name for one in held} & {one.name for c in clusters for one in declared.held_by(c)}:
        return False
    has_top = directory in declared.overlays or any(folder_of(o.file) == directory for o in held)

    def is_of_an_app(one: Declaration) -> bool:
        if not declared.directories_at(one.path):
            return True
        home = folder_of(one.file)
        return not has_top and is_below(home, directory) and is_within(one.path, home)

    sources = {o.source.name for c in clusters for o in declared.held_by(c) if o.source}
    ours = [
        one
        for one in held
        if one.path
        and (sync.is_of_this_repository(one) or (one.source and one.source.name in sources))
    ]
    return 2 * sum(map(is_of_an_app, ours)) > len(ours)


def _paths_from(sync: SelfSync, directory: str) -> set[str]:
    """Follow the paths of Kustomizations from this directory as they are written, with no build."""
    declared, waiting = sync.declared, [directory]
    paths: set[str] = set()
    while waiting:
        for one in declared.held_by(waiting.pop()):
            is_new = one.path not in paths and declared.files.is_dir(one.path)
            if is_new and sync.is_of_this_repository(one):
                paths.add(one.path)
                waiting.append(one.path)
    return paths


def _is_part_of(clusters: Iterable[Cluster], directory: str, files: set[str]) -> bool:
    """Whether one of the clusters builds from the directory.

    `files` are the files with Kustomizations that a build of the directory would read.
    """
    paths = [kustomization for cluster in clusters for kustomization in cluster.kustomizations]
    if any(is_within(kustomization.place, directory) for kustomization in paths):
        return True
    read = {
        one.path_build.files.origin(file)
        for one in paths
        for file in one.path_build.tree.top.all_paths
    }
    # Clusters may share all their Kustomizations, and differ only in what they patch.
    own = {file for file in files if is_within(file, directory)} or files
    return own <= read and any(is_within(file, directory) for file in read)


def _candidates(sync: SelfSync, loose: set[str]) -> list[str]:
    """List the directories that may be clusters, with the likeliest first.

    Those are the ones that no Kustomization's path covers, and then those that lead to most paths.
    """
    declared, synced = sync.declared, set(sync.find_reasons())
    found = _siblings(declared, synced, loose) if synced else _outermost(declared, loose)
    found = {directory for directory in found if not _SET_ASIDE.search(directory)}
    nodes = map(declared.inputs.node, (*synced, *found))
    found -= {below.directory for node in nodes for below in node.nodes[1:]}
    paths = {one.path for one in declared.kustomizations} - {"", "."}

    def rank(directory: str) -> tuple[bool, int, int, str]:
        is_covered = any(is_within(directory, path) for path in paths)
        reach = 0 if synced else len(_paths_from(sync, directory))
        return is_covered, -reach, directory.count("/"), directory

    return sorted(found, key=rank)


def _siblings(declared: Declarations, synced: set[str], loose: set[str]) -> set[str]:
    # The top of the repository has all sorts of directories, so it does not count.
    homes = set(map(folder_of, synced)) - {"."}
    folders = (parents_of(loose) | declared.overlays) - synced
    return {folder for folder in folders if folder_of(folder) in homes}


def _outermost(declared: Declarations, loose: set[str]) -> set[str]:
    """For each file, find the outermost kustomizations that include it, or else its directory."""
    with_files = set(map(folder_of, loose))
    found, included = set(), set()
    for top in declared.outermost_overlays if loose else []:
        if held := loose.intersection(one.file for one in declared.held_by(top.directory)):
            included |= held
            # Flux scans a cluster's directory, and so finds the kustomization of its own parts.
            parent = folder_of(top.directory)
            is_part = posixpath.basename(top.directory) == BOOTSTRAP and parent in with_files
            found.add(parent if is_part else top.directory)
    return found | set(map(folder_of, loose - included))
