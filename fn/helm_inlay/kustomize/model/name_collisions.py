"""This module keeps two bases from colliding when each generates a ConfigMap of the same name.

Say that the bases `web` and `api` each generate `values` for their release, in one namespace.
kustomize refuses to gather both, although both will be inlined and neither reaches the cluster. So
each base that leaves its work to a later run adds a suffix of its own, as in
`values-inlay-1a2b3c4d`.
"""

from __future__ import annotations

import posixpath
import zlib
from collections import Counter

from helm_inlay.krm.item import INTERNAL, Item
from helm_inlay.kustomize.model.inputs import KustomizeDir
from helm_inlay.kustomize.model.steps import Step

_SUFFIX = "-inlay-"


def colliding_generators(top: KustomizeDir) -> set[Step]:
    """Return the generators whose ConfigMaps would end with another's name and namespace."""
    steps = [step for step in top.all_steps if step.creates and step.data["kind"] == "ConfigMap"]
    if len({str(step.data.get("name")) for step in steps}) == len(steps):
        return set()
    from helm_inlay.kustomize.model.declared_objects import generated_in

    made = [
        (each.step, (each.namespace, each.names[-1]))
        for node, after in top.walk()
        for each in generated_in(node, after)
        if each.kind == "ConfigMap" and each.is_hashed
    ]
    makers = Counter(identity for _, identity in set(made))
    return {step for step, identity in made if makers[identity] > 1}


def set_apart(
    items: list[Item], node: KustomizeDir, top: KustomizeDir, colliding: set[Step]
) -> None:
    """Rename the ConfigMaps that are generated at or below `node`, and would collide later.

    Every object of the node notes the suffix. That is how kustomize, and a later run, tell which of
    two objects with the same former name a reference means.
    """
    names = {step.data.get("name") for step in colliding.intersection(node.all_steps)}
    config_maps = [
        item
        for item in (items if names else ())
        if item.kind == "ConfigMap" and item.needs_hash and item.names[0] in names
        if not any(suffix.startswith(_SUFFIX) for suffix in item.history("suffixes"))
    ]
    if not config_maps:
        return
    from helm_inlay.kustomize.model.hash_suffix import rename

    place = posixpath.relpath(f"/{node.directory}", f"/{top.directory}")
    suffix = f"{_SUFFIX}{zlib.crc32(place.encode()):08x}"
    for item in items:
        item.annotate({f"{INTERNAL}suffixes": ",".join([*item.history("suffixes"), suffix])})
    for item in config_maps:
        rename(item, item.name + suffix)
