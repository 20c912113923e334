"""`diff --charts` adds what charts make of a change: findings, defaults and rendered objects."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Iterator

from helm_inlay.charts.check.checker import Unchecked
from helm_inlay.charts.check.upgrade import Upgrade, upgrades
from helm_inlay.charts.diff.rendered_changes import RenderedChange, rendered_changes
from helm_inlay.cli.check.formats import finding_as_json, unchecked_lines
from helm_inlay.cli.common.charts import chart_jobs_for
from helm_inlay.cli.common.coverage import Coverage
from helm_inlay.cli.diff.lines import DEFAULT, Line, line_of
from helm_inlay.model.data import Map, show_path
from helm_inlay.views.diff.compare import Comparison, ReleasePair
from helm_inlay.views.diff.value_changes import Change, ReleaseChange


class ChartUpgrades:
    """This holds what the charts add to each release of a comparison."""

    def __init__(self, pairs: list[ReleasePair], arguments: Namespace) -> None:
        self._by_release: dict[tuple[str, str], Upgrade] = {}
        self._rendered: dict[tuple[str, str], RenderedChange] = {}
        self._unchecked: list[Unchecked] = []
        with chart_jobs_for(arguments) as jobs:
            judged = upgrades(pairs, jobs)
            for view, upgrade in judged.items():
                if isinstance(upgrade, Unchecked):
                    self._unchecked.append(upgrade)
                elif upgrade.findings or upgrade.defaults:
                    self._by_release[view.id, view.cluster] = upgrade
            rest = [pair for pair in pairs if not isinstance(judged.get(pair.view), Unchecked)]
            for view, rendered in rendered_changes(rest, jobs).items():
                if isinstance(rendered, Unchecked):
                    self._unchecked.append(rendered)
                else:
                    self._rendered[view.id, view.cluster] = rendered

    @property
    def has_failed(self) -> bool:
        return any(each.is_error for each in self._unchecked)

    def added_to(self, comparison: Comparison) -> Comparison:
        """Return the comparison with the objects that charts render, and their hazards."""
        rendered = self._rendered.values()
        return comparison._replace(
            objects=[*comparison.objects, *(one for each in rendered for one in each.objects)],
            hazards=[*comparison.hazards, *(one for each in rendered for one in each.hazards)],
        )

    def unseen(self, coverage: Coverage) -> list[str]:
        hidden = (
            f"what {name} does to the objects of {release}: it is known at only one revision"
            for (release, _), rendered in self._rendered.items()
            for name in rendered.not_compared
        )
        unchecked = (f"unchecked: {line}" for line in unchecked_lines(self._unchecked, coverage))
        return [*unchecked, *dict.fromkeys(hidden)]

    def further_changes(self, changes: list[ReleaseChange]) -> list[ReleaseChange]:
        """Return the releases that `changes` lacks, as only their charts' own files change."""
        known = {(change.release, change.cluster) for change in changes}
        keys = [key for key, rendered in self._rendered.items() if any(_rendered_lines(rendered))]
        return [
            ReleaseChange(*key, "changed", [], [])
            for key in dict.fromkeys([*self._by_release, *keys])
            if key not in known
        ]

    def _upgrade_of(self, change: ReleaseChange) -> Upgrade:
        return self._by_release.get((change.release, change.cluster)) or Upgrade([], [])

    def _rendered_of(self, change: ReleaseChange) -> RenderedChange:
        return self._rendered.get((change.release, change.cluster)) or RenderedChange()

    def lines(self, change: ReleaseChange) -> list[Line]:
        findings, defaults = self._upgrade_of(change)
        items = (item for default in defaults for item in default.items())
        return [
            *(
                Line("broken", show_path(f.path) or "(release)", "", f.message, f.source)
                for f in findings
            ),
            *_rendered_lines(self._rendered_of(change)),
            *(line_of(item._replace(path=f"{DEFAULT} {item.path}")) for item in items),
        ]

    def as_json(self, change: ReleaseChange, change_as_json: Callable[[Change], Map]) -> Map:
        findings, defaults = self._upgrade_of(change)
        rendered = self._rendered_of(change)
        return {
            "findings": list(map(finding_as_json, findings)),
            "defaults": list(map(change_as_json, defaults)),
            "appVersion": change_as_json(rendered.app_version) if rendered.app_version else None,
            "images": [{"old": old or None, "new": new or None} for old, new in rendered.images],
            "idle": [{"path": edit.name, "source": edit.source} for edit in rendered.idle],
            "assumptions": rendered.assumptions,
        }


def _rendered_lines(rendered: RenderedChange) -> Iterator[Line]:
    if rendered.app_version:
        yield line_of(rendered.app_version._replace(path="(appVersion)"))
    for old, new in rendered.images:
        yield Line(
            "changed" if old and new else "added" if new else "removed", "(image)", old, new, ""
        )
    said = "this edit changes nothing that the cluster gets"
    if rendered.assumptions:
        said += (
            f", assuming {', and '.join(one.partition('; ')[0] for one in rendered.assumptions)}"
        )
    for edit in rendered.idle:
        yield Line("changed", f"(no effect) {edit.name}", "", said, edit.source)
