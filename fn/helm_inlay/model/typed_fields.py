"""Fields of a Flux object's spec, with an error where the API server would refuse their type."""

from __future__ import annotations

from typing import TypeVar

from helm_inlay.model.data import Map, describe
from helm_inlay.model.errors import InlayError

T = TypeVar("T")


def field(spec: Map, name: str, kind: type[T]) -> T:
    """The field, or the empty value of its type."""
    value = spec.get(name)
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise InlayError(f"`{name}` must be {describe(kind())}, not {describe(value)}", public=True)
    return value


def items(spec: Map, name: str, kind: type[T]) -> list[T]:
    values = field(spec, name, list)
    if not all(isinstance(value, kind) for value in values):
        raise InlayError(f"each item of `{name}` must be {describe(kind())}", public=True)
    return values
