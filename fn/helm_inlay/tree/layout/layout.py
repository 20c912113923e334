"""The layout decides where each path stands in the rendered tree, or why it is left to Flux.

Say that the cluster `clusters/prod` declares four Kustomizations in the namespace `flux-system`:

| Name    | Path        | Of note             | In the rendered tree                              |
|---------|-------------|---------------------|---------------------------------------------------|
| `infra` | `./infra`   |                     | stays in `infra/`                                 |
| `apps`  | `./apps`    | has `patches`       | moves to `_inlay/clusters/prod/flux-system/apps/` |
| `crds`  | `./crds`    | has a remote base   | is left to Flux: its files are copied as they are |
| `certs` | `./certs`   | is a base of `crds` | moves as `apps` does                              |

`apps` moves because its patches must apply before values are inlined. They go into our build, and
its Kustomization in the rendered `clusters/prod/` loses them and gets the new `path`. `certs` moves
because Flux needs the original files in `certs/` to build `crds`. If a path must move and its
Kustomization cannot be edited, as when that is encrypted, the path is left to Flux too.

One decision may force others: a path that is left keeps further places taken, and a move changes
the files of the path that declares it. A path that is left or displaced stays so, and therefore
deciding again until nothing changes comes to an end.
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
from helm_inlay.tree.layout.destinations import Destination, other_destinations, own_place
from helm_inlay.tree.layout.exactness import why_not_exact
from helm_inlay.tree.layout.kept_files import KeptFiles
from helm_inlay.tree.layout.kustomization_edits import Edit, Repoint, can_edit
from helm_inlay.tree.layout.other_clusters import OtherClustersFiles
from helm_inlay.tree.layout.path_files import MANIFESTS
from helm_inlay.tree.layout.path_variants import PathVariants, SecondBuild
from helm_inlay.tree.layout.read_by_flux import ReadByFlux

# Only these fields may change nothing when Flux applies them to a rendered path again.
_REPEATABLE = {"patches", "images", "ignoreMissingComponents"}


class Layout:
    """A layout has the decision for every path of some clusters, which it takes when it is made.

    Each Kustomization of `paths` ends up either in `places` or in `left`. `kept` has the files that
    must be copied as they are.
    """

    def __init__(
        self, repository: Repository, clusters: list[Cluster], other_clusters: OtherClustersFiles
    ) -> None:
        self.paths = {
            kustomization: cluster
            for cluster in clusters
            for kustomization in cluster.kustomizations
        }
        self.other_clusters = other_clusters
        self.kept = KeptFiles()
        self.left: dict[FluxKustomization, str] = {}  # Each has the reason why it is left.
        self.places: dict[FluxKustomization, str] = {}  # Every other path has a place.
        self._read_by_flux = {
            cluster: ReadByFlux(repository, cluster, self.kept) for cluster in clusters
        }
        self._variants = PathVariants()
        # These are the edits of the objects that each path applies.
        self._edits: dict[FluxKustomization, list[Edit]] = defaultdict(list)
        # These lost their own place to a path with other files.
        self._displaced: set[FluxKustomization] = set()
        self._without_fields: set[FluxKustomization] = (
            set()
        )  # These stay in their own place, and their Kustomization loses its fields.
        # These stay in their own place, and Flux applies their fields once more.
        self._with_fields: list[FluxKustomization] = []
        self._keep_what_flux_reads()
        while (
            self._place_each()
            or self._settle_rivals()
            or self._vacate_old_places()
            or self._check_kept_fields()
        ):
            pass

    @property
    def errors(self) -> list[InlayError]:
        needed = (
            error for read_by_flux in self._read_by_flux.values() for error in read_by_flux.errors
        )
        return [*needed, *self.other_clusters.in_the_way(self.kept)]

    def files_of(self, kustomization: FluxKustomization) -> dict[str, bytes]:
        files = self._variants.files(kustomization, self._edits[kustomization])
        return {join(self.places[kustomization], name): content for name, content in files.items()}

    def is_free(self, place: str) -> bool:
        """Whether a rendered path can stand here without changing what Flux reads for another."""
        return not (self.kept.would_disturb(place) or self.other_clusters.would_disturb(place))

    def _keep_what_flux_reads(self) -> None:
        """Leave the paths that cannot be rendered exactly, and keep the files that Flux reads."""
        for kustomization, cluster in self.paths.items():
            if reason := why_not_exact(kustomization):
                self._leave(kustomization, reason)
            if not kustomization.find_build_errors():
                self._read_by_flux[cluster].add_readers(kustomization)
        for cluster, read_by_flux in self._read_by_flux.items():
            for unfollowed in cluster.unfollowed:
                read_by_flux.add_unfollowed(unfollowed)

    def _leave(self, kustomization: FluxKustomization, reason: str) -> None:
        self.left[kustomization] = reason
        self._read_by_flux[self.paths[kustomization]].add_left(kustomization)

    def _place_each(self) -> bool:
        """Place every path anew. Return whether one was left, which may take another's place."""
        self.places, self._with_fields, count = {}, [], len(self.left)
        self._edits.clear()
        for kustomization in self.paths:
            if kustomization not in self.left and (obstacle := self._place(kustomization)):
                self._leave(kustomization, f"{_need_of(kustomization)}, but {obstacle}")
        return len(self.left) > count

    def _place(self, kustomization: FluxKustomization) -> str:
        """Give a path its place, or else return what stands in the way."""
        place, fields = own_place(kustomization), _moved_fields(kustomization)
        may_stay = bool(place) and self.is_free(place) and kustomization not in self._displaced
        if may_stay and not fields:
            self.places[kustomization] = place
            return ""
        if not (obstacle := self._why_it_cannot_move(kustomization)):
            return self._move(kustomization)
        is_worth_it = (
            kustomization.path_build.needs_function
            or kustomization is self.paths[kustomization].root
        )
        if not (may_stay and is_worth_it and _REPEATABLE.issuperset(fields)):
            return obstacle
        self.places[kustomization] = place
        if kustomization in self._without_fields and kustomization.declared:
            self._edit(Repoint(kustomization.declared, ""))
        else:
            self._with_fields.append(kustomization)
        return ""

    def _why_it_cannot_move(self, kustomization: FluxKustomization) -> str:
        """Say why its Kustomization cannot be pointed at another path, if it cannot."""
        cluster, declared = self.paths[kustomization], kustomization.declared
        if kustomization is cluster.root or not declared:
            return "a cluster's own directory cannot move"
        if kustomization.id in cluster.repeated:
            return "more than one path declares it"
        if declared.kustomization in self.left:
            return f"{declared.kustomization.label}, which declares it, is left to Flux"
        if (source := source_of(declared.item)) in cluster.not_serving_the_tree:
            return f"{source} serves something else than the source of the cluster's directory"
        return "" if self._can_edit(declared) else "the rendered tree cannot change it"

    def _can_edit(self, declared: ClusterObject) -> bool:
        is_rendered = (
            declared.kustomization in self.paths and declared.kustomization not in self.left
        )
        return is_rendered and can_edit(declared)

    def _move(self, kustomization: FluxKustomization) -> str:
        assert kustomization.declared
        destinations = other_destinations(kustomization, self.paths[kustomization])
        if not (
            destination := next(
                (one for one in destinations if self._is_open(kustomization, one)), None
            )
        ):
            return "Flux would get it from no other place"
        self.places[kustomization] = destination.place
        self._edit(Repoint(kustomization.declared, destination.path))
        if destination.add_copy:
            self._edit(destination.add_copy)
        return ""

    def _is_open(self, kustomization: FluxKustomization, destination: Destination) -> bool:
        files = kustomization.path_build.files
        if destination.add_copy and isinstance(files, GeneratedArtifact):
            is_scanned = self.kept.is_scanned(files, join(destination.path, MANIFESTS))
            if is_scanned or not self._can_edit(destination.add_copy.target):
                return False
        return self.is_free(destination.place)

    def _edit(self, edit: Edit) -> None:
        self._edits[edit.target.kustomization].append(edit)

    def _settle_rivals(self) -> bool:
        """Displace paths that want one place for different files. Return whether there were any."""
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

    def _vacate_old_places(self) -> bool:
        """Move each path that stands where another used to be. Return whether there were any.

        Flux may build the old place once more before it has the new `path`. With another
        Kustomization's rendering there, it would upgrade the releases to the wrong values and back.
        """
        vacated = {own_place(one) for one, place in self.places.items() if place != own_place(one)}
        in_the_way = {
            one
            for one, place in self.places.items()
            if place in vacated and one not in self._displaced and self._can_move(one)
        }
        self._displaced |= in_the_way
        return bool(in_the_way)

    def _can_move(self, kustomization: FluxKustomization) -> bool:
        destinations = other_destinations(kustomization, self.paths[kustomization])
        return not self._why_it_cannot_move(kustomization) and any(
            self._is_open(kustomization, destination) for destination in destinations
        )

    def _may_have_the_place(
        self, users: list[FluxKustomization], variants: list[list[FluxKustomization]]
    ) -> bool:
        if any(self.other_clusters.differs(*file) for file in self.files_of(users[0]).items()):
            return False
        rivals = [other for other in variants if other is not users]
        return all(self._priority_of(users) > self._priority_of(other) for other in rivals)

    def _priority_of(self, users: list[FluxKustomization]) -> int:
        """Rank rivals for a place: first one that cannot move, then one without fields or edits."""
        if any(map(self._why_it_cannot_move, users)):
            return 2
        return any(not one.path_build.fields and not self._edits[one] for one in users)

    def _check_kept_fields(self) -> bool:
        """Check the paths that stay with their `patches` or `images`, which Flux applies again.

        Return whether that changes the objects of any, so that the layout must be decided anew.
        """
        count = len(self.left) + len(self._without_fields)
        for kustomization in self._with_fields:
            second_build = self._variants.build_again(kustomization, self._edits[kustomization])
            if second_build is SecondBuild.SAME:
                continue
            # A cluster's own Kustomization can drop them, if it gets as far as applying itself.
            is_root, declared = (
                kustomization is self.paths[kustomization].root,
                kustomization.declared,
            )
            if (
                second_build is SecondBuild.DIFFERS
                and is_root
                and declared
                and self._can_edit(declared)
            ):
                self._without_fields.add(kustomization)
            else:
                self._leave(
                    kustomization,
                    f"{_need_of(kustomization)}, but {self._why_it_cannot_move(kustomization)}",
                )
        return len(self.left) + len(self._without_fields) > count


def _moved_fields(kustomization: FluxKustomization) -> list[str]:
    return [name for name in MOVED if name in (kustomization.path_build.fields or {})]


def _need_of(kustomization: FluxKustomization) -> str:
    fields = _moved_fields(kustomization)
    return f"its {fields[0]} must move into the build" if fields else "its place is taken"
