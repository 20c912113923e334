"""Each final value, with what set it and what it overrode: the stack's own merge, watched."""

from __future__ import annotations

from helm_inlay.engine.plan.plan import Plan
from helm_inlay.engine.stack.entry import MAYBE, Entry, reach
from helm_inlay.krm.item import Item
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, get, leaves, merge, show_path


class _Leaf:
    def __init__(self, entry: Entry, path: KeyPath, value: Data) -> None:
        self.entry = entry
        self.path = path
        self.value = value
        self.overrode: list[_Leaf] = []

    def describe(self) -> Map:
        if self.entry.unread:
            return {"source": self.entry.label, "unread": True}
        return {"value": self.value, "source": self.entry.locate(self.path)}


def trace(release: Item, plan: Plan) -> Map:
    entries = plan.stack.entries
    merged: Map = {}
    for entry in entries:
        merged = merge(merged, _wrapped(entry, entry.data, (), merged) or {}, _replace)
    rows = []
    for path, leaf in leaves(merged):
        if isinstance(leaf, _Leaf):
            rows.append(_row(path, leaf, plan))
        # What is left is an empty map, which no merge replaces.
        elif setters := [e for e in entries if not e.unread and get(e.data, path) == {}]:
            rows.append(_row(path, _Leaf(setters[-1], path, {}), plan))
    unread = [
        {"source": e.label, **{k: v for k, v in (e.ref or {}).items() if k not in ("kind", "name")}}
        for e in entries
        if e.unread
    ]
    return {
        "name": release.name,
        "namespace": release.namespace,
        "values": rows,
        "unread": unread,
        "stays": plan.stays(),
    }


def _row(path: KeyPath, leaf: _Leaf, plan: Plan) -> Map:
    entries, final = plan.stack.entries, leaf.describe()
    later = entries[entries.index(leaf.entry) + 1 :]
    rivals = [entry for entry in later if entry.unread and reach(entry.data, path) is MAYBE]
    rivals += [
        entry
        for stem, entry in plan.stack.contested.items()
        if stem == path[: len(stem)] and entry is not leaf.entry
    ]
    overrode = [
        old.describe() | ({"path": show_path(old.path)} if old.path != path else {})
        for old in leaf.overrode
    ]
    return {
        "path": show_path(path),
        **final,
        "inline": get(plan.values, path) is not MISSING and not leaf.entry.unread,
        "overrode": [old for old in overrode if old != final],
        "unless": list(dict.fromkeys(entry.label for entry in rivals)),
    }


def _wrapped(entry: Entry, node: Data, path: KeyPath, below: Data) -> Data:
    """The entry's leaves. Of a secret's keys, only those that something else names are shown."""
    if not isinstance(node, dict):
        hidden = node is MAYBE and not (entry.paths and below is MISSING)
        return None if hidden else _Leaf(entry, path, node)
    named = [*entry.paths, *entry.targets]
    if path in entry.targets and not isinstance(below, dict):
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
