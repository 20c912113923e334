"""This compares one lock file with what has just been read, and makes its new content."""

from __future__ import annotations

import hashlib
import os
from typing import NamedTuple

from helm_inlay.files.paths import LOCK_FILE
from helm_inlay.files.root import root_of
from helm_inlay.krm.item import LOCAL_CONFIG
from helm_inlay.model.spec import API_VERSION
from helm_inlay.sources import lock
from helm_inlay.sources.cluster_contexts import REMOTE, ClusterContexts
from helm_inlay.sources.lock import Lock, Read, ReadKey
from helm_inlay.sources.read_target import Binding, ReadTarget
from helm_inlay.yamlio.dump import dump


class Findings:
    """These are the answers that belong in one lock file.

    `held` are those that only a failed release needs. They are shown, but not written. `releases`
    has the cluster and the name of each release that a read reaches.
    """

    def __init__(self) -> None:
        self.reads: dict[ReadKey, Read] = {}
        self.held: dict[ReadKey, Read] = {}
        self.releases: dict[ReadKey, set[tuple[str, str]]] = {}
        self.bindings: dict[ReadTarget, Binding] = {}


class Drift(NamedTuple):
    """A drift is one read whose answer differs from the lock's. None means that it is not read."""

    key: ReadKey
    old: Read | None
    new: Read | None
    releases: list[tuple[str, str]]
    is_held: bool


class LockFile(NamedTuple):
    """This is the lock of one directory of the work tree. `reads` are what it should hold now.

    `is_outdated` says that it must be written, which a new binding can cause without any drift.
    `is_all_read` says that each of its reads has just been made again.
    """

    directory: str
    reads: dict[ReadKey, Read]
    bindings: list[Binding]
    drift: list[Drift]
    is_outdated: bool
    is_all_read: bool
    exists: bool
    is_checked_out: bool

    def text(self) -> str:
        # Locks of several directories may meet as items of one build, so each has its own name.
        place = os.path.relpath(self.directory, root_of(self.directory))
        name = f"helm-inlay-lock-{hashlib.sha256(place.encode()).hexdigest()[:8]}"
        metadata = {"name": name, "annotations": {LOCAL_CONFIG: "true"}}
        head = {"apiVersion": API_VERSION, "kind": lock.KIND, "metadata": metadata}
        servers = {"servers": [one.to_data() for one in self.bindings]} if self.bindings else {}
        reads = [self.reads[key].to_data() for key in sorted(self.reads)]
        return "# Written by `helm-inlay lock`.\n" + dump(
            {**head, "version": lock.VERSION, **servers, "reads": reads}
        )


def updated(
    directory: str,
    home: str,
    found: Findings,
    contexts: ClusterContexts,
    *,
    failed: set[str] | None,
) -> LockFile:
    """Compare a directory's lock with what was found, and drop the reads that nothing made.

    `failed` are the clusters that may still need such a read. If it is None, any may. In a sparse
    work tree, `directory` is in a full copy, and `home` in the work tree.
    """
    name = os.path.relpath(os.path.join(home, LOCK_FILE))
    document = lock.read_lock(directory, name)
    old = Lock(directory, [document] if document else [], recording=False)
    stored = _with_clusters(old, found, contexts)
    bindings, replaced = dict(old.remembered), set()
    for target, binding in found.bindings.items():
        known = bindings.get(target)
        if known and not known.has_server_of(binding):
            replaced.add(target)
        elif known and known.context == binding.context and (known.uid or not binding.uid):
            continue  # The file must not change with the rights and the address of each user.
        elif known:
            binding = Binding(target, binding.context, binding.server, binding.uid or known.uid)
        bindings[target] = binding
    used = {binding.context for binding in found.bindings.values()}
    may_replay = used and old.loose_contexts - used

    def is_kept(key: ReadKey) -> bool:
        if key.target in replaced:
            return False
        if key.target.cluster:
            # A failure of the cluster that declares a remote one may hide that one's paths.
            names = {key.target.cluster, key.target.cluster.partition(REMOTE)[0]}
            return failed is None or bool(names & failed)
        # A plain host may build the directory for a context that this command has not used.
        return failed != set() or bool(may_replay and key.target.context not in used)

    current = {**{key: read for key, read in stored.items() if is_kept(key)}, **found.reads}
    answers = {**current, **found.held, **found.reads}
    drift = [
        Drift(
            key,
            stored.get(key),
            answers.get(key),
            sorted(found.releases.get(key, ())),
            is_held=key in found.held and key not in found.reads and key in current,
        )
        for key in sorted({*stored, *current})
        if key not in stored or not stored[key].same_as(answers.get(key))
    ]
    targets = {key.target for key in current}
    kept = [bindings[target] for target in sorted(bindings) if target in targets]
    was = [old.remembered[target].to_data() for target in sorted(old.remembered)]
    is_outdated = any(not d.is_held for d in drift) or was != [one.to_data() for one in kept]
    is_checked_out = lock.exists(home) if document else home == directory or os.path.isdir(home)
    is_all_read = current.keys() == found.reads.keys()
    return LockFile(
        home, current, kept, drift, is_outdated, is_all_read, bool(document), is_checked_out
    )


def _with_clusters(old: Lock, found: Findings, contexts: ClusterContexts) -> dict[ReadKey, Read]:
    """Give the reads that name only a context to the cluster that is now bound to it."""
    stored = dict(old.reads)
    for target, binding in found.bindings.items():
        loose = ReadTarget(context=binding.context)
        is_new = target.cluster and target not in old.remembered and loose not in found.bindings
        if (
            is_new
            and binding.context in old.loose_contexts
            and contexts.may_take(target.cluster, old.directory)
        ):
            for key in [key for key in stored if key.target == loose]:
                read, moved = stored.pop(key), key.of(target)
                stored[moved] = Read(moved, read.stored, is_verbatim=read.is_verbatim)
    return stored
