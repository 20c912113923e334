"""This is the type for one file of the rendered tree."""

from __future__ import annotations

from typing import NamedTuple

# This is the first line of each file that we render. Copies do not get it.
MARK = "# Rendered by helm-inlay build. Do not edit: the next build replaces this file.\n"


class OutputFile(NamedTuple):
    """An output file has its content and its executable bit, which is all that Git stores too."""

    content: bytes
    executable: bool = False
