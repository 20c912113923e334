"""This pairs the releases of a revision with those of the work tree.

Only the paths that the change can affect are built, at both revisions. The releases of the other
paths are counted from their files.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from helm_inlay.engine.options import Options
from helm_inlay.files.checkout import Checkout
from helm_inlay.files.revision import notes_on_revision
from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
from helm_inlay.fleet.paths.builds import Builds, Progress
from helm_inlay.fleet.paths.read_policy import CautiousPolicy
from helm_inlay.fleet.paths.repository import Repository, check_directory
from helm_inlay.kustomize.model.without_building import may_delete, release_files
from helm_inlay.model.errors import InlayError, RunError, UserError
from helm_inlay.views.built_releases import BuiltReleases, SelectedPath
from helm_inlay.views.diff.changed_failures import ChangedFailures, objects_needed_by
from helm_inlay.views.diff.changed_objects import ChangedObjects, Revision, variable_holders
from helm_inlay.views.diff.changed_paths import ChangedPaths
from helm_inlay.views.diff.hazards import find_hazards
from helm_inlay.views.diff.object_change import Hazard, ObjectChange
from helm_inlay.views.failures import errors_in
from helm_inlay.views.release_view import ReleaseView
from helm_inlay.views.selection import Request, Selection, open_repository


class ReleasePair(NamedTuple):
    """A pair is one release of one cluster at both revisions.

    An added release has no `old`, and a removed one no `new`. If it `is_repaired`, it could not be
    built at the earlier revision, so `old` is not known.
    """

    old: ReleaseView | None
    new: ReleaseView | None
    is_repaired: bool = False

    @property
    def view(self) -> ReleaseView:
        view = self.new or self.old
        assert view
        return view


class PathsAtRevision(NamedTuple):
    """These are the selected paths of one revision: those that the change reaches, and the rest."""

    reached: list[SelectedPath]
    others: list[SelectedPath]

    @classmethod
    def of(cls, selection: Selection, wanted: set[FluxKustomization]) -> PathsAtRevision:
        return cls(
            [one for one in selection.picked if one.kustomization in wanted],
            [one for one in selection.picked if one.kustomization not in wanted],
        )


class Comparison(NamedTuple):
    """This is the answer of a comparison.

    `pairs` are the releases that the changed files reach, and `releases` counts the rest too.
    `errors` are what the change has broken. With `has_repairs`, it ends a failure that may
    have hidden releases. `before` and `after` have each revision's paths. `objects` are the
    changes of all that Flux applies, with a HelmRelease's fields other than its values and chart.
    """

    pairs: list[ReleasePair]
    releases: int
    clusters: list[str]
    unseen: list[str]
    errors: list[InlayError]
    has_repairs: bool
    before: PathsAtRevision
    after: PathsAtRevision
    checkouts: tuple[Checkout, Checkout]  # These are the old files and the new.
    objects: Sequence[ObjectChange] = ()
    hazards: Sequence[Hazard] = ()


@contextmanager
def compare(
    request: Request,
    revision: str,
    options: Options,
    progress: Progress,
    *,
    with_objects: bool = False,
) -> Iterator[Comparison]:
    """Compare the work tree with a revision. The views can be used until the context ends.

    Objects and hazards are looked for only `with_objects`.

    With a cautious read policy, a remote read is made only if both revisions ask for it. So the
    comparison runs again each time that it finds more such reads.
    """
    is_cautious = isinstance(options.reads, CautiousPolicy)
    allowed: frozenset[tuple[str, ...]] = frozenset()
    while True:
        reads = CautiousPolicy(options.caches, allowed), CautiousPolicy(options.caches, allowed)
        with ExitStack() as stack:
            new = stack.enter_context(
                Builds(options.with_reads(reads[1]) if is_cautious else options, progress)
            )
            old = new.sharing(options.with_reads(reads[0]) if is_cautious else options)
            try:
                result: Comparison | RunError = _compare(request, revision, old, new, with_objects)
            except UserError as failure:
                result = RunError(failure.errors)
            if (both := reads[0].wanted & reads[1].wanted) <= allowed:
                if isinstance(result, RunError):
                    raise result
                yield result
                return
        allowed |= both


def _compare(
    request: Request, revision: str, old_builds: Builds, builds: Builds, with_objects: bool
) -> Comparison:
    old, new = _selections(request, revision, old_builds, builds)
    changes = ChangedPaths(old.repository.checkout, new.repository.checkout)
    wanted = _to_build(old, new, changes)
    was, now = _built_releases_of(old, new, wanted)
    failures = ChangedFailures(was, now, changes)
    pairs = list(filter(None, (_as_far_as_known(pair, failures) for pair in _paired(was, now))))
    # The releases of the paths that are not built are counted from their files.
    rest = [(one, _count(one) or 0) for one in new.picked if one.kustomization not in wanted]
    clusters = {pair.view.cluster for pair in pairs}
    clusters.update(one.cluster_name for one, count in rest if count)
    objects: list[ObjectChange] = []
    if with_objects:
        before = Revision(PathsAtRevision.of(old, wanted).reached, old.clusters, was)
        after = Revision(PathsAtRevision.of(new, wanted).reached, new.clusters, now)
        objects = ChangedObjects(before, after, failures).find()
        clusters.update(one.cluster_name for one in new.picked)
        clusters.update(change.cluster for change in objects)
    unseen = [
        *notes_on_revision(new.repository.checkout.root, revision),
        *now.unseen,
        *(f"{error} (at both revisions)" for error in errors_in(failures.lasting)),
        *(f"at {revision}: {error} (no longer so)" for error in errors_in(failures.repaired)),
        *(f"at {revision}: {line}" for line in was.unseen if line not in now.unseen),
    ]
    releases = len(pairs) + sum(count for _, count in rest)
    errors = errors_in(failures.fresh)
    errors += [error.copy().at(scope=f"at {revision}") for error in errors_in(failures.refused)]
    comparison = Comparison(
        pairs,
        releases,
        sorted(clusters - {""}),
        unseen,
        errors,
        failures.has_repairs,
        PathsAtRevision.of(old, wanted),
        PathsAtRevision.of(new, wanted),
        (old.repository.checkout, new.repository.checkout),
        [change for change in objects if not change.is_only_rehashed],
    )
    if not with_objects:
        return comparison
    hazards = find_hazards(
        [(pair.old, pair.new) for pair in pairs],
        objects,  # A new hash suffix alone may change an immutable field.
        comparison.before.reached,
        comparison.after.reached,
        new.clusters,
    )
    return comparison._replace(hazards=hazards)


def _selections(
    request: Request, revision: str, old_builds: Builds, builds: Builds
) -> tuple[Selection, Selection]:
    repository = open_repository(request, builds)
    checkout = repository.checkout.at(revision, builds.scratch)
    earlier = Repository(checkout, old_builds, request.sources)
    place = repository.place_of(request.directory)
    for directory in (request.directory, *request.clusters):
        if not earlier.files.is_dir(repository.place_of(directory)):
            check_directory(directory)
    clusters = list(map(repository.place_of, request.clusters))
    new = Selection(repository, place, clusters)
    try:
        old = Selection(earlier, place, clusters)
    except UserError as failure:
        raise RunError(error.at(scope=f"at {revision}") for error in failure.errors) from None
    if not old.is_reached and not new.is_reached:
        if os.path.isdir(request.directory):
            new.take_alone(request.directory)
        if earlier.files.is_dir(place):
            old.take_alone(os.path.join(checkout.on_disk(), place), checkout.on_disk())
    return old, new


def _to_build(old: Selection, new: Selection, changes: ChangedPaths) -> set[FluxKustomization]:
    """Return the paths that the change affects, and those that must be built to be counted."""
    picked = [*old.picked, *new.picked]
    before, after = ({one.cluster.name: one.cluster for one in s.picked} for s in (old, new))
    if "" in {*before, *after}:  # A directory that is built alone has no cluster.
        return {one.kustomization for one in picked}
    wanted = {
        kustomization
        for name in {**before, **after}
        for kustomization in changes.paths(before.get(name), after.get(name))
    }
    on_one_side = {*map(_identity, old.picked)} ^ {*map(_identity, new.picked)}
    unsure = on_one_side | {_identity(one) for one in new.picked if _count(one) is None}
    return wanted | {one.kustomization for one in picked if _identity(one) in unsure}


def _identity(one: SelectedPath) -> tuple[str, str]:
    return one.cluster_name, one.kustomization.id


def _built_releases_of(
    old: Selection, new: Selection, wanted: set[FluxKustomization]
) -> tuple[BuiltReleases, BuiltReleases]:
    for one in (*old.picked, *new.picked):
        if one.kustomization in wanted:
            one.kustomization.path_build.start()
    was, now = (
        selection.built_releases(
            picked=[one for one in selection.picked if one.kustomization in wanted]
        )
        for selection in (old, new)
    )
    for built_releases in (was, now):
        built_releases.note_missing_objects(objects_needed_by)
    for selection, built_releases in ((old, was), (new, now)):
        for one in PathsAtRevision.of(selection, wanted).reached:
            for kube_config, key in variable_holders(one.kustomization):
                built_releases.note_missing_object(one.cluster, kube_config, key)
    # A path that the change does not reach may have been built at only one of the revisions.
    for built_releases, other, clusters in ((was, now, new.clusters), (now, was, old.clusters)):
        for failure in [
            one
            for one in built_releases.failures
            if one.kustomization and one.kustomization not in wanted
        ]:
            cluster = clusters.get(failure.cluster.name, Cluster(""))
            for twin in cluster.kustomizations:
                if (
                    failure.kustomization
                    and twin.id == failure.kustomization.id
                    and twin.find_flux_errors()
                ):
                    other.note_failed_path(cluster, twin)
    return was, now


def _as_far_as_known(pair: ReleasePair, failures: ChangedFailures) -> ReleasePair | None:
    """A release is not added, removed or changed where a failure merely hides something."""
    old, new, _ = pair
    if old and failures.hide_now(old, new):
        return None
    return (
        ReleasePair(None, new, is_repaired=True) if new and failures.hid_before(new, old) else pair
    )


def _count(one: SelectedPath) -> int | None:
    """Count a path's releases, if its files tell without a build."""
    tree = one.kustomization.path_build.tree
    names = one.kustomization.names("HelmRelease")
    is_partial = one.within and one.within != set(map(tree.name, release_files(tree)))
    if names is None or (names and (is_partial or may_delete(tree))):
        return None
    return len(names)


def _paired(was: BuiltReleases, now: BuiltReleases) -> list[ReleasePair]:
    """Pair releases by name and cluster, and by Kustomization too where two have one name."""
    counts = [Counter((view.id, view.cluster) for view in side.views) for side in (was, now)]
    twice = {key for count in counts for key, number in count.items() if number > 1}
    unreadable = {(view.id, view.cluster) for view in (*was.unreadable, *now.unreadable)}
    unbuilt = set(map(_identity, (*was.unbuilt, *now.unbuilt)))

    def keyed(side: BuiltReleases) -> dict[tuple[str, str, str], ReleaseView]:
        return {
            (*key, view.kustomization.id if key in twice else ""): view
            for view in side.views
            if (key := (view.id, view.cluster)) not in unreadable
            and (view.cluster, view.kustomization.id) not in unbuilt
        }

    old, new = keyed(was), keyed(now)
    return [ReleasePair(old.get(key), new.get(key)) for key in sorted({*old, *new})]
