"""This finds the clusters and paths that a directory on the command line stands for.

`clusters/prod` stands for every path of that cluster. `apps/base/shop` stands for each path, of any
cluster, that includes it. A directory that no cluster reaches is built alone.
"""

from __future__ import annotations

import os
from functools import cached_property
from typing import NamedTuple

from helm_inlay.files.checkout import Checkout
from helm_inlay.files.checkouts import Checkouts
from helm_inlay.files.listing import Listing
from helm_inlay.files.paths import is_within
from helm_inlay.files.root import root_of
from helm_inlay.fleet.clusters.cluster import Cluster, path_of
from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
from helm_inlay.fleet.clusters.own_sources import ObjectKey, is_bootstrap, is_named
from helm_inlay.fleet.clusters.post_build import refused_variables
from helm_inlay.fleet.discovery.cluster_locks import after_walk, before_walk
from helm_inlay.fleet.discovery.discovery import Discovery
from helm_inlay.fleet.paths.builds import Builds
from helm_inlay.fleet.paths.lone_directory import path_build_alone
from helm_inlay.fleet.paths.repository import Repository, check_directory
from helm_inlay.kustomize.model.without_building import release_files
from helm_inlay.model.errors import InlayError, UserError
from helm_inlay.views.built_releases import BuiltReleases, IsWanted, SelectedPath
from helm_inlay.views.failures import Failure, errors_in, fails_without_its_base
from helm_inlay.views.release_view import parents_of_path


class Request(NamedTuple):
    """A request holds what the command line selects.

    `clusters` are the clusters' directories, if the user names them. `sources` are the Flux sources
    that the user says are this repository.
    """

    directory: str
    clusters: list[str]
    sources: list[str]


def open_repository(request: Request, builds: Builds) -> Repository:
    """Open the repository around the directory, which may itself be gone from the work tree."""
    start = os.path.realpath(request.directory)
    while not os.path.isdir(start):
        start = os.path.dirname(start)
    checkouts = Checkouts.of(builds.options.caches)
    return Repository(_checkout_of(start, checkouts), builds, request.sources)


def _checkout_of(directory: str, checkouts: Checkouts) -> Checkout:
    """A submodule belongs to the repository in which the command runs."""
    root, outer = root_of(directory), root_of(os.getcwd())
    if root.startswith(f"{outer}/") and os.path.exists(f"{outer}/.gitmodules"):
        checkout = checkouts.open(outer)
        if os.path.relpath(root, outer) in checkout.submodules:
            return checkout
    return checkouts.open(root)


def _is_declared_twice(kustomization: FluxKustomization, cluster: Cluster) -> bool:
    others = (other for other in cluster.kustomizations if other is not kustomization)
    return any(
        (other.kube_config, other.id) == (kustomization.kube_config, kustomization.id)
        for other in others
    )


