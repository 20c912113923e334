"""Tracing finds what set each final value, and what that value overrode.

Each value is wrapped in a `_Leaf` that knows its entry. The entries then go through the same merge
as in the stack, and each replacement is noted on the leaf that wins.
"""

from __future__ import annotations

import json

from helm_inlay.engine.entry import MAYBE, Entry, reach
from helm_inlay.engine.run import StackedRelease
from helm_inlay.engine.view.restack import Restacked
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, get, leaves, merge, strings
from helm_inlay.model.dollars import AsWritten, Verbatim, is_substitutable
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.model.trace import Overridden, Row, Trace, UnreadEntry
from helm_inlay.yamlio.scalars import style_of


class _Leaf:
    """A leaf is one value of one entry, with the leaves that it has replaced."""

    def __init__(self, entry: Entry, path: KeyPath, value: Data) -> None:
        self.entry = entry
        self.path = path
        self.value = None if entry.unread else value
        self.overrode: list[_Leaf] = []


def trace(stacked: StackedRelease, final: Restacked) -> Trace:
    entries, plan = final.stack.entries, stacked.plan
    inline = plan.values if plan else stacked.release.field("values")
    merged: Map = {}
    for entry in entries:
        merged = merge(merged, _wrapped(entry, entry.data, (), merged) or {}, _replace)
    winners: dict[KeyPath, _Leaf] = {}
    for path, leaf in leaves(merged):
        if isinstance(leaf, _Leaf):
            winners[path] = leaf
        # What is left is an empty map, which no merge replaces.
        elif setters := [e for e in entries if not e.unread and get(e.data, path) == {}]:
            winners[path] = _Leaf(setters[-1], path, {})

    def locate(row: Row) -> Row:
        leaf = winners[row.path]
        winner, *beaten = _history(leaf, final)
        beaten += [old for earlier in leaf.overrode for old in _history(earlier, final)]
        overrode = tuple(old for old in beaten if old != winner)
        return row._replace(source=winner.source, overrode=overrode)

    rows = [_row(path, leaf, final, inline) for path, leaf in winners.items()]
    unread = [_unread(entry, final) for entry in entries if entry.unread]
    stays = plan.stays() if plan else [f"everything ({stacked.left})"] * bool(entries[1:])
    return Trace(final.stack.values(), rows, locate, unread, stays)


def _unread(entry: Entry, final: Restacked) -> UnreadEntry:
    if entry.followed:
        return UnreadEntry(entry.label, {}, None, entry.data, followed=_followed(entry))
    ref = entry.ref.fields if entry.ref else {}
    fields = {name: value for name, value in ref.items() if name not in ("kind", "name")}
    if entry.is_secret or (entry.item and entry.item.is_encrypted):
        return UnreadEntry(entry.label, fields, None, entry.data)
    return UnreadEntry(
        entry.label, fields, entry.text, entry.data, tuple(final.variables(entry, ()))
    )


def _followed(entry: Entry) -> Map | None:
    fields = json.loads(entry.followed or "{}")
    return {name: value for name, value in fields.items() if name != "version"} or None


def _row(path: KeyPath, leaf: _Leaf, final: Restacked, inline: Map) -> Row:
    stack, entry = final.stack, leaf.entry
    later = stack.entries[stack.entries.index(entry) + 1 :]
    rivals = [other for other in later if other.unread and reach(other.data, path) is MAYBE]
    rivals += [
        other
        for stem, other in stack.contested.items()
        if stem == path[: len(stem)] and other is not entry
    ]
    variables = [] if entry.unread else final.variables(entry, path)
    texts = () if final.is_settled(entry, variables) else strings([*path, leaf.value])
    return Row(
        path,
        leaf.value,
        Location(entry.label) if entry.unread else NOWHERE,
        bool(entry.unread),
        inline=not entry.unread and _is_inline(path, inline),
        overrode=(),
        unless=tuple(dict.fromkeys(other.label for other in rivals)),
        variables=tuple(variables),
        pending=tuple(map(_quoting, filter(_is_pending, texts))),
        locked=entry.layer.locked if entry.layer else "",
        followed=_followed(entry) if entry.unread else None,
        unless_at=_written_into(path, rivals, stack.entries)
        if isinstance(leaf.value, list)
        else (),
    )


def _written_into(path: KeyPath, rivals: list[Entry], entries: list[Entry]) -> tuple[KeyPath, ...]:
    """Return where unread `targetPath` entries write into a list, unless one may replace it.

    A contested path names only one of its entries as a rival, so all of them are looked at.
    """
    setters = [entry for entry in entries if entry.unread and entry.is_assignment]
    if not rivals or not all(entry.paths for entry in (*rivals, *setters)):
        return ()
    targets = [at for entry in setters for at in entry.paths if at[: len(path)] == path[: len(at)]]
    return tuple(targets) if all(len(at) > len(path) for at in targets) else ()


def _is_inline(path: KeyPath, inline: Map) -> bool:
    """Tell whether the rendered `spec.values` has the path, or a variable that makes it."""
    return get(inline, path) is not MISSING or "$" in str(reach(inline, path) or "")


def _history(leaf: _Leaf, final: Restacked) -> list[Overridden]:
    """List what the entry has at the leaf, with each patch of `spec.values`, the latest first."""
    entry = leaf.entry
    if entry.unread:
        return [
            Overridden(
                leaf.path, None, Location(entry.label), unread=True, followed=_followed(entry)
            )
        ]
    if entry is not final.stack.own:
        return [Overridden(leaf.path, leaf.value, entry.locate(leaf.path))]
    *earlier, (where, _) = final.setters(leaf.path) or [(Location(entry.label), None)]
    patched = [Overridden(leaf.path, value, place) for place, value in reversed(earlier)]
    return [Overridden(leaf.path, leaf.value, where), *patched]


def _is_pending(text: str) -> bool:
    return is_substitutable(text) and not isinstance(text, Verbatim)


def _quoting(text: str) -> str:
    return "quoted" if (text.style if isinstance(text, AsWritten) else style_of(text)) else "bare"


def _wrapped(entry: Entry, node: Data, path: KeyPath, below: Data) -> Data:
    """Wrap an entry's values in leaves. A secret's key is left out unless it is known anyway."""
    targets = entry.layer.targets if entry.layer else ()
    named = [*entry.paths, *targets]
    if not isinstance(node, dict):
        # A required followed value replaces any other, except that a map merges with a map.
        is_sure = entry.followed and entry.unread and entry.unread.is_certain
        replaces = below is MISSING or (is_sure and isinstance(below, _Leaf))
        hidden = node is MAYBE and not (named and replaces)
        return None if hidden else _Leaf(entry, path, node)
    if path in targets and not isinstance(below, dict):
        return _Leaf(entry, path, node)
    public = not entry.unread or any(
        len(at) > len(path) and at[: len(path)] == path for at in named
    )
    known = below if isinstance(below, dict) else {}
    children = {
        key: _wrapped(entry, child, (*path, key), known.get(key, MISSING))
        for key, child in node.items()
        if public or key in known
    }
    if not public and isinstance(below, _Leaf):
        return _Leaf(entry, path, node)
    return {key: child for key, child in children.items() if child is not None}


def _replace(old: Data, new: Data) -> Data:
    replaced = [leaf for _, leaf in leaves({"": old}) if isinstance(leaf, _Leaf)]
    history = [earlier for leaf in replaced for earlier in (leaf, *leaf.overrode)]
    for _, leaf in leaves({"": new}):
        if isinstance(leaf, _Leaf):
            leaf.overrode = history
    return new
