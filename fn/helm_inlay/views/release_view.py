"""A view shows one release as one cluster gets it. `explain`, `diff` and `check` work on views."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from helm_inlay.engine.origins import Origins
from helm_inlay.engine.run import StackedRelease, run
from helm_inlay.engine.view.restack import Restacked, Surroundings
from helm_inlay.engine.view.trace import trace
from helm_inlay.files.listing import Listing
from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
from helm_inlay.fleet.clusters.own_sources import ObjectKey, key_of
from helm_inlay.fleet.clusters.post_build import substitute_from_of
from helm_inlay.fleet.clusters.resource_set_objects import ResourceSetObject
from helm_inlay.fleet.variables.pending_text import named_in
from helm_inlay.krm.item import Item
from helm_inlay.kustomize.build.final_run import FinalHost
from helm_inlay.kustomize.origins.tree_origins import TreeOrigins
from helm_inlay.model.data import KeyPath, get, to_json
from helm_inlay.model.errors import InlayError, RunError, UserError
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.model.spec import RELEASE_GROUP
from helm_inlay.model.trace import Trace, Variable
from helm_inlay.model.typed_fields import listed
from helm_inlay.sources.cluster_contexts import cluster_name


class PathSurroundings(Surroundings):
    """This gives the engine what surrounds a path: its cluster's variables and other objects.

    `made` is set if the object in question is one that a ResourceSet makes.
    """

    def __init__(
        self,
        cluster: Cluster,
        kustomization: FluxKustomization,
        made: ResourceSetObject | None = None,
    ) -> None:
        self.cluster = cluster
        self.kustomization = kustomization
        self.made = made
        self.knows_variables = bool(cluster.name)

    def load_origins(self) -> Origins:
        return (self.made or self.kustomization).load_origins()

    def substituted(self, item: Item) -> tuple[Item, bool]:
        # Without a cluster, it is not known whether Flux substitutes at all.
        if not self.cluster.name:
            return item, not item.is_substituted_by_flux
        result = self.made.shown if self.made else self.kustomization.variables.apply(item)
        return result.item, not result.unknown

    def substituted_text(self, text: str) -> tuple[str, bool]:
        return self.kustomization.variables.text(text) if self.cluster.name else (text, False)

    def variables(self, text: str) -> list[Variable]:
        variables = self.kustomization.variables
        return variables.used_in(text) if variables.is_on else named_in(text, variables.inherited)

    def inherited(self, item: Item, path: KeyPath) -> list[Variable]:
        """Return the variables that parent Kustomizations filled into a value.

        That happens when the value comes from a patch in a Kustomization that a parent applies.
        """
        origins, parents = self.load_origins(), parents_of_path(self.kustomization)
        if not parents or not isinstance(origins, TreeOrigins) or not origins.flux_may_set_values:
            return []
        positions = origins.positions(item, path, get(item.as_written().data, path))
        if not positions or positions[-1][0].file in _input_files(self.kustomization):
            return []
        # Each Kustomization substitutes in turn, from the one that has the file down to ours.
        position, found = positions[-1][0], []
        text = to_json(position.value())
        depth = next(
            (n for n, parent in enumerate(parents, 1) if position.file in _input_files(parent)), 0
        )
        for parent in reversed(parents[:depth]):
            with suppress(InlayError):
                used, text = parent.variables.used_in(text), parent.variables.text(text)[0]
                found += used
        return found

    def elsewhere(self, kind: str, namespace: str, name: str) -> tuple[Item, Surroundings] | None:
        key = ObjectKey(kind, namespace, name)
        found = (
            self.cluster.find(key, self.kustomization.kube_config) if self.cluster.name else None
        )
        if not found or found.raw.group:
            return None
        made = found if isinstance(found, ResourceSetObject) else None
        return found.raw, PathSurroundings(self.cluster, found.kustomization, made)


def parents_of_path(kustomization: FluxKustomization) -> list[FluxKustomization]:
    """List the Kustomization that applies this one, then the one that applies that, and so on."""
    chain = [kustomization]
    while (declared := chain[-1].declared) and declared.kustomization not in chain:
        chain.append(declared.kustomization)
    return chain[1:]


def _input_files(kustomization: FluxKustomization) -> set[str]:
    path_build = kustomization.path_build
    tree, table = path_build.tree, path_build.builds.options.caches.table("input files")
    return table.answer(kustomization, lambda: set(map(tree.name, tree.top.all_paths)))


def name_of(cluster: Cluster, kustomization: FluxKustomization) -> str:
    """Name the cluster that gets the path's objects. A directory that is built alone has none."""
    return cluster_name(cluster.name, kustomization.kube_config)


