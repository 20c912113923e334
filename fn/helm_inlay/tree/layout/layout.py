"""Where each path of the fleet stands in the rendered tree, or why it is left for Flux to build.

A path keeps its place unless its Kustomization must change, or something else needs that place.
Then it moves, if its Kustomization can be pointed elsewhere. Otherwise its files are copied.

Each decision may undo others: a left path claims places, and a move changes the parent's files.
But none is ever taken back, so deciding again until nothing changes comes to an end.
"""

from __future__ import annotations

from collections import defaultdict

from helm_inlay.files.paths import join
from helm_inlay.fleet.artifacts.generated_artifact import GeneratedArtifact
from helm_inlay.fleet.clusters.cluster import Cluster, source_of
from helm_inlay.fleet.clusters.flux_kustomization import ClusterObject, FluxKustomization
from helm_inlay.fleet.paths.flux_edits import MOVED
from helm_inlay.fleet.paths.repository import Repository
from helm_inlay.model.errors import InlayError
from helm_inlay.tree.layout.destinations import Destination, other_sites, own_place
from helm_inlay.tree.layout.exactness import why_not_exact
from helm_inlay.tree.layout.kept_files import KeptFiles
from helm_inlay.tree.layout.kustomization_edits import Edit, Repoint, can_edit
from helm_inlay.tree.layout.other_clusters import OtherClustersFiles
from helm_inlay.tree.layout.path_files import MANIFESTS
from helm_inlay.tree.layout.path_variants import Twice, Variants
from helm_inlay.tree.layout.read_by_flux import ReadByFlux

# Only these can apply to a rendered path once more, and change nothing.
_REPEATABLE = {"patches", "images", "ignoreMissingComponents"}


