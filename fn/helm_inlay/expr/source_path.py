"""A `sourcePath` selects part of an object. It is a JSON Pointer, or a JSONPath as in kubectl."""

from __future__ import annotations

import re

from helm_inlay.model.data import MISSING, Data
from helm_inlay.model.errors import AbsentError, InlayError


def select(data: Data, path: str, label: str) -> Data:
    if path.startswith("/"):
        found = _by_pointer(data, path)
    else:
        from helm_inlay.expr.jsonpath import find

        found = find(data, path)
    if found is MISSING:
        waiting = re.match(r"""[{$./\['"]*status\b""", path)
        hint = "its status is not there yet: wait for its controller" if waiting else "fix the path"
        raise AbsentError(f"{label} has nothing at {path}", remedy=hint, offer_optional=True)
    return found


def pointer_steps(path: str) -> list[str]:
    from jsonpointer import JsonPointer, JsonPointerException

    try:
        return list(JsonPointer(path).parts)
    except JsonPointerException:
        raise InlayError(
            f"{path!r} is not a JSON Pointer such as /a/b",
            remedy="write ~0 for ~ and ~1 for /",
            public=True,
        ) from None


def escape_pointer(step: str) -> str:
    return step.replace("~", "~0").replace("/", "~1")


def _by_pointer(data: Data, path: str) -> Data:
    for step in pointer_steps(path):
        if (
            isinstance(data, list)
            and re.fullmatch(r"0|[1-9][0-9]{0,8}", step)
            and int(step) < len(data)
        ):
            data = data[int(step)]
        elif isinstance(data, dict) and step in data:
            data = data[step]
        else:
            return MISSING
    return data
