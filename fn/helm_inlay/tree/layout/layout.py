"""Where each path of the fleet stands in the rendered tree, or why it is left for Flux to build.

A path keeps its place unless its Kustomization must change, or something else needs that place.
Then it moves, if its Kustomization can be pointed elsewhere. Otherwise its files are copied.

Each decision may undo others: a left path claims places, and a move changes the parent's files.
But none is ever taken back, so deciding again until nothing changes comes to an end.
"""

from __future__ import annotations

from collections import defaultdict

from helm_inlay.fleet.artifacts.generated_artifact import Artifact
from helm_inlay.fleet.clusters.cluster import Cluster, source_of
from helm_inlay.fleet.clusters.flux_kustomization import Applied
from helm_inlay.fleet.clusters.objects import Object
from helm_inlay.fleet.paths.flux_edits import MOVED
from helm_inlay.fleet.paths.repository import Repository
from helm_inlay.kustomize.model.inputs import join
from helm_inlay.model.errors import InlayError
from helm_inlay.tree.layout.destinations import Site, other_sites, own_place
from helm_inlay.tree.layout.exactness import why_not_exact
from helm_inlay.tree.layout.kept_files import Claims
from helm_inlay.tree.layout.kustomization_edits import Edit, Repoint, can_edit
from helm_inlay.tree.layout.other_clusters import Held
from helm_inlay.tree.layout.path_files import MANIFESTS
from helm_inlay.tree.layout.path_variants import Twice, Variants
from helm_inlay.tree.layout.read_by_flux import Needs

# Only these can apply to a rendered path once more, and change nothing.
_REPEATABLE = {"patches", "images", "ignoreMissingComponents"}


