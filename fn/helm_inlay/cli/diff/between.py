"""`helm-inlay diff --between A B` shows how two clusters differ, with both lines each time."""

from __future__ import annotations

from argparse import Namespace

from helm_inlay.cli.common.builds import builds_for
from helm_inlay.cli.common.coverage import Coverage, request_of
from helm_inlay.cli.common.terminal import Terminal, print_json
from helm_inlay.cli.common.values import (
    possible_overrides,
    source_text,
    unless_phrase,
    value_text,
)
from helm_inlay.cli.diff.lines import chart_label
from helm_inlay.cli.diff.values_json import change_as_json
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError
from helm_inlay.views.diff.between import Difference, differences, open_clusters
from helm_inlay.views.diff.concealed import printable
from helm_inlay.views.diff.value_changes import Change, Side


def run_between(arguments: Namespace) -> int:
    if arguments.charts or arguments.cluster or arguments.output == "markdown":
        raise InlayError(
            "--between does not go with --charts, --cluster or -o markdown", remedy="leave it out"
        )
    request = request_of(arguments)._replace(clusters=arguments.between)
    with builds_for(arguments) as builds:
        sides = open_clusters(request, builds)
        found = differences(*sides)
    if arguments.values:
        releases = (one._replace(fields=[]) for one in found if one.object.kind == "HelmRelease")
        found = [one for one in releases if one.values or one.chart or one.only_in]
    names = [side.name for side in sides]
    coverage = Coverage(
        sum(len(side.built.views) for side in sides),
        names,
        list(dict.fromkeys(line for side in sides for line in side.built.unseen)),
        [error for side in sides for error in side.built.errors],
    )
    if not found:
        coverage.require_releases(arguments.directory)
    if arguments.output == "json":
        listed = list(map(_as_json, found))
        print_json({"between": names, "differences": listed, "coverage": coverage.as_json()})
    else:
        _print_text(found, coverage, Terminal())
    coverage.report()
    return 2 if coverage.errors else int(bool(found))


def _print_text(found: list[Difference], coverage: Coverage, terminal: Terminal) -> None:
    names = [coverage.name_clusters([name]) for name in coverage.clusters]
    for one in (one for one in found if not one.only_in):
        terminal.line(_label(one), 0, "bold")
        mark = "(release) " * (one.object.kind == "HelmRelease")
        changes = [
            *(change._replace(path=chart_label(change)) for change in one.chart),
            *one.values,
            *(change._replace(path=mark + change.path) for change in one.fields),
        ]
        for part in (item for change in changes for item in change.items()):
            _print_change(part, names, terminal)
    for cluster, name in zip(coverage.clusters, names, strict=True):
        own = [one for one in found if one.only_in == cluster]
        if own:
            terminal.line(f"{'Only' if own[0].is_sure else 'Seen only'} in {name}:", 0, "bold")
        for one in own:
            terminal.line_with_aside(_label(one), "", one.source)


def _label(one: Difference) -> str:
    return one.object.label + (one.kube_config and f" (kubeConfig {one.kube_config})")


def _print_change(change: Change, names: list[str], terminal: Terminal) -> None:
    terminal.line(f"{change.path}:", 2)
    for name, side in zip(names, (change.old, change.new), strict=True):
        if side:
            value = value_text(printable(side.value), unread=side.unread, followed=side.followed)
            terminal.line_with_aside(f"in {name}: {value}", "cyan", _origin(side), 4)
        else:
            terminal.line(f"in {name}: (not set)", 4, "dim")


def _origin(side: Side) -> str:
    variables = (f"${{{one.name}}} from {one.source}" for one in side.variables if one.source)
    unless = unless_phrase(possible_overrides(side.unless, side.variables))
    return ", ".join(filter(None, (source_text(side.source, side.locked), *variables, unless)))


def _as_json(one: Difference) -> Map:
    found: Map = {**one.object._asdict(), "kubeConfig": one.kube_config or None}
    if one.only_in:
        return found | {"onlyIn": one.only_in, "sure": one.is_sure, "source": one.source}
    parts = {"values": one.values, "chart": one.chart, "fields": one.fields}
    return found | {name: list(map(change_as_json, part)) for name, part in parts.items()}
