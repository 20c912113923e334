"""This describes what could not be built, so that a view can answer for the rest."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
from helm_inlay.fleet.clusters.own_sources import ObjectKey
from helm_inlay.krm.item import without_hash_suffix
from helm_inlay.model.errors import InlayError
from helm_inlay.views.release_view import ReleaseView, parents_of_path


class Failure(NamedTuple):
    """A failure is one path of a cluster, or one release, that could not be built.

    Without `kustomization`, not even the path could be read. With `release`, only that release
    fails. A failure outside the selected directory is named in the answer, but is not an error.
    """

    cluster: Cluster
    errors: list[InlayError]
    kustomization: FluxKustomization | None = None
    release: str = ""
    is_selected: bool = True

    @classmethod
    def of(
        cls,
        cluster: Cluster,
        errors: Iterable[InlayError],
        kustomization: FluxKustomization | None = None,
        release: str = "",
        *,
        is_selected: bool = True,
    ) -> Failure:
        named = [error.copy().at(scope=cluster.name) for error in errors]
        return cls(cluster, named, kustomization, release, is_selected)

    @property
    def causes(self) -> set[tuple[str, ...]]:
        """These are equal at two revisions if it fails in the same way, even on another line."""
        return {
            (error.scope, error.release, re.sub(r"line \d+|:\d+", "", error.reason))
            for error in self.errors
        }

    @property
    def note(self) -> str:
        return f"another path fails, so its objects are not seen: {self.errors[0]}"

    def is_on_the_way_to(self, view: ReleaseView) -> bool:
        """Whether it is the failure of this release, of its path, or of a path that leads there."""
        if self.cluster.name != view.around.cluster.name or not self.kustomization:
            return False
        if self.release:
            return self.release == view.id and self.kustomization.id == view.kustomization.id
        return self.is_at_or_above(view.around.cluster, view.kustomization)

    def is_at_or_above(self, cluster: Cluster, path: FluxKustomization) -> bool:
        """Whether this whole path fails, or a path that leads to it."""
        if self.cluster.name != cluster.name or not self.kustomization or self.release:
            return False
        return self.kustomization.id in {one.id for one in (path, *parents_of_path(path))}

    def may_hide_object(
        self, cluster: Cluster, path: FluxKustomization, key: ObjectKey | None
    ) -> bool:
        """Whether an object of the other revision may be missing here only because of it."""
        return self.cluster.name == cluster.name and (
            not self.kustomization
            or self.is_at_or_above(cluster, path)
            or bool(key and self.may_hold(key))
        )

    def may_hide(self, view: ReleaseView) -> bool:
        """Whether a release of the other revision may be missing here only because of it."""
        if self.cluster.name != view.around.cluster.name:
            return False
        key = ObjectKey("HelmRelease", "", view.manifest.name)
        return self.is_on_the_way_to(view) or not self.kustomization or self.may_hold(key)

    def may_hold(self, key: ObjectKey) -> bool:
        """Whether its path may have an object of this kind and name."""
        if self.release or not self.kustomization:
            return False
        names = {key.name, without_hash_suffix(key.name)}
        return self.kustomization.may_hold(key.kind, names.__contains__)


def errors_in(failures: Iterable[Failure]) -> list[InlayError]:
    """Return the selected failures' errors, each once.

    They are sorted, as builds end in any order.
    """
    errors = {str(e): e for failure in failures if failure.is_selected for e in failure.errors}
    return [errors[text] for text in sorted(errors)]


def fails_without_its_base(cluster: Cluster, kustomization: FluxKustomization) -> bool:
    """Whether a path fails for lack of a remote base. Flux would fetch it, so that is no error."""
    path_build = kustomization.path_build
    lacks_base = cluster.name and path_build.tree.remote and not path_build.fetches
    return bool(lacks_base and not path_build.tree.problems() and kustomization.find_build_errors())
