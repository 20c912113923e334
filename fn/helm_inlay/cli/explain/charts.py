"""`explain --charts` adds each chart's defaults, as the lowest layer of a release's values."""

from __future__ import annotations

from argparse import Namespace

from helm_inlay.charts.chart.values_with_defaults import with_defaults
from helm_inlay.cli.common.charts import chart_jobs_for
from helm_inlay.cli.explain.text import Explained
from helm_inlay.model.errors import InlayError, RunError
from helm_inlay.views.release_view import ReleaseView


def explained_with_charts(views: list[ReleaseView], arguments: Namespace) -> list[Explained]:
    with chart_jobs_for(arguments, renders=False) as jobs:
        charts = jobs.charts(views)
    explained, errors = [], []
    for view, chart in zip(views, charts, strict=True):
        if isinstance(chart, InlayError):
            errors.append(chart.at(scope=view.cluster, release=view.id))
        else:
            layered = list(with_defaults(view.trace, chart))
            marks = {row.path: mark for row, mark in layered if mark}
            explained.append(Explained(view, [row for row, _ in layered], marks))
    if errors:
        raise RunError(errors)
    return explained
