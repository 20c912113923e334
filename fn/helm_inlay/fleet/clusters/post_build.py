"""A Kustomization's variables, by Flux's rules: `substituteFrom` in order, then `substitute`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from helm_inlay.fleet.clusters.objects import Object
from helm_inlay.fleet.clusters.own_sources import Key
from helm_inlay.fleet.variables.variables import Setting, Variables, names_in
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Map, to_json
from helm_inlay.model.typed_fields import field, items
from helm_inlay.sources.source import has_ciphertext


def holders_of(kustomization: Item) -> list[Key]:
    post_build = field(kustomization.mapping_at("spec"), "postBuild", dict)
    return [
        Key(str(ref.get("kind")), kustomization.namespace, str(ref.get("name")))
        for ref in items(post_build, "substituteFrom", dict)
    ]


def variables_of(
    kustomization: Item, declared: Object | None, find: Callable[[Key], Object | None], fields: Map
) -> Variables:
    variables = Variables()
    for key in holders_of(kustomization):
        holder = find(key)
        if not holder or holder.raw.may_be_filled:
            variables.add_outside(f"{key.kind} {key.name}")
            continue
        if holder.applied.may_alter(key.kind):  # it may have other keys
            variables.add_outside(holder.applied.label)
        for name in {**holder.item.mapping_at("data"), **holder.item.mapping_at("stringData")}:
            if key.kind == "Secret":
                variables.define(name, Setting(None, partial(str, f"Secret {key.name}")))
            else:
                locate = partial(_locate_key, holder, name)
                variables.define(name, _setting(holder, ("data", name), locate))
    post_build = field(kustomization.mapping_at("spec"), "postBuild", dict)
    variables.is_always_on = post_build.get("substituteStrategy") == "Always"
    for name, value in field(post_build, "substitute", dict).items():
        path = ("spec", "postBuild", "substitute", name)
        if declared:
            variables.define(name, _setting(declared, path, partial(declared.locate, *path)))
        else:
            known = None if "${" in _text(value) else _text(value)
            variables.define(name, Setting(known, partial(str, kustomization.label)))
    if declared and variables.is_on and declared.raw.is_cluster_owned:
        variables.add_outside(f"the cluster's own {kustomization.label}")
    if declared and variables.is_on:
        # What its parent could not fill in stands in its patches, and so in its objects.
        for name in declared.shown.unknown.intersection(names_in(to_json(fields))):
            variables.define(name, Setting(None, partial(str, declared.applied.label)))
    return variables


def _setting(holder: Object, path: tuple[str, ...], locate: Callable[[], str]) -> Setting:
    value = _text(holder.item.mapping_at(*path[:-1]).get(path[-1]))
    if has_ciphertext(value):
        return Setting(None, locate)
    if holder.shown.is_unknown(value):
        return Setting(None, locate, draft=holder.applied.variables.drafted(value))
    applied = holder.applied
    if applied.may_alter(holder.raw.kind):
        return Setting(value, locate, applied.label)
    doubt = "" if holder.is_sure(*path) else applied.variables.outside or applied.label
    return Setting(value, locate, doubt)


def _text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else to_json(value)


def _locate_key(holder: Object, key: str) -> str:
    return holder.origins.locate_text(holder.raw, key, 1) or holder.raw.label
