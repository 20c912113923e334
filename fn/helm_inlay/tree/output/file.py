"""A file of the rendered tree."""

from __future__ import annotations

from typing import NamedTuple

# The first line of each file that we make, and not copy.
MARK = "# Rendered by helm-inlay build. Do not edit: the next build replaces this file.\n"


class OutputFile(NamedTuple):
    content: bytes
    executable: bool = False
