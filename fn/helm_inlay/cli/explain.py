"""`helm-inlay explain`."""

from __future__ import annotations

from argparse import Namespace
from fnmatch import fnmatchcase

from helm_inlay.cli.console import builds_for
from helm_inlay.cli.coverage import Coverage, request_of
from helm_inlay.cli.explain_text import Explained, print_releases, print_table
from helm_inlay.cli.terminal import Terminal, print_json
from helm_inlay.fleet.selection import Selection
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, get, show_path
from helm_inlay.model.errors import InlayError, suggestion
from helm_inlay.model.setpath import parse_path
from helm_inlay.model.trace import Overridden, Row


def run(arguments: Namespace) -> int:
    pattern = arguments.release or "*"
    namespace, _, name = pattern.rpartition("/")
    path = parse_path(arguments.path.removeprefix(".")) if arguments.path else ()
    with builds_for(arguments) as builds:
        selection = Selection.of(request_of(arguments), builds)
        survey = selection.survey(lambda other: fnmatchcase(other, name))
        views = [
            v for v in survey.views if not namespace or fnmatchcase(v.manifest.namespace, namespace)
        ]
        if arguments.release and not views and (known := selection.release_names()):
            hint = suggestion(pattern, [*known, *(view.id for view in survey.views)])
            raise InlayError(
                f"there is no HelmRelease {pattern}",
                remedy=hint or f"there are {', '.join(known[:10])}",
            )
        explained = [Explained(view, view.trace.rows) for view in views]
        if arguments.charts:
            from helm_inlay.cli.explain_charts import explained_with_charts

            explained = explained_with_charts(views, arguments)
    coverage = Coverage(len(views), sorted({view.cluster for view in views} - {""}), survey.unseen)
    coverage.require_some(arguments.directory)
    is_glob = any(char in pattern for char in "*?[")
    if path:
        explained = _at_path(explained, path, only_setters=is_glob, has_defaults=arguments.charts)
    if arguments.output == "json":
        print_json({"releases": list(map(_as_json, explained)), "coverage": coverage.as_json()})
    elif path and is_glob:
        print_table(explained, path, coverage, Terminal())
    else:
        print_releases(explained, coverage, Terminal(), in_full=bool(path))
    coverage.report()
    return 0


def _at_path(
    explained: list[Explained], path: KeyPath, *, only_setters: bool, has_defaults: bool
) -> list[Explained]:
    def is_near(row: Row) -> bool:
        if len(row.path) < len(path) and row.path == path[: len(row.path)] and only_setters:
            return (
                row.unread
                or not isinstance(row.value, list | dict)
                or get(row.value, path[len(row.path) :]) is not MISSING
            )
        return row.path[: len(path)] == path[: len(row.path)]

    found = [one._replace(rows=list(filter(is_near, one.rows))) for one in explained]
    if not any(one.rows or one.view.trace.unread for one in found):
        known = {show_path(row.path) for one in explained for row in one.rows}
        raise InlayError(
            f"nothing sets {show_path(path)}, "
            + ("not even the chart" if has_defaults else "so the chart's default applies"),
            remedy=suggestion(show_path(path), known),
        )
    return [one for one in found if one.rows or not only_setters]


def _as_json(explained: Explained) -> Map:
    view = explained.view
    return {
        "name": view.manifest.name,
        "namespace": view.manifest.namespace,
        "cluster": view.cluster or None,
        "values": [
            {
                "path": show_path(row.path),
                **_setter(row),
                "inline": row.inline,
                "overrode": [
                    _setter(old) | ({"path": show_path(old.path)} if old.path != row.path else {})
                    for old in row.overrode
                ],
                "unless": row.unless,
                **({"default": mark} if (mark := explained.marks.get(row.path)) else {}),
                **({"variables": [v._asdict() for v in row.variables]} if row.variables else {}),
            }
            for row in explained.rows
        ],
        "unread": [{"source": entry.source, **entry.fields} for entry in view.trace.unread],
        "stays": view.trace.stays,
    }


def _setter(row: Row | Overridden) -> dict[str, Data]:
    return (
        {"source": row.source, "unread": True}
        if row.unread
        else {"value": row.value, "source": row.source}
    )
