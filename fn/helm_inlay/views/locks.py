"""This gathers the selected paths' reads for `lock`, by the lock file that each belongs in."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from functools import partial
from typing import NamedTuple

from helm_inlay.engine.release import Release
from helm_inlay.files.checkouts import Checkouts
from helm_inlay.fleet.discovery.cluster_locks import folders_of
from helm_inlay.model.errors import Collect, InlayError, RunError
from helm_inlay.sources import lock
from helm_inlay.sources.cluster_contexts import ClusterContexts
from helm_inlay.sources.lock import Lock
from helm_inlay.views.built_releases import SelectedPath
from helm_inlay.views.failures import errors_in
from helm_inlay.views.lock_drift import Findings, LockFile, updated
from helm_inlay.views.release_view import name_of
from helm_inlay.views.selection import Selection


class Locking(NamedTuple):
    """This is what `lock` has found. `unlocked` are the sources of secrets, which no lock holds.

    `errors` are those of the paths and releases that fail. Their locked reads stay as they are.
    """

    files: list[LockFile]
    unlocked: list[str]
    releases: int
    clusters: list[str]
    errors: list[InlayError]


class _PathReads(NamedTuple):
    """This holds the locks that the runs of one path recorded, and its releases that work."""

    cluster: str
    locks: list[Lock]
    releases: list[Release]
    errors: list[InlayError]


def gather(selection: Selection, directory: str) -> Locking:
    options = selection.repository.builds.options
    errors = errors_in(selection.failures)
    failed = {failure.cluster.name for failure in selection.failures}
    findings: dict[str, Findings] = defaultdict(Findings)
    releases: Counter[str] = Counter()
    paths = []
    for one in filter(_may_read, selection.picked):
        one.kustomization.path_build.start()
    for one in selection.picked:
        kustomization, tree = one.kustomization, one.kustomization.path_build.tree
        name = name_of(one.cluster, kustomization)
        count = len(kustomization.names("HelmRelease") or ())
        if any(failure.kustomization is kustomization for failure in selection.failures):
            continue
        if _may_read(one):
            paths.append(path := _reads_of(one, options.contexts))
            count = len(path.releases)
            errors += path.errors
            failed |= {name} if path.errors else set()
        # A lock that nothing reads any more has drifted too.
        for folder in {kustomization.path_build.directory, *tree.locked}:
            findings.setdefault(tree.on_disk(folder), Findings())
        releases[name] += count
    for path in paths:
        if path.cluster not in options.contexts.disputed:
            _add(path, findings)
    failed |= options.contexts.disputed
    top = os.path.join(os.path.realpath(directory), "")
    in_work_tree = Checkouts.of(options.caches).in_work_tree
    files = []
    for folder, found in sorted(findings.items()):
        if found.reads or lock.exists(folder):
            home = in_work_tree(folder)
            # A read is dropped only if every path that may use it has been built.
            is_covered = selection.has_every_cluster and f"{home}/".startswith(top)
            files.append(
                updated(
                    folder, home, found, options.contexts, failed=failed if is_covered else None
                )
            )
    unlocked = {source for path in paths for used in path.locks for source in used.unlocked}
    clusters = sorted(name for name, count in releases.items() if name and count)
    return Locking(files, sorted(unlocked), releases.total(), clusters, RunError(errors).errors)


def _may_read(one: SelectedPath) -> bool:
    """Whether it takes a build to know its reads, or its releases."""
    path_build = one.kustomization.path_build
    is_known = one.kustomization.names("HelmRelease") is not None and not path_build.tree.problems()
    return path_build.needs_function or not is_known


def _reads_of(one: SelectedPath, contexts: ClusterContexts) -> _PathReads:
    kustomization = one.kustomization
    path = _PathReads(name_of(one.cluster, kustomization), [], [], [])
    collect = Collect(path.errors, partial(str, kustomization.place), scope=path.cluster)
    with collect:
        built = kustomization.built()
        path.releases.extend(stacked.release for stacked in built.releases()[0])
        path.locks.extend((*built.early_locks, *built.run_once().locks))
    if path.errors:  # A run that fails has no outcome, but its other releases may have drifted.
        folders = set(folders_of(kustomization))
        path.locks.extend(
            used
            for used in contexts.recordings
            if used.cluster == path.cluster and used.directory in folders
        )
    with collect:
        if left_out := [error.copy() for used in path.locks for error in used.errors]:
            raise RunError(left_out)
    return path


def _add(path: _PathReads, findings: dict[str, Findings]) -> None:
    items = [release.item for release in path.releases]
    ids = {item.id for item in items}
    generated = {release.item.id for release in path.releases if release.generation}
    for used in path.locks:
        found = findings[used.directory]
        found.bindings.update(used.bindings)
        readers = defaultdict(list)
        for key, reader in used.trail:
            readers[key].append(reader)
        for key, read in used.reads.items():
            # An overlay may give a namespace to a release after it has been generated.
            reached = {
                name
                for reader in filter(None, readers[key])
                for name in (
                    [reader.id]
                    if reader.id in ids or reader.namespace
                    else [other.id for other in items if other.name == reader.name] or [reader.id]
                )
            }
            # A read that no release makes, such as a `forEach` list, is written only if all work.
            is_sound = not path.errors or bool(reached & ids)
            (found.reads if is_sound else found.held)[key] = read
            reached = reached or generated
            found.releases.setdefault(key, set()).update((path.cluster, name) for name in reached)
