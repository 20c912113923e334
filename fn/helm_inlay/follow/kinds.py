"""This module finds the kinds that ConfigMaps follow, and keeps one watch on each."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from helm_inlay.engine.followed import FollowedObject
from helm_inlay.follow.access import Grant, check_read, qualified
from helm_inlay.follow.client import ApiError, Client
from helm_inlay.follow.fair_queue import Key
from helm_inlay.follow.watch import Collection, Watch
from helm_inlay.model.data import Map
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.sources.kube.paths import api_path, resource_of

WATCHES_PER_NAMESPACE = 64


class NotListedYetError(Exception):
    """The kind's watch is still starting, and will wake the ConfigMap."""


class TooManyKindsError(InlayError):
    """The namespace has used up its watches."""


class FollowedKind(NamedTuple):
    """This is a kind in a `namespace`, as the ConfigMaps of the namespace `reader` follow it."""

    reader: str
    api_version: str
    kind: str
    namespace: str

    @classmethod
    def of(cls, reader: str, target: FollowedObject) -> FollowedKind:
        return cls(reader, target.api_version, target.kind, target.namespace or reader)


def discover(client: Client, grants: list[Grant], wanted: FollowedKind) -> Collection:
    """Find a kind's collection, if it may be read. The follower reads no other followed object."""
    base = api_path(wanted.api_version)
    try:
        resources = client.request("GET", base, f"get on the non-resource URL {base}")["resources"]
    except ApiError as error:
        if error.status != 404:
            raise
        resources = []
    if not (resource := resource_of(wanted.kind, resources or [])):
        raise AbsentError(f"the cluster serves no kind {wanted.kind} in {wanted.api_version}")
    namespace = wanted.namespace if resource["namespaced"] else ""
    read = Grant(wanted.reader, namespace, qualified(wanted.api_version, wanted.kind))
    check_read(read, resource["name"], grants)
    return Collection(wanted.api_version, base, resource["name"], namespace)


class KindWatches:
    """These are the watches on followed kinds. Each lives for as long as a ConfigMap needs it.

    `wake` is called with each ConfigMap whose object may have changed. Threads may share them.
    """

    def __init__(self, client: Client, grants: list[Grant], wake: Callable[[Key], None]) -> None:
        self._client, self._grants, self._wake = client, grants, wake
        self._lock = threading.Lock()
        self._watches: dict[FollowedKind, _KindWatch] = {}
        self._following: dict[Key, tuple[FollowedKind, str]] = {}
        # A stopped watch may still wait for a server, and counts until its thread has ended.
        self._threads: list[tuple[str, threading.Thread]] = []

    def follow(self, key: Key, target: FollowedObject) -> Collection:
        """Wake the ConfigMap for this object from now on, and return the object's collection."""
        wanted = FollowedKind.of(key[0], target)
        with self._lock:
            if self._following.get(key) != (wanted, target.name):
                self._forget(key)
                watch = self._watches.get(wanted) or self._start(wanted)
                watch.followers[target.name] = watch.followers.get(target.name, frozenset()) | {key}
                self._following[key] = wanted, target.name
            state = self._watches[wanted].state
        if isinstance(state, Collection):
            return state
        raise state.copy() if state else NotListedYetError

    def forget(self, key: Key) -> None:
        with self._lock:
            self._forget(key)

    def _forget(self, key: Key) -> None:
        if key not in self._following:
            return
        wanted, name = self._following.pop(key)
        followers = self._watches[wanted].followers
        followers[name] -= {key}
        if not followers[name]:
            del followers[name]
        if not followers:
            self._watches.pop(wanted).watch.stop()

    def _start(self, wanted: FollowedKind) -> _KindWatch:
        self._threads = [one for one in self._threads if one[1].is_alive()]
        if sum(reader == wanted.reader for reader, _ in self._threads) >= WATCHES_PER_NAMESPACE:
            raise TooManyKindsError(
                f"the namespace already follows {WATCHES_PER_NAMESPACE} kinds",
                remedy="follow fewer",
                public=True,
            )
        find = partial(discover, self._client, self._grants, wanted)
        started = _KindWatch(self._client, find, self._wake)
        started.watch.thread.start()
        self._threads.append((wanted.reader, started.watch.thread))
        self._watches[wanted] = started
        return started


class _KindWatch:
    """This is one watch, with the ConfigMaps that follow each name. Their sets never change."""

    def __init__(
        self, client: Client, find: Callable[[], Collection], wake: Callable[[Key], None]
    ) -> None:
        self.followers: dict[str, frozenset[Key]] = {}
        self.state: Collection | InlayError | None = None
        self.watch = Watch(client, find, self)
        self._wake = wake

    def listed(self, collection: Collection, items: Iterator[Map]) -> None:
        list(items)
        self._become(collection)

    def changed(self, item: Map, *, is_deleted: bool) -> None:
        for key in self.followers.get(item["metadata"]["name"], ()):
            self._wake(key)

    def failed(self, error: InlayError) -> None:
        self._become(error)

    def _become(self, state: Collection | InlayError) -> None:
        self.state = state
        for keys in self.followers.copy().values():
            for key in keys:
                self._wake(key)
