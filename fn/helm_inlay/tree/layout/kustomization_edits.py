"""These edits of Kustomizations and ArtifactGenerators point Flux at the paths that have moved."""

from __future__ import annotations

from typing import NamedTuple

from helm_inlay.fleet.clusters.flux_kustomization import ClusterObject, FluxKustomization
from helm_inlay.fleet.clusters.resource_set_objects import ResourceSetObject
from helm_inlay.fleet.paths.flux_edits import MOVED
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, KeyPath, Map, get
from helm_inlay.model.typed_fields import listed


class Repoint(NamedTuple):
    """This edit takes from a Kustomization the fields that our build has applied already.

    It also sets the Kustomization's `path`, unless `path` is empty.
    """

    target: ClusterObject
    path: str

    def applied_to(self, spec: Map) -> Map:
        kept = {name: value for name, value in spec.items() if name not in MOVED}
        return {**kept, "path": self.path} if self.path else kept


class AddCopy(NamedTuple):
    """This edit adds a copy to an ArtifactGenerator, so that an artifact gets a moved path."""

    target: ClusterObject
    artifact: int
    copy: Map

    def applied_to(self, spec: Map) -> Map:
        artifacts = list(spec["artifacts"])
        one = artifacts[self.artifact]
        artifacts[self.artifact] = {**one, "copy": [*one["copy"], self.copy]}
        return {**spec, "artifacts": artifacts}


Edit = Repoint | AddCopy


def can_edit(declared: ClusterObject) -> bool:
    """Whether an edit of the object's manifest would reach the cluster, and change nothing else."""
    whole = declared.written_in
    if whole.raw.is_encrypted or whole.raw.is_cluster_owned:
        return False
    if "$" in whole.raw.text and not _keeps_its_shape(whole.raw.data):
        return False
    if not isinstance(declared, ResourceSetObject):
        return True
    written = declared.resource_set.written_out(declared.made)
    return bool(written) and all(_keeps_its_shape(one.data) for one in written)


def _keeps_its_shape(manifest: Map) -> bool:
    """Whether no variable stands for a whole map or list that an edit must look into."""
    spec = manifest.get("spec")
    entries = [*listed(spec, "resources"), *listed(spec, "artifacts")]
    lists = [get(spec, (name,)) for name in ("resources", "inputs", "artifacts")]
    parts = [spec, *lists, *entries, *(get(e, (f,)) for e in entries for f in ("spec", "copy"))]
    return not any(isinstance(part, str) for part in parts)


def edited_objects(kustomization: FluxKustomization, edits: list[Edit]) -> list[Item]:
    by_object: dict[str, dict[str, list[Edit]]] = {}
    for edit in edits:
        raw = edit.target.written_in.raw
        by_object.setdefault(raw.kind, {}).setdefault(f"{raw.group} {raw.id}", []).append(edit)
    items = []
    for item in kustomization.built().manifests():
        own = item.kind in by_object and by_object[item.kind].get(f"{item.group} {item.id}")
        items.append(_edited(item, own) if own else item)
    return items


def _edited(item: Item, edits: list[Edit]) -> Item:
    spec = item.mapping_at("spec")
    if item.kind == "ResourceSet":
        spec = _written_out(spec, edits)
    else:
        for edit in edits:
            spec = edit.applied_to(spec)
    return Item({**item.data, "spec": spec})


def _written_out(spec: Map, edits: list[Edit]) -> Map:
    """Return a ResourceSet's spec in which each edited object is an entry of `resources`.

    A template in `resources` is replaced by all the objects that it makes, and the operator drops
    duplicates. A `resourcesTemplate` stays, as the operator prefers an entry of `resources` to what
    that makes.
    """
    # The objects are grouped by template, and then by origin.
    entries: dict[KeyPath, dict[object, Map]] = {}
    for edit in edits:
        assert isinstance(edit.target, ResourceSetObject)
        made = edit.target.made
        objects = entries.setdefault(made.template, {})
        for one in edit.target.resource_set.written_out(made):
            if one.origin == made.origin or not made.is_of_text:
                objects.setdefault(one.origin, one.data)
        data = objects[made.origin]
        objects[made.origin] = {**data, "spec": edit.applied_to(data["spec"])}

    def with_entries(step: Map, path: KeyPath) -> Map:
        resources: list[Data] = []
        for number, template in enumerate(listed(step, "resources")):
            resources += entries.get((*path, "resources", number), {"": template}).values()
        resources += entries.get((*path, "resourcesTemplate"), {}).values()
        return {**step, "resources": resources} if resources else step

    if steps := listed(spec, "steps"):
        return {**spec, "steps": [with_entries(s, ("steps", n)) for n, s in enumerate(steps)]}
    return with_entries(spec, ())
