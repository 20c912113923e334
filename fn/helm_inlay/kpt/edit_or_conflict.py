"""This module decides whether a release differs from its record because a person edited it.

The two also differ when only one of them was reverted, replaced or merged. Say that a render inlaid
`replicas: 3`, and Git then brought back an older release that has `replicas: 2`. If we took that
for an edit, the stale 2 would beat every layer from then on.

The stamps of the two files (see `inlaid_annotation.py`) show that they come from different renders.
If the release's stamp proves that a render wrote exactly what the release has, nothing counts as an
edit. Otherwise we cannot tell, and stop with an error.
"""

from __future__ import annotations

from helm_inlay.engine.release import LISTS, Release
from helm_inlay.kpt.holder_files import holders_in, is_holder_of, renamed
from helm_inlay.kpt.inlaid_annotation import STAMP, inlays, inlays_in, own_of, stamp_for, stamp_on
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, Map, get, same
from helm_inlay.model.errors import InlayError


def references_of(release: Release, record: Item) -> list[Data]:
    """Return the release's `valuesFrom`, with each holder under the name that the record has.

    The names differ when someone has renamed the holders together with the release.
    """
    holders = holders_in(record)
    old = {(h["kind"], renamed(h["name"], release.item.name)): h["name"] for h in holders}
    return [
        {**ref, "name": old[key]}
        if (key := (str(get(ref, ("kind",))), str(get(ref, ("name",))))) in old
        else ref
        for ref in release.field("valuesFrom")
    ]


def last_written(release: Release, record: Item) -> Map | None:
    """Return what the last render wrote into this release, or None if it is no longer inlaid."""
    state, stamp = record.data, stamp_on(release.item)
    inlaid: Map = state.get("inlaid") or {}
    now = {"values": release.field("values"), "valuesFrom": references_of(release, record)}
    is_unchanged = all(same(inlaid.get(field) or None, now[field] or None) for field in now)
    if stamp:
        if is_unchanged or stamp == stamp_on(record):
            return inlaid
        # The stamp proves that another render wrote just this, from the same own values and lists.
        if stamp == stamp_for(record.id, {**state, "inlaid": {**inlaid, **now}}):
            return {**inlaid, **now}
        raise _out_of_step(record)
    found = inlays_in(now["values"], state)
    has_inlays = any(same(*two) for two in found) or any(
        is_holder_of(record, ref) for ref in now["valuesFrom"]
    )
    if not stamp_on(record):  # Early versions of helm-inlay wrote no stamps.
        is_plain = not now["values"] or same(now["values"], own_of(state))
        if found or has_inlays or is_plain or is_unchanged or not inlays(state):
            return inlaid
    if is_unchanged and has_inlays:
        return inlaid
    if has_inlays or (found and not _states_lists(release, state)):
        raise InlayError(
            f"it has values that {record.path} lists as inlaid, but no annotation {STAMP}",
            remedy="restore both files from one commit, or delete the record if all that the "
            "release has now is its own",
        )
    if lost := [f for f in LISTS if _moved(state, f) and release.spec.get(f) is None]:
        raise InlayError(
            f"it is no longer inlaid, and has no {lost[0]}, but {record.path} has",
            remedy="copy the entries into the release, or delete the record if they are to go",
        )
    return None


def _states_lists(release: Release, state: Map) -> bool:
    """Say whether the release has a list entry that a render would have moved to the record."""
    return any(entry in release.field(field) for field in LISTS for entry in _moved(state, field))


def _moved(state: Map, field: str) -> list[Data]:
    """Return the entries of a list that only the record has."""
    stayed = (state.get("inlaid") or {}).get(field) or ()
    return [entry for entry in state.get(field) or () if entry not in stayed]


def _out_of_step(record: Item) -> InlayError:
    stamp = stamp_on(record)
    accept = f"set its annotation {STAMP} to {stamp}" if stamp else f"remove its annotation {STAMP}"
    return InlayError(
        f"it and {record.path} come from different renders, so an edit cannot be told from a "
        "stale value",
        remedy="restore both files from one commit; or, if each difference from the record's "
        f"`inlaid` is an edit to keep, {accept}",
    )
