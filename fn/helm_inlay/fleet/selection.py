"""Which paths of which clusters a directory of the command line stands for."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from helm_inlay.engine.host import root_of
from helm_inlay.fleet.alone import recipe_alone
from helm_inlay.fleet.applied import Applied
from helm_inlay.fleet.builds import Builds
from helm_inlay.fleet.checkout import Checkout
from helm_inlay.fleet.cluster import Cluster
from helm_inlay.fleet.discovery import Discovery
from helm_inlay.fleet.repository import Repository, check_directory
from helm_inlay.fleet.views import ReleaseView, views_of
from helm_inlay.hosts.files import is_within
from helm_inlay.model.errors import Collect, InlayError, RunError


class Request(NamedTuple):
    """What the command line says. `clusters` are directories, if they are not to be found."""

    directory: str
    clusters: list[str]
    sources: list[str]


class Picked(NamedTuple):
    """With `within`, only the releases that are written below that directory."""

    cluster: Cluster
    applied: Applied
    within: str = ""


class Survey:
    def __init__(self) -> None:
        self.views: list[ReleaseView] = []
        self.unseen: list[str] = []  # what the answer could not take into account

    @property
    def clusters(self) -> list[str]:
        return sorted({view.cluster for view in self.views} - {""})


def open_repository(request: Request, builds: Builds) -> Repository:
    """The directory itself may be gone from the work tree."""
    start = os.path.realpath(request.directory)
    while not os.path.isdir(start):
        start = os.path.dirname(start)
    return Repository(Checkout.of_work_tree(root_of(start)), builds, request.sources)


class Selection:
    """`errors` are those of the selected paths that cannot even be read."""

    def __init__(self, repository: Repository, place: str, clusters: list[str]) -> None:
        self.repository = repository
        self.place = place
        self.picked: list[Picked] = []
        self.errors: list[InlayError] = []
        self.unseen: list[str] = []
        self.is_reached = False
        discovery = Discovery(repository)
        directories = clusters or discovery.directories
        own = [directory for directory in directories if is_within(directory, place)]
        # No other cluster builds from a cluster's own directory.
        for directory in own if place in directories and place != "." else directories:
            if repository.files.is_dir(directory):
                self._take(discovery.cluster(directory), is_whole=directory in own)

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

    def take_alone(self, directory: str, root: str = "") -> None:
        cluster = Cluster.alone(recipe_alone(directory, self.repository.builds, root))
        self.picked = [Picked(cluster, cluster.applied[0])]
        if reason := cluster.applied[0].recipe.unseen:
            self.unseen.append(f"{cluster.applied[0].place} is seen only in part: {reason}")

    def survey(
        self, is_wanted: Callable[[str], object] = bool, picked: list[Picked] | None = None
    ) -> Survey:
        """The releases whose names are wanted. Only paths that may have one are built."""
        survey, errors = Survey(), list(self.errors if picked is None else ())
        survey.unseen = list(self.unseen)
        chosen = [
            one
            for one in (self.picked if picked is None else picked)
            if one.applied.may_hold("HelmRelease", is_wanted)
            or one.applied.recipe.tree.problems()
            or not one.cluster.name
        ]
        for one in chosen:
            one.applied.recipe.start()
        for one in chosen:
            with Collect(errors, str, scope=one.cluster.name):
                for view in self._views(one, is_wanted):
                    if view.stacked.builder:
                        survey.views.append(view)
                    else:
                        survey.unseen.append(f"release {view.id}: {view.stacked.left}")
        for view in survey.views:
            with Collect(errors, str):
                _ = view.trace
        if errors:
            raise RunError(errors)
        survey.views.sort(key=lambda view: (view.id, view.cluster))
        return survey

    def release_names(self) -> list[str]:
        """As far as the files tell."""
        return sorted(
            {name for one in self.picked for name in one.applied.names("HelmRelease") or ()}
        )

    def _views(self, one: Picked, is_wanted: Callable[[str], object]) -> Iterator[ReleaseView]:
        for view in views_of(one.cluster, one.applied):
            is_inside = not one.within or is_within(view.locate().rpartition(":")[0], one.within)
            if is_wanted(view.manifest.name) and is_inside:
                yield view

    def _take(self, cluster: Cluster, *, is_whole: bool) -> None:
        picked = [
            one
            for applied in cluster.applied
            if (one := Picked(cluster, applied) if is_whole else self._reach(cluster, applied))
        ]
        self.picked += picked
        self.is_reached |= bool(picked)
        selected = {one.applied for one in picked}
        for broken in cluster.broken:
            if is_whole or is_within(broken.place, self.place):
                self.is_reached = True
                self.errors += [error.copy().at(scope=cluster.name) for error in broken.errors]
        for applied in cluster.applied:
            errors = applied.errors if applied.may_lead_on else []
            if applied in selected:
                self.errors += [error.copy().at(scope=cluster.name) for error in errors]
                if reason := applied.doubt or applied.recipe.unseen:
                    self.unseen.append(f"{applied.label} is seen only in part: {reason}")
            elif errors and picked:
                self.unseen.append(
                    f"what {applied.label} applies, as it fails: {errors[0].where}: "
                    f"{errors[0].reason}"
                )
        for subject, reason, _ in cluster.unfollowed if is_whole else ():
            self.unseen.append(f"{subject.item.label} is not followed: {reason}")
        self.unseen = list(dict.fromkeys(self.unseen))

    def _reach(self, cluster: Cluster, applied: Applied) -> Picked | None:
        tree = applied.recipe.tree
        if is_within(applied.place, self.place):
            return Picked(cluster, applied)
        inside = {path for path in tree.top.all_paths if is_within(tree.name(path), self.place)}
        if any(tree.places.of(path, "HelmRelease") for path in inside.intersection(tree.resources)):
            return Picked(cluster, applied, self.place)
        return Picked(cluster, applied) if inside else None
