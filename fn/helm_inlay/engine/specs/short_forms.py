"""A short form is a layer that is written on the HelmRelease itself, as in `valuesFiles`."""

from __future__ import annotations

from helm_inlay.engine.host_inputs import HostInputs
from helm_inlay.engine.specs.collect import decode_or_fail
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, KeyPath, get
from helm_inlay.model.spec import DATA_KINDS, Layer

SHORT_FORMS = ("valuesFiles", "valuesFromResource")
_OBJECT_FIELDS = ("apiVersion", "kind", "name", "namespace", "live", "follow")


def is_short_form(reference: Data) -> bool:
    """Say whether an entry of `valuesFrom` is a layer, which Flux never gets."""
    return isinstance(reference, dict) and "valuesExpr" in reference


def is_in_short_form(release: Data, path: KeyPath) -> bool:
    """Say whether a path of a HelmRelease leads into a short form."""
    if path[:2] == ("spec", "valuesFrom"):
        return is_short_form(get(release, path[:3]))
    return path[:2] in [("spec", field) for field in SHORT_FORMS]


def short_form(entry: Data, path: KeyPath, release: Item, host: HostInputs) -> Layer:
    """Turn an entry of `valuesFiles`, `valuesFromResource` or `valuesFrom` into a layer."""
    if path[1] == "valuesFiles":
        entry = {"file": entry} if isinstance(entry, str) else entry
    elif isinstance(entry, dict):
        live = path[1] == "valuesFromResource" or entry.get("kind") not in DATA_KINDS
        ref = {"live": live, **{k: v for k, v in entry.items() if k in _OBJECT_FIELDS}}
        entry = {"object": ref, **{k: v for k, v in entry.items() if k not in _OBJECT_FIELDS}}
    layer: Layer = decode_or_fail(Layer, entry, release, path, host)
    return layer
