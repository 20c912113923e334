"""The releases of some paths, with what could not be seen of them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from helm_inlay.fleet.clusters.applied import Applied
from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.files.own_sources import Key
from helm_inlay.fleet.views.release_view import ReleaseView, views_of
from helm_inlay.krm.item import HASH_SUFFIX
from helm_inlay.model.errors import Collect, InlayError, RunError


class Picked(NamedTuple):
    """With `within`, only the releases that are written in those files."""

    cluster: Cluster
    applied: Applied
    within: frozenset[str] = frozenset()

    def needs_build(self, is_wanted: Callable[[str], object] = bool) -> bool:
        """Whether it may have a wanted release, or its files do not tell."""
        return (
            not self.cluster.name
            or self.applied.may_hold("HelmRelease", is_wanted)
            or bool(self.applied.recipe.tree.problems())
        )

    def has(self, view: ReleaseView) -> bool:
        file = self.within and view.locate().rpartition(":")[0]
        return not file or file in self.within


class Survey:
    """`unreadable` are releases whose values cannot be told, such as encrypted ones.

    `unbuilt` are paths whose releases are not even known.
    """

    def __init__(self, unseen: list[str], errors: list[InlayError]) -> None:
        self.views: list[ReleaseView] = []
        self.unreadable: list[ReleaseView] = []
        self.unbuilt: list[Picked] = []
        self.unseen = list(unseen)  # what the answer could not take into account
        self._errors = list(errors)
        self._selected: set[Applied] = set()

    @property
    def clusters(self) -> list[str]:
        return sorted({view.cluster for view in self.views} - {""})

    def take(self, picked: list[Picked], is_wanted: Callable[[str], object]) -> None:
        """Builds only the paths that may have a wanted release. Raises every error at once."""
        chosen = [one for one in picked if one.needs_build(is_wanted)]
        for one in chosen:
            one.applied.recipe.start()
        for one in chosen:
            if self._fails_for_what_it_lacks(one):
                continue
            with Collect(self._errors, str, scope=one.cluster.name):
                for view in views_of(one.cluster, one.applied):
                    if is_wanted(view.manifest.name) and one.has(view):
                        (self.views if view.stacked.builder else self.unreadable).append(view)
        self.unseen += [f"release {view.id}: {view.stacked.left}" for view in self.unreadable]
        for view in self.views:
            with Collect(self._errors, str):
                _ = view.trace
        self._selected.update(one.applied for one in picked)
        self.require(ReleaseView.needs)
        self.views.sort(key=lambda view: (view.id, view.cluster))

    def require(self, needs: Callable[[ReleaseView], list[Key]]) -> None:
        """An object that is not found may be in a path that fails. That is not its absence."""
        for cluster, applied in _failed_holders(self.views, needs):
            errors = [error.copy().at(scope=cluster.name) for error in applied.errors]
            if applied in self._selected and not applied.recipe.unseen:
                self._errors += errors
            else:
                self.unseen.append(failure_note(errors[0]))
        if self._errors:
            raise RunError(self._errors)
        self.unseen = list(dict.fromkeys(self.unseen))

    def _fails_for_what_it_lacks(self, one: Picked) -> bool:
        """Flux has more of such a path than we do, so its failure here is no error."""
        applied = one.applied
        recipe = applied.recipe
        lacks_base = one.cluster.name and recipe.tree.remote and not recipe.fetches
        if not lacks_base or recipe.tree.problems() or not applied.errors:
            return False
        self.unbuilt.append(one)
        self.unseen.append(f"it does not build without its remote base: {applied.errors[0]}")
        return True


def failure_note(error: InlayError) -> str:
    return f"another path fails, so its objects are not seen: {error}"


def _failed_holders(
    views: list[ReleaseView], needs: Callable[[ReleaseView], list[Key]]
) -> Iterator[tuple[Cluster, Applied]]:
    """The paths that do not build, and may have an object that a release needs."""
    needed = ((v.around.cluster, v.applied.realm, key) for v in views for key in needs(v))
    for cluster, realm, key in dict.fromkeys(needed):
        names = {key.name, re.sub(HASH_SUFFIX, "", key.name)}
        for applied in () if cluster.find(key, realm) else cluster.applied:
            may_hold = applied.realm == realm and applied.may_hold(key.kind, names.__contains__)
            if may_hold and applied.errors:
                yield cluster, applied
