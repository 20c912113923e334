"""The cache's home is the folder in which all runs keep downloads and results."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path


def cache_home() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "helm-inlay")
    return Path(os.environ.get("HELM_INLAY_CACHE") or default).absolute()


def mark_as_used(entry: Path) -> None:
    """Set an entry's time, by which the oldest are removed. The cache may be read-only."""
    with suppress(OSError):
        os.utime(entry)