class Selection:
    """A selection holds the paths that a directory stands for, in each cluster.

    `failures` are those that were met on the way there. They may hide further paths.
    """

    def __init__(self, repository: Repository, place: str, clusters: list[str]) -> None:
        self.repository = repository
        self.place = place
        self.picked: list[SelectedPath] = []
        self.clusters: dict[str, Cluster] = {}
        self.failures: list[Failure] = []
        self.unseen: list[str] = []
        self.has_every_cluster = not clusters
        discovery = Discovery(repository)
        directories = clusters or discovery.find_directories()
        own = [directory for directory in directories if is_within(directory, place)]
        # No other cluster builds from a cluster's own directory.
        is_one_cluster = place in directories and place != "."
        before_walk(repository, own if is_one_cluster else directories)
        for directory in own if is_one_cluster else directories:
            try:
                if repository.files.is_dir(directory):
                    self._take(discovery.cluster(directory), is_whole=directory in own)
            except UserError as failure:
                self._fail(Cluster(directory), failure.errors, is_selected=directory in own)
        failed = (failure.cluster for failure in self.failures if failure.is_selected)
        after_walk(repository, list({*failed, *(one.cluster for one in self.picked)}))
        if directories and self.has_every_cluster and not is_one_cluster:
            self.unseen += discovery.notes()
        self.unseen = list(dict.fromkeys(self.unseen))

    @classmethod
    def of(cls, request: Request, builds: Builds) -> Selection:
        for directory in (request.directory, *request.clusters):
            check_directory(directory)
        repository = open_repository(request, builds)
        clusters = list(map(repository.place_of, request.clusters))
        selection = cls(repository, repository.place_of(request.directory), clusters)
        if not selection.is_reached:
            selection.take_alone(request.directory)
        return selection

    @property
    def is_reached(self) -> bool:
        return bool(self.picked or errors_in(self.failures))

    def take_alone(self, directory: str, root: str = "") -> None:
        cluster = Cluster.alone(path_build_alone(directory, self.repository.builds, root))
        cluster.source_files = lambda source, _: self._files_without_cluster(source)
        self.picked = [SelectedPath(cluster, cluster.kustomizations[0])]
        self._note_if_partial(cluster.kustomizations[0])

    def built_releases(
        self, is_wanted: IsWanted | None = None, picked: list[SelectedPath] | None = None
    ) -> BuiltReleases:
        """Build the wanted releases of every selected path, or of those `picked`."""
        built_releases = BuiltReleases(self.unseen, self.failures)
        built_releases.take(self.picked if picked is None else picked, is_wanted)
        return built_releases

    def release_names(self) -> list[str]:
        """List the releases' names as far as the files tell, without a build."""
        names = (one.kustomization.names("HelmRelease") or () for one in self.picked)
        return sorted({name for some in names for name in some})

    def _files_without_cluster(self, source: ObjectKey) -> Listing | None:
        """With no cluster to ask, only its name tells that a source is this repository."""
        is_own = is_bootstrap(source) or is_named(source, self.repository.named_sources)
        return self._around_lone_directory.served(source.kind, None) if is_own else None

    @cached_property
    def _around_lone_directory(self) -> Repository:
        """Outside Git, the root is as far up as the inputs of the lone directory reach."""
        files, builds = self.picked[0].kustomization.path_build.files, self.repository.builds
        if files.is_repository:
            return self.repository
        checkout = Checkouts.of(builds.options.caches).open(files.on_disk())
        return Repository(checkout, builds, self.repository.named_sources)

    def _take(self, cluster: Cluster, *, is_whole: bool) -> None:
        self.clusters[cluster.name] = cluster
        for kustomization in cluster.kustomizations:
            one = (
                SelectedPath(cluster, kustomization)
                if is_whole
                else self._part_in_directory(cluster, kustomization)
            )
            if one:
                self.picked.append(one)
                self._note_if_partial(kustomization)
                self._note_if_refused(kustomization)
                if kustomization.id in cluster.repeated and _is_declared_twice(
                    kustomization, cluster
                ):
                    self.unseen.append(
                        f"{kustomization.label} is declared in two ways: both are shown"
                    )
            is_needed = kustomization.may_declare_more_paths and not fails_without_its_base(
                cluster, kustomization
            )
            if is_needed and kustomization.find_build_errors():
                self._fail(
                    cluster, kustomization.find_build_errors(), kustomization, is_selected=bool(one)
                )
        for broken in cluster.broken:
            is_selected = is_whole or is_within(broken.place, self.place)
            if is_selected or self.repository.files.is_dir(broken.place):
                self._fail(cluster, broken.errors, is_selected=is_selected)
            else:  # A missing path has no objects, so it is not worth a note.
                self.failures.append(Failure.of(cluster, broken.errors, is_selected=False))
        for unfollowed in cluster.unfollowed:
            item = unfollowed.subject.item
            if is_whole or (item.kind == "Kustomization" and is_within(path_of(item), self.place)):
                self.unseen.append(f"{item.label} is not followed: {unfollowed.reason}")

    def _fail(
        self,
        cluster: Cluster,
        errors: list[InlayError],
        kustomization: FluxKustomization | None = None,
        *,
        is_selected: bool,
    ) -> None:
        self.failures.append(Failure.of(cluster, errors, kustomization, is_selected=is_selected))
        self.unseen += [] if is_selected else [self.failures[-1].note]

    def _note_if_partial(self, kustomization: FluxKustomization) -> None:
        if reason := kustomization.doubt or kustomization.path_build.unseen:
            self.unseen.append(f"{kustomization.label} is seen only in part: {reason}")

    def _note_if_refused(self, kustomization: FluxKustomization) -> None:
        for one in (kustomization, *parents_of_path(kustomization)):
            for _, reason in refused_variables(one.declared) if one.declared else ():
                self.unseen.append(f"{one.label} is not applied: {reason}")

    def _part_in_directory(
        self, cluster: Cluster, kustomization: FluxKustomization
    ) -> SelectedPath | None:
        """Select the part of a path that the directory brings in, if any.

        That part is the directory's own releases. A directory that brings in none, such as a
        component, may change any release of the path, so then the whole path is selected.
        """
        if is_within(kustomization.place, self.place):
            return SelectedPath(cluster, kustomization)
        tree = kustomization.path_build.tree
        inside = {path for path in tree.top.all_paths if is_within(tree.name(path), self.place)}
        if not inside:
            return None
        nodes = [node for node in tree.top.nodes if node.file in inside]
        if any(node.listing.get("kind") == "Component" for node in nodes):
            return SelectedPath(cluster, kustomization)
        brought = inside.union(*(node.all_paths for node in nodes))
        within = frozenset(map(tree.name, release_files(tree) & brought))
        return SelectedPath(cluster, kustomization, within, frozenset(map(tree.name, brought)))
