"""This module carries the changes of `kpt pkg update` from a release into its record.

kpt merges what upstream changed into the release's file, where it looks like a hand edit. Some
changes leave no trace there at all, such as a `valuesFiles` that upstream has dropped. So we take
kpt's merge back, and merge what the authors wrote instead:

    upstream's own values, old and new    {replicas: 1}  {replicas: 2}
    the last render wrote                 {replicas: 10}     (a local layer gave it)
    kpt left in the release               {replicas: 2}

The release goes back to 10, and its own value in the record becomes 2. Where both sides changed one
value, the local change wins, as it would if it were made again in a fresh copy of the package.
"""

from __future__ import annotations

from helm_inlay.engine.hosting.record import filled
from helm_inlay.engine.release import LISTS, Release, with_fields
from helm_inlay.kpt.inlaid_annotation import own_of
from helm_inlay.krm.item import Item
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, changes, get, put, same
from helm_inlay.model.dollars import pack
from helm_inlay.model.errors import InlayError
from helm_inlay.yamlio.load import load_one


def merge_unrendered(release: Release, record: Item, old: Map, new: Map) -> None:
    """Follow an upstream that stores the release as written. `old` and `new` are its `spec`."""
    state = record.data
    inlaid = state.get("inlaid") or {}
    was, now = old.get("values", MISSING), new.get("values", MISSING)
    fields = {name: release.field(name) for name in LISTS}
    fields["values"] = _taken_back(release.field("values"), inlaid.get("values") or {}, was, now)
    lists = _merged_lists(state, old, new, record)
    fields.update({name: inlaid.get(name) for name in lists})
    edited = state.get("edited") or []
    own = _merged(own_of(state), old.get("values") or {}, new.get("values") or {}, edited)
    release.data = with_fields(release.data, fields)
    record.replace(filled({**state, **lists, "values": _packed(own)}))


def merge_rendered(record: Item, before: Map, old: Map, new: Map) -> None:
    """Follow an upstream that stores the release rendered. `old` and `new` are its record.

    kpt has merged the records too, and let upstream win. `before` has the fields that ours had.
    """
    state, was, now = record.data, own_of(old), own_of(new)
    mine = _taken_back(own_of(state), own_of(before), _stored(old), _stored(new))
    fields = _merged_lists(before, old, new, record)
    edited = [
        path
        for path in before.get("edited", ())
        if path not in old.get("edited", ()) or not same(get(mine, path), get(was, path))
    ]
    removed = [path for path in before.get("removed", ()) if path not in old.get("removed", ())]
    for name, local in (("edited", edited), ("removed", removed)):
        if old.get(name) != new.get(name):
            undone = [path for path in old.get(name, ()) if path not in before.get(name, ())]
            theirs = [p for p in new.get(name, ()) if p not in (*undone, *edited, *removed)]
            fields[name] = theirs + local
    # kpt keeps a holder that upstream no longer has, so the record must go on naming it.
    inlaid = state.get("inlaid") or {}
    holders = inlaid.get("holders") or []
    lost = [holder for holder in before.get("holders", ()) if holder not in holders]
    fields["inlaid"] = filled({**inlaid, "holders": holders + lost})
    record.replace(filled({**state, **fields, "values": _packed(_merged(mine, was, now, edited))}))


def _stored(state: Map) -> Data:
    return own_of(state) or MISSING


def _packed(own: Data) -> Data:
    return {} if own is MISSING else pack(own)


def _merged_lists(mine: Map, old: Map, new: Map, record: Item) -> Map:
    """Return the lists that upstream has changed. A list that both sides changed is an error."""
    lists = {}
    for name in LISTS:
        local, was, now = (each.get(name) or [] for each in (mine, old, new))
        if same(was, now):
            continue
        if not same(local, was) and not same(local, now):
            raise InlayError(
                f"its {name} was changed both upstream and in {record.path}",
                remedy="undo the update, put the list back as upstream had it, render, update, "
                "and then make your change again",
            )
        lists[name] = now
    return lists


def _taken_back(now: Data, before: Data, old: Data, new: Data) -> Data:
    """Return `now` with what `before` had wherever upstream went from `old` to `new`."""
    if now is MISSING and None in (before, old, new):
        return before  # kpt's merge drops a key that is null on any side.
    is_same = same(old, new)
    maps = [each for each in (before, old) if each is not MISSING] + ([] if is_same else [new])
    if not all(isinstance(each, dict) for each in (now, *maps)):
        is_from_kpt = now is MISSING or isinstance(now, dict) or _same_but_for_quotes(now, new)
        return before if is_from_kpt and not is_same else now
    keys = {**(before if before is not MISSING else {}), **now}
    parts = ((k, _taken_back(*(get(e, (k,)) for e in (now, before, old, new)))) for k in keys)
    result = {key: value for key, value in parts if value is not MISSING}
    return MISSING if not result and before is MISSING and not is_same else result


def _same_but_for_quotes(left: Data, right: Data) -> bool:
    """kpt's merge keeps the local quotes around upstream's new value, so 1 may become "1"."""
    if isinstance(left, str) == isinstance(right, str) or MISSING in (left, right):
        return same(left, right)
    text, other = (left, right) if isinstance(left, str) else (right, left)
    try:
        return same(load_one(text, "a value"), other)
    except InlayError:
        return False


def take_back_quotes(release: Release, record: Item, old: Map, new: Map) -> None:
    """Make a release agree with its record where kpt's merge has left only quotes between them.

    `old` and `new` are the `spec` of an upstream that stores the release rendered.
    """
    inlaid = get(record.data, ("inlaid", "values"))
    for path, value in changes(inlaid, release.field("values")):
        was, now = get(old, ("values", *path)), get(new, ("values", *path))
        if path and not same(was, now) and _same_but_for_quotes(value, get(inlaid, path)):
            release.data = put(release.data, ("spec", "values", *path), get(inlaid, path))


def _merged(mine: Data, old: Data, new: Data, edited: list[Data], path: KeyPath = ()) -> Data:
    """Merge three ways. A value that was changed here, or that `edited` lists, stays."""
    # The packed forms differ too if upstream has only put quotes around a `${VAR}`.
    if (same(old, new) and same(_packed(old), _packed(new))) or list(path) in edited:
        return mine
    is_edited_below = any(tuple(each[: len(path)]) == path for each in edited)
    if same(mine, old) and not is_edited_below:
        return new
    if not isinstance(mine, dict):
        return mine
    keys = {**mine, **(new if isinstance(new, dict) else {})}
    result = {}
    for key in keys:
        local, was, now = (get(each, (key,)) for each in (mine, old, new))
        if (value := _merged(local, was, now, edited, (*path, key))) is not MISSING:
            result[key] = value
    return result if result or isinstance(new, dict) else new
