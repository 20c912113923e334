"""Options carry what a command has been told, and its caches, into each of its runs."""

from __future__ import annotations

from helm_inlay.engine.read_policy import ReadPolicy
from helm_inlay.model.caches import Caches
from helm_inlay.model.data import Map
from helm_inlay.model.target_cluster import TargetCluster
from helm_inlay.sources.cluster_contexts import ClusterContexts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from helm_inlay.files.result_cache import ResultCache


class Options:
    """Options are the settings that a command gives to all of its runs.

    The KRM function sets only `may_fork`, which is safe because it has its process to itself.
    """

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
        self.contexts = ClusterContexts()  # They share this too.
        self.results: ResultCache | None = None  # If it is set, builds are kept there.
        # This is None unless the run is for a path that Flux applies to a cluster.
        self.cluster: TargetCluster | None = None

    def with_reads(self, reads: ReadPolicy) -> Options:
        """Return the same options, and the same caches, with another read policy."""
        other = Options()
        vars(other).update(vars(self), reads=reads)
        return other

    def for_cluster(self, cluster: TargetCluster | None) -> Options:
        """Return the same options, and the same caches, for the runs of one cluster's path."""
        other = self.with_reads(self.reads)
        other.cluster = cluster
        return other
