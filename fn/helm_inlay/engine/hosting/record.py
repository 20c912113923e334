"""A record stores the results of one release's run. Both hosts write these parts of it."""

from __future__ import annotations

from helm_inlay.engine.entry import Entry, Provenance, Unread, ValuesRef
from helm_inlay.engine.plan.plan import Plan
from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.release import EarlierRun, Release
from helm_inlay.engine.stack.secret_layers import passed_on
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, KeyPath, Map
from helm_inlay.model.dollars import pack, unpack
from helm_inlay.model.errors import InlayError

VERSION = 1


def check_version(record: Item) -> None:
    if (version := record.data.get("version")) != VERSION:
        raise InlayError(
            f"the record has version {version}, and this release reads {VERSION}",
            remedy="upgrade helm-inlay",
        )


def written_by(plan: Plan) -> Map:
    return {
        "values": plan.values,
        "valuesFrom": plan.values_from,
        "holders": [{"kind": kind, "name": name} for kind, name in plan.holders.objects],
        "shielded": plan.shields,
    }


def earlier_run_of(release: Release, inlaid: Map, record: Item, catalog: Catalog) -> EarlierRun:
    """Start to restore an earlier run, by finding the objects that it generated."""
    earlier_run, item = EarlierRun(record), release.item
    item.record = record
    for holder in inlaid.get("holders", ()):
        if found := catalog.package.find(holder["kind"], "", holder["name"], item.namespace, item):
            earlier_run.holders.append(found)
    return earlier_run


def stored_layer(entry: Entry, plan: Plan) -> Map:
    assert entry.layer
    layer: Map = {
        "label": entry.label,
        "priority": entry.layer.priority,
        "removes": [list(path) for path in entry.layer.removes],
        "targets": [list(path) for path in entry.layer.targets],
    }
    if entry.ref:
        layer["ref"] = entry.ref.fields
    elif entry.followed:
        layer["followed"] = entry.followed
    elif entry.is_secret:
        # The record holds no secret, only the key under which the generated one has it.
        layer["secret"] = next(
            refs[0] for held, refs in plan.placed.items() if held.text is entry.text
        )
    elif entry.unread:
        layer.update(text=entry.text, reason=entry.unread.reason)
    else:
        layer["values"] = packed(entry.data, entry)
    return filled(layer)


def restored_layer(
    layer: Map, earlier_run: EarlierRun, catalog: Catalog, directory: str = ""
) -> Entry:
    label = layer["label"]
    if ref := layer.get("secret"):
        holder = next((item for item in earlier_run.holders if item.kind == "Secret"), None)
        if not holder:
            raise InlayError(
                f"the generated Secret {ref['name']} is gone, but {label} needs it",
                remedy="do not delete it",
            )
        entry = passed_on(label, catalog.of_item(holder).text_at(ref["valuesKey"]), "", secret=True)
    elif "followed" in layer:
        from helm_inlay.engine.stack.followed_layers import entry_for

        entry = entry_for(layer["followed"])
    elif "text" in layer:
        entry = passed_on(label, layer["text"], "", secret=False)
        entry.unread = Unread(layer["reason"])
    else:
        entry = Entry(label, unpack(layer.get("values", {})))
    entry.ref = ValuesRef(layer["ref"]) if layer.get("ref") else None
    entry.layer = Provenance(
        layer.get("priority", 0),
        directory,
        removes=tuple(paths(layer, "removes")),
        targets=tuple(paths(layer, "targets")),
    )
    return entry


def paths(part: Map, field: str) -> list[KeyPath]:
    return [tuple(path) for path in part.get(field) or ()]


def packed(values: Map, entry: Entry) -> Data:
    return pack(values) if "$" in entry.json else values


def filled(fields: Map) -> Map:
    return {name: value for name, value in fields.items() if value}