class Layout:
    def __init__(self, repository: Repository, clusters: list[Cluster], held: Held) -> None:
        self.paths = {applied: cluster for cluster in clusters for applied in cluster.applied}
        self.held = held
        self.claims = Claims()
        self.left: dict[Applied, str] = {}  # each with the reason
        self.places: dict[Applied, str] = {}  # of all others
        self._needs = {cluster: Needs(repository, cluster, self.claims) for cluster in clusters}
        self._variants = Variants()
        self._edits: dict[Applied, list[Edit]] = defaultdict(list)  # of the objects of each
        self._displaced: set[Applied] = set()  # by other files for the same place
        self._stripped: set[Applied] = set()  # in their place, but without their fields
        self._keeping: list[Applied] = []  # in their place, and with their fields
        self._claim()
        while self._place_each() or self._settle_rivals() or self._check_kept_fields():
            pass

    @property
    def errors(self) -> list[InlayError]:
        needed = (error for needs in self._needs.values() for error in needs.errors)
        return [*needed, *self.held.in_the_way(self.claims)]

    def files_of(self, applied: Applied) -> dict[str, bytes]:
        files = self._variants.files(applied, self._edits[applied])
        return {join(self.places[applied], name): content for name, content in files.items()}

    def is_free(self, place: str) -> bool:
        return not (self.claims.would_disturb(place) or self.held.would_disturb(place))

    def _claim(self) -> None:
        for applied, cluster in self.paths.items():
            if reason := why_not_exact(applied):
                self._leave(applied, reason)
            if not applied.errors:
                self._needs[cluster].add_readers(applied)
        for cluster, needs in self._needs.items():
            for unfollowed in cluster.unfollowed:
                needs.add_unfollowed(unfollowed)

    def _leave(self, applied: Applied, reason: str) -> None:
        self.left[applied] = reason
        self._needs[self.paths[applied]].add_left(applied)

    def _place_each(self) -> bool:
        """Returns whether one had to be left, which may have taken the place of another."""
        self.places, self._keeping, count = {}, [], len(self.left)
        self._edits.clear()
        for applied in self.paths:
            if applied not in self.left and (obstacle := self._place(applied)):
                self._leave(applied, f"{_need_of(applied)}, but {obstacle}")
        return len(self.left) > count

    def _place(self, applied: Applied) -> str:
        """Returns what stands in the way."""
        place, fields = own_place(applied), _moved_fields(applied)
        may_stay = bool(place) and self.is_free(place) and applied not in self._displaced
        if may_stay and not fields:
            self.places[applied] = place
            return ""
        if not (obstacle := self._why_fixed(applied)):
            return self._move(applied)
        is_worth_it = applied.recipe.needs_function or applied is self.paths[applied].root
        if not (may_stay and is_worth_it and _REPEATABLE.issuperset(fields)):
            return obstacle
        self.places[applied] = place
        if applied in self._stripped and applied.declared:
            self._edit(Repoint(applied.declared, ""))
        else:
            self._keeping.append(applied)
        return ""

    def _why_fixed(self, applied: Applied) -> str:
        """Why its Kustomization cannot be pointed elsewhere."""
        cluster, declared = self.paths[applied], applied.declared
        if applied is cluster.root or not declared:
            return "a cluster's own directory cannot move"
        if applied.id in cluster.repeated:
            return "more than one path declares it"
        if declared.applied in self.left:
            return f"{declared.applied.label}, which declares it, is left to Flux"
        if (source := source_of(declared.item)) in cluster.apart:
            return f"{source} serves something else than the source of the cluster's directory"
        return "" if self._can_edit(declared) else "the rendered tree cannot change it"

    def _can_edit(self, declared: Object) -> bool:
        is_rendered = declared.applied in self.paths and declared.applied not in self.left
        return is_rendered and can_edit(declared)

    def _move(self, applied: Applied) -> str:
        assert applied.declared
        sites = other_sites(applied, self.paths[applied])
        if not (site := next((one for one in sites if self._is_open(applied, one)), None)):
            return "Flux would get it from no other place"
        self.places[applied] = site.place
        self._edit(Repoint(applied.declared, site.path))
        if site.serve:
            self._edit(site.serve)
        return ""

    def _is_open(self, applied: Applied, site: Site) -> bool:
        files = applied.recipe.files
        if site.serve and isinstance(files, Artifact):
            is_scanned = self.claims.is_scanned(files, join(site.path, MANIFESTS))
            if is_scanned or not self._can_edit(site.serve.target):
                return False
        return self.is_free(site.place)

    def _edit(self, edit: Edit) -> None:
        self._edits[edit.target.applied].append(edit)

    def _settle_rivals(self) -> bool:
        """Paths share a place only if their files are equal. Returns whether one must yield."""
        by_place: dict[str, dict[tuple[bytes, ...], list[Applied]]] = defaultdict(dict)
        for applied, place in self.places.items():
            content = tuple(self.files_of(applied).values())
            by_place[place].setdefault(content, []).append(applied)
        losers = [
            applied
            for variants in by_place.values()
            for users in variants.values()
            if not self._may_have_the_place(users, list(variants.values()))
            for applied in users
        ]
        for applied in losers:
            if applied in self._displaced:
                self._leave(applied, "its place in the tree is taken")
            self._displaced.add(applied)
        return bool(losers)

    def _may_have_the_place(self, users: list[Applied], variants: list[list[Applied]]) -> bool:
        if any(self.held.differs(*file) for file in self.files_of(users[0]).items()):
            return False
        rivals = [other for other in variants if other is not users]
        return all(self._right_of(users) > self._right_of(other) for other in rivals)

    def _right_of(self, users: list[Applied]) -> int:
        """Highest for a variant that cannot move, and then for the path as it is written."""
        if any(map(self._why_fixed, users)):
            return 2
        return any(not one.recipe.fields and not self._edits[one] for one in users)

    def _check_kept_fields(self) -> bool:
        """Flux applies them to the rendered files once more. Returns whether that matters."""
        count = len(self.left) + len(self._stripped)
        for applied in self._keeping:
            twice = self._variants.with_fields_twice(applied, self._edits[applied])
            if twice is Twice.SAME:
                continue
            # A cluster's own Kustomization can drop them, if it gets as far as applying itself.
            is_root, declared = applied is self.paths[applied].root, applied.declared
            if twice is Twice.DIFFERS and is_root and declared and self._can_edit(declared):
                self._stripped.add(applied)
            else:
                self._leave(applied, f"{_need_of(applied)}, but {self._why_fixed(applied)}")
        return len(self.left) + len(self._stripped) > count


def _moved_fields(applied: Applied) -> list[str]:
    return [name for name in MOVED if name in (applied.recipe.fields or {})]


def _need_of(applied: Applied) -> str:
    fields = _moved_fields(applied)
    return f"its {fields[0]} must move into the build" if fields else "its place is taken"
