"""This tells the differences between two renders that mean nothing to a reviewer."""

from __future__ import annotations

import base64
from contextlib import suppress

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.model.data import Data, Map, get, same
from helm_inlay.views.diff.field_changes import FieldChange

RANDOM = "(random)"


def without_random(first: Map, second: Map) -> Map:
    """Return an object with `RANDOM` for all that differs in a second render of it."""
    found: Map = _masked(_decoded(first), _decoded(second))
    names = [get(each, ("metadata", "name")) for each in (first, second)]
    if isinstance(names[0], str) and names[0] != names[1]:
        # The rest of a name still tells the object from the others.
        parts = zip(names[0].split("-"), str(names[1]).split("-"), strict=False)
        name = "-".join(one if one == other else RANDOM for one, other in parts)
        found["metadata"] = {**found["metadata"], "name": name}
    return found


def repeats_version(change: FieldChange, old: Chart, new: Chart) -> bool:
    """Whether this is a label that only repeats the version of the chart, or of a subchart.

    The labels of a StatefulSet's `volumeClaimTemplates` always count, as they cannot be changed.
    """
    keys = change.keys
    if keys[-3:-1] != ("metadata", "labels") or "volumeClaimTemplates" in keys:
        return False
    if not change.old or not change.new:
        return False
    return str(change.old.value) in _versions(old) and str(change.new.value) in _versions(new)


def _versions(chart: Chart) -> set[str]:
    found = set()
    for each, prefix, _ in chart.with_subcharts():
        found |= {each.version, str(each.metadata.get("appVersion") or each.version)}
        found |= {f"{name}-{each.version}" for name in (each.name, *prefix[-1:])}
    return found | {version.replace("+", "_") for version in found}


def _decoded(data: Map) -> Map:
    """Decode a Secret, so that a random line of a file does not hide a change in the others."""
    if data.get("kind") != "Secret" or not isinstance(data.get("data"), dict):
        return data
    content = dict(data["data"])
    for key, value in content.items():
        with suppress(ValueError, TypeError):
            content[key] = base64.b64decode(value, validate=True).decode()
    return {**data, "data": content}


def _masked(first: Data, second: Data) -> Data:
    if same(first, second):
        return first
    if isinstance(first, dict) and isinstance(second, dict) and first.keys() == second.keys():
        return {key: _masked(value, second[key]) for key, value in first.items()}
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return list(map(_masked, first, second))
    if isinstance(first, str) and isinstance(second, str) and "\n" in first:
        lines, others = first.split("\n"), second.split("\n")
        # The last line of a key or a certificate is so short that two may agree by chance.
        if len(lines) == len(others) and "-----BEGIN" not in first:
            return "\n".join(map(_masked, lines, others))
    return RANDOM
