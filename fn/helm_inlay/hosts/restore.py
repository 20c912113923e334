"""Put a release back as it was before it was inlaid, but for the edits that were made since."""

from __future__ import annotations

import os

from helm_inlay.engine.host import Host
from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.release import Release, with_fields
from helm_inlay.engine.specs.short_forms import SHORT_FORMS
from helm_inlay.engine.stack.entry import Entry
from helm_inlay.engine.stack.secret_layers import passed_on
from helm_inlay.hosts.kpt.edits import own_references, own_values
from helm_inlay.krm.item import Item, without_annotations
from helm_inlay.model.data import Data, KeyPath, Map, same
from helm_inlay.model.dollars import SUBSTITUTE, unpack
from helm_inlay.model.errors import InlayError


def restore(release: Release, state: Map, record: Item, catalog: Catalog) -> None:
    item, inlaid = release.item, state.get("inlaid") or {}
    release.record = item.record = record
    release.template = inlaid.get("template")
    release.lines = _lines(inlaid)
    release.edited, release.removed = _paths(state, "edited"), _paths(state, "removed")
    for holder in inlaid.get("holders", ()):
        if found := catalog.package.find(holder["kind"], "", holder["name"], item.namespace, item):
            release.holders.append(found)
    fields = {
        "values": _values(release, unpack(state.get("values") or {}), inlaid, catalog.host),
        "valuesFrom": _references(release, state.get("valuesFrom") or [], inlaid, catalog),
    }
    for field in SHORT_FORMS:
        added = release.field(field)
        fields[field] = [entry for entry in state.get(field) or () if entry not in added] + added
    release.data = with_fields(release.data, fields)
    if inlaid.get("shielded"):
        release.data = without_annotations(release.data, SUBSTITUTE)


def _values(release: Release, own: Map, inlaid: Map, host: Host) -> Data:
    was, now = inlaid.get("values") or {}, release.field("values")
    if host.in_place and not same(was, now) and (not now or same(now, own)):
        # The release was emptied or put back as it was, which asks for a fresh start.
        release.edited, release.removed = [], []
        return now or (release.template or {"spec": {}})["spec"].get("values") or {}
    return own_values(own, was, now, release.edited, release.removed)


def _references(release: Release, own: list[Data], inlaid: Map, catalog: Catalog) -> list[Data]:
    """The release's own `valuesFrom`. The earlier layers take their places among its entries."""
    host = catalog.host
    earlier = [
        (layer.get("after"), _entry(layer, release, catalog))
        for layer in inlaid.get("layers", ())
        # In place, this run applies again each layer whose package it can see.
        if not host.in_place or len(_directory(layer, release, host)) < len(host.top)
    ]
    release.anchors = inlaid.get("anchors", "") if earlier or not host.in_place else ""
    release.earlier = [(before, entry) for before, entry in earlier if before is None]
    levels = list(own)
    for before, entry in reversed(earlier):
        if before is not None:
            levels.insert(before, entry)
    refs: list[Data] = []
    emitted = inlaid.get("valuesFrom") or []
    for level in own_references(levels, emitted, release.field("valuesFrom")):
        if isinstance(level, Entry):
            release.earlier.append((len(refs), level))
        else:
            refs.append(level)
    return refs


def _entry(layer: Map, release: Release, catalog: Catalog) -> Entry:
    label, lines = layer["label"], _lines(layer)
    if ref := layer.get("secret"):
        holder = next((item for item in release.holders if item.kind == "Secret"), None)
        if not holder:
            raise InlayError(
                f"the generated Secret {ref['name']} is gone, but {label} needs it",
                remedy="do not delete it",
            )
        entry = passed_on(label, catalog.of_item(holder).text_at(ref["valuesKey"]), "", secret=True)
    elif "text" in layer:
        entry = passed_on(label, layer["text"], "", secret=False)
        entry.unread = layer["reason"]
    else:
        entry = Entry(label, unpack(layer.get("values", {})), lambda path: lines.get(path, ""))
    entry.ref, entry.priority = layer.get("ref"), layer.get("priority", 0)
    entry.removes, entry.targets = tuple(_paths(layer, "removes")), tuple(_paths(layer, "targets"))
    entry.is_layer = entry.is_earlier = True
    entry.directory = _directory(layer, release, catalog.host)
    return entry


def _directory(layer: Map, release: Release, host: Host) -> str:
    home = host.directory_of(release.item)
    return os.path.normpath(os.path.join(home, layer.get("package", ".")))


def _paths(part: Map, field: str) -> list[KeyPath]:
    return [tuple(path) for path in part.get(field) or ()]


def _lines(part: Map) -> dict[KeyPath, str]:
    return {tuple(path): where for path, where in part.get("lines", ())}
