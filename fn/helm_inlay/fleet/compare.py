"""What changes for the charts between a revision and the work tree."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from helm_inlay.engine.host import Options
from helm_inlay.fleet.applied import Applied
from helm_inlay.fleet.builds import Builds, Progress
from helm_inlay.fleet.caution import Cautious
from helm_inlay.fleet.reach import reached
from helm_inlay.fleet.repository import Repository, check_directory
from helm_inlay.fleet.selection import Picked, Request, Selection, Survey, open_repository
from helm_inlay.fleet.views import ReleaseView
from helm_inlay.hosts.kustomize.census import may_delete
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
    repository = open_repository(request, builds)
    checkout = repository.checkout.at(revision, builds.scratch)
    earlier = Repository(checkout, old_builds, request.sources)
    place = repository.place_of(request.directory)
    was_there = earlier.files.is_dir(place)
    if not was_there:
        check_directory(request.directory)
    clusters = list(map(repository.place_of, request.clusters))
    new = Selection(repository, place, clusters)
    with _at(revision):
        old = Selection(earlier, place, clusters)
    if not old.is_reached and not new.is_reached:
        if os.path.isdir(request.directory):
            new.take_alone(request.directory)
        if was_there:
            old.take_alone(os.path.join(checkout.on_disk(), place), checkout.on_disk())
        wanted = {one.applied for one in (*old.picked, *new.picked)}
    else:
        before, after = ({one.cluster.name: one.cluster for one in s.picked} for s in (old, new))
        has_links = bool(checkout.links or repository.checkout.links)
        wanted = {
            applied
            for name in {**before, **after}
            for applied in reached(
                before.get(name), after.get(name), checkout.changed, has_links=has_links
            )
        }
        # Which releases these have, only a build can tell.
        vague = {(one.cluster.name, one.applied.id) for one in new.picked if _count(one) is None}
        vague |= {(o.cluster.name, o.applied.id) for o in old.picked} ^ {
            (o.cluster.name, o.applied.id) for o in new.picked
        }
        wanted |= {
            one.applied
            for one in (*old.picked, *new.picked)
            if (one.cluster.name, one.applied.id) in vague
        }
    was, now = _surveys(old, new, wanted, revision)
    pairs = _paired(was, now)
    rest = [(one.cluster.name, _count(one) or 0) for one in new.picked if one.applied not in wanted]
    covered = {pair.view.cluster for pair in pairs} | {name for name, count in rest if count}
    releases = len(pairs) + sum(count for _, count in rest)
    return Comparison(pairs, releases, sorted(covered - {""}), now.unseen)


def _surveys(
    old: Selection, new: Selection, wanted: set[Applied], revision: str
) -> tuple[Survey, Survey]:
    """Both are made even if one fails, so that each has asked for its remote reads."""
    errors = _fresh(new.errors, old.errors)
    with _at(revision, errors):
        if fixed := _fresh(old.errors, new.errors):
            raise RunError(fixed)
    was = now = Survey()
    for one in (*old.picked, *new.picked):
        if one.applied in wanted and one.applied.may_hold("HelmRelease", bool):
            one.applied.recipe.start()
    with _at("", errors):
        now = new.survey(picked=[one for one in new.picked if one.applied in wanted])
    with _at(revision, errors):
        was = old.survey(picked=[one for one in old.picked if one.applied in wanted])
    if errors:
        raise RunError(errors)
    now.unseen += [f"{error} (at both revisions)" for error in new.errors]
    return was, now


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
    names = one.applied.names("HelmRelease")
    return (
        None
        if names is None or (names and (one.within or may_delete(one.applied.recipe.tree)))
        else len(names)
    )


def _paired(was: Survey, now: Survey) -> list[Pair]:
    """Two Kustomizations of a cluster may apply releases of one name."""
    counts = [Counter((view.id, view.cluster) for view in side.views) for side in (was, now)]
    twice = {key for count in counts for key, number in count.items() if number > 1}

    def keyed(side: Survey) -> dict[tuple[str, str, str], ReleaseView]:
        return {
            (v.id, v.cluster, v.applied.id if (v.id, v.cluster) in twice else ""): v
            for v in side.views
        }

    old, new = keyed(was), keyed(now)
    return [Pair(old.get(key), new.get(key)) for key in sorted({*old, *new})]
