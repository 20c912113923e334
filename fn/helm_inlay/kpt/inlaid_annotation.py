"""The annotation by which an inlaid release says so, and names the state of its record.

A release and its record get the same stamp. It covers what a render did to the release, but not
the release's own values, so an edit of those can be undone in the release alone.
"""

from __future__ import annotations

import json

from helm_inlay.engine.release import LISTS
from helm_inlay.krm.item import Item
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, changes, get, leaves
from helm_inlay.model.dollars import unpack

STAMP = "helm-inlay.dev/inlaid"


def stamp_on(item: Item) -> str:
    return str(item.annotations.get(STAMP) or "")


def stamp_for(name: str, state: Map) -> str:
    """`state` is what the record of the release `name` says."""
    from hashlib import sha256

    inlaid = state.get("inlaid") or {}
    own = own_of(state)
    facts = [
        name,
        sorted(([path, value, get(own, path)] for path, value in inlays(state)), key=_path),
        *(state.get(field) or None for field in (*LISTS, "removed")),
        *(inlaid.get(field) or None for field in ("valuesFrom", "shielded", "template")),
    ]
    text = json.dumps(facts, sort_keys=True, default=lambda _: {"": "missing"})
    return "sha-" + sha256(text.encode()).hexdigest()[:12]


def own_of(state: Map) -> Map:
    own: Map = unpack(state.get("values") or {})
    return own


def inlays(state: Map) -> list[tuple[KeyPath, Data]]:
    """Each value that the last render wrote into the release, or `MISSING` if it took one out."""
    values = (state.get("inlaid") or {}).get("values") or {}
    return [leaf for path, value in changes(own_of(state), values) for leaf in leaves(value, path)]


def inlays_in(values: Data, state: Map) -> list[tuple[Data, Data]]:
    """What was inlaid, and what `values` have there, wherever that is not the release's own."""
    own = own_of(state)
    found = ((value, get(values, path), get(own, path)) for path, value in inlays(state))
    return [(value, now) for value, now, mine in found if now is not MISSING and now != mine]


def _path(fact: list[Data]) -> Data:
    return fact[0]
