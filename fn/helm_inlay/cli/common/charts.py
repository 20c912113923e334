"""This module sets up the fetching and rendering of charts, for `check` and for `--charts`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from helm_inlay.charts.check.chart_jobs import ChartJobs
from helm_inlay.charts.fetch.fetcher import Fetcher
from helm_inlay.charts.fetch.locate import Locator
from helm_inlay.charts.render.helm import Capabilities, find_helm
from helm_inlay.cli.common.console import progress_line
from helm_inlay.files.result_cache import ResultCache
from helm_inlay.kustomize.model.understood import shortcuts_are_on


@contextmanager
def chart_jobs_for(
    arguments: Namespace, *, renders: bool = True, is_cached: bool = True
) -> Iterator[ChartJobs]:
    cluster = Capabilities()
    if renders:
        find_helm()  # A missing Helm should be reported before the slow builds.
        cluster = Capabilities(arguments.kube_version, tuple(arguments.api_versions))
    fetcher = Fetcher(arguments.offline)
    locator = Locator(fetcher, is_trusted=arguments.allow_reads)
    results = ResultCache(is_on=is_cached and shortcuts_are_on())
    with (
        progress_line("Fetching charts") as fetching,
        progress_line("Checking") as checking,
        ChartJobs(locator, cluster, results, fetching, checking) as jobs,
    ):
        yield jobs
