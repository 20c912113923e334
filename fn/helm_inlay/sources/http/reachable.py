"""A server that does not answer is remembered, so that a run waits for it only once."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from helm_inlay.sources.http.network import UnreachableError


class ReachableServers:
    """This records which servers have answered, and which have not. Threads may share it."""

    def __init__(self) -> None:
        self._first_visit_locks: dict[str, threading.Lock] = {}
        self._tried: set[str] = set()
        self._failures: dict[str, UnreachableError] = {}

    @contextmanager
    def visit(self, server: str) -> Iterator[None]:
        """Wrap a request. The first to a server goes alone, and the others await its outcome."""
        with ExitStack() as turn:
            turn.enter_context(self._first_visit_locks.setdefault(server, threading.Lock()))
            if server in self._failures:
                raise self._failures[server].copy()
            if server in self._tried:
                turn.close()
            self._tried.add(server)
            try:
                yield
            except UnreachableError as error:
                self._failures[server] = error
                raise error.copy() from None
