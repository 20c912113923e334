"""This finds what a new chart does to a release, even if the release's values stay the same."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.chart.defaults import Defaults
from helm_inlay.charts.check.changed_reading import changed_readings
from helm_inlay.charts.check.chart_jobs import ChartJobs
from helm_inlay.charts.check.checker import Unchecked
from helm_inlay.charts.check.findings import Finding, JudgedRelease, findings_of
from helm_inlay.charts.check.release_install import install_of, is_upgrade_of, reason_to_leave_out
from helm_inlay.charts.render.install import Verdict
from helm_inlay.model.data import MISSING, same, show_path
from helm_inlay.model.errors import InlayError
from helm_inlay.views.chart_source import chart_facts, chart_of
from helm_inlay.views.diff.compare import ReleasePair
from helm_inlay.views.diff.value_changes import Change, Side
from helm_inlay.views.release_view import ReleaseView

_PACKAGED = ("HelmRepository", "OCIRepository")


class Upgrade(NamedTuple):
    """An upgrade brings changed `defaults`, and `findings` that the old chart does not have."""

    findings: list[Finding]
    defaults: list[Change]


def upgrades(pairs: list[ReleasePair], jobs: ChartJobs) -> dict[ReleaseView, Upgrade | Unchecked]:
    """Compare the charts of each release whose chart differs. Both are given the new values."""
    found: dict[ReleaseView, Upgrade | Unchecked] = {}
    both = []
    for was, now, _ in pairs:
        if was and now and chart_may_differ(was, now):
            if reason := reason_to_leave_out(now):
                found[now] = Unchecked.of(now, reason)
            else:
                both += [was, now]
    charts = jobs.charts(both)
    chart_upgrades = {
        view: (old, new)
        for view, old, new in zip(both[1::2], charts[::2], charts[1::2], strict=True)
        if not (isinstance(old, Chart) and isinstance(new, Chart) and old.digest == new.digest)
    }
    installs = {
        now: install_of(now, is_upgrade=is_upgrade_of(was, now))
        for was, now in zip(both[::2], both[1::2], strict=True)
    }
    verdicts = iter(
        jobs.verdicts(
            [(c, installs[view]) for view in chart_upgrades for c in chart_upgrades[view]]
        )
    )
    for view, (old, new) in chart_upgrades.items():
        before, after = next(verdicts), next(verdicts)
        if isinstance(after, InlayError):
            found[view] = Unchecked.of(view, after)
        elif isinstance(before, InlayError):
            found[view] = Unchecked.of(view, before.copy().at(scope="the earlier chart"))
        else:
            assert isinstance(old, Chart) and isinstance(new, Chart)
            known = {(fault.kind, fault.path) for fault in before.faults}
            fresh = Verdict([f for f in after.faults if (f.kind, f.path) not in known])
            blamed = [fault.path for fault in after.faults if fault.path]
            fresh.faults += [
                fault
                for fault in changed_readings(old, new, installs[view], jobs)
                if not any(path[: len(fault.path)] == fault.path for path in blamed)
            ]
            findings = findings_of([JudgedRelease(view, new, fresh)])
            found[view] = Upgrade(findings, list(_changed_defaults(old, new, view)))
    return found


def chart_may_differ(old: ReleaseView, new: ReleaseView) -> bool:
    """Whether the charts may differ. One that is built from a source's files always may."""
    was, now = ({name: fact.value for name, fact in chart_facts(v).items()} for v in (old, new))
    return was != now or chart_of(new.manifest, new).source.kind not in _PACKAGED


def _changed_defaults(old_chart: Chart, new_chart: Chart, view: ReleaseView) -> Iterator[Change]:
    """Yield the changed defaults that the release does not override."""
    values = install_of(view).values
    old, new = Defaults(old_chart, values), Defaults(new_chart, values)
    before, after = dict(old.in_effect()), dict(new.in_effect())
    for path in sorted({*before, *after}):
        was, now = before.get(path, MISSING), after.get(path, MISSING)
        if not same(was, now):
            yield Change(
                show_path(path),
                None if was is MISSING else Side(was, old.source(path)),
                None if now is MISSING else Side(now, new.source(path)),
            )
