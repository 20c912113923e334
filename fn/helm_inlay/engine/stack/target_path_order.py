"""This module decides who wins between a `targetPath` reference and `spec.values`.

Before each such reference, helm-controller merges `spec.values` in by a shallow copy, and then
writes in place. Wherever a map or a list is shared, the write reaches `spec.values` itself, and so
beats everything. Take a reference that sets `db.host` to `ref`:

    spec.values        an earlier reference    the chart gets
    db: {host: own}    (none)                  ref, because the map `db` is shared
    db: {host: own}    db: {port: 1}           own, because the merge made a new map

We turn that into a plain order of entries, or mark the paths as contested where we cannot.
"""

from __future__ import annotations

from helm_inlay.engine.entry import MAYBE, SET, Entry, Unread, is_wild, reach
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, clone, get, leaves, merge, nest, same
from helm_inlay.model.dollars import any_substituted
from helm_inlay.model.errors import InlayError
from helm_inlay.model.helm_set import assign, stem_of

HELD = "it decides whether a targetPath entry beats spec.values; move that key out of spec.values"


def replay(entries: list[Entry], own: Map, keys: set[str | int]) -> tuple[Map, Map]:
    """Run helm-controller's loop for some top-level keys.

    Returns its result, and `spec.values` as the loop leaves it.
    """

    def part(data: Data) -> Map:
        return (
            {key: clone(data[key]) for key in data if key in keys} if isinstance(data, dict) else {}
        )

    own, result = part(own), part(None)
    for entry in entries:
        if not entry.is_assignment:
            result = merge(result, part(entry.data))
            continue
        result = merge(result, own)
        for path, value in entry.assignments:
            if path[0] in keys:
                assign(result, path, clone(value))
        for path in entry.paths if entry.unread else ():
            stem = stem_of(path)
            if path[0] in keys and (stem == path or get(result, stem) is MISSING):
                try:
                    assign(result, stem, SET)
                except InlayError:
                    continue
    return result, own


def push_own(stack: Stack) -> None:
    """Put `spec.values` on the stack, and above it each reference that writes through to it."""
    below, own = list(stack.entries), stack.own.data
    assigning = [entry for entry in below if entry.is_assignment]
    in_list = [entry for entry in assigning if entry.unread and _writes_into_list(entry, own)]
    contested = _contested(below, own, in_list) if assigning else {}
    if contested:
        # Each reference changes what the next one shares with spec.values, so all of them stay.
        for entry in assigning:
            entry.leave_unread(entry.unread or Unread(HELD))
        stack.forget_values()
        stack.contested = _contested(below, own, [])
    stack.push(stack.own)
    if contested or not assigning:
        return
    _, written = replay(below, own, {path[0] for entry in assigning for path in entry.paths})
    for entry in assigning:
        for stem in dict.fromkeys(stem_of(path) for path, _ in entry.assignments):
            value = get(written, stem)
            if not same(value, get(own, stem)) and same(value, get(entry.data, stem)):
                promoted = entry.copy()
                promoted.change(nest(stem, value))
                stack.push(promoted)
    stack.entries = [entry for entry in stack.entries if entry not in in_list] + in_list
    stack.forget_values()


def _writes_into_list(entry: Entry, own: Map) -> bool:
    """A list is always shared, so a write to one of its items always wins."""
    return bool(entry.paths) and all(
        stem_of(path) != path and get(own, path[: len(stem_of(path)) + 1]) is not MISSING
        for path in entry.paths
    )


def _contested(below: list[Entry], own: Map, settled: list[Entry]) -> dict[KeyPath, Entry]:
    """Find the paths whose winner matters, and depends on something that is not read."""
    found: dict[KeyPath, Entry] = {}
    certain = True
    for index, entry in enumerate(below):
        for path in entry.paths if entry.is_assignment and entry not in settled else ():
            may_share = len(path) > 1 and (
                isinstance(own.get(str(path[0])), dict | list) or is_wild(reach(own, path[:1]))
            )
            stem = stem_of(path)
            rivals = [own, *(later.data for later in below[index + 1 :])]
            matters = any(reach(rival, stem) is not MISSING for rival in rivals) or any(
                not isinstance(node := reach(lower.data, stem[:-1]), dict)
                and node is not MISSING
                and not lower.unread
                for lower in below[:index]
            )
            if may_share and matters and (entry.unread or not certain):
                found[stem] = entry
        if entry.is_assignment and not entry.paths:
            found.update({(key,): entry for key in own})
        certain = certain and not _may_vary(entry)
    return found


def _may_vary(entry: Entry) -> bool:
    """Tell whether it is unknown which maps there are once Flux has merged the entry."""
    if not entry.unread:
        return "${" in entry.json and any_substituted(entry.data)
    is_open = not entry.paths and any(node is MAYBE for _, node in leaves(entry.data))
    return is_open or not entry.unread.is_certain
