"""What `cel.py` and `cel_runtime.py` agree on. It imports nothing, so the worker starts quickly."""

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
)
NUL = "CEL cannot carry a string with a NUL character; use sourcePath or valuesKey"


class CelOutcome:
    """How an evaluation ended, and so what comes with it."""

    VALUE = 0  # the value
    NO_VALUE = 1  # nothing: the result is an empty optional
    NOT_COMPILED = 2  # the library's message
    FAILED = 3  # the library's message, which may quote data
    REFUSED = 4  # our own message, which does not


def to_input(value: Data) -> Data:
    """The library takes only exact built-in types, and integers of 64 bits."""
    if isinstance(value, dict):
        return {str.__str__(key): to_input(item) for key, item in value.items()}
    if isinstance(value, list):
        return [to_input(item) for item in value]
    if type(value) is int and not -(2**63) <= value < 2**63:
        return float(value)
    return str.__str__(value) if isinstance(value, str) else value
