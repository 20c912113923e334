"""This check refuses a release that would be too large for the API server."""

from __future__ import annotations

from helm_inlay.engine.stack.stack import Stack
from helm_inlay.model import limits
from helm_inlay.model.data import Data, Map, to_json
from helm_inlay.model.errors import InlayError

# `managedFields` repeats each key as `"f:KEY":{},` and so at most triples the shortest ones.
_WORST_GROWTH = 4


def check_size(values: Map, stack: Stack) -> None:
    if sum(len(entry.json) for entry in stack.entries) * _WORST_GROWTH < limits.RELEASE_BYTES:
        return
    size = len(to_json(values).encode()) + _managed_fields(values)
    if size > limits.RELEASE_BYTES:
        largest = max(stack.entries, key=lambda entry: len(entry.json))
        raise InlayError(
            f"the release would be too large for the API server ({size / limits.MIB:.1f} MiB "
            "with its managedFields, of 1.5)",
            largest.label,
            remedy="make the values smaller, or keep this release out of `target`",
        )


def _managed_fields(data: Data) -> int:
    if not isinstance(data, dict):
        return 0
    return len('".":{}') + sum(
        len(key) + len('"f:":{},') + _managed_fields(v) for key, v in data.items()
    )
