"""A layer with a `sourceRef` reads its files through this module.

A file counts as absent only if Flux's artifact lacks it too. Where we cannot tell, it is an error.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from helm_inlay.files.confined import ConfinedFiles
from helm_inlay.files.paths import from_root, overlap, reaches
from helm_inlay.files.serving import ServingSettings
from helm_inlay.files.sourceignore import Ignores
from helm_inlay.model.data import Map
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.sources.flux import download_cache, source_spec
from helm_inlay.sources.flux.served import include_error, included, served, shape_of
from helm_inlay.sources.http.reachable import ReachableServers

_LFS_POINTER = "version https://git-lfs.github.com/spec/v1\n"


class SourceArtifact:
    """An artifact holds the files that Flux serves of one source. Creating it fetches them.

    Submodules may need other credentials, so they are fetched only for a path that leads into one.
    """

    def __init__(
        self, manifest: Map, label: str, reach: ReachableServers, *, is_live: bool
    ) -> None:
        self.kind, self.label, self.reach = manifest["kind"], label, reach
        with source_spec.fetching(label):
            address = source_spec.address_of(manifest) + shape_of(manifest["spec"])
            source_spec.refuse_variables(address, "write it out, or set `live: true`")
            self.spec = source_spec.verified_spec(manifest, is_live=is_live)
            self.included = included(self.spec)
            self._settings = ServingSettings.of(self.kind, self.spec)
            self._fetch({**self.spec, "recurseSubmodules": False})
        self._lacks_submodules = bool(self.spec.get("recurseSubmodules"))

    def match(self, pattern: str) -> list[str]:
        with self._looking_for(pattern):
            return self.tree.match(pattern)

    def read(self, path: str) -> str:
        with self._looking_for(path):
            text = self.tree.read(self.tree.match(path)[0])
        if self.kind == "GitRepository" and text.startswith(_LFS_POINTER):
            raise InlayError(
                "this is a Git LFS pointer, and Flux does not fetch what it points at",
                f"{self.label}:{path}",
                remedy="commit the file itself",
                public=True,
            )
        return text

    def present(self, pattern: str) -> list[str]:
        """The files that a path or glob names and that exist."""
        try:
            return [name for name in self.match(pattern) if (self.folder / name).exists()]
        except AbsentError:
            return []

    def _fetch(self, spec: Map) -> None:
        revision = source_spec.resolve(self.kind, spec, self.reach)
        self.folder, self.notes = download_cache.fetched(
            served(revision, self.kind, spec, keep_links=True)
        )
        self.tree = ConfinedFiles(str(self.folder), str(self.folder), boundary=self.label)

    @contextmanager
    def _looking_for(self, pattern: str) -> Iterator[None]:
        """Fetch the submodules if the path needs them, and explain why a file is absent."""
        path = from_root(pattern)
        if (place := self._first_reached(path, self.included)) is not None:
            raise include_error(place, self.included[place]).at(where=f"{self.label}:{pattern}")
        if self._lacks_submodules and self._first_reached(path, self.notes.get("submodules", ())):
            with source_spec.fetching(self.label):
                self._fetch({**self.spec, "ref": {"commit": self.notes["commit"]}})
            self._lacks_submodules = False
        try:
            yield
        except AbsentError as error:
            raise self._explain_absence(error, path) from None

    def _first_reached(self, path: str, places: Iterable[str]) -> str | None:
        """The first of the places that the path can lead into, directly or by a link."""
        for place in places:
            links = [
                link
                for link, target in self.notes.get("links", {}).items()
                if overlap(target, place)
            ]
            if any(reaches(path, way) for way in (place, *links)):
                return place
        return None

    def _explain_absence(self, absence: AbsentError, path: str) -> InlayError:
        if submodule := self._first_reached(path, self.notes.get("submodules", ())):
            return InlayError(
                f"{submodule} is a submodule, which Flux leaves empty",
                f"{self.label}:{path}",
                remedy="list it in .gitmodules, and set `recurseSubmodules: true` on the source",
            )
        ignores = Ignores(self.kind, self.notes.get("ignoreFiles", {}), self._settings.ignore)
        is_left_out = self.kind == "GitRepository" and not self._settings.selects(path)
        rule = "`sparseCheckout`" if is_left_out else ignores.hidden_by(path)
        if not rule:
            return absence
        return AbsentError(
            f"{rule} leaves {path} out of {self.label}",
            remedy="read it through a source that keeps it",
            offer_optional=True,
        )
