"""This sorts the failures of two revisions into those that a change causes, ends and leaves.

What was broken before a change does not fail its review, and neither does repairing it.
"""

from __future__ import annotations

from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
from helm_inlay.fleet.clusters.own_sources import ObjectKey
from helm_inlay.views.built_releases import BuiltReleases
from helm_inlay.views.chart_source import chart_of
from helm_inlay.views.diff.changed_paths import ChangedPaths
from helm_inlay.views.failures import Failure
from helm_inlay.views.release_view import ReleaseView


def objects_needed_by(view: ReleaseView) -> list[ObjectKey]:
    return [*view.needs(), chart_of(view.manifest, view).source]


class ChangedFailures:
    """These are the `fresh`, the `lasting` and the `repaired` failures of a change.

    `refused` are paths that failed only at the earlier revision, where they use a plugin. Without
    --allow-exec we do not know whether they were broken.
    """

    def __init__(self, was: BuiltReleases, now: BuiltReleases, changes: ChangedPaths) -> None:
        self.fresh: list[Failure] = []
        self.lasting: list[Failure] = []
        self._before, self._after = was.failures, now.failures
        for failure in now.failures:
            is_old = failure.causes <= _causes_of(was.failures)
            is_lasting = is_old and not self._may_hide_a_change(failure, changes)
            (self.lasting if is_lasting else self.fresh).append(failure)
        self.repaired = [
            failure
            for failure in was.failures
            if failure.causes.isdisjoint(_causes_of(now.failures))
            and not any(_is_same_subject(failure, other) for other in now.failures)
        ]

        self.refused = [
            f for f in self.repaired if f.kustomization and f.kustomization.path_build.tree.foreign
        ]
        self.repaired = [failure for failure in self.repaired if failure not in self.refused]

    @property
    def has_repairs(self) -> bool:
        """Whether releases that we never saw may have changed, or may be gone."""
        return any(
            failure.kustomization and failure.kustomization.may_hold("HelmRelease", bool)
            for failure in self.repaired
            if failure.is_selected
        )

    def hide_now(self, old: ReleaseView, new: ReleaseView | None) -> bool:
        """Whether a failure of the work tree hides a release, or an object that it needs.

        Such a failure is an error, even if it lies outside the selected directory.
        """
        hiding = [failure for failure in self.fresh if _hides(failure, old, new)]
        self.fresh += [one._replace(is_selected=True) for one in hiding if not one.is_selected]
        return bool(hiding) or (not new and any(f.is_on_the_way_to(old) for f in self.lasting))

    def hid_before(self, new: ReleaseView, old: ReleaseView | None) -> bool:
        """Whether a failure of the earlier revision hid a release, or an object that it needs."""
        return any(_hides(failure, new, old) for failure in (*self.repaired, *self.refused))

    def hide_object_now(
        self, cluster: Cluster, path: FluxKustomization, key: ObjectKey | None = None
    ) -> bool:
        """Whether a failure of the work tree hides an earlier path, or this object of it."""
        hiding = [failure for failure in self.fresh if failure.may_hide_object(cluster, path, key)]
        self.fresh += [one._replace(is_selected=True) for one in hiding if not one.is_selected]
        return bool(hiding) or any(f.is_at_or_above(cluster, path) for f in self.lasting)

    def hid_object_before(self, cluster: Cluster, path: FluxKustomization, key: ObjectKey) -> bool:
        """Whether a failure of the earlier revision hid an object of the work tree."""
        return any(f.may_hide_object(cluster, path, key) for f in (*self.repaired, *self.refused))

    def _may_hide_a_change(self, failure: Failure, changes: ChangedPaths) -> bool:
        """Whether a failure at both revisions may keep us from seeing a change.

        A path that needs the function may fail for us and still work for the user, as when a read
        is not allowed.
        """
        if not failure.kustomization or not failure.kustomization.path_build.needs_function:
            return False
        earlier = (
            other.kustomization for other in self._before if _is_same_subject(failure, other)
        )
        return all(
            changes.differs(kustomization, failure.kustomization) for kustomization in earlier
        )


def _causes_of(failures: list[Failure]) -> set[tuple[str, ...]]:
    return {cause for failure in failures for cause in failure.causes}


def _is_same_subject(one: Failure, other: Failure) -> bool:
    if not one.kustomization or not other.kustomization:
        return False
    subjects = [
        (f.cluster.name, f.kustomization and f.kustomization.id, f.release) for f in (one, other)
    ]
    return subjects[0] == subjects[1]


def _hides(failure: Failure, seen: ReleaseView, beside: ReleaseView | None) -> bool:
    """Whether a failure hides a release, or an object that the release needs.

    `beside` is the release at the failure's own revision, and `seen` is the one at the other.
    """
    if not beside:
        return failure.may_hide(seen)
    return failure.cluster is beside.around.cluster and any(
        failure.may_hold(key) and seen.find(key) and not beside.find(key)
        for key in objects_needed_by(beside)
    )
