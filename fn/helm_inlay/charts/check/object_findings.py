"""This makes findings of the faults in a repository's own objects, which need no chart."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from helm_inlay.charts.check.findings import AffectedObject, Finding
from helm_inlay.charts.render.install import Fault
from helm_inlay.model.location import Location
from helm_inlay.views.built_releases import SelectedPath


class Scope(NamedTuple):
    """A scope holds the paths that a finder looks at, each with its cluster.

    `paths` are built already, though some may have failed. With `--against` they are those that
    the change reaches, and `others` are the rest of the selection. A finder adds to `unseen` what
    it could not tell.
    """

    paths: list[SelectedPath]
    others: list[SelectedPath]
    unseen: list[str]


class ObjectFault(NamedTuple):
    """This is a fault of one object in one cluster, with the line to edit.

    `label` is such as `Kustomization flux-system/apps`. The fault's path starts at its top.
    """

    cluster: str
    label: str
    source: Location
    fault: Fault

    @property
    def identity(self) -> tuple[str, ...]:
        """This is equal at two revisions even if the line or a list's item has moved."""
        keys = (step for step in self.fault.path if isinstance(step, str))
        return self.cluster, self.label, self.fault.kind, self.fault.reason, *keys


Finder = Callable[[Scope], Iterable[ObjectFault]]


def new_faults(now: list[ObjectFault], before: list[ObjectFault]) -> list[ObjectFault]:
    """Drop the faults that the earlier revision had too."""
    known, unmoved = Counter(each.identity for each in before), set(before)
    fresh = []
    for each in sorted(now, key=lambda each: each not in unmoved):
        known[each.identity] -= 1
        if known[each.identity] < 0:
            fresh.append(each)
    return fresh


def findings_of_objects(faults: list[ObjectFault]) -> list[Finding]:
    """Make one finding of a line that many objects or clusters get."""
    found: dict[tuple[Location, Fault], Finding] = {}
    for cluster, label, source, fault in dict.fromkeys(faults):
        finding = Finding(fault.kind, fault.path, source, fault.reason, fault.instead, [])
        found.setdefault((source, fault), finding).objects.append(AffectedObject(cluster, label))
    return list(found.values())
