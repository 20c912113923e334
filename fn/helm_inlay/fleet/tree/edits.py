"""The edits that point Flux at paths that have moved."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from helm_inlay.fleet.clusters.applied import Applied
from helm_inlay.fleet.clusters.objects import MadeObject, Object
from helm_inlay.fleet.clusters.resource_template import fill
from helm_inlay.fleet.fields import MOVED
from helm_inlay.hosts.kustomize.steps import listed
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, Map, get, to_json


class Repoint(NamedTuple):
    """A Kustomization whose fields are now in its path's build. Without `path`, that stays."""

    target: Object
    path: str

    def applied_to(self, spec: Map) -> Map:
        kept = {name: value for name, value in spec.items() if name not in MOVED}
        return {**kept, "path": self.path} if self.path else kept


class Serve(NamedTuple):
    """One more copy for an ArtifactGenerator's artifact."""

    target: Object
    artifact: int
    copy: Map

    def applied_to(self, spec: Map) -> Map:
        artifacts = list(spec["artifacts"])
        one = artifacts[self.artifact]
        artifacts[self.artifact] = {**one, "copy": [*one["copy"], self.copy]}
        return {**spec, "artifacts": artifacts}


Edit = Repoint | Serve


def can_edit(declared: Object) -> bool:
    """Whether the cluster would get just the change that is made to its manifest."""
    whole = _written(declared)
    if whole.raw.is_encrypted or whole.raw.is_cluster_owned:
        return False
    if "$" in whole.raw.text and not _keeps_its_shape(whole):
        return False
    return whole is declared or _may_be_written_out(whole)


def _written(declared: Object) -> Object:
    return declared.maker if isinstance(declared, MadeObject) else declared


def _keeps_its_shape(whole: Object) -> bool:
    """A variable may stand for a whole list, in which an edit would find no entry."""
    spec = whole.raw.data.get("spec")
    entries = [*listed(spec, "resources"), *listed(spec, "artifacts")]
    lists = [get(spec, (name,)) for name in ("resources", "inputs", "artifacts")]
    parts = [spec, *lists, *entries, *(get(e, (f,)) for e in entries for f in ("spec", "copy"))]
    return not any(isinstance(part, str) for part in parts)


def _may_be_written_out(maker: Object) -> bool:
    """We would fill inputs in before Flux substitutes them, and the operator does so after."""
    spec = maker.raw.mapping_at("spec")
    if not all(isinstance(spec.get(name), list | None) for name in ("inputs", "resources")):
        return False
    inputs = to_json(spec.get("inputs"))
    is_typed = re.search(r"\| *(quote|int) *>>", to_json(spec.get("resources")))
    return "<<" not in inputs and not ("$" in inputs and is_typed)


def edited_objects(applied: Applied, edits: list[Edit]) -> list[Item]:
    by_object: dict[str, dict[str, list[Edit]]] = {}
    for edit in edits:
        raw = _written(edit.target).raw
        by_object.setdefault(raw.kind, {}).setdefault(f"{raw.group} {raw.id}", []).append(edit)
    items = []
    for item in applied.built().manifests():
        own = item.kind in by_object and by_object[item.kind].get(f"{item.group} {item.id}")
        items.append(_edited(item, own) if own else item)
    return items


def _edited(item: Item, edits: list[Edit]) -> Item:
    spec = item.mapping_at("spec")
    if item.kind == "ResourceSet":
        spec = {**spec, "resources": list(_written_out(spec, edits))}
    else:
        for edit in edits:
            spec = edit.applied_to(spec)
    return Item({**item.data, "spec": spec})


def _written_out(spec: Map, edits: list[Edit]) -> Iterator[Data]:
    """An edited template becomes the objects that it makes. The operator drops duplicates."""
    by_origin: dict[tuple[int, int], list[Edit]] = {}
    for edit in edits:
        if isinstance(edit.target, MadeObject):
            made = edit.target.made
            by_origin.setdefault((made.template, made.input), []).append(edit)
    edited = {template for template, _ in by_origin}
    for number, template in enumerate(spec["resources"]):
        if number not in edited:
            yield template
            continue
        all_inputs: list[Map] = spec.get("inputs") or [{}]
        for index, inputs in enumerate(all_inputs):
            data = fill(template, inputs)
            for edit in by_origin.get((number, index), ()):
                data = {**data, "spec": edit.applied_to(data["spec"])}
            yield data
