"""`cel.py` and `cel_runtime.py` share these names, although they may run in two processes.

This module imports nothing, so that the worker starts quickly.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from helm_inlay.model.data import Data

VARIABLES = (
    "self",
    "metadata",
    "spec",
    "status",
    "data",
    "values",
    "vars",
    "release",
    "objects",
    "each",
    "cluster",
)
NUL = "CEL cannot carry a string with a NUL character; use sourcePath or valuesKey"


class CelOutcome:
    """An outcome says how an evaluation ended."""

    VALUE = 0  # The value comes with it.
    NO_VALUE = 1  # The result is an empty optional, so nothing comes with it.
    NOT_COMPILED = 2  # The library's message comes with it.
    FAILED = 3  # The library's message comes with it, and may quote data.
    REFUSED = 4  # Our own message comes with it, and quotes no data.


def to_input(value: Data) -> Data:
    """Convert data for the library, which takes no subclasses and no integers over 64 bits."""
    if isinstance(value, dict):
        return {str.__str__(key): to_input(item) for key, item in value.items()}
    if isinstance(value, list):
        return [to_input(item) for item in value]
    if type(value) is int and not -(2**63) <= value < 2**63:
        return float(value)
    return str.__str__(value) if isinstance(value, str) else value
