"""This module prints `check`'s findings as text, Markdown, GitHub annotations or JSON."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import partial

from helm_inlay.charts.check.checker import Report, Unchecked
from helm_inlay.charts.check.findings import AffectedRelease, Finding
from helm_inlay.cli.common.console import count, say
from helm_inlay.cli.common.coverage import Coverage
from helm_inlay.cli.common.markdown import (
    COMMENT_BYTES,
    code,
    join_within,
    size_of,
    table_row,
    titled_list,
)
from helm_inlay.cli.common.terminal import Terminal, printable
from helm_inlay.files.root import work_tree_of
from helm_inlay.model.data import Map, show_path
from helm_inlay.model.location import Location

_NAMED_RELEASES = 4
_NOTES_BYTES = 8000


def print_text(report: Report, revision: str, coverage: Coverage, terminal: Terminal) -> None:
    for finding in report.findings:
        head = filter(None, (finding.source, finding.kind, show_path(finding.path)))
        terminal.line(": ".join(head), colour="yellow" if finding.kind == "no-effect" else "red")
        terminal.line(finding.message, 4)
        terminal.line(_affected(finding, coverage), 4, "dim")
    against = f" against {revision}" if revision else ""
    scope = against + ", in what builds" * bool(coverage.errors)
    terminal.line(_total(report, revision) + scope + _unchecked_total(report))


def markdown(report: Report, revision: str, coverage: Coverage) -> str:
    against = f" against {code(revision)}" if revision else ""
    summary = f"**{_total(report, revision)}**{against}{_unchecked_total(report, '**')}"
    text = f"{summary}. This covers {coverage}.\n\n"
    notes = {
        "**This does not build**:": list(map(str, coverage.errors)),
        "It could not check:": unchecked_lines(report.unchecked, coverage),
        "It could not see:": coverage.unseen,
    }
    end = "".join(
        titled_list(title, lines, _NOTES_BYTES, "check") for title, lines in notes.items()
    )
    if report.findings:
        text += "| Line | Kind | Key | Problem | Affects |\n|---|---|---|---|---|\n"
        cells = (
            (f.source, f.kind, show_path(f.path), f.message, _affected(f, coverage))
            for f in report.findings
        )
        rows = (table_row(*map(code, row)) for row in cells)
        room = COMMENT_BYTES - size_of(text + end)
        text += join_within(rows, len(report.findings), room, "check") + "\n"
    return text + end


def print_github(report: Report, coverage: Coverage, root: str) -> None:
    """Print annotations. GitHub wants paths from the top of the Git work tree, not from `root`."""
    annotate = partial(_annotate, os.path.relpath(root, work_tree_of(root) or root))
    for finding in report.findings:
        title = ": ".join(filter(None, (finding.kind, show_path(finding.path))))
        annotate(
            "error", finding.source, title, f"{finding.message}\n{_affected(finding, coverage)}"
        )
    for each in dict.fromkeys(each._replace(cluster="") for each in report.unchecked):
        level = "error" if each.is_error else "notice"
        annotate(level, each.source, f"unchecked: {each.release}", each.reason)
    for error in coverage.errors:
        annotate("error", error.where, "this does not build", str(error))


def finding_as_json(finding: Finding) -> Map:
    """The fields `cluster` and `release` repeat those of the first entry of `releases`, if any."""
    releases = [use._asdict() | {"cluster": use.cluster or None} for use in finding.uses]
    objects = [{"cluster": one.cluster or None, "object": one.label} for one in finding.objects]
    return {
        **(releases[0] if releases else {**objects[0], "release": None, "chart": None}),
        "path": show_path(finding.path),
        "kind": finding.kind,
        "source": finding.source,
        "message": finding.message,
        "suggestion": show_path(finding.instead) or None,
        "releases": releases,
        "objects": objects,
    }


def unchecked_as_json(unchecked: Unchecked) -> Map:
    cluster, release, source, reason, is_error = unchecked
    found = {"release": release, "source": source, "reason": reason, "error": is_error}
    return {"cluster": cluster or None, **found}


def say_unchecked(unchecked: list[Unchecked], coverage: Coverage) -> None:
    for is_error in (False, True):
        lines = unchecked_lines([u for u in unchecked if u.is_error == is_error], coverage)
        say(f"{'error: ' * is_error}unchecked: {printable(line)}" for line in lines)


def unchecked_lines(unchecked: list[Unchecked], coverage: Coverage) -> list[str]:
    by_reason: dict[str, list[AffectedRelease]] = {}
    for each in unchecked:
        by_reason.setdefault(each.reason, []).append(
            AffectedRelease(each.cluster, each.release, "")
        )
    return [f"{_releases(uses, coverage)}: {reason}" for reason, uses in by_reason.items()]


def _total(report: Report, revision: str) -> str:
    noun = "new finding" if revision else "finding"
    return count(len(report.findings), noun) if report.findings else f"No {noun}s"


def _unchecked_total(report: Report, emphasis: str = "") -> str:
    releases = count(len(report.unchecked), "release")
    return f"; {emphasis}{releases} unchecked{emphasis}" if report.unchecked else ""


def _affected(finding: Finding, coverage: Coverage) -> str:
    if finding.objects:
        return _releases([AffectedRelease(*one, "") for one in finding.objects], coverage)
    charts = _first_few(use.chart for use in finding.uses)
    return f"{_releases(finding.uses, coverage)}, with the chart {charts}"


def _releases(uses: list[AffectedRelease], coverage: Coverage) -> str:
    clusters = [cluster for cluster in dict.fromkeys(use.cluster for use in uses) if cluster]
    where = coverage.name_or_count(clusters)
    return _first_few(use.release for use in uses) + (f" in {where}" if clusters else "")


def _first_few(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - _NAMED_RELEASES
    return ", ".join(distinct[:_NAMED_RELEASES]) + (f" and {more} more" if more > 0 else "")


def _annotate(folder: str, level: str, source: Location, title: str, message: str) -> None:
    def escaped(text: str, special: str) -> str:
        return "".join(f"%{ord(c):02X}" if c in special else printable(c) for c in text)

    place = {}
    if source.line:
        source = Location(os.path.normpath(os.path.join(folder, source.file)), source.line)
        place = {"file": source.file, "line": str(source.line)}
    # The job's log shows only the message.
    message = ": ".join(filter(None, (printable(source), printable(title), message)))
    fields = (f"{k}={escaped(v, '%:,')}" for k, v in {**place, "title": title}.items())
    print(f"::{level} {','.join(fields)}::" + escaped(message, "%\n"))
