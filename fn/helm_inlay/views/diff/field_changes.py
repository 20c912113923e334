"""This compares two versions of a Kubernetes object, field by field.

List items are matched by their merge keys. So a container that is put before another is one added
item, and the other's new image is `spec.containers[name=web].image`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from helm_inlay.fleet.variables.pending_text import pending_in
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, escape_key, get, map_strings, same
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.model.trace import Variable
from helm_inlay.views.diff.changed_parts import aligned_indexes
from helm_inlay.views.diff.concealed import HIDDEN, Concealed, conceal, printable

# This finds the line at which a field is written.
Locate = Callable[[KeyPath], Location]

# Kubernetes merges these lists by other keys than `name`.
_MERGE_KEYS = {
    "volumeMounts": ("mountPath",),
    "volumeDevices": ("devicePath",),
    "ports": ("containerPort", "port"),
    "hostAliases": ("ip",),
    "topologySpreadConstraints": ("topologyKey",),
    "conditions": ("type",),
    "ownerReferences": ("uid",),
}
# In these lists the order means nothing. Elsewhere it may, as for init containers.
_UNORDERED = {"volumes", "volumeMounts", "ports", "imagePullSecrets", "dependsOn", "subjects"}
_IDENTITY = ("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace")


class FieldValue(NamedTuple):
    """This is the old or the new value of a field. It is always safe to print.

    `keys` lead to it in its own version of the object. If it `is_hidden`, `value` is only a
    stand-in. Parts of a map or a list may be such stand-ins too.
    """

    value: Data
    source: Location
    keys: KeyPath
    is_hidden: bool = False

    @property
    def variables(self) -> tuple[Variable, ...]:
        """These are the unknown variables that Flux fills into the value."""
        return tuple(pending_in(self.value).values())


class FieldChange(NamedTuple):
    """This is one field that differs. An added one has no `old`, and a removed one no `new`.

    `cause` says what brought the change about, if that is known and is not the field's own line.
    """

    path: str
    old: FieldValue | None
    new: FieldValue | None
    cause: str = ""

    @property
    def kind(self) -> str:
        return "changed" if self.old and self.new else "added" if self.new else "removed"

    @property
    def keys(self) -> KeyPath:
        side = self.new or self.old
        assert side
        return side.keys


class _Place(NamedTuple):
    """A place is a field of one version. Its value is `MISSING` if that version lacks it."""

    value: Data
    keys: KeyPath

    def at(self, step: str | int | None) -> _Place:
        if step is None:
            return _Place(MISSING, self.keys)
        return _Place(get(self.value, (step,)), (*self.keys, step))


def field_changes(
    old: Map | None,
    new: Map | None,
    locate_old: Locate = lambda _: NOWHERE,
    locate_new: Locate = lambda _: NOWHERE,
) -> list[FieldChange]:
    """List the fields that differ. An added object lists its fields, and a removed one none."""
    if new is None or same(old, new):
        return []
    found = _differences(_Place(conceal(old or {}), ()), _Place(conceal(new), ()), "")
    return [
        FieldChange(path.removeprefix("."), _value(was, locate_old), _value(now, locate_new))
        for path, was, now in found
        if old is not None or now.keys not in _IDENTITY
    ]


def _value(place: _Place, locate: Locate) -> FieldValue | None:
    if place.value is MISSING:
        return None
    is_hidden = isinstance(place.value, Concealed) and place.value.shown == HIDDEN
    keys = tuple(map_strings(list(place.keys), str))  # A pending key would equal no written one.
    return FieldValue(printable(place.value), locate(keys), keys, is_hidden)


def _differences(old: _Place, new: _Place, path: str) -> Iterator[tuple[str, _Place, _Place]]:
    if same(old.value, new.value):
        return
    sides = [side.value for side in (old, new) if side.value is not MISSING]
    if all(isinstance(side, dict) for side in sides) and any(sides):
        for key in sorted({key for side in sides for key in side}, key=str):
            yield from _differences(old.at(key), new.at(key), f"{path}.{escape_key(str(key))}")
    elif isinstance(old.value, list) and isinstance(new.value, list):
        yield from _list_differences(old, new, path)
    else:
        yield path, old, new


def _list_differences(old: _Place, new: _Place, path: str) -> Iterator[tuple[str, _Place, _Place]]:
    field = str(new.keys[-1])
    key = _merge_key(field, old.value, new.value)
    pairs: list[tuple[str, int | None, int | None]]
    if key:
        before, after = ({item[key]: n for n, item in enumerate(s.value)} for s in (old, new))
        pairs = [(f"{key}={one}", before.get(one), after.get(one)) for one in {**before, **after}]
        kept = [one for one in before if one in after], [one for one in after if one in before]
        if kept[0] != kept[1] and field not in _UNORDERED:
            yield f"{path} (order)", old._replace(value=kept[0]), new._replace(value=kept[1])
    else:
        indexes = aligned_indexes(printable(old.value), printable(new.value))
        pairs = [(str(was if now is None else now), was, now) for was, now in indexes]
    for name, was, now in pairs:
        if was is None or now is None:
            yield f"{path}[{name}]", old.at(was), new.at(now)
        else:
            yield from _differences(old.at(was), new.at(now), f"{path}[{name}]")


def _merge_key(field: str, *lists: list[Data]) -> str:
    """Return a key that tells the items of each list apart, if there is one."""

    def is_unique(key: str, items: list[Data]) -> bool:
        values = [get(item, (key,)) for item in items]
        return all(isinstance(v, str | int) for v in values) and len(set(values)) == len(values)

    keys = (*_MERGE_KEYS.get(field, ()), "name")
    return next((key for key in keys if all(is_unique(key, items) for items in lists)), "")
