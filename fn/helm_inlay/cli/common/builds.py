"""These functions turn a command's arguments into the options and builds that it works with."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from helm_inlay.cli.common.console import progress_line
from helm_inlay.engine.options import Options
from helm_inlay.fleet.paths.builds import Builds
from helm_inlay.fleet.paths.read_policy import CautiousPolicy, TrustingPolicy
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.cluster_contexts import ClusterContexts

if TYPE_CHECKING:
    from helm_inlay.files.result_cache import ResultCache


def options_of(
    arguments: Namespace, *, locking: bool = False, results: ResultCache | None = None
) -> Options:
    """A command that has no `--allow-reads` option, such as `build`, makes every read."""
    is_trusted = getattr(arguments, "allow_reads", True)
    options = Options(dict(arguments.var), locking=locking, allow_exec=arguments.allow_exec)
    options.results = results
    given = dict(arguments.context)
    for cluster, context in arguments.context:
        if given[cluster] != context:
            raise InlayError(f"--context gives {cluster} two contexts", remedy="leave out one")
    options.contexts = ClusterContexts(given, getattr(arguments, "rebind", ()))
    policy = TrustingPolicy if is_trusted else CautiousPolicy
    return options.with_reads(policy(options.caches))


@contextmanager
def builds_for(
    arguments: Namespace, *, locking: bool = False, results: ResultCache | None = None
) -> Iterator[Builds]:
    with (
        progress_line() as progress,
        Builds(options_of(arguments, locking=locking, results=results), progress) as builds,
    ):
        yield builds