class Layout:
    def __init__(
        self, repository: Repository, clusters: list[Cluster], other_clusters: OtherClustersFiles
    ) -> None:
        self.paths = {
            kustomization: cluster
            for cluster in clusters
            for kustomization in cluster.kustomizations
        }
        self.other_clusters = other_clusters
        self.claims = KeptFiles()
        self.left: dict[FluxKustomization, str] = {}  # each with the reason
        self.places: dict[FluxKustomization, str] = {}  # of all others
        self._read_by_flux = {
            cluster: ReadByFlux(repository, cluster, self.claims) for cluster in clusters
        }
        self._variants = Variants()
        self._edits: dict[FluxKustomization, list[Edit]] = defaultdict(
            list
        )  # of the objects of each
        self._displaced: set[FluxKustomization] = set()  # by other files for the same place
        self._stripped: set[FluxKustomization] = set()  # in their place, but without their fields
        self._keeping: list[FluxKustomization] = []  # in their place, and with their fields
        self._claim()
        while self._place_each() or self._settle_rivals() or self._check_kept_fields():
            pass

    @property
    def errors(self) -> list[InlayError]:
        needed = (error for needs in self._read_by_flux.values() for error in needs.errors)
        return [*needed, *self.other_clusters.in_the_way(self.claims)]

    def files_of(self, kustomization: FluxKustomization) -> dict[str, bytes]:
        files = self._variants.files(kustomization, self._edits[kustomization])
        return {join(self.places[kustomization], name): content for name, content in files.items()}

    def is_free(self, place: str) -> bool:
        return not (self.claims.would_disturb(place) or self.other_clusters.would_disturb(place))

    def _claim(self) -> None:
        for kustomization, cluster in self.paths.items():
            if reason := why_not_exact(kustomization):
                self._leave(kustomization, reason)
            if not kustomization.find_build_errors():
                self._read_by_flux[cluster].add_readers(kustomization)
        for cluster, needs in self._read_by_flux.items():
            for unfollowed in cluster.unfollowed:
                needs.add_unfollowed(unfollowed)

    def _leave(self, kustomization: FluxKustomization, reason: str) -> None:
        self.left[kustomization] = reason
        self._read_by_flux[self.paths[kustomization]].add_left(kustomization)

    def _place_each(self) -> bool:
        """Returns whether one had to be left, which may have taken the place of another."""
        self.places, self._keeping, count = {}, [], len(self.left)
        self._edits.clear()
        for kustomization in self.paths:
            if kustomization not in self.left and (obstacle := self._place(kustomization)):
                self._leave(kustomization, f"{_need_of(kustomization)}, but {obstacle}")
        return len(self.left) > count

    def _place(self, kustomization: FluxKustomization) -> str:
        """Returns what stands in the way."""
        place, fields = own_place(kustomization), _moved_fields(kustomization)
        may_stay = bool(place) and self.is_free(place) and kustomization not in self._displaced
        if may_stay and not fields:
            self.places[kustomization] = place
            return ""
        if not (obstacle := self._why_fixed(kustomization)):
            return self._move(kustomization)
        is_worth_it = (
            kustomization.path_build.needs_function
            or kustomization is self.paths[kustomization].root
        )
        if not (may_stay and is_worth_it and _REPEATABLE.issuperset(fields)):
            return obstacle
        self.places[kustomization] = place
        if kustomization in self._stripped and kustomization.declared:
            self._edit(Repoint(kustomization.declared, ""))
        else:
            self._keeping.append(kustomization)
        return ""

    def _why_fixed(self, kustomization: FluxKustomization) -> str:
        """Why its Kustomization cannot be pointed elsewhere."""
        cluster, declared = self.paths[kustomization], kustomization.declared
        if kustomization is cluster.root or not declared:
            return "a cluster's own directory cannot move"
        if kustomization.id in cluster.repeated:
            return "more than one path declares it"
        if declared.kustomization in self.left:
            return f"{declared.kustomization.label}, which declares it, is left to Flux"
        if (source := source_of(declared.item)) in cluster.apart:
            return f"{source} serves something else than the source of the cluster's directory"
        return "" if self._can_edit(declared) else "the rendered tree cannot change it"

    def _can_edit(self, declared: ClusterObject) -> bool:
        is_rendered = (
            declared.kustomization in self.paths and declared.kustomization not in self.left
        )
        return is_rendered and can_edit(declared)

    def _move(self, kustomization: FluxKustomization) -> str:
        assert kustomization.declared
        sites = other_sites(kustomization, self.paths[kustomization])
        if not (site := next((one for one in sites if self._is_open(kustomization, one)), None)):
            return "Flux would get it from no other place"
        self.places[kustomization] = site.place
        self._edit(Repoint(kustomization.declared, site.path))
        if site.serve:
            self._edit(site.serve)
        return ""

    def _is_open(self, kustomization: FluxKustomization, site: Destination) -> bool:
        files = kustomization.path_build.files
        if site.serve and isinstance(files, GeneratedArtifact):
            is_scanned = self.claims.is_scanned(files, join(site.path, MANIFESTS))
            if is_scanned or not self._can_edit(site.serve.target):
                return False
        return self.is_free(site.place)

    def _edit(self, edit: Edit) -> None:
        self._edits[edit.target.kustomization].append(edit)

    def _settle_rivals(self) -> bool:
        """Paths share a place only if their files are equal. Returns whether one must yield."""
        by_place: dict[str, dict[tuple[bytes, ...], list[FluxKustomization]]] = defaultdict(dict)
        for kustomization, place in self.places.items():
            content = tuple(self.files_of(kustomization).values())
            by_place[place].setdefault(content, []).append(kustomization)
        losers = [
            kustomization
            for variants in by_place.values()
            for users in variants.values()
            if not self._may_have_the_place(users, list(variants.values()))
            for kustomization in users
        ]
        for kustomization in losers:
            if kustomization in self._displaced:
                self._leave(kustomization, "its place in the tree is taken")
            self._displaced.add(kustomization)
        return bool(losers)

    def _may_have_the_place(
        self, users: list[FluxKustomization], variants: list[list[FluxKustomization]]
    ) -> bool:
        if any(self.other_clusters.differs(*file) for file in self.files_of(users[0]).items()):
            return False
        rivals = [other for other in variants if other is not users]
        return all(self._right_of(users) > self._right_of(other) for other in rivals)

    def _right_of(self, users: list[FluxKustomization]) -> int:
        """Highest for a variant that cannot move, and then for the path as it is written."""
        if any(map(self._why_fixed, users)):
            return 2
        return any(not one.path_build.fields and not self._edits[one] for one in users)

    def _check_kept_fields(self) -> bool:
        """Flux applies them to the rendered files once more. Returns whether that matters."""
        count = len(self.left) + len(self._stripped)
        for kustomization in self._keeping:
            twice = self._variants.with_fields_twice(kustomization, self._edits[kustomization])
            if twice is Twice.SAME:
                continue
            # A cluster's own Kustomization can drop them, if it gets as far as applying itself.
            is_root, declared = (
                kustomization is self.paths[kustomization].root,
                kustomization.declared,
            )
            if twice is Twice.DIFFERS and is_root and declared and self._can_edit(declared):
                self._stripped.add(kustomization)
            else:
                self._leave(
                    kustomization,
                    f"{_need_of(kustomization)}, but {self._why_fixed(kustomization)}",
                )
        return len(self.left) + len(self._stripped) > count


def _moved_fields(kustomization: FluxKustomization) -> list[str]:
    return [name for name in MOVED if name in (kustomization.path_build.fields or {})]


def _need_of(kustomization: FluxKustomization) -> str:
    fields = _moved_fields(kustomization)
    return f"its {fields[0]} must move into the build" if fields else "its place is taken"
