"""This schedules the builds of one command on a pool of threads.

Each build runs once, however many clusters and revisions need it. Small ones share a kustomize
process (a batch), and a large one is cut into several (shards).
"""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from itertools import count

from helm_inlay.engine.hosting.built import Built
from helm_inlay.engine.options import Options
from helm_inlay.kustomize.build.batches import Batch, can_share_a_process
from helm_inlay.kustomize.build.driver import Driver, KustomizeBuilt
from helm_inlay.kustomize.build.mirror import Mirror
from helm_inlay.kustomize.build.process import Kustomize
from helm_inlay.kustomize.build.shards import joined, shards_of
from helm_inlay.model.errors import UserError

# This callback gets the numbers of finished and of started builds, and the latest directory.
Progress = Callable[[int, int, str], None]
# A job is a mirror that kustomize can build at once, or a function that does a longer build.
Job = Mirror | Callable[[], Built]
_OPEN_BATCHES = 32


class Builds:
    """This owns the running and the finished builds, and only one thread may call it.

    Leaving its context stops every build at once, and removes their files.
    """

    def __init__(self, options: Options, progress: Progress = lambda *_: None) -> None:
        self.options = options
        self.kustomize = Kustomize(options.results)
        self.driver = Driver(self.kustomize, options)
        self._progress = progress
        # There is one more thread than cores, as each also waits for Python between builds.
        self._pool = ThreadPoolExecutor((os.cpu_count() or 1) + 1)
        self._started: dict[Hashable, Future[Built]] = {}
        self._shards: dict[Hashable, Future[Built]] = {}
        self._waiting: dict[Batch, list[Future[Built]]] = {}
        self._ended = count(1)

    def __enter__(self) -> Builds:
        self.scratch = self.kustomize.__enter__().scratch
        self.options.reads.trust(self.scratch)
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self.kustomize.__exit__()

    def sharing(self, options: Options) -> Builds:
        """Return a view of the same builds that starts new ones with other options."""
        other = copy(self)
        other.options, other.driver = options, Driver(self.kustomize, options)
        options.reads.trust(self.scratch)
        return other

    def start(self, key: Hashable, directory: str, prepare: Callable[[], Job]) -> Future[Built]:
        """Start a build, unless one with this key has started already.

        A small build may wait for others to share its process, until `result` is called.
        """
        if key not in self._started:
            self._started[key] = future = Future[Built]()
            future.add_done_callback(lambda _: self._report(directory))
            try:
                self._schedule(prepare(), future)
            except UserError as failure:
                future.set_exception(failure)
        return self._started[key]

    def result(self, future: Future[Built]) -> Built:
        while not future.done() and self._waiting:
            self._submit_batch(next(iter(self._waiting)))
        return future.result()

    def _schedule(self, job: Job, future: Future[Built]) -> None:
        if isinstance(job, Mirror) and (shards := shards_of(job)):
            self._submit_shards(job, shards, future)
            return
        if not isinstance(job, Mirror) or not can_share_a_process(job):
            self._submit(job, future)
            return
        batch = next((batch for batch in self._waiting if batch.add(job)), None)
        if not batch:
            (batch := Batch(job)).add(job)
        self._waiting.setdefault(batch, []).append(future)
        if batch.is_full or len(self._waiting) > _OPEN_BATCHES:
            self._submit_batch(batch if batch.is_full else next(iter(self._waiting)))

    def _submit(self, job: Job, future: Future[Built]) -> None:
        def build() -> None:
            try:
                future.set_result(self.driver.build(job) if isinstance(job, Mirror) else job())
            except Exception as failure:  # Whoever asks for the result gets it.
                future.set_exception(failure)

        self._pool.submit(build)

    def _submit_batch(self, batch: Batch) -> None:
        futures = self._waiting.pop(batch)

        def build() -> None:
            try:
                builds = self.driver.build_together(batch)
            except Exception:  # Each is then built alone, and gets its own error.
                builds = [None] * len(futures)
            for mirror, future, built in zip(batch.mirrors, futures, builds, strict=True):
                if built:
                    future.set_result(built)
                else:
                    self._submit(mirror, future)

        if len(futures) > 1:
            self._pool.submit(build)
        else:
            self._submit(batch.mirrors[0], futures[0])

    def _submit_shards(self, whole: Mirror, shards: list[Mirror], future: Future[Built]) -> None:
        """If a shard fails, the whole path is built after all, to get the real error."""
        parts = list(map(self._start_shard, shards))

        def join() -> Built:
            failed = any(part.exception() for part in parts)
            items = None if failed else joined([part.result().items for part in parts])
            if items is None:
                return self.driver.build(whole)
            items = [item.as_it_came() for item in items]  # A path marks its own items.
            return KustomizeBuilt(whole.tree, items, None, self.options)

        # The pool starts this after the shards, so it never waits for one that is still queued.
        self._submit(join, future)

    def _start_shard(self, shard: Mirror) -> Future[Built]:
        """A change to one file leaves the other shards as they are, so revisions share those."""
        key = shard.tree.top.directory, frozenset(shard.content.items())
        if key not in self._shards:
            self._shards[key] = Future()
            self._submit(shard, self._shards[key])
        return self._shards[key]

    def _report(self, directory: str) -> None:
        ended = next(self._ended)
        self._progress(ended, max(len(self._started), ended), directory)
