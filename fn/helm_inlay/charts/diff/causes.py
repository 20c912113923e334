"""This finds which of our edits, or whether the new chart, causes each change to an object.

Say that a commit takes a new chart, and sets `replicas` and `color`. The release is rendered again
with each edit undone. Without `replicas` the Deployment has another `spec.replicas`, so that line
is the cause. Without `color` all stays the same, so that edit is idle. What no edit explains is the
new chart's doing.
"""

from __future__ import annotations

from dataclasses import replace

from helm_inlay.charts.check.chart_jobs import ChartJobs
from helm_inlay.charts.diff.edits import Edit, undone
from helm_inlay.charts.diff.renders import Case, Render, renders
from helm_inlay.charts.render.helm import is_crd_file
from helm_inlay.model.data import MISSING, get
from helm_inlay.views.diff.field_changes import field_changes
from helm_inlay.views.diff.object_change import ObjectId

# With more edits than this, those below one top-level key are undone together.
_MOST_RENDERS = 12
_MOST_NAMED = 3

# This has the paths of the fields in which each object differs. None means that it is on one side.
_Differences = dict[ObjectId, list[str] | None]


class Causes:
    """These are the causes of one release's changes. `after` is the render of the `new` case."""

    def __init__(self, old: Case, new: Case, edits: list[Edit], after: Render) -> None:
        self._old, self._new = old, new
        self._edits = edits
        self._after = after
        self._chart = "" if old[0].digest == new[0].digest else f"the new chart {new[0]}"
        self._without: dict[tuple[Edit, ...], _Differences] = {}
        self._without_any: _Differences | None = None
        self._with_old_chart: _Differences | None = None
        self.idle: list[Edit] = []

    def find(self, jobs: ChartJobs, *, has_changes: bool) -> None:
        """Render the variants. A sole cause needs none."""
        edits = self._edits
        if not self._chart and (len(edits) == 1 or not has_changes):
            self.idle = [] if has_changes else edits
            return
        if not edits:
            return
        groups = _grouped(edits)
        cases = [self._undoing(group) for group in (*groups, tuple(edits))]
        cases += [(self._old[0], self._new[1])] if self._chart else []
        found = self._differences(cases, jobs)
        self._without = {g: one for g, one in zip(groups, found, strict=False) if one is not None}
        self._without_any = found[len(groups)]
        self._with_old_chart = found[-1] if self._chart else None
        idle = tuple(edit for group, one in self._without.items() if not one for edit in group)
        # Two edits may each do the other's work, so the idle ones are also undone together.
        if idle and self._differences([self._undoing(idle)], jobs) == [{}]:
            # Removing a key that the new chart no longer reads is part of the upgrade.
            is_gone = {e for e in idle if e.path and get(self._new[1].values, e.path) is MISSING}
            self.idle = [edit for edit in idle if not (self._chart and edit in is_gone)]
            # Another name makes Flux install the release anew, whatever its objects are called.
            self.idle = [edit for edit in self.idle if edit.part not in ("name", "namespace")]

    def of(self, key: ObjectId, path: str | None = None) -> str:
        """Name the cause of a field's change, or without a `path` that of the object's presence."""
        named = [e for group, one in self._without.items() if _has(one, key, path) for e in group]
        if named:
            return _named(named)
        edits = [edit for edit in self._edits if edit not in self.idle]
        if not self._chart:
            return _named(edits) or "the chart"
        one = self._after.objects.get(key)
        if not edits or (one and is_crd_file(one.template)):
            return self._chart
        if self._without_any is not None:
            return _named(edits) if _has(self._without_any, key, path) else self._chart
        if self._with_old_chart is not None:
            return self._chart if _has(self._with_old_chart, key, path) else _named(edits)
        return f"{self._chart}, with the values that it needs"

    def _undoing(self, edits: tuple[Edit, ...]) -> Case:
        return self._new[0], undone(self._new[1], self._old[1], edits)

    def _differences(self, cases: list[Case], jobs: ChartJobs) -> list[_Differences | None]:
        """Compare each case with the new render. The result is None for one that fails."""
        # The files of `crds/` are slow to parse, and values do not change them.
        cases = [(chart, replace(install, applies_crds=False)) for chart, install in cases]
        return [
            _between(one, self._after) if isinstance(one, Render) else None
            for one in renders(cases, jobs, [self._after.has_random] * len(cases))
        ]


def _between(one: Render, other: Render) -> _Differences:
    old, new = one.templated, other.templated
    found: _Differences = dict.fromkeys(old.keys() ^ new.keys())
    for key in old.keys() & new.keys():
        if fields := field_changes(old[key].data, new[key].data):
            found[key] = [field.path for field in fields]
    return found


def _has(differences: _Differences, key: ObjectId, path: str | None) -> bool:
    if key not in differences:
        return False
    paths = differences[key]
    if paths is None or path is None:
        return paths is None and path is None
    return any(_is_within(path, other) or _is_within(other, path) for other in paths)


def _is_within(path: str, outer: str) -> bool:
    return path == outer or path.startswith((f"{outer}.", f"{outer}["))


def _grouped(edits: list[Edit]) -> list[tuple[Edit, ...]]:
    if len(edits) <= _MOST_RENDERS:
        return [(edit,) for edit in edits]
    groups: dict[object, list[Edit]] = {}
    for edit in edits:
        groups.setdefault(edit.path[:1] or edit.part, []).append(edit)
    return list(map(tuple, groups.values()))


def _named(edits: list[Edit]) -> str:
    names = list(dict.fromkeys(map(str, edits)))
    more = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
    return ", ".join(names[:_MOST_NAMED]) + more
