"""What a record says about one release, and how a release is restored from it."""

from __future__ import annotations

import os

from helm_inlay.data import Data, Map, Path, leaves, same
from helm_inlay.dollars import SUBSTITUTE, pack, unpack
from helm_inlay.errors import InlayError
from helm_inlay.krm.item import Item, with_metadata
from helm_inlay.plan.plan import Plan
from helm_inlay.release import Release, with_fields
from helm_inlay.sources.catalog import Catalog
from helm_inlay.sources.host import Host
from helm_inlay.spec.short_forms import SHORT_FORMS
from helm_inlay.stack.build import Builder
from helm_inlay.stack.entry import Entry

KIND = "HelmValuesRecord"
VERSION = 1


def capture(builder: Builder, plan: Plan) -> Map:
    """The state of a release that has just been inlaid. Empty fields are left out."""
    release, host = builder.release, builder.host
    own = {field: release.field(field) for field in ("valuesFrom", *SHORT_FORMS)}
    results = builder.results
    if host.in_place:
        # Only the layers of a parent package are kept, for runs that cannot see their spec.
        home = host.directory_of(release.item)
        results = [(None, entry) for _, entry in results if len(entry.directory) < len(home)]
    else:
        own = {"valuesFrom": [_as_emitted(ref, entry, plan) for ref, entry in builder.references]}
    inlaid = {
        "values": plan.values,
        "valuesFrom": plan.values_from,
        "holders": [{"kind": kind, "name": name} for kind, name in plan.holders.objects],
        "shielded": plan.shields,
        "layers": [_layer(before, entry, plan, release, host) for before, entry in results],
        "anchors": builder.anchors if results or not host.in_place else "",
        "lines": _lines(plan.stack.own, host) if release.generator or release.lines else [],
        "template": release.template if host.in_place else None,
    }
    state = {
        **own,
        "values": _packed(release.field("values"), plan.stack.own),
        "edited": [list(path) for path in release.edited],
        "removed": [list(path) for path in release.removed],
        "inlaid": _filled(inlaid),
    }
    return _filled(state)


def restore(release: Release, state: Map, record: Item, catalog: Catalog) -> None:
    from helm_inlay.record.edits import own_references, own_values

    host, item = catalog.host, release.item
    inlaid = state.get("inlaid") or {}
    release.record = item.record = record
    release.template = inlaid.get("template")
    release.lines = {tuple(path): where for path, where in inlaid.get("lines", ())}
    release.edited = [tuple(path) for path in state.get("edited") or ()]
    release.removed = [tuple(path) for path in state.get("removed") or ()]
    found = [
        catalog.package.find(h["kind"], "", h["name"], item.namespace, item)
        for h in inlaid.get("holders", ())
    ]
    release.holders = [holder for holder in found if holder]

    own, was, now = (
        unpack(state.get("values") or {}),
        inlaid.get("values") or {},
        release.field("values"),
    )
    if host.in_place and not same(was, now) and (not now or same(now, own)):
        # The release was emptied or put back as it was, which asks for a fresh start.
        own = now or (release.template or {"spec": {}})["spec"].get("values") or {}
        release.edited, release.removed = [], []
    else:
        own = own_values(own, was, now, release.edited, release.removed)

    layers = [
        (layer.get("after"), layer)
        for layer in inlaid.get("layers", ())
        if _is_out_of_sight(layer, item, host)
    ]
    release.anchors = inlaid.get("anchors", "") if layers or not host.in_place else ""
    levels: list[Data] = list(state.get("valuesFrom") or ())
    earlier = [(before, _entry(layer, release, catalog)) for before, layer in layers]
    for before, entry in reversed(earlier):
        if before is not None:
            levels.insert(before, entry)
    refs: list[Data] = []
    release.earlier = [(before, entry) for before, entry in earlier if before is None]
    for level in own_references(
        levels, inlaid.get("valuesFrom") or [], release.field("valuesFrom")
    ):
        if isinstance(level, Entry):
            release.earlier.append((len(refs), level))
        else:
            refs.append(level)

    fields = {"values": own, "valuesFrom": refs}
    for field in SHORT_FORMS:
        added = release.field(field)
        fields[field] = [entry for entry in state.get(field) or () if entry not in added] + added
    release.data = with_fields(release.data, fields)
    if inlaid.get("shielded"):
        annotations = {key: value for key, value in item.annotations.items() if key != SUBSTITUTE}
        release.data = with_metadata(release.data, "annotations", annotations)


