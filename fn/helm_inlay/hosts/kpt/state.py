"""What a record says of one release, and how the release is put back from it."""

from __future__ import annotations

import os

from helm_inlay.engine.plan.plan import Plan
from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.release import LISTS, Past, Release, with_fields
from helm_inlay.engine.specs.short_forms import SHORT_FORMS
from helm_inlay.engine.stack.build import Builder
from helm_inlay.hosts import record as stored
from helm_inlay.hosts.kpt.edits import own_references, own_values
from helm_inlay.krm.item import Item, without_annotations
from helm_inlay.model.data import Data, Map, same
from helm_inlay.model.dollars import SUBSTITUTE, unpack


def capture(builder: Builder, plan: Plan) -> Map:
    """The state of a release that has just been inlaid. Empty fields are left out."""
    release = builder.release
    # Only the layers of a parent package are kept, for runs that cannot see their spec.
    home = builder.host.directory_of(release.item)
    layers = [
        {**stored.stored_layer(entry, plan), "package": os.path.relpath(entry.directory, home)}
        for entry in builder.results
        if len(entry.directory) < len(home)
    ]
    inlaid = {
        **stored.written_by(plan),
        "layers": layers,
        "anchors": builder.anchors if layers else "",
        "template": release.generation and release.generation.template,
    }
    state = {
        **{field: release.field(field) for field in LISTS},
        "values": stored.packed(release.field("values"), plan.stack.own),
        "edited": [list(path) for path in release.past.edited],
        "removed": [list(path) for path in release.past.removed],
        "inlaid": stored.filled(inlaid),
    }
    return stored.filled(state)


def restore(release: Release, record: Item, catalog: Catalog) -> None:
    """Put a release back as it was before it was inlaid, but for the edits made since."""
    state, host = record.data, catalog.host
    inlaid = state.get("inlaid") or {}
    past = release.past = stored.past_of(release, inlaid, record, catalog)
    past.lists_in, past.template = record, inlaid.get("template")
    past.edited, past.removed = stored.paths(state, "edited"), stored.paths(state, "removed")
    for layer in inlaid.get("layers", ()):
        package = os.path.join(host.directory_of(release.item), layer.get("package", "."))
        # This run applies again each layer whose package it can see.
        if len(package := os.path.normpath(package)) < len(host.top):
            past.above.append(stored.restored_layer(layer, past, catalog))
            past.above[-1].directory = package
            past.anchors = inlaid.get("anchors", "")
    fields = {
        "values": _values(release.field("values"), unpack(state.get("values") or {}), inlaid, past),
        "valuesFrom": own_references(
            state.get("valuesFrom") or [],
            inlaid.get("valuesFrom") or [],
            release.field("valuesFrom"),
        ),
    }
    for field in SHORT_FORMS:
        added = release.field(field)
        fields[field] = [entry for entry in state.get(field) or () if entry not in added] + added
    release.data = with_fields(release.data, fields)
    if inlaid.get("shielded"):
        release.data = without_annotations(release.data, SUBSTITUTE)


def _values(now: Map, own: Map, inlaid: Map, past: Past) -> Data:
    was = inlaid.get("values") or {}
    if not same(was, now) and (not now or same(now, own)):
        # The release was emptied or put back as it was, which asks for a fresh start.
        past.edited, past.removed = [], []
        return now or (past.template or {"spec": {}})["spec"].get("values") or {}
    return own_values(own, was, now, past.edited, past.removed)
