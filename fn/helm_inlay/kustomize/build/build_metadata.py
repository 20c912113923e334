"""This module corrects the annotations that a kustomization's `buildMetadata` asks for.

They name the config of each plugin. In a mirror that is a file of ours, so we put back the real
one.
"""

from __future__ import annotations

import posixpath

from helm_inlay.krm.item import Item, with_metadata
from helm_inlay.kustomize.build.mirror import Mirror
from helm_inlay.model.data import Data, get
from helm_inlay.yamlio.dump import dump
from helm_inlay.yamlio.load import load_one

_ANNOTATIONS = ("config.kubernetes.io/origin", "alpha.config.kubernetes.io/transformations")


def with_real_configs(item: Item, mirror: Mirror) -> Item:
    annotations = dict(item.annotations)
    named = [name for name in _ANNOTATIONS if ".helm-inlay-" in str(annotations.get(name))]
    if not named:
        return item
    for name in named:
        noted = load_one(annotations.pop(name), name)
        if not isinstance(noted, list):
            annotations[name] = dump(_real(noted, mirror))
        elif real := [found for origin in noted if (found := _real(origin, mirror))]:
            annotations[name] = dump(real)
    annotations = dict(sorted(annotations.items()))
    return Item(text=dump(with_metadata(item.data, "annotations", annotations)), listed=False)


def _real(origin: Data, mirror: Mirror) -> Data:
    """Return the origin with the real config, or None for the last stop, which has no config."""
    name = posixpath.basename(str(get(origin, ("configuredIn",))))
    if name not in mirror.stands_for:
        return origin
    if not (real := mirror.stands_for[name]):
        return None
    config, file = real
    identity = {"apiVersion": config.data["apiVersion"], "kind": config.kind, "name": config.name}
    return {
        **origin,
        "configuredIn": posixpath.relpath(f"/{file}", f"/{mirror.tree.top.directory}"),
        "configuredBy": identity | ({"namespace": config.namespace} if config.namespace else {}),
    }
