"""The stamp is an annotation that marks a release as inlaid, and ties it to its record.

A release and its record get the same stamp, which is a hash of what the render did to the release.
It does not cover the release's own values, so an edit of those can be undone in the release alone.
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
    """Compute the stamp of the release `name`, whose record has the content `state`."""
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
    """Return the release's own values, as its record has them."""
    own: Map = unpack(state.get("values") or {})
    return own


def inlays(state: Map) -> list[tuple[KeyPath, Data]]:
    """List each value that the last render wrote, by path. It is `MISSING` for a removed key."""
    values = (state.get("inlaid") or {}).get("values") or {}
    return [leaf for path, value in changes(own_of(state), values) for leaf in leaves(value, path)]


def inlays_in(values: Data, state: Map) -> list[tuple[Data, Data]]:
    """Pair each inlaid value with what `values` has at its path.

    A path is left out if `values` has nothing there, or has the release's own value.
    """
    own = own_of(state)
    found = ((value, get(values, path), get(own, path)) for path, value in inlays(state))
    return [(value, now) for value, now, mine in found if now is not MISSING and now != mine]


def _path(fact: list[Data]) -> Data:
    return fact[0]
