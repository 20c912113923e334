"""This finds the keys that have no effect, and names those that it cannot judge.

The templates say which keys nothing can read, whatever else is set. Helm then confirms that
removing and changing them alters nothing, so a release without such keys needs no further render.

A key is *open* if the chart does not name it, but a template may print or go through its map. Only
renders can judge it. If it changes nothing, it may be a mistake, or wait for a feature that is off.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.check import value_variants
from helm_inlay.charts.check.known_keys import KnownKeys
from helm_inlay.charts.check.trials import Trials
from helm_inlay.charts.render.install import Fault, Verdict
from helm_inlay.charts.templates.reads import KeysRead, KeyUse
from helm_inlay.model.data import Data, KeyPath, get, merge, nest

_UNREAD = "the chart does not read this key"
_UNUSED = "this key changes nothing that the chart renders"
_FALLBACK = "the chart reads this key only in place of another, which its own defaults fill"
_ONLY_COPIED = "the chart does not read this key, and only copies it with all its values"

_MAY_BE_OFF = "nothing changes now, but a feature that is off may read it"
_TOO_COMPLEX = "nothing changes now, and the templates are too complex to follow"
_COPIES = "the chart prints a copy of all its values"
_HIDDEN = "an unread entry may hold a template that reads it"
_FAILS = "the chart does not render without the cluster"


class NoEffectSearch:
    """This searches one release's values. `direct_reads` is `ChartReads.direct_reads`."""

    def __init__(
        self, chart: Chart, known: KnownKeys, direct_reads: Callable[[], KeysRead], trials: Trials
    ) -> None:
        self._chart = chart
        self._values = trials.values
        self._known = known
        self._direct_reads = cache(direct_reads)
        self._trials = trials
        self._is_copied = cache(self._prints_all_below)
        self._unread: dict[KeyPath, str] = {}
        self._open: list[KeyPath] = []
        self._verdict = Verdict()

    def verdict(self, skip: set[KeyPath], hidden_templates: bool) -> Verdict:
        """`hidden_templates` says that `tpl` may run a text that we cannot see."""
        self._sort_keys(self._values, (), skip)
        self._judge_unread(hidden_templates)
        if self._trials.usual.succeeded:
            copied = [path for path in self._open if any(map(self._is_copied, self._roots(path)))]
            self._judge_copied(copied)
            self._judge_open([path for path in self._open if path not in copied])
        else:
            self._verdict.unjudged.update(dict.fromkeys(self._open, _FAILS))
        return self._verdict

    def _sort_keys(self, data: Data, path: KeyPath, skip: set[KeyPath]) -> None:
        known = self._known
        if isinstance(data, list):
            for index, item in enumerate(data):
                self._sort_keys(item, (*path, index), skip)
        elif isinstance(data, dict):
            declared, names = known.declared(path), known.names(path)
            is_free_form = bool(path) and not names
            for key, item in data.items():
                if (inner := (*path, key)) in skip:
                    continue
                if is_free_form or key in declared or known.schemas.has_pattern_for(path, key):
                    self._sort_keys(item, inner, skip)
                elif not known.reads.reaches(inner):
                    self._unread[inner] = _UNREAD
                elif self._is_only_in_fallback(inner):
                    self._unread[inner] = _FALLBACK
                else:
                    if key not in names and not self._is_entry(inner, item):
                        self._open.append(inner)
                    self._sort_keys(item, inner, skip)

    def _is_only_in_fallback(self, path: KeyPath) -> bool:
        return not list(self._roots(path)) and not self._direct_reads().reaches(path)

    def _is_entry(self, path: KeyPath, value: Data) -> bool:
        """Whether the key is a name of the user's for a map whose keys the chart knows."""
        if self._known.reads.gave_up:  # Then the keys that it knows there prove nothing.
            return False
        fits = isinstance(value, dict) and not self._known.names(path).isdisjoint(value)
        return fits and len(path) > 1 and not self._known.lookalikes(path, self._values)

    def _roots(self, path: KeyPath) -> Iterator[KeyPath]:
        """Yield the tops of the values of those charts above `path` that may read all of theirs."""
        for _, prefix, _ in self._chart.with_subcharts():
            if path[: len(prefix)] == prefix and self._known.reads.has(KeyUse.WHOLE, prefix):
                yield prefix

    def _prints_all_below(self, root: KeyPath) -> bool:
        return not self._trials.is_same(merge(self._values, nest(root, {"strayKey": "stray"})))

    def _judge_unread(self, hidden_templates: bool) -> None:
        meant = {path: self._known.meant(path, self._values) for path in self._unread}
        suspects = []
        for path in self._unread:
            # People keep values for their own templates at the top and in `global`.
            if not meant[path] and hidden_templates and path[:-1] in ((), ("global",)):
                self._verdict.unjudged[path] = _HIDDEN
            elif meant[path] or not self._may_only_fill(path[:-1]):
                suspects.append(path)
        for path in self._trials.without_effect(suspects):
            self._report(path, self._unread[path], meant[path])

    def _may_only_fill(self, parent: KeyPath) -> bool:
        """A template may only ask whether the map is empty, and then any key has an effect."""
        is_all_unread = all((*parent, key) in self._unread for key in get(self._values, parent))
        is_tested = bool(parent) and self._known.reads.has(KeyUse.TESTED, parent)
        return is_all_unread and is_tested and not self._known.declared(parent)

    def _judge_copied(self, paths: list[KeyPath]) -> None:
        """Every key changes the copy, so only a misspelling of a key that is read is sure."""
        reads = self._known.reads
        for path in paths:
            meant = self._known.respelt(path, self._values)
            is_misspelt = bool(meant) and meant[-1] in reads.names(path[:-1])
            is_unread = not reads.gave_up and not self._direct_reads().reaches(path)
            if is_misspelt and is_unread and not self._is_mentioned(str(path[-1])):
                self._report(path, _ONLY_COPIED, meant)
            else:
                self._verdict.unjudged[path] = _COPIES

    def _is_mentioned(self, key: str) -> bool:
        """A chart may ship the program that reads the copy, as Istio's does for its sidecars."""
        word = re.compile(rb"\b%s\b" % re.escape(key.encode()))
        charts = (chart for chart, _, _ in self._chart.with_subcharts())
        return any(word.search(data) for chart in charts for data in chart.files.values())

    def _judge_open(self, paths: list[KeyPath]) -> None:
        """If the key that an idle one resembles does something, the map is in use and it is not."""
        idle = self._trials.without_effect(self._trials.not_printed(paths))
        for path in idle:
            if any(path[:end] in idle for end in range(len(path))):
                continue
            meant, *others = self._known.lookalikes(path, self._values) or [()]
            # One of two values differs from the default of the key that was meant.
            both = self._values, value_variants.changed(self._values, [path])
            variants = (value_variants.moved(values, path, meant) for values in both)
            if meant and not all(map(self._trials.is_same, variants)):
                self._report(path, _UNUSED, () if others else meant)
            else:
                gave_up = self._known.reads.gave_up
                self._verdict.unjudged[path] = _TOO_COMPLEX if gave_up else _MAY_BE_OFF

    def _report(self, path: KeyPath, reason: str, meant: KeyPath) -> None:
        self._verdict.faults.append(Fault("no-effect", path, reason, meant, is_about_key=True))
