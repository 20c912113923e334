"""This module works out what source-controller's artifact of the user's repository holds."""

from __future__ import annotations

from helm_inlay.files.checkout import Checkout
from helm_inlay.files.file_view import Gap
from helm_inlay.files.listing import Listing, parents_of
from helm_inlay.files.paths import is_within
from helm_inlay.files.serving import ServingSettings
from helm_inlay.files.sourceignore import Ignores
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError


class ServedFiles(Listing):
    """These are the files of a checkout that one source serves.

    `spec` is the source's, or None if the repository does not define the source.
    """

    def __init__(self, checkout: Checkout, kind: str, spec: Map | None) -> None:
        self.checkout = checkout
        self.settings = settings = ServingSettings.of(kind, spec)
        self._empty_submodules = (
            () if settings.submodules else tuple(f"{p}/" for p in checkout.submodules)
        )
        files, links, submodules = (
            [path for path in paths if self.settings.selects(path) and self._is_fetched(path)]
            for paths in (checkout.files, checkout.links, checkout.submodules)
        )
        ignore_files = settings.read_ignore_files(checkout.files, checkout.links, checkout.read)
        fetched = {f: text for f, text in ignore_files.items() if self._is_fetched(f"{f}/")}
        self._ignores = Ignores(kind, fetched, settings.ignore)
        self._ignores_of_spec = Ignores(kind, {}, settings.ignore)
        self.gaps = (*self._included(), *self._absent_submodules())
        folders = parents_of([*files, *links, *submodules]).union(submodules)
        kept = [f for f in folders if kind != "Bucket" and not self._ignores.hides(f, is_dir=True)]
        paths = {path for path in files if not self._ignores.hidden_by(path)}
        super().__init__(paths, [*kept, *(gap.path for gap in self.gaps)])

    def read(self, path: str) -> bytes:
        if path not in self.paths:
            raise InlayError(self.why_missing(path) or "there is no such file", path, public=True)
        return self.checkout.read(path)

    def on_disk(self) -> str:
        return self.checkout.on_disk()

    def would_serve(self, path: str) -> bool:
        """Whether the source would serve a new file of a rendered tree.

        Such a tree has no `.sourceignore` and no submodules.
        """
        return (
            self.settings.selects(path)
            and not self._ignores_of_spec.hides(path)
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
        if self.settings.selects(f"{path}/" if is_dir else path):
            return "all its files are ignored"
        setting = "prefix" if self.settings.kind == "Bucket" else "sparseCheckout"
        return f"the source's `{setting}` leaves it out"

    def _is_fetched(self, path: str) -> bool:
        """Whether the path lies outside the submodules that Flux leaves empty."""
        return not path.startswith(self._empty_submodules)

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
            for path, is_checked_out in sorted(self.checkout.submodules.items())
            if self.settings.submodules and not is_checked_out
            if self.settings.selects(f"{path}/")
            or any(is_within(prefix, path) for prefix in self.settings.prefixes)
        ]