def check_version(record: Item) -> None:
    if (version := record.data.get("version")) != VERSION:
        raise InlayError(
            f"the record has version {version}, and this release reads {VERSION}; "
            "upgrade helm-inlay"
        )


def _is_out_of_sight(layer: Map, release: Item, host: Host) -> bool:
    """Whether this run cannot apply the layer again, and so must keep its result."""
    if not host.in_place:
        return True
    return len(os.path.normpath(os.path.join(host.directory_of(release), layer["package"]))) < len(
        host.top
    )


def _as_emitted(ref: Map, entry: Entry | None, plan: Plan) -> Map:
    """A reference that stays is noted under its object's current name, as the release has it."""
    if entry and entry.item in plan.referents:
        return {**ref, "name": entry.item.name} if entry.item else ref
    return ref


def _layer(before: int | None, entry: Entry, plan: Plan, release: Release, host: Host) -> Map:
    layer: Map = {
        "label": entry.label,
        "priority": entry.priority,
        "removes": [list(path) for path in entry.removes],
        "targets": [list(path) for path in entry.targets],
    }
    if entry.ref:
        layer["ref"] = entry.ref
    elif (
        entry.is_secret
    ):  # the record holds no secret, only the key under which the generated one has it
        layer["secret"] = next(
            refs[0] for held, refs in plan.placed.items() if held.text is entry.text
        )
    elif entry.unread:
        layer.update(text=entry.text, reason=entry.unread)
    else:
        layer["values"] = _packed(entry.data, entry)
        layer["lines"] = _lines(entry, host)
    if host.in_place:
        layer["package"] = os.path.relpath(entry.directory, host.directory_of(release.item))
    return {**_filled(layer), **({} if before is None else {"after": before})}


def _entry(layer: Map, release: Release, catalog: Catalog) -> Entry:
    from helm_inlay.stack.secret_layers import passed_on

    lines: dict[Path, str] = {tuple(path): where for path, where in layer.get("lines", ())}
    entry = Entry(layer["label"], unpack(layer.get("values", {})), lambda path: lines.get(path, ""))
    if "secret" in layer:
        holder = next((item for item in release.holders if item.kind == "Secret"), None)
        if not holder:
            raise InlayError(
                f"the generated Secret {layer['secret']['name']} is gone, "
                f"but {entry.label} needs it; do not delete it"
            )
        entry = passed_on(
            entry.label,
            catalog.of_item(holder).text_at(layer["secret"]["valuesKey"]),
            "",
            secret=True,
        )
    elif "text" in layer:
        entry = passed_on(entry.label, layer["text"], "", secret=False)
        entry.unread = layer["reason"]
    entry.ref, entry.priority = layer.get("ref"), layer.get("priority", 0)
    entry.removes = tuple(tuple(path) for path in layer.get("removes", ()))
    entry.targets = tuple(tuple(path) for path in layer.get("targets", ()))
    entry.is_layer = entry.is_earlier = True
    entry.directory = os.path.normpath(
        os.path.join(catalog.host.directory_of(release.item), layer.get("package", "."))
    )
    return entry


def _lines(entry: Entry, host: Host) -> list[Data]:
    """Where each value was written, for an `explain` whose closing run cannot see the spec."""
    if host.in_place or not host.session.tracing:
        return []
    return [[list(path), entry.locate(path)] for path, _ in leaves(entry.data)]


def _packed(values: Map, entry: Entry) -> Data:
    return pack(values) if "$" in entry.json else values


def _filled(fields: Map) -> Map:
    return {name: value for name, value in fields.items() if value}
