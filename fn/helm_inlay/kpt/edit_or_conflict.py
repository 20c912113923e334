"""Whether a release's differences from its record are a person's edits.

They are not if only one of the two was reverted, replaced or merged. To take them for edits would
freeze stale values.
"""

from __future__ import annotations

from helm_inlay.engine.release import LISTS, Release
from helm_inlay.kpt.holder_files import holders_in, is_holder_of, renamed
from helm_inlay.kpt.inlaid_annotation import STAMP, inlays, inlays_in, own_of, stamp_for, stamp_on
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, Map, get, same
from helm_inlay.model.errors import InlayError


def references_of(release: Release, record: Item) -> list[Data]:
    """Its `valuesFrom`, with the holders' names as they were if they were renamed with it."""
    holders = holders_in(record)
    old = {(h["kind"], renamed(h["name"], release.item.name)): h["name"] for h in holders}
    return [
        {**ref, "name": old[key]}
        if (key := (str(get(ref, ("kind",))), str(get(ref, ("name",))))) in old
        else ref
        for ref in release.field("valuesFrom")
    ]


def last_written(release: Release, record: Item) -> Map | None:
    """What a render wrote that this release stems from, or None if it stems from none."""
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
    if not stamp_on(record):  # from before there were stamps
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
    """Whether the release has an entry that a render takes out of it."""
    return any(entry in release.field(field) for field in LISTS for entry in _moved(state, field))


def _moved(state: Map, field: str) -> list[Data]:
    """The entries of a list that only the record has."""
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
