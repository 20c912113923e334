"""`helm-inlay diff` shows what a change does to each cluster."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

from helm_inlay.cli.common.builds import options_of
from helm_inlay.cli.common.console import progress_line
from helm_inlay.cli.common.coverage import Coverage, request_of
from helm_inlay.cli.common.terminal import Terminal, print_json
from helm_inlay.cli.diff.objects_json import hazard_as_json, object_as_json
from helm_inlay.cli.diff.review import review_of
from helm_inlay.cli.diff.text import print_text
from helm_inlay.cli.diff.values_json import change_as_json
from helm_inlay.model.data import Map
from helm_inlay.views.diff.compare import ReleasePair, compare
from helm_inlay.views.diff.value_changes import ReleaseChange, change_of

if TYPE_CHECKING:
    from helm_inlay.cli.diff.charts import ChartUpgrades


def run(arguments: Namespace) -> int:
    if arguments.between:
        from helm_inlay.cli.diff.between import run_between

        return run_between(arguments)
    request, revision = request_of(arguments), arguments.against
    with (
        progress_line() as progress,
        compare(
            request, revision, options_of(arguments), progress, with_objects=not arguments.values
        ) as comparison,
    ):
        changes = list(filter(None, map(change_of, comparison.pairs)))
        chart_upgrades = _chart_upgrades(comparison.pairs, arguments) if arguments.charts else None
        coverage = Coverage(
            comparison.releases, comparison.clusters, comparison.unseen, comparison.errors
        )
        if chart_upgrades:
            changes += chart_upgrades.further_changes(changes)
            comparison = comparison if arguments.values else chart_upgrades.added_to(comparison)
            coverage = coverage._replace(
                unseen=[*chart_upgrades.unseen(coverage), *coverage.unseen]
            )
        review = review_of(
            changes,
            comparison.objects,
            comparison.hazards,
            comparison.checkouts,
            chart_upgrades.lines if chart_upgrades else None,
        )
    has_paths = comparison.after.reached or comparison.after.others or comparison.before.reached
    if arguments.values or not has_paths:
        coverage.require_releases(arguments.directory)
    if arguments.output == "json":
        releases = [
            _as_json(each)
            | (chart_upgrades.as_json(each, change_as_json) if chart_upgrades else {})
            for each in changes
        ]
        print_json(
            {
                "against": revision,
                "hazards": list(map(hazard_as_json, comparison.hazards)),
                "releases": releases,
                "objects": list(map(object_as_json, comparison.objects)),
                "coverage": coverage.as_json(),
            }
        )
    elif arguments.output == "markdown":
        from helm_inlay.cli.diff.markdown import markdown

        print(markdown(review, revision, coverage), end="")
    else:
        print_text(review, coverage, Terminal())
    coverage.report()
    if coverage.errors or (chart_upgrades and chart_upgrades.has_failed):
        return 2
    return int(bool(changes or comparison.objects or comparison.hazards) or comparison.has_repairs)


def _chart_upgrades(pairs: list[ReleasePair], arguments: Namespace) -> ChartUpgrades:
    from helm_inlay.cli.diff.charts import ChartUpgrades

    return ChartUpgrades(pairs, arguments)


def _as_json(release: ReleaseChange) -> Map:
    return {
        "release": release.release,
        "cluster": release.cluster or None,
        "change": release.kind,
        "chart": list(map(change_as_json, release.chart)),
        "values": list(map(change_as_json, release.values)),
    }
