"""This finds the charts that a chart takes from its own source, with `file://`."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Container

import yaml

from helm_inlay.files.paths import from_root
from helm_inlay.model.data import get

CHART_FILE = "Chart.yaml"
_SCHEME = "file://"


def with_dependencies(folder: str, files: Container[str], read: Callable[[str], bytes]) -> set[str]:
    """A chart's path, and those of the charts that it takes from the same source."""
    found, waiting = set(), [folder]
    while waiting:
        found.add(chart := waiting.pop())
        for name in (CHART_FILE, "requirements.yaml"):
            if (file := posixpath.normpath(f"{chart}/{name}")) in files:
                places = _local_repositories(read(file))
                waiting += {from_root(f"{chart}/{place}") for place in places} - found
    return found


def _local_repositories(content: bytes) -> list[str]:
    try:
        dependencies = get(next(yaml.load_all(content, yaml.CBaseLoader), None), ("dependencies",))
    except yaml.YAMLError:  # It may then name any directory, and no `..` leads above the root.
        return ["../" * 100] if _SCHEME.encode() in content else []
    entries = dependencies if isinstance(dependencies, list) else []
    addresses = (str(get(entry, ("repository",))) for entry in entries)
    return [address.removeprefix(_SCHEME) for address in addresses if address.startswith(_SCHEME)]
