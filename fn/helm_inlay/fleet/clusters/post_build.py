"""This collects the variables that a Kustomization's `postBuild` defines.

As in Flux, the entries of `substituteFrom` count in order, and `substitute` overrides them all.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from helm_inlay.fleet.clusters.flux_kustomization import ClusterObject
from helm_inlay.fleet.clusters.own_sources import ObjectKey
from helm_inlay.fleet.paths.flux_edits import BUILD_FIELDS
from helm_inlay.fleet.variables.pending_text import pending_in
from helm_inlay.fleet.variables.variables import Variables, VariableSetting
from helm_inlay.krm.item import Item
from helm_inlay.model.data import KeyPath, Map, get, to_json
from helm_inlay.model.location import Location
from helm_inlay.model.typed_fields import as_map, field, items
from helm_inlay.sources.source import has_ciphertext


def substitute_from_of(manifest: Item) -> list[ObjectKey]:
    """Return the ConfigMaps and Secrets that a Kustomization's `substituteFrom` names."""
    post_build = field(manifest.mapping_at("spec"), "postBuild", dict)
    return [
        ObjectKey(str(ref.get("kind")), manifest.namespace, str(ref.get("name")))
        for ref in items(post_build, "substituteFrom", dict)
    ]


def variables_of(
    manifest: Item,
    declared: ClusterObject | None,
    find: Callable[[ObjectKey], ClusterObject | None],
    fields: Map,
) -> Variables:
    """`find` looks an object up in the cluster, and `fields` are those that shape the build."""
    variables = Variables()
    for key in substitute_from_of(manifest):
        holder = find(key)
        if not holder or holder.raw.may_be_filled:
            variables.add_outside(f"{key.kind} {key.name}")
            continue
        if holder.kustomization.may_alter(key.kind):  # It may have other keys in the cluster.
            variables.add_outside(holder.kustomization.label)
        for name in {**holder.item.mapping_at("data"), **holder.item.mapping_at("stringData")}:
            variables.is_surely_on |= not holder.kustomization.may_alter(key.kind)
            if key.kind == "Secret":
                variables.define(
                    name, VariableSetting(None, partial(Location, f"Secret {key.name}"))
                )
            else:
                locate = partial(_locate_key, holder, name)
                variables.define(name, _setting(holder, ("data", name), locate))
    post_build = field(manifest.mapping_at("spec"), "postBuild", dict)
    variables.is_always_on = post_build.get("substituteStrategy") == "Always"
    variables.is_surely_on |= variables.is_always_on or bool(post_build.get("substitute"))
    for name, value in field(post_build, "substitute", dict).items():
        path = ("spec", "postBuild", "substitute", name)
        if declared:
            variables.define(name, _setting(declared, path, partial(declared.locate, *path)))
        else:
            known = None if "${" in _text(value) else _text(value)
            variables.define(name, VariableSetting(known, partial(Location, manifest.label)))
    if declared and variables.is_on and declared.raw.is_cluster_owned:
        variables.is_surely_on = False
        variables.add_outside(f"the cluster's own {manifest.label}")
    if declared and "${" in to_json(fields):
        spec = as_map(declared.compared.get("spec"))
        variables.inherited = pending_in([spec.get(name) for name in BUILD_FIELDS])
    if declared and variables.is_on:
        # A variable that its parent could not substitute stays in its patches, and so gets into its
        # objects. It is unknown there too.
        locate = partial(Location, declared.kustomization.label)
        for name, inherited in variables.inherited.items():
            if inherited.value is None:
                others = inherited, variables.variable(name)
                variables.define(name, VariableSetting(None, locate, others=others))
    return variables


def refused_variables(declared: ClusterObject) -> Iterator[tuple[KeyPath, str]]:
    """Yield the field of each of a Kustomization's variables that is no string, with the reason."""
    path = "spec", "postBuild", "substitute"
    for name, value in as_map(get(declared.sure.item.data, path)).items():
        if value is not None and not isinstance(value, str):
            is_filled = isinstance(get(declared.raw.data, (*path, name)), str)
            remedy = (
                "quotes are lost before a parent substitutes, so read it with substituteFrom"
                if is_filled
                else "quote it"
            )
            reason = f"the variable {name} is no string, so the Kustomization is refused"
            yield (*path, name), f"{reason}; {remedy}"


def _setting(
    holder: ClusterObject, path: tuple[str, ...], locate: Callable[[], Location]
) -> VariableSetting:
    value = _text(holder.item.mapping_at(*path[:-1]).get(path[-1]))
    if has_ciphertext(value):
        return VariableSetting(None, locate)
    kustomization = holder.kustomization
    others = tuple(pending_in(get(holder.compared, path)).values()) if "${" in value else ()
    if others or holder.shown.is_unknown(value):
        draft = kustomization.variables.drafted(value)
        return VariableSetting(None, locate, draft=draft, others=others)
    if kustomization.may_alter(holder.raw.kind):
        return VariableSetting(value, locate, kustomization.label)
    doubt = "" if holder.is_sure(*path) else kustomization.variables.outside or kustomization.label
    return VariableSetting(value, locate, doubt)


def _text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else to_json(value)


def _locate_key(holder: ClusterObject, key: str) -> Location:
    return holder.load_origins().locate_text(holder.raw, key, 1) or Location(holder.raw.label)
