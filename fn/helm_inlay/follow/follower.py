"""The follower decides when each ConfigMap is filled, so that none can hold up another.

There are two lanes, each with a queue, threads and a worker process. A ConfigMap starts in the
quick lane, where it gets little processor time. If it needs more, or a server keeps it waiting, it
moves to the slow lane until it is quick again.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from helm_inlay.engine.followed import SELECTOR
from helm_inlay.expr.worker import OverrunError
from helm_inlay.follow.access import Grant
from helm_inlay.follow.client import ApiError, Client
from helm_inlay.follow.evaluation import Evaluator
from helm_inlay.follow.events import report
from helm_inlay.follow.fair_queue import FairQueue, Key
from helm_inlay.follow.filling import Filling
from helm_inlay.follow.kinds import KindWatches, NotListedYetError, TooManyKindsError
from helm_inlay.follow.log import as_failure, log, log_failure
from helm_inlay.follow.watch import Collection, Watch, config_maps_in
from helm_inlay.model import limits
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError, UserError

_QUICK_SECONDS = 0.1  # This is processor time. A usual value takes a thousandth of it.
_SLOW_SERVER_SECONDS = 5
# While this many ConfigMaps of a namespace are slow, its new ones start in the slow lane.
_SUSPICIOUS = 3
# After a burst a ConfigMap gets one turn a second, as it may follow itself and never settle.
_BURST = 10
_FIRST_RETRY, _LONGEST_RETRY, _RETRY_AFTER_OVERRUN = 0.5, 15.0, 300.0


@dataclass(slots=True)
class _State:
    """This is all that is remembered of a ConfigMap. None of it grows with the ConfigMap."""

    uid: str = ""
    announced: str = ""  # This is the resourceVersion that the watch has last reported.
    handled: str = ""  # This is the resourceVersion that the last filling left behind.
    is_gone: bool = False
    is_running: bool = False
    is_woken: bool = False
    is_slow: bool | None = None  # None means that it has not been evaluated yet.
    failure: int = 0  # This is the hash of the failure that was last reported.
    retry: float = 0
    rested: float = 0  # Each turn moves this time on by a second.


class _Lane:
    """A lane has `threads`, of which one namespace may occupy a `share`."""

    def __init__(self, threads: int, share: int, seconds: float) -> None:
        self.threads = threads
        self.queue = FairQueue(share)
        self.evaluator = Evaluator(seconds)


class Follower:
    """The follower keeps the ConfigMaps of some namespaces filled. The namespace "" means all."""

    def __init__(self, client: Client, namespaces: list[str], grants: list[Grant]) -> None:
        self._client = client
        self._lock = threading.RLock()
        self._states: dict[Key, _State] = {}
        self._slow_keys: set[Key] = set()
        self._quick = _Lane(16, 4, _QUICK_SECONDS)
        self._slow = _Lane(4, 1, limits.EXPRESSION_SECONDS)
        self._kinds = KindWatches(client, grants, self._wake)
        self._is_stopping = False
        self._listeners = [_ConfigMapListener(self, namespace) for namespace in namespaces]
        self._threads = [
            Watch(client, partial(config_maps_in, one.namespace), one, SELECTOR).thread
            for one in self._listeners
        ] + [
            threading.Thread(target=self._serve, args=(lane,), daemon=True)
            for lane in (self._quick, self._slow)
            for _ in range(lane.threads)
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Start nothing more. A write is one request, so nothing can be left half done."""
        self._is_stopping = True

    def is_alive(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def is_ready(self) -> bool:
        return all(listener.is_current for listener in self._listeners)

    def announce(self, metadata: Map) -> Key:
        """Take note of a ConfigMap. The echo of our own write starts no new filling."""
        key = metadata["namespace"], metadata["name"]
        with self._lock:
            state = self._states.setdefault(key, _State())
            if state.uid != metadata["uid"] or state.is_gone:
                state.uid, state.failure, state.handled = metadata["uid"], 0, ""
            state.announced, state.is_gone = metadata["resourceVersion"], False
            if not state.is_running and state.announced != state.handled:
                self._queue(key, state)
        return key

    def retract(self, key: Key) -> None:
        """Take note that a ConfigMap is deleted, or has lost its label."""
        with self._lock:
            if state := self._states.get(key):
                state.is_gone = True
                if not state.is_running:
                    self._forget(key)

    def keys_in(self, namespace: str) -> set[Key]:
        with self._lock:
            return {key for key in self._states if namespace in ("", key[0])}

    def _forget(self, key: Key) -> None:
        del self._states[key]
        self._slow_keys.discard(key)
        self._kinds.forget(key)

    def _wake(self, key: Key) -> None:
        with self._lock:
            if state := self._states.get(key):
                state.is_woken = True
                if not state.is_running:
                    self._queue(key, state)

    def _queue(self, key: Key, state: _State, delay: float = 0) -> None:
        delay = max(delay, state.rested - _BURST - time.monotonic())
        self._lane_of(key, state).queue.put(key, delay)

    def _lane_of(self, key: Key, state: _State) -> _Lane:
        is_slow = state.is_slow
        if is_slow is None:
            is_slow = sum(slow[0] == key[0] for slow in self._slow_keys) >= _SUSPICIOUS
        return self._slow if is_slow else self._quick

    def _serve(self, lane: _Lane) -> None:
        try:
            while not self._is_stopping:
                key = lane.queue.take()
                if state := self._claim(key, lane):
                    announced = state.announced
                    retry = self._fill(key, state, lane)
                    self._release(key, state, announced, retry)
                lane.queue.done(key)
        except KeyboardInterrupt:  # Ctrl-C has ended the worker, and reaches the main thread too.
            pass

    def _claim(self, key: Key, lane: _Lane) -> _State | None:
        with self._lock:
            if not (state := self._states.get(key)) or self._is_stopping:
                return None
            if state.is_running or self._lane_of(key, state) is not lane:
                self._wake(key)
                return None
            state.is_running, state.is_woken = True, False
            state.rested = max(state.rested, time.monotonic()) + 1
            return state

    def _release(self, key: Key, state: _State, announced: str, retry: float | None) -> None:
        with self._lock:
            state.is_running = False
            (self._slow_keys.add if state.is_slow else self._slow_keys.discard)(key)
            if state.is_gone:
                self._forget(key)
            elif state.is_woken or state.announced not in (announced, state.handled):
                self._queue(key, state)
            elif retry is not None:
                self._queue(key, state, retry)

    def _fill(self, key: Key, state: _State, lane: _Lane) -> float | None:
        """Return the seconds after which to try again, or None if only a change can help."""
        filling = Filling(self._client, key, self._kinds.follow, lane.evaluator)
        started, failure = time.monotonic(), None
        try:
            filling.run()
        except NotListedYetError:
            return None
        except Exception as error:
            failure = error
        finally:
            state.handled = filling.version
            if lane is self._slow:
                lane.evaluator.rest()  # It is seldom needed, and so should not hold memory.
        if filling.version and not filling.has_target:
            self._kinds.forget(key)
        if isinstance(failure, OverrunError) or time.monotonic() - started > _SLOW_SERVER_SECONDS:
            state.is_slow = True
        elif filling.seconds is not None:
            state.is_slow = filling.seconds > _QUICK_SECONDS / 2
        if isinstance(failure, OverrunError) and lane is self._quick:
            return 0
        self._report(key, state, failure)
        if isinstance(failure, OverrunError):
            return _RETRY_AFTER_OVERRUN
        if not failure or not _may_pass(failure, filling):
            state.retry = 0
            return None
        state.retry = min(state.retry * 2 or _FIRST_RETRY, _LONGEST_RETRY)
        return state.retry

    def _report(self, key: Key, state: _State, failure: Exception | None) -> None:
        error = as_failure(failure) if failure else None
        before, state.failure = state.failure, hash(error.message) if error else 0
        if before == state.failure or self._is_stopping or state.is_gone:
            return
        if error:
            report(self._client, key, state.uid, error)
        else:
            log("/".join(key), "up to date again")


def _may_pass(failure: Exception, filling: Filling) -> bool:
    """Tell whether a failure may end although no watch reports a change."""
    if isinstance(failure, ApiError | TooManyKindsError) or not isinstance(failure, UserError):
        return True
    return filling.is_evaluating  # The worker could not be started.


class _ConfigMapListener:
    """This passes on to the follower what the watch on one namespace's ConfigMaps sees."""

    def __init__(self, follower: Follower, namespace: str) -> None:
        self._follower, self.namespace = follower, namespace
        self.is_current = False

    def listed(self, collection: Collection, items: Iterator[Map]) -> None:
        known = self._follower.keys_in(self.namespace)
        for key in known - {self._follower.announce(item["metadata"]) for item in items}:
            self._follower.retract(key)
        self.is_current = True

    def changed(self, item: Map, *, is_deleted: bool) -> None:
        if is_deleted:
            self._follower.retract((item["metadata"]["namespace"], item["metadata"]["name"]))
        else:
            self._follower.announce(item["metadata"])

    def failed(self, error: InlayError) -> None:
        self.is_current = False
        log_failure(self.namespace or "all namespaces", error)
