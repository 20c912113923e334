"""The source and the Kustomization that flux-operator makes for a FluxInstance's `sync`."""

from __future__ import annotations

from collections.abc import Iterator

from helm_inlay.fleet.applied import FLUX_GROUP
from helm_inlay.fleet.cluster import Entry, path_of
from helm_inlay.fleet.own_sources import BOOTSTRAP
from helm_inlay.fleet.repository import Repository
from helm_inlay.hosts.kustomize.places import Places
from helm_inlay.hosts.kustomize.steps import listed
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, Map, get
from helm_inlay.model.errors import InlayError, RunError
from helm_inlay.model.spec import SOURCE_GROUP
from helm_inlay.yamlio.load import Reader

# Where a FluxInstance's spec stands: in itself, or in the values of the chart that makes it.
_SPECS = (("spec",), ("spec", "values", "instance"), ("instance",))


def instances_in(path: str, places: Places) -> Iterator[Map]:
    text = places.inputs.text(path)
    if (
        "FluxInstance" not in text and "instance:" not in text
    ) or "CustomResourceDefinition" in text:
        return
    try:
        documents = list(Reader(text, path).documents())
    except InlayError:
        return
    for document in documents:
        for place in _SPECS[get(document, ("kind",)) != "FluxInstance" :]:
            if isinstance(get(document, (*place, "sync", "path")), str):
                namespace = get(document, ("metadata", "namespace")) if place == ("spec",) else ""
                yield {**get(document, place), "namespace": namespace}


def entry_of(instance: Map, repository: Repository) -> Entry | None:
    sync = instance["sync"]
    namespace = instance["namespace"] if isinstance(instance["namespace"], str) else ""
    metadata = {
        "name": sync.get("name") or namespace or BOOTSTRAP,
        "namespace": namespace or BOOTSTRAP,
    }
    kind = sync.get("kind") or "GitRepository"
    ref = {"name" if kind == "GitRepository" else "tag": sync.get("ref")}
    specs = {
        (f"{SOURCE_GROUP}/v1", kind): {"url": sync.get("url"), "ref": ref},
        (f"{FLUX_GROUP}/v1", "Kustomization"): {
            "interval": "10m0s",
            "path": sync["path"],
            "prune": True,
            "sourceRef": {"kind": kind, "name": metadata["name"]},
        },
    }
    items = [
        Item({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec})
        for (version, kind), spec in specs.items()
    ]
    patches = [p for p in listed(instance.get("kustomize"), "patches") if _is_for(p, items)]
    try:
        patched = (
            repository.builds.driver.objects(items, {"patches": patches}) if patches else items
        )
    except RunError:
        return None
    return Entry(path_of(items[1]), tuple(patched))


def _is_for(patch: Data, items: list[Item]) -> bool:
    """Most patches are for the controllers, and one without a target fails if it has no object."""
    kinds = [item.kind for item in items]
    if isinstance(target := get(patch, ("target",)), dict):
        return any(kind in str(target.get("kind")) for kind in kinds)
    return any(f"kind: {kind}" in str(get(patch, ("patch",))) for kind in kinds)
