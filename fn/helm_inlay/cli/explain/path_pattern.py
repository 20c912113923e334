"""`explain` matches its argument PATH with these. A step `*` is any one key or item of a list."""

from __future__ import annotations

from collections.abc import Iterator

from helm_inlay.model.data import MISSING, Data, KeyPath, get
from helm_inlay.model.helm_set import parse_path

ANY_STEP = "*"


def parse_pattern(text: str) -> KeyPath:
    return parse_path(text.removeprefix(".").replace("[*]", f".{ANY_STEP}"))


def is_on_path(path: KeyPath, pattern: KeyPath) -> bool:
    """Whether `path` is above, at or below one that the pattern matches."""
    return all(wanted in (step, ANY_STEP) for step, wanted in zip(path, pattern, strict=False))


def matches(value: Data, path: KeyPath, pattern: KeyPath) -> Iterator[tuple[KeyPath, Data]]:
    """Yield the parts that the pattern names of a value at `path`, which is on its way."""
    if value is MISSING:
        return
    if len(path) >= len(pattern):
        yield path, value
        return
    steps = [pattern[len(path)]]
    if steps == [ANY_STEP] and isinstance(value, dict | list):
        steps = list(value if isinstance(value, dict) else range(len(value)))
    for step in steps:
        yield from matches(get(value, (step,)), (*path, step), pattern)
