"""This gives each fault its line, and makes one finding of a line that many releases get."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.chart.defaults import Defaults
from helm_inlay.charts.check.key_lines import KeyLine, KeyLines
from helm_inlay.charts.check.release_install import accepted, is_accepted
from helm_inlay.charts.render.install import Fault, Kind, Verdict
from helm_inlay.model.data import MISSING, KeyPath, get, show_path
from helm_inlay.model.errors import InlayError
from helm_inlay.model.location import Location
from helm_inlay.model.trace import Row
from helm_inlay.views.release_view import ReleaseView


class JudgedRelease(NamedTuple):
    """This is a release with its chart and its verdict, or the errors that came instead."""

    view: ReleaseView
    chart: Chart | InlayError
    verdict: Verdict | InlayError

    @property
    def faults(self) -> list[Fault]:
        return self.verdict.faults if isinstance(self.verdict, Verdict) else []


class AffectedRelease(NamedTuple):
    """A finding affects this release of this cluster, which installs `chart`."""

    cluster: str
    release: str
    chart: str


class AffectedObject(NamedTuple):
    """A finding affects this object of the repository, such as `Kustomization flux-system/apps`."""

    cluster: str
    label: str


class RowBelow(NamedTuple):
    """This is a value at or below a finding's key.

    If it `is_alias`, it comes from a YAML anchor, so its line belongs to another key as well.
    `telling_keys` is as in `KeyLine`.
    """

    row: Row
    is_alias: bool
    telling_keys: int = 1


@dataclass
class Finding:
    """A finding is one wrong line.

    If it is about values, `rows` are those that it sets, and `uses` the releases that get it.
    Otherwise `objects` get it, and `path` starts at their top.
    """

    kind: Kind
    path: KeyPath
    source: Location
    reason: str
    instead: KeyPath
    rows: list[RowBelow]
    uses: list[AffectedRelease] = field(default_factory=list)
    objects: list[AffectedObject] = field(default_factory=list)

    @property
    def message(self) -> str:
        return self.reason + (f"; did you mean {show_path(self.instead)}?" if self.instead else "")

    def places_in(self, view: ReleaseView) -> Iterator[KeyPath]:
        """Yield the paths at which a release has this line's key.

        An anchor or a `targetPath` may put it at another path than this finding's.
        """
        for ours, is_alias, telling_keys in self.rows:
            start = 0 if is_alias else min(len(self.path) - 1, len(ours.path) - telling_keys)
            end = ours.path[start:]
            for row in view.trace.rows:
                fits = row.path == end if is_alias else row.path[-len(end) :] == end
                if row.source == ours.source and fits and not row.unread:
                    yield row.path[: -len(end)] + self.path[start:]

    def may_have_effect_in(self, judged: JudgedRelease) -> bool:
        ignored = [fault.path for fault in judged.faults if fault.is_about_key]
        places = self.places_in(judged.view)
        return any(not any(place[: len(path)] == path for path in ignored) for place in places)


def findings_of(judged: list[JudgedRelease]) -> list[Finding]:
    lines_below = cache(KeyLines)
    found: dict[tuple[str, ...], Finding] = {}
    for each in judged:
        view, patterns = each.view, accepted(each.view)
        for fault in each.faults:
            if is_accepted(fault.path, patterns):
                continue
            lines = lines_below(view.kustomization.path_build.files.on_disk())
            for source, rows in _sources(fault, each, lines).items():
                finding = Finding(fault.kind, fault.path, source, fault.reason, fault.instead, rows)
                same = source, fault.kind, show_path(fault.path), fault.reason
                found.setdefault(same, finding).uses.append(
                    AffectedRelease(view.cluster, view.id, str(each.chart))
                )
    return sorted(found.values(), key=finding_order)


def _sources(
    fault: Fault, judged: JudgedRelease, lines: KeyLines
) -> dict[Location, list[RowBelow]]:
    """Return the lines to report for a fault, each with the values that it sets.

    A wrong key is reported in each file that sets something below it. A wrong value is reported
    once.
    """
    view, path = judged.view, fault.path
    if fault.field:
        return {view.locate(*fault.field): []}
    while path and not (rows := _rows_at(view, path)):
        chart = judged.chart
        if isinstance(chart, Chart) and chart.values_files and path == fault.path:
            defaults = Defaults(chart)
            if get(defaults.values, path) is not MISSING:
                return {defaults.source(path): []}
        path = path[:-1]
    if not path:
        return {_own_template(fault, judged) or view.locate(): []}
    sources: dict[Location, list[RowBelow]] = {}
    for row in rows:
        line = _line(view, path, row, lines)
        # A key may be there only to hold an anchor.
        if fault.kind != "no-effect" or fault.instead or not line.has_anchor:
            sources.setdefault(line.source, []).append(
                RowBelow(row, line.is_alias, line.telling_keys)
            )
    if fault.is_about_key:
        return sources
    return dict(list(sources.items())[-1:])


def _own_template(fault: Fault, judged: JudgedRelease) -> Location | None:
    """Return the template at fault, if it is a file of this repository that the user can mend."""
    chart, name = judged.chart, fault.template.partition("/")[2]
    if isinstance(chart, Chart) and chart.origin and name in chart.files:
        return Location(chart.origin(name), 1)
    return None


def _rows_at(view: ReleaseView, path: KeyPath) -> list[Row]:
    def is_on_path(row: Row) -> bool:
        holds = isinstance(row.value, list) and path[: len(row.path)] == row.path
        return holds or row.path[: len(path)] == path

    return list(filter(is_on_path, view.trace.rows))


def _line(view: ReleaseView, path: KeyPath, row: Row, lines: KeyLines) -> KeyLine:
    spec = view.manifest.mapping_at("spec")
    line = lines.of(path, row)
    if line.is_exact:
        return line
    for index, ref in enumerate(spec.get("valuesFrom") or ()):
        if get(ref, ("targetPath",)) == show_path(row.path):
            return KeyLine(view.locate("spec", "valuesFrom", index, "targetPath"), True)
    if get(spec, ("values", *row.path)) is not MISSING:
        own = view.locate("spec", "values", *path)
        if own != line.source and own.file == line.source.file:
            return KeyLine(own, True, is_alias=True)
    return line


def finding_order(finding: Finding) -> tuple[str, int, str]:
    source = finding.source
    return source.file, source.line, str(finding.path) if source.line else ""
