"""Where each path of the fleet stands in the rendered tree, or why it is left for Flux to build.

A path keeps its place unless its Kustomization must change, or something else needs that place.
Then it moves, if its Kustomization can be pointed elsewhere. Otherwise its files are copied.
"""

from __future__ import annotations

import hashlib
import posixpath
from collections.abc import Iterator

from helm_inlay.fleet.applied import Applied
from helm_inlay.fleet.artifacts import Artifact
from helm_inlay.fleet.claims import Claims
from helm_inlay.fleet.cluster import Cluster
from helm_inlay.fleet.exactness import why_not_exact
from helm_inlay.fleet.fields import MOVED
from helm_inlay.fleet.objects import MadeObject, Object
from helm_inlay.fleet.rendered import Edit, Rendered, Repoint, Serve
from helm_inlay.fleet.repository import Repository
from helm_inlay.fleet.served import Served
from helm_inlay.hosts.kustomize.inputs import NAMES, join

MOVED_TO = "_inlay"
_FILES = (NAMES[0], "manifests.yaml")


class Layout:
    """`held` has the sha256 of each file that clusters outside this build have in the tree."""

    def __init__(
        self, repository: Repository, clusters: list[Cluster], held: dict[str, str]
    ) -> None:
        self.paths = {applied: cluster for cluster in clusters for applied in cluster.applied}
        self.held = held
        self.claims = Claims(repository)
        self.left: dict[Applied, str] = {}
        self.places: dict[Applied, str] = {}  # in the rendered tree
        self.rendered = Rendered()
        self._moved: set[Applied] = set()
        self._edits: dict[Applied, list[Edit]] = {}
        for applied, cluster in self.paths.items():
            if reason := why_not_exact(applied):
                self._leave(applied, reason)
            if not applied.errors:
                self.claims.add_readers(cluster, applied)
        for cluster in clusters:
            for subject, _, written in cluster.unfollowed:
                self.claims.add_unknown(cluster, subject, written)
        while self._place_each() or self._settle_rivals():
            pass

    def files_of(self, applied: Applied) -> dict[str, bytes]:
        files = self.rendered.files(applied, self._edits.get(applied, []))
        return {join(self.places[applied], name): content for name, content in files.items()}

    def _leave(self, applied: Applied, reason: str) -> None:
        self.left[applied] = reason
        self.claims.add_path(self.paths[applied], applied)

    def _place_each(self) -> bool:
        """Returns whether one had to be left, which may have taken the place of another."""
        self.places, self._edits, count = {}, {}, len(self.left)
        for applied in self.paths:
            if applied not in self.left and (reason := self._place(applied)):
                self._leave(applied, reason)
        return len(self.left) > count

    def _place(self, applied: Applied) -> str:
        fields = [name for name in MOVED if name in (applied.recipe.fields or {})]
        is_root = applied is self.paths[applied].applied[0]
        own = self._own_place(applied)
        # Until Flux has the new Kustomization it builds the old path, and would apply these twice.
        must_move = not own or applied in self._moved or (fields and not is_root)
        if not must_move and not fields:
            self.places[applied] = own
            return ""
        need = (
            f"its {fields[0]} must move into the build"
            if fields
            else "its place in the tree is taken"
        )
        if is_root and (must_move or {"namePrefix", "nameSuffix"}.intersection(fields)):
            return f"{need}, but a cluster's own directory cannot move"
        declared = applied.declared
        if (
            not declared
            or not self._can_edit(declared)
            or applied.id in self.paths[applied].repeated
        ):
            return f"{need}, but the Kustomization cannot be changed in the rendered tree"
        path = ""
        if must_move:
            if not (found := next(self._other_places(applied), None)):
                return f"{need}, but its source would serve no other"
            own, path, serve = found
            if serve:
                self._edits.setdefault(serve.target.applied, []).append(serve)
        self.places[applied] = own
        self._edits.setdefault(declared.applied, []).append(Repoint(declared, path))
        return ""

    def _can_edit(self, declared: Object) -> bool:
        whole = declared.maker if isinstance(declared, MadeObject) else declared
        is_rendered = declared.applied in self.paths and declared.applied not in self.left
        return is_rendered and not (whole.raw.is_encrypted or whole.raw.is_cluster_owned)

    def _own_place(self, applied: Applied) -> str:
        """Where its files must be for its Kustomization to find them unchanged, if anywhere."""
        files, directory = applied.recipe.files, applied.recipe.directory
        place = directory
        if isinstance(files, Artifact):
            places = [files.place_for(join(directory, name)) or "" for name in _FILES]
            place = posixpath.dirname(places[0]) or "."
            own = [join(place, name) for name in (*_FILES, *NAMES)]
            others = [join(directory, name) for name in NAMES]
            if places != own[:2] or any(
                files.is_file(p) and files.origin(p) not in own for p in others
            ):
                return ""
        elif not (
            isinstance(files, Served) and all(files.would_serve(join(place, n)) for n in _FILES)
        ):
            return ""
        return "" if self.claims.would_disturb(place) else place

    def _other_places(self, applied: Applied) -> Iterator[tuple[str, str, Serve | None]]:
        """Each with the `path` that leads there, and the copy that an ArtifactGenerator needs."""
        cluster, files = self.paths[applied], applied.recipe.files
        name = posixpath.normpath(f"{cluster.name}/{applied.realm}/{applied.id}")
        places = [
            f"{MOVED_TO}/{name}",
            f"{cluster.name}/{MOVED_TO}/{applied.realm}/{applied.id}",
            f"{applied.place}/{MOVED_TO}/{name}",
        ]
        sources = files.aliases if isinstance(files, Artifact) else {"": files}
        for place in map(posixpath.normpath, places):
            for alias, source in sources.items():
                is_served = isinstance(source, Served) and all(
                    source.would_serve(f"{place}/{n}") for n in _FILES
                )
                if not is_served or self.claims.would_disturb(place):
                    continue
                if not isinstance(files, Artifact):
                    yield place, f"./{place}", None
                    continue
                generator, inside = cluster.generators[files], f"{MOVED_TO}/{applied.id}"
                key = next(key for (_, key), other in cluster.sources.items() if other is files)
                names = [artifact.get("name") for artifact in generator.spec["artifacts"]]
                is_open = not self.claims.is_closed(files, f"{inside}/{_FILES[1]}")
                if key.name in names and is_open and self._can_edit(generator):
                    copy = {"from": f"@{alias}/{place}/**", "to": f"@artifact/{inside}/"}
                    yield place, f"./{inside}", Serve(generator, names.index(key.name), copy)

    def _settle_rivals(self) -> bool:
        """Paths share a place only if their files are equal. Returns whether one must move."""
        groups: dict[str, dict[tuple[bytes, ...], list[Applied]]] = {}
        for applied, place in self.places.items():
            groups.setdefault(place, {}).setdefault(
                tuple(self.files_of(applied).values()), []
            ).append(applied)
        count = len(self._moved) + len(self.left)
        for variants in groups.values():
            for users in variants.values():
                files = self.files_of(users[0]).items()
                digests = {path: hashlib.sha256(content).hexdigest() for path, content in files}
                is_held = any(
                    self.held.get(path, digest) != digest for path, digest in digests.items()
                )
                if is_held or (
                    len(variants) > 1
                    and not self._has_right_to_stay(users, list(variants.values()))
                ):
                    for applied in users:
                        if applied in self._moved:
                            self._leave(applied, "its place in the tree is taken")
                        self._moved.add(applied)
        return len(self._moved) + len(self.left) > count

    def _has_right_to_stay(self, users: list[Applied], variants: list[list[Applied]]) -> bool:
        """The one variant that cannot move, or else the one that is the path as it is written."""

        def rank(variant: list[Applied]) -> int:
            if any(
                a is self.paths[a].applied[0] or not (a.declared and self._can_edit(a.declared))
                for a in variant
            ):
                return 2
            return int(any(not a.recipe.fields and a not in self._edits for a in variant))

        return rank(users) > max(rank(other) for other in variants if other is not users)
