"""The queue of ConfigMaps that wait to be filled gives each namespace its turn."""

from __future__ import annotations

import heapq
import threading
import time
from collections import Counter, deque

Key = tuple[str, str]  # This is a ConfigMap's namespace and name.


class FairQueue:
    """A fair queue holds each key once, and takes the namespaces in turn. Threads may share it.

    So a namespace with a thousand waiting ConfigMaps delays another by only one of them. At most
    `share` keys of a namespace are between `take` and `done`, so it cannot occupy every thread.
    """

    def __init__(self, share: int) -> None:
        self._share = share
        self._taken: Counter[str] = Counter()
        self._changed = threading.Condition()
        self._due: dict[Key, float] = {}  # A key that is in `_ready` has the time 0.
        self._later: list[tuple[float, Key]] = []
        self._ready: dict[str, deque[Key]] = {}

    def put(self, key: Key, delay: float = 0) -> None:
        """Hand the key out after `delay` seconds, or sooner if it was already due sooner."""
        due = time.monotonic() + delay
        with self._changed:
            if due >= self._due.get(key, float("inf")):
                return
            self._due[key] = due
            heapq.heappush(self._later, (due, key))
            if len(self._later) > 2 * len(self._due) + 100:  # Drop the times that were replaced.
                self._later = sorted((at, one) for one, at in self._due.items() if at)
            self._changed.notify()

    def take(self) -> Key:
        with self._changed:
            while True:
                pause = self._release_due()
                if namespace := next((n for n in self._ready if self._taken[n] < self._share), ""):
                    break
                self._changed.wait(pause)
            keys = self._ready.pop(namespace)
            key = keys.popleft()
            if keys:
                self._ready[namespace] = keys
            del self._due[key]
            self._taken[namespace] += 1
            if self._due:
                self._changed.notify()  # Another thread must take over the wait.
            return key

    def done(self, key: Key) -> None:
        """The thread that calls this goes on to `take`, so no other needs waking."""
        with self._changed:
            self._taken -= Counter([key[0]])

    def _release_due(self) -> float | None:
        """Make the keys ready that are due, and return the seconds until the next one is."""
        now = time.monotonic()
        while self._later and self._later[0][0] <= now:
            due, key = heapq.heappop(self._later)
            if self._due.get(key) == due:
                self._due[key] = 0
                self._ready.setdefault(key[0], deque()).append(key)
        return self._later[0][0] - now if self._later else None
