"""This fetches charts and judges releases on several threads."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import TypeVar

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.check.judge import Judge
from helm_inlay.charts.fetch.locate import Locator
from helm_inlay.charts.fetch.remembered import OnceWithFiles
from helm_inlay.charts.render.helm import Capabilities, Helm, Renderer
from helm_inlay.charts.render.install import Install, Verdict
from helm_inlay.charts.render.objects import Rendered
from helm_inlay.files.result_cache import ResultCache
from helm_inlay.fleet.paths.builds import Progress
from helm_inlay.model.errors import InlayError
from helm_inlay.model.once import Once
from helm_inlay.views.release_view import ReleaseView

T = TypeVar("T")

_DOWNLOADS = 8


class ChartJobs:
    """These are the fetches and renders of one command. Equal work is done only once.

    Leaving the context removes the scratch files. A chart's failure is returned as its result, and
    is not raised.
    """

    def __init__(
        self,
        locator: Locator,
        cluster: Capabilities,
        results: ResultCache,
        fetching: Progress,
        judging: Progress,
    ) -> None:
        self._locator = locator
        self._cluster = cluster
        self.results = results
        self._fetching = fetching
        self._judging = judging
        self._once = OnceWithFiles()
        self._parsed_templates = Once()
        self._helm: Helm | None = None
        self._scratch = tempfile.TemporaryDirectory(
            prefix="helm-inlay-", ignore_cleanup_errors=True
        )

    @property
    def kube_version(self) -> str:
        return self._cluster.kube_version

    def __enter__(self) -> ChartJobs:
        return self

    def __exit__(self, *_: object) -> None:
        if self._helm:
            self._helm.close()
        self._scratch.cleanup()
        self.results.trim()

    def charts(self, views: Sequence[ReleaseView]) -> list[Chart | InlayError]:
        def getter(view: ReleaseView) -> Callable[[], Chart] | InlayError:
            return _attempt(lambda: self._locator.getter(view))

        return _each([(view.id, getter(view)) for view in views], _DOWNLOADS, self._fetching)

    def verdicts(
        self, cases: Sequence[tuple[Chart | InlayError, Install]]
    ) -> list[Verdict | InlayError]:
        return self._with_judges(Judge.judge, cases)

    def rendered(
        self, cases: Sequence[tuple[Chart | InlayError, Install]], attempt: int = 1
    ) -> list[Rendered | InlayError]:
        """Give the objects that helm-controller would apply for each release.

        Another `attempt` runs Helm again, which shows what is random.
        """
        return self._with_judges(Judge.rendered, cases, attempt)

    def renderer(self, chart: Chart, install: Install) -> Renderer:
        return self._judge_of(chart, self._start_helm()).renderer(install)

    def helm_version(self) -> str:
        return self._start_helm().version()

    def may_read_the_clock(self, chart: Chart, install: Install) -> bool:
        return self._start_helm().may_read_the_clock(chart, install.values)

    def _start_helm(self) -> Helm:
        folder = Path(self._scratch.name)
        helm = self._helm = self._once.answer("helm", lambda: Helm(folder, self.results))
        return helm

    def _judge_of(self, chart: Chart, helm: Helm) -> Judge:
        fetch = self._locator.fetcher.document
        return self._once.answer(
            chart.digest, lambda: Judge(chart, helm, fetch, self._cluster, self._parsed_templates)
        )

    def _with_judges(
        self,
        job: Callable[[Judge, Install], T],
        cases: Sequence[tuple[Chart | InlayError, Install]],
        attempt: int = 1,
    ) -> list[T | InlayError]:
        helm = self._start_helm()

        def task(chart: Chart, install: Install) -> Callable[[], T]:
            def run() -> T:
                return job(self._judge_of(chart, helm), install)

            question = f"{job.__name__} {attempt} {chart.digest} {install.fingerprint}"
            return lambda: self._once.answer(question, run)

        tasks = [(i.name, c if isinstance(c, InlayError) else task(c, i)) for c, i in cases]
        # Use one thread more than there are cores, as each also runs Python between renders.
        return _each(tasks, (os.cpu_count() or 1) + 1, self._judging)


def _each(
    tasks: Sequence[tuple[str, Callable[[], T] | InlayError]], threads: int, progress: Progress
) -> list[T | InlayError]:
    def run(task: Callable[[], T] | InlayError) -> T | InlayError:
        return task if isinstance(task, InlayError) else _attempt(task)

    pool = ThreadPoolExecutor(threads)
    try:
        started: dict[Future[T | InlayError], str] = {
            pool.submit(run, task): name for name, task in tasks
        }
        for count, future in enumerate(as_completed(started), 1):
            progress(count, len(started), started[future])
        return [future.result() for future in started]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _attempt(task: Callable[[], T]) -> T | InlayError:
    try:
        return task()
    except InlayError as error:
        return error
