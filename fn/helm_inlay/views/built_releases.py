"""This builds the releases of some paths, and notes what could not be built or seen."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
from helm_inlay.fleet.clusters.own_sources import ObjectKey
from helm_inlay.model.errors import InlayError, RunError
from helm_inlay.model.location import NOWHERE
from helm_inlay.views.failures import Failure, errors_in, fails_without_its_base
from helm_inlay.views.release_view import ReleaseView, name_of, views_of

# This says whether the release of a name is wanted.
IsWanted = Callable[[str], object]


class SelectedPath(NamedTuple):
    """A selected path is a Flux Kustomization of one cluster that a command answers for.

    With `within`, only the releases that are written in those files count, and only the other
    objects that are written in `files`.
    """

    cluster: Cluster
    kustomization: FluxKustomization
    within: frozenset[str] = frozenset()
    files: frozenset[str] = frozenset()

    @property
    def cluster_name(self) -> str:
        """This names the cluster that gets the path's objects, which may be a remote one."""
        return name_of(self.cluster, self.kustomization)

    def has(self, view: ReleaseView) -> bool:
        where = view.locate() if self.within else NOWHERE
        return not where.line or where.file in self.within


class BuiltReleases:
    """These are the releases that could be built, and the `failures` of the rest.

    `unreadable` are releases whose values cannot be told, such as encrypted ones. `unbuilt` are
    paths that only Flux can build, so that not even their releases are known.
    """

    def __init__(self, unseen: list[str], failures: list[Failure]) -> None:
        self.views: list[ReleaseView] = []
        self.unreadable: list[ReleaseView] = []
        self.unbuilt: list[SelectedPath] = []
        self.unseen = list(unseen)  # The answer could not take these into account.
        self.failures = list(failures)
        self._selected: set[FluxKustomization] = set()

    @property
    def clusters(self) -> list[str]:
        return sorted({view.cluster for view in self.views} - {""})

    @property
    def errors(self) -> list[InlayError]:
        return errors_in(self.failures)

    def take(self, picked: list[SelectedPath], is_wanted: IsWanted | None) -> None:
        """Build paths and add their releases. Skip those that cannot have a wanted release."""
        self._selected.update(one.kustomization for one in picked)
        chosen = [
            one
            for one in picked
            if not (is_wanted and one.cluster.name)
            or one.kustomization.may_hold("HelmRelease", is_wanted)
        ]
        for one in chosen:
            one.kustomization.path_build.start()
        for one in chosen:
            self._take_path(one, is_wanted or bool)
        self.views.sort(key=lambda view: (view.id, view.cluster))
        self.note_missing_objects(ReleaseView.needs)

    def note_missing_objects(self, needs: Callable[[ReleaseView], list[ObjectKey]]) -> None:
        """Note each path that fails and may have an object that a release needs."""
        needed = (
            (v.around.cluster, v.kustomization.kube_config, key)
            for v in self.views
            for key in needs(v)
        )
        for cluster, kube_config, key in dict.fromkeys(needed):
            if reason := cluster.why_contested(key, kube_config):
                self.unseen.append(f"{reason}, so its content is not known: one of them is shown")
            self.note_missing_object(cluster, kube_config, key)

    def note_missing_object(self, cluster: Cluster, kube_config: str, key: ObjectKey) -> None:
        """Note each path that fails and may have this object, if no other has it."""
        for kustomization in () if cluster.find(key, kube_config) else cluster.kustomizations:
            holder = Failure(cluster, [], kustomization)
            if (
                kustomization.kube_config == kube_config
                and holder.may_hold(key)
                and kustomization.find_flux_errors()
            ):
                self.note_failed_path(cluster, kustomization)
        self.unseen = list(dict.fromkeys(self.unseen))

    def note_failed_path(self, cluster: Cluster, kustomization: FluxKustomization) -> None:
        if fails_without_its_base(cluster, kustomization):
            self.unseen.append(_note_of_base(kustomization))
        elif not any(failure.kustomization is kustomization for failure in self.failures):
            is_selected = kustomization in self._selected
            failure = Failure.of(
                cluster, kustomization.find_flux_errors(), kustomization, is_selected=is_selected
            )
            self.failures.append(failure)
            self.unseen += [] if is_selected or failure.note in self.unseen else [failure.note]

    def _take_path(self, one: SelectedPath, is_wanted: IsWanted) -> None:
        cluster, kustomization = one.cluster, one.kustomization
        if fails_without_its_base(cluster, kustomization):
            self.unbuilt.append(one)
            self.unseen.append(_note_of_base(kustomization))
            return
        if kustomization.find_flux_errors():
            self.failures.append(
                Failure.of(cluster, kustomization.find_flux_errors(), kustomization)
            )
            return
        try:
            views, errors = views_of(cluster, kustomization)
        except RunError as failure:
            self.failures.append(Failure.of(cluster, failure.errors, kustomization))
            return
        for error in errors:
            release = kustomization.variables.text(error.release)[0]
            if is_wanted(release.rpartition("/")[2]):
                self.failures.append(Failure.of(cluster, [error], kustomization, release))
        for view in views:
            if is_wanted(view.manifest.name) and one.has(view):
                self._take_release(view)

    def _take_release(self, view: ReleaseView) -> None:
        if not view.stacked.builder or not view.stacked.is_understood:
            self.unseen.append(f"release {view.id}: {view.stacked.left}")
        if not view.stacked.builder:
            self.unreadable.append(view)
            return
        try:
            view.trace_values()
            self.views.append(view)
        except RunError as failure:
            cluster = view.around.cluster
            self.failures.append(Failure(cluster, failure.errors, view.kustomization, view.id))


def _note_of_base(kustomization: FluxKustomization) -> str:
    return f"it does not build without its remote base: {kustomization.find_build_errors()[0]}"
