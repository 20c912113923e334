"""Tell a person's edits and patches from what was inlaid, and keep them as theirs."""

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
    """The release's own values, with the edits since. Notes their paths in the two lists."""
    for path, value in changes(inlaid, now):
        edited[:] = [
            other for other in edited if not _overlap(other, path) or len(other) < len(path)
        ]
        if value is not MISSING:
            own = put(own, path, value)
            edited += [at for at, _ in leaves(value, path)]
            removed[:] = [other for other in removed if not _overlap(other, path)]
            continue
        # Deleting a key of one's own only gives it back to the layers below.
        if any(get(own, at) is MISSING for at, _ in leaves(get(inlaid, path), path)):
            removed.append(path)
        own = _without_emptied(own, path, now)
    return own


def reapplied(base: Map, theirs: Map, new: Map) -> Data:
    """`new`, with the changes that turned `base` into `theirs`."""
    for path, value in changes(base, theirs):
        for at, leaf in leaves(value, path):
            new = without(new, at) if leaf is MISSING else put(new, at, leaf)
    return new


def own_references(original: list[Data], emitted: list[Data], now: list[Data]) -> list[Data]:
    """`original`, with the entries that were added, changed or removed since `emitted` was written.

    `original` may hold other things than references, which keep their places.
    """
    if same(emitted, now):
        return original
    ours = _minus(emitted, original)
    result = _minus(now, ours)
    if any(entry in result for entry in original if entry not in emitted):
        return result  # it has an entry that was consumed, so the list is stated anew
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
    """`items`, less one copy of each of `others`."""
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
