"""Which servers answer, so that one that does not is waited for only once."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from helm_inlay.sources.http.network import UnreachableError


class ReachableServers:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._gates: dict[str, threading.Lock] = {}
        self._tried: set[str] = set()
        self._failures: dict[str, UnreachableError] = {}

    @contextmanager
    def visit(self, server: str) -> Iterator[None]:
        """The first visitor goes alone. The others wait to learn whether it got an answer."""
        with ExitStack() as gate:
            gate.enter_context(self._gates.setdefault(server, threading.Lock()))
            if server in self._failures:
                raise self._failures[server].copy()
            if server in self._tried:
                gate.close()
            self._tried.add(server)
            try:
                yield
            except UnreachableError as error:
                self._failures[server] = error
                raise error.copy() from None
