"""This predicts the source and the Kustomization that flux-operator makes for a FluxInstance."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from helm_inlay.fleet.clusters.cluster import Cluster, EntryPoint, path_of
from helm_inlay.fleet.clusters.flux_kustomization import FLUX_GROUP, FluxKustomization
from helm_inlay.fleet.clusters.own_sources import BOOTSTRAP, KINDS
from helm_inlay.fleet.paths.repository import Repository
from helm_inlay.krm.item import Item
from helm_inlay.kustomize.model.steps import PATCH
from helm_inlay.model.data import Data, Map, get, to_json
from helm_inlay.model.errors import UserError
from helm_inlay.model.flux_fields import why_not_understood
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.model.spec import SOURCE_GROUP
from helm_inlay.model.typed_fields import listed

# The chart that makes a FluxInstance takes its spec from here, in a release or a file of values.
_IN_VALUES = (("spec", "values", "instance"), ("instance",))


class Instance(NamedTuple):
    """An instance is a FluxInstance, written as an object or as the values of its chart.

    If its file cannot be parsed, `spec` has only the path that it syncs.
    """

    namespace: str
    spec: Map
    where: Location
    is_parsed: bool = True

    @property
    def path(self) -> str:
        """Its `sync.path` as it is written, which is empty if it syncs nothing."""
        path = get(self.spec, ("sync", "path"))
        return path if isinstance(path, str) else ""


class SyncObject(Item):
    """A sync object is the source or the Kustomization that the operator makes for `instance`."""

    def __init__(self, data: Map, instance: Instance) -> None:
        super().__init__(data)
        self.instance = instance


def entry_of(instance: Instance, repository: Repository) -> EntryPoint:
    """Work out where the instance's cluster starts. kustomize applies the instance's patches."""
    items = _made_for(instance)
    patches = [p for p in listed(instance.spec.get("kustomize"), "patches") if _is_for(p, items)]
    doubt = "" if instance.is_parsed else f"its FluxInstance cannot be parsed ({instance.where})"
    if unknown := why_not_understood("FluxInstance", {"sync": instance.spec.get("sync")}):
        doubt = f"its FluxInstance has {unknown}"
    try:
        items = repository.builds.driver.objects(items, {"patches": patches}) if patches else items
    except UserError:
        doubt = "the patches of its FluxInstance need objects that only the operator has"
    entry = EntryPoint("", tuple(SyncObject(item.data, instance) for item in items), doubt)
    return entry._replace(directory=path_of(entry.manifest or _made_for(instance)[1]))


def as_applied(entry: EntryPoint, cluster: Cluster, repository: Repository) -> EntryPoint:
    """Work out the entry point again, from the FluxInstance as its cluster builds it.

    The file in which it was found may show only a part: overlays and variables give the rest.
    """
    has_variables = any("${" in to_json(item.data) for item in entry.sync)
    for kustomization in cluster.kustomizations if entry.sync else ():
        if kustomization.kube_config or not (
            has_variables or _may_patch_an_instance(kustomization)
        ):
            continue
        for instance in instances_applied_by(kustomization):
            other = entry_of(instance, repository) if instance.path else None
            if other and other.directory == entry.directory:
                is_same = [i.data for i in other.sync] == [i.data for i in entry.sync]
                return entry if is_same else other
    return entry


def _may_patch_an_instance(kustomization: FluxKustomization) -> bool:
    texts = (
        step.text + to_json(step.target) for step in kustomization.path_build.tree.steps_of(PATCH)
    )
    return any(re.search(r"FluxInstance|flux-instance|/values/instance", text) for text in texts)


def instances_applied_by(kustomization: FluxKustomization) -> Iterator[Instance]:
    """Build a path, and yield its FluxInstances with their patches and variables applied."""
    if not re.search("FluxInstance|flux-instance", kustomization.path_build.text):
        return
    for one in (*kustomization.objects("FluxInstance"), *kustomization.objects("HelmRelease")):
        try:
            if instance := instance_of(one.item.data, NOWHERE):
                yield instance._replace(where=one.locate())
        except UserError:
            continue  # Flux cannot apply this path either, and the views report that.


def instance_of(document: Data, where: Location) -> Instance | None:
    is_object = get(document, ("kind",)) == "FluxInstance"
    for place in [("spec",)] if is_object else _IN_VALUES:
        spec = get(document, place)
        if isinstance(spec, dict) and ("sync" in spec or "distribution" in spec):
            namespace = get(document, ("metadata", "namespace")) if is_object else ""
            return Instance(str(namespace or BOOTSTRAP), spec, where)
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
    manifest = {
        "interval": "10m0s",
        "path": sync["path"],
        "prune": True,
        "sourceRef": {"kind": kind, "name": metadata["name"]},
    }
    made = ((SOURCE_GROUP, kind, source), (FLUX_GROUP, "Kustomization", manifest))
    return [
        Item({"apiVersion": f"{group}/v1", "kind": kind, "metadata": metadata, "spec": spec})
        for group, kind, spec in made
    ]


def _is_for(patch: Data, items: list[Item]) -> bool:
    """Whether a patch of a FluxInstance may be for the source or the Kustomization.

    Most are for the controllers. They must be left out, as a patch without a target fails if its
    object is missing.
    """
    target = get(patch, ("target",))
    if not isinstance(target, dict):
        return any(f"kind: {item.kind}" in str(get(patch, ("patch",))) for item in items)
    kind = str(target.get("kind") or "")
    is_pattern = not re.fullmatch(r"[\w|() ]+", kind)
    return is_pattern or any(item.kind in kind for item in items)
