"""The builds of one command: each done once, however many clusters and revisions need it."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from itertools import count

from helm_inlay.engine.host import Options
from helm_inlay.hosts.built import Built
from helm_inlay.hosts.kustomize.drive import Driver
from helm_inlay.hosts.kustomize.process import Kustomize

# Told how many builds have ended, how many have begun, and the directory of the latest.
Progress = Callable[[int, int, str], None]


class Builds:
    """Leaving the context stops every build at once, and removes its files."""

    def __init__(self, options: Options, progress: Progress = lambda *_: None) -> None:
        self.options = options
        self.kustomize = Kustomize()
        self.driver = Driver(self.kustomize, options)
        self._progress = progress
        # One more than there are cores, as each thread also waits for Python between builds.
        self._pool = ThreadPoolExecutor((os.cpu_count() or 1) + 1)
        self._started: dict[Hashable, Future[Built]] = {}
        self._ended = count(1)

    def __enter__(self) -> Builds:
        self.scratch = self.kustomize.__enter__().scratch
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self.kustomize.__exit__()

    def sharing(self, options: Options) -> Builds:
        """The same builds, for runs with other options."""
        other = copy(self)
        other.options, other.driver = options, Driver(self.kustomize, options)
        return other

    def start(self, key: Hashable, directory: str, build: Callable[[], Built]) -> Future[Built]:
        def reporting() -> Built:
            try:
                return build()
            finally:
                ended = next(self._ended)
                self._progress(ended, max(len(self._started), ended), directory)

        if key not in self._started:
            self._started[key] = self._pool.submit(reporting)
        return self._started[key]
