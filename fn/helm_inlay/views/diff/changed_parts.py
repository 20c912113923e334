"""This finds the parts in which two lists, or two texts of many lines, differ."""

from __future__ import annotations

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest

from helm_inlay.model.data import MISSING, Data, get, same, show_path
from helm_inlay.views.diff.concealed import printable

# Beyond this many items, the best alignment would take too long to find.
_EXACT_UP_TO = 2000


def changed_parts(
    old: Data, new: Data, at: str = "", *, whole_texts: bool = False
) -> Iterator[tuple[str, Data, Data]]:
    """Yield each part's path, old value and new value. A side that lacks it is `MISSING`."""
    if same(old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict) and old and new:
        for key in {**old, **new}:
            was, now = old.get(key, MISSING), new.get(key, MISSING)
            yield from changed_parts(was, now, f"{at}.{show_path((key,))}", whole_texts=whole_texts)
    elif isinstance(old, list) and isinstance(new, list):
        for index, was, now in _aligned(old, new):
            yield from changed_parts(was, now, f"{at}[{index}]", whole_texts=whole_texts)
    elif are_texts(old, new) and not whole_texts:
        for index, was, now in _aligned(old.split("\n"), new.split("\n")):
            yield from changed_parts(was, now, f"{at} (line {index + 1})")
    else:
        yield at, old, new


def are_texts(old: Data, new: Data) -> bool:
    """Whether both are strings, and one has several lines."""
    return isinstance(old, str) and isinstance(new, str) and "\n" in old.strip() + new.strip()


def _aligned(old: list[Data], new: list[Data]) -> Iterator[tuple[int, Data, Data]]:
    """Pair the items up. The index is that in the new list, unless the item is removed."""
    for was, now in aligned_indexes(old, new):
        index = was if now is None else now
        assert index is not None
        yield index, MISSING if was is None else old[was], MISSING if now is None else new[now]


def aligned_indexes(old: list[Data], new: list[Data]) -> Iterator[tuple[int | None, int | None]]:
    """Yield the two indexes of each pair of items. A list that lacks the item has None."""
    before, after = list(map(_identity, old)), list(map(_identity, new))
    matcher = SequenceMatcher(None, before, after, autojunk=len(after) > _EXACT_UP_TO)
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        yield from zip_longest(range(start, end), range(new_start, new_end))


def _identity(item: Data) -> str:
    """An item with a name, such as an environment variable, is the same while it keeps that."""
    return json.dumps(printable(get(item, ("name",)) or item), sort_keys=True)
