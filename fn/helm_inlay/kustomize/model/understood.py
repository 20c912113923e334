"""This decides whether we have understood all of a kustomization's inputs.

A shortcut works something out from the text instead of asking kustomize: which objects a path has,
that it needs no schema, that it can share a process or be split, or that a change cannot reach it.
Each of them asks here first. A path that is not wholly understood gets a kustomize of its own.
"""

from __future__ import annotations

import os
import re
from functools import partial

from helm_inlay.krm.item import INTERNAL, Item
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.inputs import Inputs, KustomizeDir
from helm_inlay.kustomize.model.patch_targets import edits_of, field_path, meet
from helm_inlay.kustomize.model.step_effects import HARMLESS_BUILTINS
from helm_inlay.model.data import Data, KeyPath, get
from helm_inlay.model.errors import InlayError
from helm_inlay.model.typed_fields import listed
from helm_inlay.yamlio.load import count_events

# We know these fields of a kustomization by name, but not what they do.
_OPAQUE_FIELDS = {"helmCharts", "helmChartInflationGenerator", "imageTags"}
_FOLLOWED_FIELDS = set(kinds.FIELDS) - _OPAQUE_FIELDS


def shortcuts_are_on() -> bool:
    return os.environ.get("HELM_INLAY_SHORTCUTS") != "off"


def is_understood(inputs: Inputs, top: KustomizeDir) -> bool:
    nodes = top.nodes
    plain_files = inputs.caches.table("plain files")
    return (
        shortcuts_are_on()
        and not top.foreign_steps
        and not any(node.problems or node.listing.keys() - _FOLLOWED_FIELDS for node in nodes)
        and all(map(_is_plain_step, top.all_steps))
        and all(
            plain_files.answer(inputs.text(path), partial(_has_only_plain_objects, inputs, path))
            for path in top.all_resources
        )
    )


def _has_only_plain_objects(inputs: Inputs, path: str) -> bool:
    """Say whether each document is one object whose kind and name stand in the text."""
    text = inputs.text(path)
    if INTERNAL in text:  # With these annotations an object asks for a hash, or claims a name.
        return False
    try:
        count_events(text, "")
        return all(_is_plain_object(item) for item, _ in inputs.documents(path))
    except InlayError:
        return False


def _is_plain_object(item: Item) -> bool:
    if not (kind := item.kind):
        return not re.search(r"(?m)^\s*[^#\s]", item.text)
    return _is_plain_kind(kind) and kind in item.text and bool(item.quick_name)


def _is_plain_kind(kind: Data) -> bool:
    """kustomize takes the items out of an object of any kind whose name ends in List."""
    return isinstance(kind, str) and kind.isalnum() and not kind.endswith("List")


def _is_plain_step(step: kinds.Step) -> bool:
    if step.kind == kinds.PATCH:
        return (
            bool(step.documents)
            and INTERNAL not in step.text
            and not get(step.data, ("options", "allowKindChange"))
            and all(map(_is_plain_patch, step.documents))
        )
    if step.kind == kinds.REPLACEMENT:
        targets = listed(step.data, "targets")
        paths = (field_path(str(p)) for one in targets for p in listed(one, "fieldPaths"))
        return bool(targets) and not any(map(_may_change_kind, paths))
    if step.kind == kinds.BUILTIN:
        return get(step.data, ("kind",)) in HARMLESS_BUILTINS
    return step.kind != kinds.UNREAD


def _is_plain_patch(document: Data) -> bool:
    if isinstance(document, list):
        return not any(_may_change_kind(edit.path) for edit in edits_of(document))
    return _is_plain_kind(get(document, ("kind",)))


def _may_change_kind(path: KeyPath) -> bool:
    return meet(path, ("kind",)) or meet(path, ("apiVersion",))
