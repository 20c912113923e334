"""This module computes the content of a release's record, and restores the release from it."""

from __future__ import annotations

import os

from helm_inlay.engine.entry import MAYBE, Unread, shape_at
from helm_inlay.engine.hosting import record as stored
from helm_inlay.engine.plan.plan import Plan
from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.release import LISTS, EarlierRun, Release, with_fields
from helm_inlay.engine.specs.short_forms import SHORT_FORMS
from helm_inlay.engine.stack.builder import StackBuilder
from helm_inlay.engine.stack.values_from import SECRET
from helm_inlay.kpt.edit_or_conflict import last_written, references_of
from helm_inlay.kpt.hand_edits import own_references, own_values
from helm_inlay.kpt.inlaid_annotation import STAMP, own_of
from helm_inlay.kpt.package_host import PackageHost
from helm_inlay.kpt.record_pairing import RecordPairing
from helm_inlay.krm.item import Item, without_annotations
from helm_inlay.model.data import Data, Map, same
from helm_inlay.model.dollars import SUBSTITUTE, Verbatim
from helm_inlay.model.errors import InlayError


def capture(builder: StackBuilder, plan: Plan) -> Map:
    """Return the record's content for a release that has just been inlaid, without empty fields."""
    release = builder.release
    # Only the layers of a parent package are kept, for runs that cannot see their spec.
    home = builder.host.directory_of(release.item)
    layers = [
        {
            **stored.stored_layer(entry, plan),
            "package": os.path.relpath(entry.layer.directory, home),
        }
        for entry in builder.results
        if entry.layer and len(entry.layer.directory) < len(home)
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
        "edited": [list(path) for path in release.earlier_run.edited],
        "removed": [list(path) for path in release.earlier_run.removed],
        "inlaid": stored.filled(inlaid),
    }
    return stored.filled(state)


def restore(pair: RecordPairing, catalog: Catalog, host: PackageHost) -> None:
    """Put a release back as it was before it was inlaid, but for the edits made since."""
    release, record, state = pair.release, pair.record, pair.record.data
    past = release.earlier_run = EarlierRun(record)
    past.holders = pair.holders
    _restore_parents_layers(release, state.get("inlaid") or {}, catalog, host)
    inlaid = last_written(release, record)
    if inlaid is None:
        return
    past.lists_in, past.template = record, None if pair.is_copy else inlaid.get("template")
    past.edited, past.removed = stored.paths(state, "edited"), stored.paths(state, "removed")
    fields = {
        "values": _values(release.field("values"), own_of(state), inlaid, past),
        "valuesFrom": own_references(
            state.get("valuesFrom") or [],
            inlaid.get("valuesFrom") or [],
            references_of(release, record),
        ),
        **{field: _short_form(field, release, record) for field in SHORT_FORMS},
    }
    ours = (STAMP, SUBSTITUTE) if inlaid.get("shielded") else (STAMP,)
    release.data = without_annotations(with_fields(release.data, fields), *ours)


def _restore_parents_layers(
    release: Release, inlaid: Map, catalog: Catalog, host: PackageHost
) -> None:
    """Bring back the stored results of each parent package that this run does not cover."""
    past = release.earlier_run
    for layer in inlaid.get("layers") or ():
        package = os.path.join(host.directory_of(release.item), layer.get("package", "."))
        # This run applies again each layer whose package it can see.
        if len(package := os.path.normpath(package)) >= len(host.top) or host.is_gone(package):
            continue
        secret = next((item for item in past.holders if item.kind == "Secret"), Item({}))
        keys = [*secret.mapping_at("data"), *secret.mapping_at("stringData")]
        if "secret" in layer and layer["secret"]["valuesKey"] not in keys:
            # Git ignores the Secret, so a fresh clone lacks it until the parent's step has run.
            entry = stored.restored_layer({**layer, "secret": None}, past, catalog, package)
            entry.text, entry.is_secret = Verbatim(""), True
            shape = shape_at(tuple(stored.paths(layer, "targets")), is_certain=False)
            entry.leave_unread(Unread(SECRET), shape or MAYBE)
        else:
            entry = stored.restored_layer(layer, past, catalog, package)
        past.above.append(entry)
        past.anchors = inlaid.get("anchors", "")


def _short_form(field: str, release: Release, record: Item) -> list[Data]:
    """Return a list such as `valuesFiles`: the release's if it has one, else the record's."""
    recorded: list[Data] = record.data.get(field) or []
    if release.spec.get(field) is None:
        return recorded
    stated: list[Data] = release.field(field)
    if stated and recorded and not any(entry in recorded for entry in stated):
        raise InlayError(
            f"its {field} may add to those in {record.path}, or replace them",
            remedy="edit the list in the record, or write it whole here and delete it there",
        )
    return stated


def _values(now: Map, own: Map, inlaid: Map, past: EarlierRun) -> Data:
    was = inlaid.get("values") or {}
    if not same(was, now) and (not now or same(now, own)):
        # The release was emptied or put back as it was, which asks for a fresh start.
        past.edited, past.removed = [], []
        return now or (past.template or {"spec": {}})["spec"].get("values") or {}
    return own_values(own, was, now, past.edited, past.removed)
