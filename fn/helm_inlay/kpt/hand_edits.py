"""This module finds what a person has edited in an inlaid release, so that a render keeps it.

kpt writes our output over the release's file, where people go on editing. The record has the
release's own values, and what the last render wrote. Whatever differs from the latter is an edit:

    own values in the record    {replicas: 1}
    the last render wrote       {replicas: 1, tag: v1, debug: true}    (a layer gave the last two)
    the release has now         {replicas: 1, tag: v2}

The own values become `{replicas: 1, tag: v2}`. `tag` is noted as edited, so it beats every layer
from now on. `debug` is noted as removed, so the layer does not bring it back.

`valuesFrom` is treated in the same way. If the author wrote `[a, b]`, the render inlined `a` and
left `[b]`, and the release now has `[b, c]`, then its own list becomes `[a, b, c]`.
"""

from __future__ import annotations

from helm_inlay.model.data import (
    MISSING,
    Data,
    KeyPath,
    Map,
    changes,
    get,
    leaves,
    put,
    same,
    without,
)


def own_values(
    own: Map, inlaid: Map, now: Map, edited: list[KeyPath], removed: list[KeyPath]
) -> Map:
    """Return `own` with the edits that turned `inlaid` into `now`.

    The paths of the edits are added to `edited` and `removed`, which are changed in place.
    """
    for path, value in changes(inlaid, now):
        edited[:] = [
            other for other in edited if not _overlap(other, path) or len(other) < len(path)
        ]
        if value is not MISSING:
            own = put(own, path, value)
            edited += [at for at, _ in leaves(value, path)]
            removed[:] = [other for other in removed if not _overlap(other, path)]
            continue
        # If the deleted key was the release's own, the layers below may set it again.
        if any(get(own, at) is MISSING for at, _ in leaves(get(inlaid, path), path)):
            removed.append(path)
        own = _without_emptied(own, path, now)
    return own


def reapplied(base: Map, theirs: Map, new: Map) -> Data:
    """Return `new` with the changes that turned `base` into `theirs`."""
    for path, value in changes(base, theirs):
        for at, leaf in leaves(value, path):
            new = without(new, at) if leaf is MISSING else put(new, at, leaf)
    return new


def own_references(original: list[Data], emitted: list[Data], now: list[Data]) -> list[Data]:
    """Return the author's list, `original`, with the edits that turned `emitted` into `now`.

    `emitted` is what the last render left in `valuesFrom`. `original` may have entries that are not
    references, and those keep their places.
    """
    if same(emitted, now):
        return original
    ours = _minus(emitted, original)
    result = _minus(now, ours)
    if any(entry in result for entry in original if entry not in emitted):
        # An entry that we had inlined is back, so the person has written the whole list again.
        return result
    gone = _minus(_minus(emitted, ours), result)
    unmatched = _minus(result, _minus(result, original))
    is_new = [ref not in original and ref not in emitted for ref in now]
    position = is_new.index(False) if False in is_new and now[is_new.index(False)] in emitted else 0
    for entry in original:
        if entry in unmatched:
            unmatched.remove(entry)
            position = result.index(entry, position) + 1 if entry in result[position:] else position
        elif entry in gone:
            gone.remove(entry)
            position += (
                position < len(result) and result[position] not in original
            )  # its replacement
        else:
            result.insert(position, entry)
            position += 1
    return result


def _minus(items: list[Data], others: list[Data]) -> list[Data]:
    """Return `items` without one copy of each of `others`."""
    result = list(items)
    for other in others:
        if other in result:
            result.remove(other)
    return result


def _overlap(left: KeyPath, right: KeyPath) -> bool:
    return left[: len(right)] == right[: len(left)]


def _without_emptied(own: Map, path: KeyPath, now: Map) -> Data:
    """Remove a key, and the parents that existed only to hold it."""
    if get(own, path) is MISSING:
        return own
    own = without(own, path)
    emptied = len(path) > 1 and get(own, path[:-1]) == {} and get(now, path[:-1]) != {}
    return _without_emptied(own, path[:-1], now) if emptied else own
