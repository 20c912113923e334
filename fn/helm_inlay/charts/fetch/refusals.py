"""These checks refuse a chart that Helm could render, but that Flux would not install."""

from __future__ import annotations

from collections.abc import Iterable

from helm_inlay.model.errors import RefusedByFluxError
from helm_inlay.sources.flux import semver


def refuse_top_files(names: Iterable[str], remedy: str) -> None:
    """helm-controller loads an archive, in which every file must lie in the chart's directory."""
    if name := min(names, key=lambda name: (name != "Chart.yaml", name), default=""):
        raise RefusedByFluxError(
            f"helm-controller refuses an artifact that has {name} at its top, outside a directory",
            remedy=remedy,
        )


def refuse_other_version(tag: str, chart_version: str) -> None:
    """helm-controller wants an OCIRepository's tag to be the chart's version, if it is one."""
    wanted, found = semver.coerce(tag.replace("_", "+")), semver.coerce(chart_version)
    if wanted and found and wanted != found:
        raise RefusedByFluxError(
            f"helm-controller refuses the tag {tag}, as the chart's version is {chart_version}",
            remedy="push the chart under its own version, or pin `ref.digest`",
        )
