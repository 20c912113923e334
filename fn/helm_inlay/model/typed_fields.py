"""These functions read the fields of a manifest, whose types nothing has checked yet.

`field` and `items` are strict: they raise where the API server would refuse the type. `listed`,
`as_map` and `text_at` are lenient: they take a value of the wrong type for an empty one, so they
are only for data that another step, or another program, is going to check.
"""

from __future__ import annotations

from helm_inlay.model.data import Data, KeyPath, Map, describe, get
from helm_inlay.model.errors import InlayError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")


def field(spec: Map, name: str, kind: type[T]) -> T:
    """Return the field, or the empty value of its type if it is absent or null."""
    value = spec.get(name)
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise InlayError(f"`{name}` must be {describe(kind())}, not {describe(value)}", public=True)
    return value


def items(spec: Map, name: str, kind: type[T]) -> list[T]:
    """Return a list field, each of whose items must be of the type `kind`."""
    values = field(spec, name, list)
    if not all(isinstance(value, kind) for value in values):
        raise InlayError(f"each item of `{name}` must be {describe(kind())}", public=True)
    return values


def listed(parent: Data, name: str) -> list[Data]:
    """Return the list that `parent` has under `name`, or else an empty list."""
    value = parent.get(name) if isinstance(parent, dict) else None
    return value if isinstance(value, list) else []


def as_map(value: Data) -> Map:
    """Return the value if it is a map, or else an empty map."""
    return value if isinstance(value, dict) else {}


def text_at(data: Data, path: KeyPath) -> str:
    """Return the string at `path`, or else an empty string."""
    value = get(data, path)
    return value if isinstance(value, str) else ""
