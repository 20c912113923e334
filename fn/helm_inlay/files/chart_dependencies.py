"""This module finds the charts that a chart takes from its own source, with `file://`."""

from __future__ import annotations

from collections.abc import Callable, Container

import yaml

from helm_inlay.files.paths import from_root, join
from helm_inlay.model.typed_fields import listed, text_at

CHART_FILE = "Chart.yaml"
_SCHEME = "file://"
_UP_TO_THE_ROOT = "../" * 100


def local_path(repository: str) -> str | None:
    """Return the path, from the chart's folder, in a dependency's `file://` repository."""
    return repository.removeprefix(_SCHEME) if repository.startswith(_SCHEME) else None


def with_dependencies(folder: str, files: Container[str], read: Callable[[str], bytes]) -> set[str]:
    """Return a chart's folder, and the folders of its `file://` dependencies at any depth."""
    found, waiting = set(), [folder]
    while waiting:
        found.add(chart := waiting.pop())
        for name in (CHART_FILE, "requirements.yaml"):
            if (file := join(chart, name)) in files:
                waiting += {
                    from_root(f"{chart}/{path}") for path in _local_paths(read(file))
                } - found
    return found


def _local_paths(content: bytes) -> list[str]:
    try:
        metadata = next(yaml.load_all(content, yaml.CBaseLoader), None)
    except yaml.YAMLError:
        # A file that we cannot parse may name any directory, so the whole source counts.
        return [_UP_TO_THE_ROOT] if _SCHEME.encode() in content else []
    repositories = (text_at(entry, ("repository",)) for entry in listed(metadata, "dependencies"))
    return [path for path in map(local_path, repositories) if path is not None]
