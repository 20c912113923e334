"""This finds how a release's numbers are written, as `1.20` and `1.2` are the same once parsed."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cache

from helm_inlay.files.file_view import Disk
from helm_inlay.model.data import Data, KeyPath
from helm_inlay.model.errors import InlayError
from helm_inlay.views.release_view import ReleaseView

# These end with a zero after the point, start with a zero, or have an exponent.
_is_lossy = re.compile(r"\d+\.\d*0|0\d+|\d+e\d+").fullmatch
_names_something = re.compile(
    r"(?:^|[-_.])(?i:tag|version|revision|ref|branch|commit|sha|id|name|account)$"
    r"|[a-z](?:Tag|Version|Revision|Ref|Branch|Commit|Sha|SHA|Id|ID|Name|Account)$"
).search


def is_naming_number(path: KeyPath, value: Data) -> bool:
    """Whether this number names something. An amount means the same however it is spelt."""
    return isinstance(value, int | float) and bool(_names_something(str(path[-1])))


def spelt_numbers(view: ReleaseView) -> dict[KeyPath, str]:
    """Return the text of each such number whose line has it in a form that parsing loses."""

    @cache
    def lines_of(file: str) -> list[str]:
        with suppress(OSError, ValueError, InlayError):  # A value need not come from a file.
            files = Disk(view.kustomization.path_build.files.on_disk())
            return files.read(file).decode().split("\n")
        return []

    found = {}
    numbers = (row for row in view.trace.unlocated if is_naming_number(row.path, row.value))
    for row in map(view.trace.locate, numbers):
        if number := row.source.line:
            line = "".join(lines_of(row.source.file)[number - 1 : number]).partition(" #")[0]
            texts = re.findall(rf"\b{re.escape(str(row.path[-1]))}: +([\w.]+)", line)
            if len(texts) == 1 and _is_lossy(texts[0]):
                found[row.path] = texts[0]
    return found
