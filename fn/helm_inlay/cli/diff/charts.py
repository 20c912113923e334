"""`diff --charts` shows what a new chart does to values that have not changed."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable

from helm_inlay.charts.check.checker import Unchecked
from helm_inlay.charts.check.upgrade import Upgrade, upgrades
from helm_inlay.cli.check.formats import finding_as_json, unchecked_lines
from helm_inlay.cli.common.charts import chart_jobs_for
from helm_inlay.cli.common.coverage import Coverage
from helm_inlay.cli.diff.lines import Line, line_of
from helm_inlay.model.data import Map, show_path
from helm_inlay.views.diff.compare import ReleasePair
from helm_inlay.views.diff.value_changes import Change, ReleaseChange


class ChartUpgrades:
    """For each release whose chart changes, this holds the broken keys and changed defaults."""

    def __init__(self, pairs: list[ReleasePair], arguments: Namespace) -> None:
        self._by_release: dict[tuple[str, str], Upgrade] = {}
        self._unchecked: list[Unchecked] = []
        with chart_jobs_for(arguments) as jobs:
            for view, upgrade in upgrades(pairs, jobs).items():
                if isinstance(upgrade, Unchecked):
                    self._unchecked.append(upgrade)
                elif upgrade.findings or upgrade.defaults:
                    self._by_release[view.id, view.cluster] = upgrade

    @property
    def has_failed(self) -> bool:
        return any(each.is_error for each in self._unchecked)

    def unseen(self, coverage: Coverage) -> list[str]:
        return [f"unchecked: {line}" for line in unchecked_lines(self._unchecked, coverage)]

    def further_changes(self, changes: list[ReleaseChange]) -> list[ReleaseChange]:
        """Return the releases that `changes` lacks, as only their charts' own files change."""
        known = {(change.release, change.cluster) for change in changes}
        return [
            ReleaseChange(*key, "changed", [], []) for key in self._by_release if key not in known
        ]

    def _upgrade_of(self, change: ReleaseChange) -> Upgrade:
        return self._by_release.get((change.release, change.cluster)) or Upgrade([], [])

    def lines(self, change: ReleaseChange) -> list[Line]:
        findings, defaults = self._upgrade_of(change)
        items = (item for default in defaults for item in default.items())
        return [
            *(
                Line("broken", show_path(f.path) or "(release)", "", f.message, f.source)
                for f in findings
            ),
            *(line_of(item._replace(path=f"(default) {item.path}")) for item in items),
        ]

    def as_json(self, change: ReleaseChange, change_as_json: Callable[[Change], Map]) -> Map:
        findings, defaults = self._upgrade_of(change)
        return {
            "findings": list(map(finding_as_json, findings)),
            "defaults": list(map(change_as_json, defaults)),
        }
