"""This answers what a chart's templates may read, from the result cache where it can.

A release's answer joins two results: that of the chart's files, and that of the texts in its values
which `tpl` may run. The templates are parsed and analysed only if the cache lacks one of them.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TypeVar

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.templates.program import ChartTemplates
from helm_inlay.charts.templates.reads import KeysRead, ReadLog
from helm_inlay.charts.templates.tpl_calls import templated_texts
from helm_inlay.charts.templates.values import ValuesPath
from helm_inlay.files.result_cache import ResultCache
from helm_inlay.model.data import Data, KeyPath, Map, to_json
from helm_inlay.model.once import Once

T = TypeVar("T")


class ChartReads:
    """This knows what one chart reads. Threads may share it.

    `log` is that of the chart's files. `parsed` and `filled` are as for `ChartTemplates`. Each
    `values` are a release's together with the chart's defaults.
    """

    def __init__(
        self,
        chart: Chart,
        parsed: Once,
        results: ResultCache,
        filled: frozenset[ValuesPath] = frozenset(),
    ) -> None:
        self._chart = chart
        self._parsed = parsed
        self._results = results
        self._filled = filled
        self._once = Once()
        self._lock = threading.Lock()
        self._templates: ChartTemplates | None = None
        log, tests = self._cached(["files"], lambda t: [t.log.as_data(), sorted(t.fallback_tests)])
        self.log = ReadLog.from_data(log)
        self._fallback_tests: list[ValuesPath] = list(map(tuple, tests))

    def reads(self, values: Map) -> KeysRead:
        """Return the keys that can be read."""
        return self._keys_read(values, copied=())

    def direct_reads(self, values: Map, is_filled: Callable[[ValuesPath], bool]) -> KeysRead:
        """Like `reads`, but without the fallbacks of filled keys, and copies of all the values."""
        if self.log.gave_up:
            return self.reads(values)
        filled = frozenset(filter(is_filled, self._fallback_tests))

        def without_fallbacks() -> ChartReads:
            return ChartReads(self._chart, self._parsed, self._results, filled) if filled else self

        roots = tuple(prefix for _, prefix, _ in self._chart.with_subcharts())
        return self._once.answer(filled, without_fallbacks)._keys_read(values, roots)

    def may_evaluate(self, path: KeyPath) -> bool:
        """Whether a text at or below `path` may be run as a template."""
        return bool(self._cached(["evaluates", path], lambda t: t.may_evaluate(path)))

    def analysed(self, ask: Callable[[ChartTemplates], T]) -> T:
        """Ask the analysis itself, for an answer that is too rare to keep."""
        with self._lock:
            self._templates = self._templates or ChartTemplates(
                self._chart, self._parsed, self._filled
            )
            return ask(self._templates)

    def _keys_read(self, values: Map, copied: tuple[ValuesPath, ...]) -> KeysRead:
        """Most texts read nothing new, so releases that differ only in those share an answer."""

        def of_texts(templates: ChartTemplates) -> list[Map]:
            return sorted((log.as_data() for log in templates.logs_of_texts(values)), key=to_json)

        logs = self._cached(["texts", list(templated_texts(values))], of_texts)
        return self._once.answer(
            (to_json(logs), copied),
            lambda: KeysRead([self.log, *map(ReadLog.from_data, logs)], copied),
        )

    def _cached(self, question: list[Data], ask: Callable[[ChartTemplates], Data]) -> Data:
        whole = ["analysis", self._chart.digest, sorted(self._filled), *question]
        return self._once.answer(
            to_json(question), lambda: self._results.answer(whole, lambda: self.analysed(ask))
        )
