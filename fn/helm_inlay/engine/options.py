"""Options carry what a command has been told, and its caches, into each of its runs."""

from __future__ import annotations

from helm_inlay.engine.read_policy import ReadPolicy
from helm_inlay.model.caches import Caches
from helm_inlay.model.data import Map


class Options:
    """What a command adds to its runs. The function has only `may_fork`, as it owns its process."""

    def __init__(
        self,
        variables: Map | None = None,
        *,
        locking: bool = False,
        allow_exec: bool = False,
        reads: ReadPolicy | None = None,
        may_fork: bool = False,
    ) -> None:
        self.variables = variables or {}
        self.reads = reads or ReadPolicy()
        self.locking = locking
        self.allow_exec = allow_exec
        self.may_fork = may_fork
        self.caches = Caches()  # All the runs of a command share these.

    def with_reads(self, reads: ReadPolicy) -> Options:
        other = Options()
        vars(other).update(vars(self), reads=reads)
        return other
