"""`lock`: the reads of every selected path, gathered by the file that they belong in."""

from __future__ import annotations

import hashlib
import os
from typing import NamedTuple

from helm_inlay.engine.host import root_of
from helm_inlay.fleet.selection import Selection
from helm_inlay.krm.item import LOCAL_CONFIG
from helm_inlay.model.errors import Collect, RunError
from helm_inlay.model.spec import API_VERSION
from helm_inlay.sources import lock
from helm_inlay.sources.lock import Key, Read
from helm_inlay.yamlio.dump import dump


class Drift(NamedTuple):
    key: Key
    old: Read | None
    new: Read | None


class LockFile(NamedTuple):
    """`reads` are what it should hold now."""

    directory: str
    reads: dict[Key, Read]
    drift: list[Drift]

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
    """`unlocked` are the sources of secrets, which no lock holds."""

    files: list[LockFile]
    unlocked: list[str]
    releases: int
    clusters: list[str]


def gather(selection: Selection, directory: str) -> Locking:
    reads: dict[str, dict[Key, Read]] = {}
    unlocked: set[str] = set()
    errors, releases, clusters = list(selection.errors), 0, set()
    for _, applied, _ in selection.picked:
        if applied.recipe.needs_function or applied.names("HelmRelease") is None:
            applied.recipe.start()
    for cluster, applied, _ in selection.picked:
        names, recipe = applied.names("HelmRelease"), applied.recipe
        count = len(names or ())
        if recipe.needs_function or names is None or recipe.tree.problems():
            with Collect(errors, lambda: applied.place, scope=cluster.name):  # noqa: B023
                built = applied.built()
                count = len(built.outcome.releases)
                for one in (*built.early_locks, *built.outcome.locks):
                    reads.setdefault(one.directory, {}).update(one.reads)
                    unlocked |= one.unlocked
        for folder in {recipe.directory, *recipe.tree.locked}:
            reads.setdefault(recipe.tree.on_disk(folder), {})
        releases += count
        clusters |= {cluster.name} if count and cluster.name else set()
    if errors:
        raise RunError(errors)
    # Paths that were not selected may use a lock outside the directory, so its reads are kept.
    inside = os.path.join(os.path.realpath(directory), "")
    files = [
        _updated(folder, found, prune=f"{folder}/".startswith(inside))
        for folder, found in sorted(reads.items())
        if found or lock.exists(folder)
    ]
    return Locking(files, sorted(unlocked), releases, sorted(clusters))


def _updated(directory: str, reads: dict[Key, Read], *, prune: bool) -> LockFile:
    name = os.path.relpath(os.path.join(directory, lock.FILE_NAME))
    found = lock.read_lock(directory, name)
    stored = lock.reads_of(found[1], name) if found else {}
    current = {**(_of_other_contexts(stored, reads) if prune else stored), **reads}
    drift = [
        Drift(key, stored.get(key), current.get(key))
        for key in sorted({*stored, *current})
        if key not in stored or not stored[key].same_as(current.get(key))
    ]
    return LockFile(directory, current, drift)


def _of_other_contexts(stored: dict[Key, Read], reads: dict[Key, Read]) -> dict[Key, Read]:
    """A base may serve several clusters, and locking for one must keep the others' reads."""
    contexts = {key.context for key in reads} - {""}
    others = {key.context for key in stored} - contexts - {""}
    return {
        key: read
        for key, read in stored.items()
        if contexts and others and key.context not in contexts
    }
