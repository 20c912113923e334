"""This module puts back the nulls that `kpt pkg update` drops from the objects that it merges.

To Helm a null deletes a chart's default. kpt drops them even if upstream has not moved, and then
nothing else shows that an update has run.
"""

from __future__ import annotations

from helm_inlay.engine.release import Release
from helm_inlay.krm.item import Item
from helm_inlay.model.data import MISSING, Map, get, leaves, put


def put_back_nulls(release: Release, record: Item, noted: Map) -> bool:
    """Say whether any were missing. `noted` has the record's fields as of the last render."""
    now, own = get(release.data, ("spec", "values")), record.data.get("values") or {}
    if not isinstance(now, dict) or _has_null(now):
        return False
    values = _with_nulls(now, (record.data.get("inlaid") or {}).get("values") or {})
    if values is not now:
        release.data = put(release.data, ("spec", "values"), values)
    # kpt merges the record too if upstream has one.
    restored = own if _has_null(own) else _with_nulls(own, noted.get("values") or {})
    if restored is not own:
        record.replace({**record.data, "values": restored})
    return values is not now or restored is not own


def _has_null(values: Map) -> bool:
    return any(value is None for _, value in leaves(values))


def _with_nulls(now: Map, before: Map) -> Map:
    for path, value in leaves(before):
        if value is None and get(now, path) is MISSING and isinstance(get(now, path[:-1]), dict):
            now = put(now, path, None)
    return now
