"""This decides which kubeconfig context, or which locked reads, each cluster of a command gets.

A context's name proves nothing: k3s calls each one `default`, and a cluster can be rebuilt. So the
server that answers is compared with the one that a lock remembers, and with the other clusters'.
"""

from __future__ import annotations

import os
from collections.abc import Iterable

from helm_inlay.files.paths import LOCK_FILE
from helm_inlay.model.caches import Caches
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.lock import Lock, ReadKey
from helm_inlay.sources.read_target import VARIABLE, Binding, ReadTarget

# This stands between a cluster and the `kubeConfig` with which it applies a path to another one.
REMOTE = " -> "


def cluster_name(directory: str, kube_config: str) -> str:
    """Name the cluster that gets a path's objects. A directory that is built alone has none."""
    return REMOTE.join(filter(None, (directory, kube_config)))


class ClusterContexts:
    """This holds what one command knows of how its clusters are reached. Threads may share it.

    `given` has the context of each cluster that `--context` names. The clusters and contexts in
    `rebound` may have another server than the locks remember.
    """

    def __init__(self, given: dict[str, str] | None = None, rebound: Iterable[str] = ()) -> None:
        self.given = given or {}
        self.rebound = set(rebound)
        self.selected: set[str] = set()
        self.remembered: list[Binding] = []  # These come from all the locks of the repository.
        self.disputed: set[str] = set()  # One server answered for two of these clusters.
        self.recordings: list[Lock] = []  # These are the locks of all runs, also of failed ones.
        # This has the clusters that apply each directory, once all of them have been walked.
        self._users: dict[str, set[str]] | None = None
        self._assumed: list[tuple[str, str]] = []
        self._takers: dict[tuple[str, str], str] = {}
        self._answered: dict[ReadTarget, Binding] = {}

    @property
    def is_settled(self) -> bool:
        return self._users is not None

    def settle(self, selected: set[str], users: dict[str, set[str]]) -> None:
        """Learn what only the walk of the clusters can tell, and check what it had to assume."""
        self.selected, self._users = selected, users
        for cluster, directory in self._assumed:
            if cluster in selected:
                self._require_only_user(cluster, directory)

    def target(self, cluster: str, named: str, lock: Lock, caches: Caches) -> ReadTarget:
        """Find whom a read is for. `cluster` is the one being built, and `named` is the spec's."""
        from helm_inlay.sources.kube.kubeconfig import choose_context

        if cluster and not named:
            return ReadTarget(cluster)
        if cluster and (cluster in self.given or not self._is_alone(cluster)):
            return ReadTarget(context=named, is_named=True)
        context = choose_context(named, lock.contexts, caches)
        return ReadTarget(context=context, is_named=bool(named))

    def context_of(self, target: ReadTarget, lock: Lock, caches: Caches) -> str:
        from helm_inlay.sources.kube.kubeconfig import IN_CLUSTER, choose_context, entries

        cluster = target.cluster
        if not cluster:
            return target.context
        if stated := self.stated(cluster):
            return stated
        is_alone = self._is_alone(cluster)
        if known := self._known(target, lock):
            is_there = known.context == IN_CLUSTER or known.context in entries("context", caches)
            if is_there or not is_alone:
                return known.context
        if is_alone:
            return choose_context("", set(), caches)
        raise InlayError(
            f"it is not known which context reaches {target}",
            remedy=f"pass {_option(cluster)}; `helm-inlay lock` remembers it",
            public=True,
        )

    def stated(self, cluster: str) -> str:
        """Return the context that the user has given for the cluster, if any."""
        from_environment = os.environ.get(VARIABLE, "") if self._is_alone(cluster) else ""
        return self.given.get(cluster, from_environment)

    def needs_check(self, target: ReadTarget, lock: Lock) -> bool:
        """Whether there is a reason to ask a server who it is."""
        is_one_of_several = bool(target.cluster and (self.remembered or len(self.selected) > 1))
        return lock.is_recording or is_one_of_several or bool(self._known(target, lock))

    def check(self, found: Binding, lock: Lock) -> None:
        """Refuse a server that is not the target's own."""
        target = found.target
        known = self._known(target, lock)
        if known and target.name not in self.rebound and not known.has_server_of(found):
            subject = f"than {target} had" if target.cluster else "than it did"
            raise InlayError(
                f"the context {found.context!r} reaches another server {subject} when it was "
                "locked",
                remedy="check KUBECONFIG and --context; if the cluster was rebuilt or moved, run "
                f"`helm-inlay lock --rebind {_word(target.name)}`",
                public=True,
            )
        # A lock that Git ignores is not among those of the repository.
        near = [one for one in lock.remembered.values() if one.target.cluster in self.selected]
        for other in (*self.remembered, *near):
            if other.target.name not in self.rebound and _clash(found, other):
                raise _one_server(found, other)
        self._answered[target] = found
        for other in list(self._answered.values()):
            if _clash(found, other):
                self.disputed |= {target.cluster, other.target.cluster}
                raise _one_server(found, other)

    def locked_key(self, key: ReadKey, lock: Lock, caches: Caches) -> ReadKey:
        """Find the locked read that may stand in for `key`, or else return `key`."""
        if key.target.cluster:
            return key if key in lock.reads else self._of_context(key, lock, caches)
        if not key.target or key.target.is_named:
            return key
        # A run that builds for no cluster has picked a context, which may be a cluster's.
        name = key.target.context
        bindings = [b for b in lock.remembered.values() if b.target.cluster]
        found = [b for b in bindings if b.target.cluster == name]
        found = found or [b for b in bindings if b.context == name]
        if len(found) > 1:
            raise InlayError(
                f"{LOCK_FILE} has several clusters with the context {name!r} "
                f"({', '.join(sorted(b.target.cluster for b in found))})",
                remedy=f"set {VARIABLE} to one of these",
                public=True,
            )
        return next((k for b in found if (k := key.of(b.target)) in lock.reads), key)

    def may_take(self, cluster: str, directory: str) -> bool:
        """Whether reads that name only a context can be meant for no other cluster."""
        return bool(self.stated(cluster)) or (self._users or {}).get(directory) == {cluster}

    def _of_context(self, key: ReadKey, lock: Lock, caches: Caches) -> ReadKey:
        """Serve a cluster from a read that names only a context, as version 1 has them."""
        from helm_inlay.sources.kube.kubeconfig import choose_context

        cluster = key.target.cluster
        contexts = {c for c in lock.loose_contexts if key.of(ReadTarget(context=c)) in lock.reads}
        if not contexts or key.target in lock.remembered:
            return key
        if not (context := self.stated(cluster)):
            self._require_only_user(cluster, lock.directory)
            if self._is_alone(cluster):
                context = choose_context("", contexts, caches)
            elif len(contexts) == 1:
                (context,) = contexts
            else:
                raise _whose(cluster)
        other = key.of(ReadTarget(context=context))
        if other in lock.reads and cluster in self.selected:
            taker = self._takers.setdefault((lock.reads[other].file, context), cluster)
            if taker != cluster:
                raise _whose(cluster)
        return other

    def _require_only_user(self, cluster: str, directory: str) -> None:
        if self._users is None:
            self._assumed.append((cluster, directory))
        elif self._users.get(directory, set()) - {cluster} or REMOTE in cluster:
            raise _whose(cluster)

    def _is_alone(self, cluster: str) -> bool:
        """Whether the environment can mean only this cluster. It never means a remote one."""
        return self.selected == {cluster}

    def _known(self, target: ReadTarget, lock: Lock) -> Binding | None:
        # Locks that have nothing to do with each other may use one context name for two servers.
        elsewhere = (b for b in self.remembered if b.target == target and target.cluster)
        return lock.remembered.get(target) or next(elsewhere, None)


def _clash(one: Binding, other: Binding) -> bool:
    """Whether one server answers for two clusters that cannot be the same.

    A remote cluster may also have a directory of its own, or a second `kubeConfig`.
    """
    first, second = sorted((one.target.cluster, other.target.cluster), key=len)
    differ = second.startswith(first + REMOTE) or REMOTE not in first + second
    return bool(first) and first != second and differ and one.has_server_of(other)


def _one_server(found: Binding, other: Binding) -> InlayError:
    return InlayError(
        f"the context {found.context!r} of {found.target} reaches the server of {other.target}",
        remedy=f"pass {_option(found.target.cluster)} with its own; if the server has changed "
        f"hands, run `helm-inlay lock --rebind {_word(other.target.cluster)}`",
        public=True,
    )


def _whose(cluster: str) -> InlayError:
    return InlayError(
        f"{LOCK_FILE} does not say which cluster its reads are from, and they may not be those of "
        f"{cluster}",
        remedy=f"run `helm-inlay lock` with {_option(cluster)}",
        public=True,
    )


def _option(cluster: str) -> str:
    return f"`--context {_word(f'{cluster}=NAME')}`"


def _word(text: str) -> str:
    return f"'{text}'" if " " in text else text
