"""`helm-inlay explain` shows each value of a release, with what set it and what it overrode."""

from __future__ import annotations

from argparse import Namespace

from helm_inlay.cli.common.builds import builds_for
from helm_inlay.cli.common.releases import picked_releases, require_directory
from helm_inlay.cli.common.terminal import Terminal, print_json
from helm_inlay.cli.common.values import value_as_json, variable_as_json
from helm_inlay.cli.explain.path_pattern import ANY_STEP, is_on_path, matches, parse_pattern
from helm_inlay.cli.explain.table import print_table
from helm_inlay.cli.explain.text import Explained, print_releases
from helm_inlay.model.data import Data, KeyPath, Map, show_path
from helm_inlay.model.errors import InlayError, RunError, suggestion
from helm_inlay.model.trace import Overridden, Row
from helm_inlay.views.diff.concealed import Concealed, conceal_rows


def run(arguments: Namespace) -> int:
    pattern = arguments.release or "*"
    require_directory(arguments)
    if arguments.output == "yaml" and (arguments.path or arguments.charts):
        raise InlayError(
            "-o yaml prints all of a release's own values", remedy="leave out PATH and --charts"
        )
    path = parse_pattern(arguments.path) if arguments.path else ()
    with builds_for(arguments) as builds:
        views, coverage = picked_releases(arguments, builds)
        if arguments.output == "yaml":
            from helm_inlay.cli.explain.merged import print_merged_values

            coverage.require_releases(arguments.directory)
            print_merged_values(views)
            coverage.report()
            return int(bool(coverage.errors))
        explained = [Explained(view, view.trace.rows) for view in views]
        if arguments.charts:
            from helm_inlay.cli.explain.charts import explained_with_charts

            explained = explained_with_charts(views, arguments)
    coverage.require_releases(arguments.directory)
    explained = [one._replace(rows=conceal_rows(one.rows)) for one in explained]
    is_glob = any(char in pattern for char in "*?[")
    if path:
        try:
            explained = _at_path(
                explained, path, only_setters=is_glob, has_defaults=arguments.charts
            )
        except InlayError as error:  # What fails may be what sets it.
            raise RunError(coverage.errors or [error]) from None
    if arguments.output == "json":
        print_json({"releases": list(map(_as_json, explained)), "coverage": coverage.as_json()})
    elif path and is_glob:
        print_table(explained, path, coverage, Terminal())
    else:
        print_releases(explained, coverage, Terminal(), in_full=bool(path))
    coverage.report()
    return int(bool(coverage.errors))


def _at_path(
    explained: list[Explained], path: KeyPath, *, only_setters: bool, has_defaults: bool
) -> list[Explained]:
    """Keep the rows above, at or below `path`. With `only_setters`, only those that may set it."""

    def is_near(row: Row) -> bool:
        must_set = only_setters or ANY_STEP in path
        return is_on_path(row.path, path) and (not must_set or _may_set(row, path))

    found = [one._replace(rows=list(filter(is_near, one.rows))) for one in explained]
    if not any(one.rows or one.view.trace.unread for one in found):
        if any(step != ANY_STEP and ANY_STEP in str(step) for step in path):
            raise InlayError(
                f"nothing sets {show_path(path)}",
                remedy="a * stands for a whole key, as in controllers.*.image",
            )
        known = {show_path(row.path) for one in explained for row in one.rows}
        raise InlayError(
            f"nothing sets {show_path(path)}, "
            + (
                "nor does the chart's values.yaml"
                if has_defaults
                else "so the chart's default applies"
            ),
            remedy=suggestion(show_path(path), known),
        )
    return [one for one in found if one.rows or not only_setters]


def _may_set(row: Row, path: KeyPath) -> bool:
    """Say whether a row sets the path, or may do so.

    A row above the path sets it if its value contains the path, or is a null, which removes the
    chart's default. A value that is not known may set anything.
    """
    is_text = isinstance(row.value, str | Concealed)
    is_open = row.unread or row.value is None or (row.pending and is_text)
    return bool(is_open) or any(matches(row.value, row.path, path))


def _as_json(explained: Explained) -> Map:
    view = explained.view
    return {
        "name": view.manifest.name,
        "namespace": view.manifest.namespace,
        "cluster": view.cluster or None,
        "values": [_row_as_json(row, explained.marks.get(row.path)) for row in explained.rows],
        "unread": [
            {"source": entry.source, **entry.fields, **_followed(entry.followed)}
            for entry in view.trace.unread
        ],
        "stays": view.trace.stays,
    }


def _row_as_json(row: Row, mark: str | None) -> Map:
    overrode = [
        _setter(old) | ({"path": show_path(old.path)} if old.path != row.path else {})
        for old in row.overrode
    ]
    optional = {
        "default": mark,
        "locked": row.locked,
        "variables": list(map(variable_as_json, row.variables)),
    }
    return {
        "path": show_path(row.path),
        **_setter(row),
        "inline": row.inline,
        "overrode": overrode,
        "unless": row.unless,
        **{name: part for name, part in optional.items() if part},
    }


def _setter(row: Row | Overridden) -> dict[str, Data]:
    return (
        {"source": row.source, "unread": True, **_followed(row.followed)}
        if row.unread
        else {**value_as_json(row.value), "source": row.source}
    )


def _followed(followed: Map | None) -> Map:
    return {"followed": followed} if followed else {}
