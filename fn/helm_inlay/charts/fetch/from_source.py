"""This makes a chart from a source's files, as source-controller does."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable
from pathlib import Path

from helm_inlay.charts.chart import files
from helm_inlay.charts.chart.chart import METADATA, Chart, Dependency
from helm_inlay.files.chart_dependencies import local_path
from helm_inlay.files.listing import Listing
from helm_inlay.files.paths import from_root, is_within
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.flux.download_cache import files_below

FetchDependency = Callable[[str, str, str], Path]


class FetchedFiles(Listing):
    """These files were fetched into the cache. Messages show `label` in place of `root`."""

    def __init__(self, root: Path, label: str = "") -> None:
        super().__init__({name for name in files_below(root) if not (root / name).is_symlink()}, ())
        self.root = root
        self.label = label

    def read(self, path: str) -> bytes:
        return (self.root / path).read_bytes()

    def on_disk(self) -> str:
        return os.fspath(self.root)

    def origin(self, path: str) -> str:
        return posixpath.join(self.label, path)


def packaged(folder: Path) -> Chart:
    return load(FetchedFiles(folder), ".")


def built(source: Listing, path: str, fetch: FetchDependency) -> Chart:
    """Load the chart at a path, and add the dependencies that its `charts/` lacks."""
    path = from_root(path)
    chart = load(source, path)
    if source.is_file(path):
        return chart
    for wanted in chart.locked_dependencies:
        named = [each for each in chart.vendored if each.name == wanted.name]
        uses = sum(each.name == wanted.name for each in chart.dependencies)
        if not named or (uses > 1 and not any(each.satisfies(wanted.version) for each in named)):
            chart.vendored.append(_dependency(wanted, source, path, fetch))
    return chart


def load(source: Listing, path: str) -> Chart:
    if source.is_file(path):
        return Chart.of(files.unpack(source.read(path), source.origin(path)))
    for gap in source.gaps:
        if is_within(path, gap.path) or is_within(gap.path, path):
            raise InlayError(f"the chart {path} cannot be read whole: {gap.reason}")
    start = "" if path == "." else f"{path}/"
    if not source.is_file(start + METADATA):
        why = source.why_missing(start + METADATA)
        raise InlayError(f"the source has no {start}{METADATA}{why and ': '}{why}")
    names = [name.removeprefix(start) for name in source.below(path)]
    rules = source.read(f"{start}.helmignore") if ".helmignore" in names else b""
    kept = files.not_ignored(names, rules.decode("utf-8-sig", errors="replace"))
    chart = Chart.of({name: source.read(start + name) for name in kept})
    if not isinstance(source, FetchedFiles):
        chart.origin = lambda name: source.origin(start + name)
    return chart


def _dependency(wanted: Dependency, source: Listing, path: str, fetch: FetchDependency) -> Chart:
    place = local_path(wanted.repository)
    if wanted.repository and place is None:
        return packaged(fetch(wanted.repository, wanted.name, wanted.version))
    place = place or f"charts/{wanted.name}"
    chart = load(source, from_root(f"{path}/{place}"))
    if not chart.satisfies(wanted.version):
        raise InlayError(f"the chart needs {wanted.name} {wanted.version}, and {place} is {chart}")
    return chart
