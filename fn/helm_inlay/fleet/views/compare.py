"""What changes for the charts between a revision and the work tree."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from helm_inlay.engine.host import Options
from helm_inlay.fleet.builds import Builds, Progress
from helm_inlay.fleet.clusters.applied import Applied
from helm_inlay.fleet.repository import Repository, check_directory
from helm_inlay.fleet.views.caution import Cautious
from helm_inlay.fleet.views.chart_source import chart_of
from helm_inlay.fleet.views.reach import Reach
from helm_inlay.fleet.views.release_view import ReleaseView, name_of
from helm_inlay.fleet.views.selection import Request, Selection, open_repository
from helm_inlay.fleet.views.survey import Picked, Survey
from helm_inlay.hosts.kustomize.census import may_delete, release_files
from helm_inlay.model.errors import InlayError, RunError, errors_of


class Pair(NamedTuple):
    """One release of one cluster. It is missing from the revision where it is added or removed."""

    old: ReleaseView | None
    new: ReleaseView | None

    @property
    def view(self) -> ReleaseView:
        view = self.new or self.old
        assert view
        return view


class Comparison(NamedTuple):
    """`pairs` are the releases that the changed files reach, and `releases` counts the rest too."""

    pairs: list[Pair]
    releases: int
    clusters: list[str]
    unseen: list[str]


@contextmanager
def compare(
    request: Request, revision: str, options: Options, progress: Progress
) -> Iterator[Comparison]:
    """With cautious `options`, a remote read is made only if both revisions ask for it."""
    is_cautious = isinstance(options.reads, Cautious)
    allowed: frozenset[tuple[str, ...]] = frozenset()
    while True:
        reads = Cautious(allowed), Cautious(allowed)
        with ExitStack() as stack:
            new = stack.enter_context(
                Builds(options.with_reads(reads[1]) if is_cautious else options, progress)
            )
            old = new.sharing(options.with_reads(reads[0]) if is_cautious else options)
            try:
                result: Comparison | RunError = _compare(request, revision, old, new)
            except (InlayError, RunError) as failure:
                result = RunError(errors_of(failure))
            if (both := reads[0].wanted & reads[1].wanted) <= allowed:
                if isinstance(result, RunError):
                    raise result
                yield result
                return
        allowed |= both


def _compare(request: Request, revision: str, old_builds: Builds, builds: Builds) -> Comparison:
    old, new = _selections(request, revision, old_builds, builds)
    wanted = _to_build(old, new)
    was, now = _surveys(old, new, wanted, revision)
    pairs = _paired(was, now)
    _require_sight(pairs, old, new, revision)
    # The releases of the paths that are not built are counted from their files.
    rest = [(one, _count(one) or 0) for one in new.picked if one.applied not in wanted]
    clusters = {pair.view.cluster for pair in pairs}
    clusters.update(name_of(one.cluster, one.applied) for one, count in rest if count)
    unseen = [
        *now.unseen,
        *(f"{error} (at both revisions)" for error in new.errors),
        *(f"at {revision}: {line}" for line in was.unseen if line not in now.unseen),
    ]
    releases = len(pairs) + sum(count for _, count in rest)
    return Comparison(pairs, releases, sorted(clusters - {""}), unseen)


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
    with _at(revision):
        old = Selection(earlier, place, clusters)
    if not old.is_reached and not new.is_reached:
        if os.path.isdir(request.directory):
            new.take_alone(request.directory)
        if earlier.files.is_dir(place):
            old.take_alone(os.path.join(checkout.on_disk(), place), checkout.on_disk())
    return old, new


def _to_build(old: Selection, new: Selection) -> set[Applied]:
    """The paths that the changes reach, and those whose releases cannot be counted unbuilt."""
    picked = [*old.picked, *new.picked]
    before, after = ({one.cluster.name: one.cluster for one in s.picked} for s in (old, new))
    if "" in {*before, *after}:  # a directory that is built alone
        return {one.applied for one in picked}
    reach = Reach(old.repository.checkout, new.repository.checkout)
    wanted = {
        applied
        for name in {**before, **after}
        for applied in reach.paths(before.get(name), after.get(name))
    }
    on_one_side = {*map(_identity, old.picked)} ^ {*map(_identity, new.picked)}
    unsure = on_one_side | {_identity(one) for one in new.picked if _count(one) is None}
    return wanted | {one.applied for one in picked if _identity(one) in unsure}


def _identity(one: Picked) -> tuple[str, str]:
    return name_of(one.cluster, one.applied), one.applied.id


def _surveys(
    old: Selection, new: Selection, wanted: set[Applied], revision: str
) -> tuple[Survey, Survey]:
    """Both are made even if one fails, so that each has asked for its remote reads."""
    errors = _fresh(new.errors, old.errors)
    with _at(revision, errors):
        _raise(_fresh(old.errors, new.errors))
    for one in (*old.picked, *new.picked):
        if one.applied in wanted and one.needs_build():
            one.applied.recipe.start()
    surveys = []
    for selection, name in ((new, ""), (old, revision)):
        picked = [one for one in selection.picked if one.applied in wanted]
        with _at(name, errors):
            surveys.append(survey := selection.survey(picked=picked))
            survey.require(lambda view: [chart_of(view.manifest, view).source])
    _raise(errors)
    return surveys[1], surveys[0]


def _require_sight(pairs: list[Pair], old: Selection, new: Selection, revision: str) -> None:
    """A release is not added or removed if a failure merely hides it at one revision."""
    for pair in pairs:
        name = pair.view.around.cluster.name
        before, after = old.obscured.get(name, []), new.obscured.get(name, [])
        if not pair.new:
            _raise(_fresh(after, before))
        if not pair.old:
            with _at(revision):
                _raise(_fresh(before, after))


def _raise(errors: list[InlayError]) -> None:
    if errors:
        raise RunError(errors)


def _fresh(errors: list[InlayError], others: list[InlayError]) -> list[InlayError]:
    known = {(error.scope, error.reason) for error in others}
    return [error for error in errors if (error.scope, error.reason) not in known]


@contextmanager
def _at(revision: str, errors: list[InlayError] | None = None) -> Iterator[None]:
    try:
        yield
    except (InlayError, RunError) as failure:
        found = [error.at(scope=revision and f"at {revision}") for error in errors_of(failure)]
        if errors is None:
            raise RunError(found) from None
        errors += found


def _count(one: Picked) -> int | None:
    """How many releases it has, if its files tell."""
    tree = one.applied.recipe.tree
    names = one.applied.names("HelmRelease")
    is_partial = one.within and one.within != set(map(tree.name, release_files(tree)))
    if names is None or (names and (is_partial or may_delete(tree))):
        return None
    return len(names)


def _paired(was: Survey, now: Survey) -> list[Pair]:
    """Two Kustomizations of a cluster may apply releases of one name."""
    counts = [Counter((view.id, view.cluster) for view in side.views) for side in (was, now)]
    twice = {key for count in counts for key, number in count.items() if number > 1}
    unreadable = {(view.id, view.cluster) for view in (*was.unreadable, *now.unreadable)}
    unbuilt = set(map(_identity, (*was.unbuilt, *now.unbuilt)))

    def keyed(side: Survey) -> dict[tuple[str, str, str], ReleaseView]:
        return {
            (*key, view.applied.id if key in twice else ""): view
            for view in side.views
            if (key := (view.id, view.cluster)) not in unreadable
            and (view.cluster, view.applied.id) not in unbuilt
        }

    old, new = keyed(was), keyed(now)
    return [Pair(old.get(key), new.get(key)) for key in sorted({*old, *new})]
