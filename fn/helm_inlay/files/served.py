"""What source-controller's artifact of this repository holds."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from helm_inlay.files.checkout import Checkout
from helm_inlay.files.file_view import Gap
from helm_inlay.files.listing import Listing, parents_of
from helm_inlay.files.paths import is_within
from helm_inlay.files.sourceignore import IGNORE_FILE, Ignores
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError
from helm_inlay.model.typed_fields import field, items


class ServingSettings(NamedTuple):
    """The part of a source's spec that decides which files it serves."""

    kind: str
    ignore: str
    prefixes: tuple[str, ...]  # `sparseCheckout`, or a Bucket's `prefix`
    submodules: bool
    includes: tuple[tuple[str, str], ...]  # each one's toPath and GitRepository


class ServedFiles(Listing):
    """`spec` is the source's, or None if the repository does not define the source."""

    def __init__(self, checkout: Checkout, kind: str, spec: Map | None) -> None:
        self.checkout = checkout
        self.settings = settings = self.key(kind, spec)
        self._unfetched = () if settings.submodules else tuple(f"{p}/" for p in checkout.submodules)
        files, links, submodules = (
            [path for path in paths if self._is_selected(path) and self._is_fetched(path)]
            for paths in (checkout.files, checkout.links, checkout.submodules)
        )
        self._ignores = Ignores(kind, self._ignore_files([*files, *links]), settings.ignore)
        self._later_ignores = Ignores(kind, {}, settings.ignore)
        self.gaps = (*self._included(), *self._absent_submodules())
        folders = parents_of([*files, *links, *submodules]).union(submodules)
        kept = [f for f in folders if kind != "Bucket" and not self._ignores.hides(f, is_dir=True)]
        paths = {path for path in files if not self._ignores.hidden_by(path)}
        super().__init__(paths, [*kept, *(gap.path for gap in self.gaps)])

    @staticmethod
    def key(kind: str, spec: Map | None) -> ServingSettings:
        """Equal for sources that serve the same files."""
        if spec is None:
            return ServingSettings(kind, "", (), True, ())
        ignore = field(spec, "ignore", str)
        if kind != "GitRepository":
            prefix = field(spec, "prefix", str) if kind == "Bucket" else ""
            return ServingSettings(kind, ignore, (prefix,) if prefix else (), True, ())
        sparse = tuple(path.removeprefix("./") for path in items(spec, "sparseCheckout", str))
        includes = tuple(map(_include, items(spec, "include", dict)))
        return ServingSettings(
            kind, ignore, sparse, field(spec, "recurseSubmodules", bool), includes
        )

    def read(self, path: str) -> bytes:
        if path not in self.paths:
            raise InlayError(self.why_missing(path) or "there is no such file", path, public=True)
        return self.checkout.read(path)

    def on_disk(self) -> str:
        return self.checkout.on_disk()

    def would_serve(self, path: str) -> bool:
        """For a new file, in a tree that has no `.sourceignore` and no submodules."""
        return (
            self._is_selected(path)
            and not self._later_ignores.hides(path)
            and not any(is_within(path, to_path) for to_path, _ in self.settings.includes)
        )

    def why_missing(self, path: str) -> str:
        if self.is_file(path) or self.is_dir(path):
            return ""
        checkout = self.checkout
        if path in checkout.links:
            return "it is a symbolic link, which Flux drops"
        if links := parents_of([path]) & checkout.links:
            return f"{min(links)} is a symbolic link, which Flux drops"
        if not self._is_fetched(path):
            return "it is in a submodule, and the source has no recurseSubmodules"
        for gap in self.gaps:
            if is_within(path, gap.path):
                return gap.reason
        is_dir = path not in checkout.files
        if is_dir and not any(is_within(file, path) for file in checkout.files):
            return checkout.why_missing(path)
        if hidden_by := self._ignores.hidden_by(path, is_dir=is_dir):
            return f"{hidden_by} hides it"
        if self._is_selected(f"{path}/" if is_dir else path):
            return "all its files are ignored"
        setting = "prefix" if self.settings.kind == "Bucket" else "sparseCheckout"
        return f"the source's `{setting}` leaves it out"

    def _is_selected(self, path: str) -> bool:
        """Flux compares text, not directories: `app` also selects `apps/`."""
        return not self.settings.prefixes or path.startswith(self.settings.prefixes)

    def _is_fetched(self, path: str) -> bool:
        return not path.startswith(self._unfetched)

    def _ignore_files(self, paths: list[str]) -> dict[str, str]:
        found = [p for p in paths if p.endswith(IGNORE_FILE) and p.split("/")[-1] == IGNORE_FILE]
        if self.settings.kind == "Bucket":  # which reads it whatever its prefix is
            found = [IGNORE_FILE]
        texts = {}
        for path in found:
            folder, file = posixpath.dirname(path), path
            followed = set()
            while file in self.checkout.links and file not in followed:
                followed.add(file)
                target = self.checkout.read(file).decode(errors="surrogateescape")
                file = posixpath.normpath(posixpath.join(posixpath.dirname(file), target))
            if file in self.checkout.files:
                texts[folder or "."] = self.checkout.read(file).decode(errors="surrogateescape")
        return texts

    def _included(self) -> list[Gap]:
        return [
            Gap(
                path,
                f"the source includes {path} from the GitRepository {name}",
                "keep what needs inlining out of the paths that read it",
                filled_by_flux=True,
            )
            for path, name in self.settings.includes
        ]

    def _absent_submodules(self) -> list[Gap]:
        return [
            Gap(
                path,
                f"the submodule {path} is not checked out",
                "run `git submodule update --init --recursive`",
                filled_by_flux=False,
            )
            for path, here in sorted(self.checkout.submodules.items())
            if self.settings.submodules and not here
            if self._is_selected(f"{path}/")
            or any(is_within(prefix, path) for prefix in self.settings.prefixes)
        ]


def _include(include: Map) -> tuple[str, str]:
    name = field(field(include, "repository", dict), "name", str)
    to_path = field(include, "toPath", str) or name
    return posixpath.normpath(f"/{to_path}").lstrip("/") or ".", name
