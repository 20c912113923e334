"""This finds the objects that a Flux Kustomization leaves to the cluster.

Flux applies an ignored field when it creates an object, and never corrects it afterwards. So Git
does not tell what such a ConfigMap holds, and values that went inline would not follow Git.
A Kustomization says so with `ignore`, or with an `ssa` or `reconcile` mark in `commonMetadata`.
"""

from __future__ import annotations

from helm_inlay.krm.item import DATA_FIELDS, Item
from helm_inlay.kustomize.model.patch_targets import Subject, meet, pointer_path
from helm_inlay.model import flux_fields
from helm_inlay.model.data import Data, KeyPath, Map, get, to_json
from helm_inlay.model.spec import DATA_KINDS
from helm_inlay.model.typed_fields import listed

_EVERYTHING: Map = {"paths": [""]}


def _in_spec(kind: str, *meanings: str) -> list[KeyPath]:
    return [("spec", name) for name in flux_fields.fields_that_mean(kind, *meanings)]


# By kind, these are the fields that we read values from, or that we may change.
_FIELDS_WE_RELY_ON: dict[str, list[KeyPath]] = {
    **{kind: [(name,) for name in DATA_FIELDS] for kind in DATA_KINDS},
    "HelmRelease": _in_spec("HelmRelease", flux_fields.VALUES),
    "Kustomization": _in_spec(
        "Kustomization", flux_fields.BUILD, flux_fields.FILES, flux_fields.VARIABLES
    ),
    "ArtifactGenerator": _in_spec("ArtifactGenerator", flux_fields.FILES),
    "ResourceSet": _in_spec("ResourceSet", flux_fields.OBJECTS),
    "ResourceSetInputProvider": _in_spec("ResourceSetInputProvider", flux_fields.OBJECTS),
}


def rules_of(spec: Map) -> list[Map]:
    """Return the Kustomization's rules that matter to us, in the form of `spec.ignore`."""
    if Item({"metadata": spec.get("commonMetadata")}).is_cluster_owned:
        return [_EVERYTHING]
    if isinstance(spec.get("ignore"), str):  # A variable that is not known stands for the list.
        return [_EVERYTHING]
    return [
        {"paths": listed(rule, "paths"), "target": _sure_part(get(rule, ("target",)), spec)}
        for rule in listed(spec, "ignore")
        if any(_reaches(rule, kind) for kind in _FIELDS_WE_RELY_ON)
    ]


def is_ignored(item: Item, rules: list[Map]) -> bool:
    """Whether a rule may leave a field that we rely on to the cluster."""
    return any(_reaches(rule, item.kind) and _may_select(rule, item) for rule in rules)


def _reaches(rule: Data, kind: str) -> bool:
    """Whether a rule's paths may cover a field that we rely on in this kind."""
    return any(
        "${" in str(pointer) or meet(pointer_path(pointer), field)
        for pointer in listed(rule, "paths")
        for field in _FIELDS_WE_RELY_ON.get(kind, ())
    )


def _sure_part(target: Data, spec: Map) -> Map:
    """Drop the conditions of a target that we cannot judge, so that it selects more, not less."""
    unsure = ("labelSelector", "annotationSelector") if spec.get("commonMetadata") else ()
    conditions = target.items() if isinstance(target, dict) else ()
    return {name: text for name, text in conditions if name not in unsure and "${" not in str(text)}


def _may_select(rule: Map, item: Item) -> bool:
    target = rule.get("target") or {}
    if "$" in to_json(item.metadata):  # Flux has yet to fill in its name or its labels.
        target = {"kind": target.get("kind")}
    elif "toolkit.fluxcd.io/name" in str(target):  # Flux adds these labels as it applies.
        target = {**target, "labelSelector": ""}
    return Subject(item.kind, item.group, [item.name], item).is_selected_by(target)
