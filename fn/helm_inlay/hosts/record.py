"""What a record says about one release."""

from __future__ import annotations

import os

from helm_inlay.engine.host import Host
from helm_inlay.engine.plan.plan import Plan
from helm_inlay.engine.release import Release
from helm_inlay.engine.specs.short_forms import SHORT_FORMS
from helm_inlay.engine.stack.build import Builder
from helm_inlay.engine.stack.entry import Entry
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, Map, leaves
from helm_inlay.model.dollars import pack
from helm_inlay.model.errors import InlayError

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


def check_version(record: Item) -> None:
    if (version := record.data.get("version")) != VERSION:
        raise InlayError(
            f"the record has version {version}, and this release reads {VERSION}",
            remedy="upgrade helm-inlay",
        )


def _as_emitted(ref: Map, entry: Entry | None, plan: Plan) -> Map:
    """A reference that stays is noted under its object's current name, as the release has it."""
    if entry and entry.item and entry.item in plan.referents:
        return {**ref, "name": entry.item.name}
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
    elif entry.is_secret:
        # The record holds no secret, only the key under which the generated one has it.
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


def _lines(entry: Entry, host: Host) -> list[Data]:
    """Where each value was written, for an `explain` whose closing run cannot see the spec."""
    if host.in_place or not host.session.tracing:
        return []
    return [[list(path), entry.locate(path)] for path, _ in leaves(entry.data)]


def _packed(values: Map, entry: Entry) -> Data:
    return pack(values) if "$" in entry.json else values


def _filled(fields: Map) -> Map:
    return {name: value for name, value in fields.items() if value}
