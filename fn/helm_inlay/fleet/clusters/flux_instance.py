"""The source and the Kustomization that flux-operator makes for a FluxInstance's `sync`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from helm_inlay.fleet.clusters.applied import FLUX_GROUP, Applied
from helm_inlay.fleet.clusters.cluster import Cluster, Entry, path_of
from helm_inlay.fleet.files.own_sources import BOOTSTRAP, KINDS
from helm_inlay.fleet.repository import Repository
from helm_inlay.hosts.kustomize.steps import PATCH, listed
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, Map, get, to_json
from helm_inlay.model.errors import InlayError, RunError
from helm_inlay.model.spec import SOURCE_GROUP
from helm_inlay.yamlio.load import Reader

# Where the chart that makes a FluxInstance has its spec: in a release, or in a file of values.
_IN_VALUES = (("spec", "values", "instance"), ("instance",))


class Instance(NamedTuple):
    namespace: str
    spec: Map


def instances_in(text: str) -> Iterator[Instance]:
    may_have = "FluxInstance" in text or "instance:" in text
    if not may_have or "CustomResourceDefinition" in text:
        return
    try:
        documents = list(Reader(text, "").documents())
    except InlayError:
        return
    yield from filter(None, map(_instance_of, documents))


def entry_of(instance: Instance, repository: Repository) -> Entry:
    items = _made_for(instance)
    patches = [p for p in listed(instance.spec.get("kustomize"), "patches") if _is_for(p, items)]
    doubt = ""
    try:
        items = repository.builds.driver.objects(items, {"patches": patches}) if patches else items
    except RunError:
        doubt = "the patches of its FluxInstance need objects that only the operator has"
    entry = Entry("", tuple(items), doubt)
    return entry._replace(directory=path_of(entry.kustomization or _made_for(instance)[1]))


def as_applied(entry: Entry, cluster: Cluster, repository: Repository) -> Entry:
    """One file may show only a part of a FluxInstance: overlays and variables give the rest."""
    has_variables = any("${" in to_json(item.data) for item in entry.sync)
    for applied in cluster.applied if entry.sync else ():
        if applied.realm or not (has_variables or _may_patch_an_instance(applied)):
            continue
        for instance in _instances_of(applied):
            other = entry_of(instance, repository)
            if other.directory == entry.directory:
                is_same = [i.data for i in other.sync] == [i.data for i in entry.sync]
                return entry if is_same else other
    return entry


def _may_patch_an_instance(applied: Applied) -> bool:
    texts = (step.text + to_json(step.target) for step in applied.recipe.tree.steps_of(PATCH))
    return any(re.search(r"FluxInstance|flux-instance|/values/instance", text) for text in texts)


def _instances_of(applied: Applied) -> Iterator[Instance]:
    if not re.search("FluxInstance|flux-instance", applied.recipe.text):
        return
    try:
        objects = (*applied.objects("FluxInstance"), *applied.objects("HelmRelease"))
        yield from filter(None, (_instance_of(one.item.data) for one in objects))
    except (InlayError, RunError):
        return  # it is reported where that path is asked for


def _instance_of(document: Data) -> Instance | None:
    is_object = get(document, ("kind",)) == "FluxInstance"
    for place in [("spec",)] if is_object else _IN_VALUES:
        if isinstance(get(document, (*place, "sync", "path")), str):
            namespace = get(document, ("metadata", "namespace")) if is_object else ""
            return Instance(str(namespace or BOOTSTRAP), get(document, place))
    return None


def _made_for(instance: Instance) -> list[Item]:
    sync = instance.spec["sync"]
    metadata = {
        "name": str(sync.get("name") or instance.namespace),
        "namespace": instance.namespace,
    }
    kind = sync["kind"] if sync.get("kind") in KINDS else "GitRepository"
    source = {
        "interval": sync.get("interval") or "1m",
        "url": sync.get("url"),
        "ref": {"name" if kind == "GitRepository" else "tag": sync.get("ref")},
    }
    kustomization = {
        "interval": "10m0s",
        "path": sync["path"],
        "prune": True,
        "sourceRef": {"kind": kind, "name": metadata["name"]},
    }
    made = ((SOURCE_GROUP, kind, source), (FLUX_GROUP, "Kustomization", kustomization))
    return [
        Item({"apiVersion": f"{group}/v1", "kind": kind, "metadata": metadata, "spec": spec})
        for group, kind, spec in made
    ]


def _is_for(patch: Data, items: list[Item]) -> bool:
    """Most patches are for the controllers, and one without a target fails if it has no object."""
    target = get(patch, ("target",))
    if not isinstance(target, dict):
        return any(f"kind: {item.kind}" in str(get(patch, ("patch",))) for item in items)
    kind = str(target.get("kind") or "")
    is_pattern = not re.fullmatch(r"[\w|() ]+", kind)
    return is_pattern or any(item.kind in kind for item in items)
