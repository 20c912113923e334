"""These functions find the template and the key that make `helm template` fail."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.check import value_variants
from helm_inlay.charts.render.helm import HelmOutput
from helm_inlay.model.data import KeyPath, Map, get

_PLACE = re.compile(r"([^\s(\"]+/templates/[^\s:)\"]+)(?::(\d+))?")
_LOOKUP = re.compile(rb"(?<=[\s({|=])(lookup|getHostByName)(?=[\s)}])")
_LONGEST = 400


def place_of(failure: HelmOutput) -> tuple[str, int | None]:
    """Return the template that Helm was running, and the line if it gives one."""
    found = _PLACE.search(failure.text)
    return (found[1], int(found[2]) if found[2] else None) if found else ("", None)


def summary(failure: HelmOutput) -> str:
    """Say on one line where and why it failed, without the calls that led there."""
    lines = [line.strip() for line in failure.text.splitlines() if line.strip()]
    if len(lines) > 3 and lines[-2].startswith("executing"):
        lines = lines[-3:]
    text = re.sub(r'executing "[^"]*" ', "", " ".join(lines))
    if len(text) <= _LONGEST:
        return text
    # Helm puts the cause after the last call. A chart's own message is a cause from start to end.
    *calls, cause = re.split(r"(?=at <)", text)
    if not calls:
        return text
    return f"{calls[0][:_LONGEST].strip()} ... {cause}" if calls[1:] else text


def without_lookup(chart: Chart) -> Chart:
    files = {
        name: _LOOKUP.sub(b"list (fail `asked`)", data) if name.startswith("templates/") else data
        for name, data in chart.files.items()
    }
    return replace(chart, files=files, vendored=list(map(without_lookup, chart.vendored)))


def culprit(
    values: Map, is_read: Callable[[KeyPath], bool], render: Callable[[Map], HelmOutput]
) -> KeyPath:
    """Find the deepest key without which the chart renders, by removing half the keys at a time."""
    path: KeyPath = ()

    def renders_without(keys: list[KeyPath]) -> bool:
        return render(value_variants.removed(values, keys)).succeeded

    while isinstance(here := get(values, path), dict):
        keys: list[KeyPath] = [(*path, key) for key in here if is_read((*path, key))]
        is_proved = False
        while len(keys) > 1:
            first, second = keys[: len(keys) // 2], keys[len(keys) // 2 :]
            is_proved = renders_without(first)
            keys = first if is_proved else second
        if not keys or not (is_proved or renders_without(keys)):
            break
        path = keys[0]
    return path
