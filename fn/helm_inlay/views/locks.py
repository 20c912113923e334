"""This gathers the selected paths' reads for `lock`, by the lock file that each belongs in."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from functools import partial
from typing import NamedTuple

from helm_inlay.files.checkouts import Checkouts
from helm_inlay.files.paths import LOCK_FILE
from helm_inlay.files.root import root_of
from helm_inlay.krm.item import LOCAL_CONFIG
from helm_inlay.model.errors import Collect, InlayError, RunError
from helm_inlay.model.spec import API_VERSION
from helm_inlay.sources import lock
from helm_inlay.sources.lock import Read, ReadKey
from helm_inlay.views.built_releases import SelectedPath
from helm_inlay.views.failures import errors_in
from helm_inlay.views.release_view import name_of
from helm_inlay.views.selection import Selection
from helm_inlay.yamlio.dump import dump


class Drift(NamedTuple):
    """A drift is one read whose answer differs from the lock's. None means that it is absent."""

    key: ReadKey
    old: Read | None
    new: Read | None


class LockFile(NamedTuple):
    """This is the lock of one directory of the work tree. `reads` are what it should hold now."""

    directory: str
    reads: dict[ReadKey, Read]
    drift: list[Drift]
    exists: bool
    is_checked_out: bool

    def text(self) -> str:
        # Locks of several directories may meet as items of one build, so each has its own name.
        place = os.path.relpath(self.directory, root_of(self.directory))
        name = f"helm-inlay-lock-{hashlib.sha256(place.encode()).hexdigest()[:8]}"
        metadata = {"name": name, "annotations": {LOCAL_CONFIG: "true"}}
        head = {"apiVersion": API_VERSION, "kind": lock.KIND, "metadata": metadata}
        reads = [self.reads[key].to_data() for key in sorted(self.reads)]
        return "# Written by `helm-inlay lock`.\n" + dump(
            {**head, "version": lock.VERSION, "reads": reads}
        )


class Locking(NamedTuple):
    """This is what `lock` has found. `unlocked` are the sources of secrets, which no lock holds.

    `errors` are those of the paths that do not build. Their locked reads stay as they are.
    """

    files: list[LockFile]
    unlocked: list[str]
    releases: int
    clusters: list[str]
    errors: list[InlayError]


def gather(selection: Selection, directory: str) -> Locking:
    errors = errors_in(selection.failures)
    reads: dict[str, dict[ReadKey, Read]] = {}
    unlocked: set[str] = set()
    releases: Counter[str] = Counter()
    for one in filter(_may_read, selection.picked):
        one.kustomization.path_build.start()
    for one in selection.picked:
        kustomization, tree = one.kustomization, one.kustomization.path_build.tree
        count = len(kustomization.names("HelmRelease") or ())
        if any(failure.kustomization is kustomization for failure in selection.failures):
            continue
        with Collect(errors, partial(str, kustomization.place), scope=one.cluster.name):
            if _may_read(one):
                built = kustomization.built()
                count = len(built.run_once().releases)
                for used in (*built.early_locks, *built.run_once().locks):
                    reads.setdefault(used.directory, {}).update(used.reads)
                    unlocked |= used.unlocked
            # A lock that nothing reads any more has drifted too.
            for folder in {kustomization.path_build.directory, *tree.locked}:
                reads.setdefault(tree.on_disk(folder), {})
            releases[name_of(one.cluster, kustomization)] += count
    # A read is dropped only if every path that may use its lock has been built.
    is_complete = selection.has_every_cluster and not (errors or selection.failures)
    top = os.path.join(os.path.realpath(directory), "")
    in_work_tree = Checkouts.of(selection.repository.builds.options.caches).in_work_tree
    files = [
        _updated(
            folder,
            in_work_tree(folder),
            found,
            prune=is_complete and f"{in_work_tree(folder)}/".startswith(top),
        )
        for folder, found in sorted(reads.items())
        if found or lock.exists(folder)
    ]
    clusters = sorted(name for name, count in releases.items() if name and count)
    return Locking(files, sorted(unlocked), releases.total(), clusters, RunError(errors).errors)


def _may_read(one: SelectedPath) -> bool:
    """Whether it takes a build to know its reads, or its releases."""
    path_build = one.kustomization.path_build
    is_known = one.kustomization.names("HelmRelease") is not None and not path_build.tree.problems()
    return path_build.needs_function or not is_known


def _updated(directory: str, home: str, reads: dict[ReadKey, Read], *, prune: bool) -> LockFile:
    """Compare a directory's lock with `reads`. With `prune`, drop the reads that nothing made.

    In a sparse work tree, `directory` is in a full copy, and `home` in the work tree.
    """
    name = os.path.relpath(os.path.join(home, LOCK_FILE))
    found = lock.read_lock(directory, name)
    stored = lock.reads_of(found[1], name) if found else {}
    current = {**(_of_other_contexts(stored, reads) if prune else stored), **reads}
    drift = [
        Drift(key, stored.get(key), current.get(key))
        for key in sorted({*stored, *current})
        if key not in stored or not stored[key].same_as(current.get(key))
    ]
    is_checked_out = lock.exists(home) if found else home == directory or os.path.isdir(home)
    return LockFile(home, current, drift, bool(found), is_checked_out)


def _of_other_contexts(
    stored: dict[ReadKey, Read], reads: dict[ReadKey, Read]
) -> dict[ReadKey, Read]:
    """A base may serve several clusters, and locking for one must keep the others' reads."""
    contexts = {key.context for key in reads} - {""}
    others = {key.context for key in stored} - contexts - {""}
    return {
        key: read
        for key, read in stored.items()
        if contexts and others and key.context not in contexts
    }