class ReleaseView:
    """A view is one HelmRelease of one cluster.

    `manifest` is the release with its variables substituted and nothing inlined. `trace` has its
    values and where each comes from. `trace_values` sets it, as it has for each of
    `BuiltReleases.views`.
    """

    trace: Trace

    def __init__(self, stacked: StackedRelease, around: PathSurroundings) -> None:
        self.stacked = stacked
        self.around = around
        self.kustomization = around.kustomization
        self.manifest, _ = around.substituted(Item(stacked.release.data))

    @property
    def cluster(self) -> str:
        """This is the cluster's name, which is empty for a directory that is built alone."""
        return name_of(self.around.cluster, self.kustomization)

    @property
    def id(self) -> str:
        return self.manifest.id

    @property
    def label(self) -> str:
        return f"{self.id} in {self.cluster}" if self.cluster else self.id

    def trace_values(self) -> None:
        """Merge the release's values. This may build the other paths that hold some of them."""
        builder = self.stacked.builder
        assert builder
        try:
            self.trace = trace(self.stacked, Restacked(self.stacked, builder, self.around))
        except UserError as failure:
            errors = [e.at(release=self.id, where=self.locate()) for e in failure.errors]
            raise RunError(e.at(scope=self.cluster) for e in errors) from None

    def locate(self, *path: str | int) -> Location:
        """Return the file and line of one of the release's own fields."""
        release = self.stacked.release
        where = self.around.load_origins().locate(release.item, path)
        made = release.generation
        return where or (made.spec.locate(("release", *path)) if made else NOWHERE)

    def needs(self) -> list[ObjectKey]:
        """List the objects that its values and its variables come from."""
        refs = listed(self.manifest.mapping_at("spec"), "valuesFrom")
        keys = [key_of({**ref, "namespace": ""}, self.manifest) for ref in refs]
        manifest = self.kustomization.manifest
        return keys + (substitute_from_of(manifest) if manifest else [])

    def find(self, key: ObjectKey) -> Item | None:
        """Return an object of the release's cluster, with its variables substituted."""
        return self.around.cluster.manifest(key, self.kustomization.kube_config)

    def files_of(self, source: ObjectKey) -> Listing | None:
        """Return the files that a source serves, if it is this repository."""
        return self.around.cluster.source_files(source, self.kustomization.kube_config)


def views_of(
    cluster: Cluster, kustomization: FluxKustomization
) -> tuple[list[ReleaseView], list[InlayError]]:
    """Build a path, and give its releases and the errors of those that fail.

    A release that cannot be read at all has no `stacked.builder`.
    """
    try:
        around = PathSurroundings(cluster, kustomization)
        releases, errors = kustomization.built().releases()
        views = [ReleaseView(stacked, around) for stacked in releases]
        for made in kustomization.objects("HelmRelease", RELEASE_GROUP):
            if isinstance(made, ResourceSetObject):
                views += _of_resource_set(cluster, made)
    except UserError as failure:
        raise RunError(kustomization.in_context(failure)) from None
    return views, kustomization.in_context(RunError(errors))


def _of_resource_set(cluster: Cluster, made: ResourceSetObject) -> Iterator[ReleaseView]:
    path_build = made.kustomization.path_build
    host = FinalHost([Item(made.raw.data)], None, path_build.tree, path_build.builds.options)
    for stacked in run(host).releases:
        stacked.plan, stacked.left = None, "a ResourceSet makes the release"
        yield ReleaseView(stacked, PathSurroundings(cluster, made.kustomization, made))
