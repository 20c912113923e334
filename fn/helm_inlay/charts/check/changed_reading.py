"""This finds the keys of ours that a new chart reads in another way than the old one.

Say that `tls` was a list and is now a switch. Our list still counts as true, so the chart renders
and reads the key, but the list's content is lost. A changed type of the default raises the
suspicion, and Helm confirms it: what the content gave in the old chart, it does not in the new one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.chart.defaults import Defaults
from helm_inlay.charts.check import value_variants
from helm_inlay.charts.check.chart_jobs import ChartJobs
from helm_inlay.charts.check.wrong_types import without_quotes_and_checksums
from helm_inlay.charts.render.helm import Renderer
from helm_inlay.charts.render.install import STAND_IN, Fault, Install
from helm_inlay.model.data import MISSING, Data, KeyPath, describe, get


def changed_readings(old: Chart, new: Chart, install: Install, jobs: ChartJobs) -> Iterator[Fault]:
    for path in _suspects(install.values, Defaults(old).values, Defaults(new).values, ()):
        if path in install.unknown and get(install.values, path) == STAND_IN:
            continue
        was, now = (_lines_from(jobs.renderer(chart, install), path) for chart in (old, new))
        if was and now is not None and not was <= now:
            ours, theirs = get(install.values, path), get(Defaults(new).values, path)
            reason = f"the new chart reads this key as {_kind(theirs)}, and no longer as "
            yield Fault("type", path, reason + _kind(ours))


def _suspects(ours: Data, old: Data, new: Data, path: KeyPath) -> Iterator[KeyPath]:
    """Yield the keys whose new default has another type than our value and the old default."""
    if new is MISSING or new is None or ours is None:
        return
    if _kind(ours) != _kind(new):
        if old is MISSING or old is None or _kind(old) != _kind(new):
            yield path
    elif isinstance(ours, dict):
        for key, value in ours.items():
            yield from _suspects(value, get(old, (key,)), get(new, (key,)), (*path, key))


def _kind(value: Data) -> str:
    if isinstance(value, bool):
        return "a switch"
    return describe(value) if isinstance(value, dict | list) else "a single value"


def _lines_from(render: Renderer, path: KeyPath) -> set[str] | None:
    """Return the lines of output that depend on a value's content, or None if Helm fails."""
    values = render.install.values
    outputs = [render(values), render(values), render(value_variants.changed(values, [path]))]
    if not all(output.succeeded for output in outputs):
        return None
    usual, again, varied = (
        Counter(line.strip(" -") for line in without_quotes_and_checksums(output.text).splitlines())
        for output in outputs
    )
    return set((usual & again) - varied)
