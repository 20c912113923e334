"""A short form is a layer that is written on the HelmRelease itself, as in `valuesFiles`."""

from __future__ import annotations

from helm_inlay.engine.host_inputs import HostInputs
from helm_inlay.engine.specs.collect import decode_or_fail
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, KeyPath, Map, get
from helm_inlay.model.spec import DATA_KINDS, RELEASE_GROUP, Layer
from helm_inlay.model.typed_fields import as_map, listed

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


def without_short_forms(item: Item) -> Item:
    """Return the part of an object that goes on to Flux, or the same item if that is all of it.

    A layer in `valuesFrom` leaves an empty map behind, so that the other entries keep their places.
    """
    if item.kind != "HelmRelease" or item.group != RELEASE_GROUP:
        return item
    written = as_map(item.data.get("spec"))
    spec = {field: value for field, value in written.items() if field not in SHORT_FORMS}
    references = listed(written, "valuesFrom")
    if any(map(is_short_form, references)):
        spec["valuesFrom"] = [{} if is_short_form(one) else one for one in references]
    elif len(spec) == len(written):
        return item
    return Item({**item.data, "spec": spec})


def with_short_forms(rest: Map, release: Map) -> Map:
    """Put back what `without_short_forms` has taken from the release."""
    written, spec = as_map(release.get("spec")), dict(as_map(rest.get("spec")))
    spec.update({field: written[field] for field in SHORT_FORMS if field in written})
    if references := listed(written, "valuesFrom"):
        pairs = zip(references, listed(spec, "valuesFrom"), strict=False)
        spec["valuesFrom"] = [layer if is_short_form(layer) else one for layer, one in pairs]
    return {**rest, "spec": spec}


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
