"""What a run may read beyond the repository. The function, `build` and `lock` may read anything."""

from __future__ import annotations

from helm_inlay.files.confined import ConfinedFiles
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError


class WithheldError(InlayError):
    """A read that the command does not make. A layer that needs it counts as unread.

    `version` changes when the content does, where that can be told without reading it.
    """

    def __init__(self, subject: str, why: str, version: str = "") -> None:
        super().__init__(
            f"{subject} is not read, because {why}",
            remedy="pass --allow-reads if you trust this checkout",
            public=True,
        )
        self.subject = subject
        self.version = version


class ReadPolicy:
    fetches_bases = True  # a kustomization's remote bases
    starts_early = True  # live reads, before their layers ask for them

    def tree(self, root: str, base: str) -> ConfinedFiles:
        """The files that layers read."""
        return ConfinedFiles(root, base)

    def why_private(self, file: str) -> str:
        """Why Git does not hold this file on disk in the clear. Empty if it does."""
        return ""

    def package_file(self, file: str, *, as_flux: bool) -> bytes | None:
        """A kpt package's file on disk. None if it is no part of the package for this build."""
        with open(file, "rb") as opened:
            return opened.read()

    def trust(self, directory: str) -> None:
        """Let every file below it be read, as it was asked for by name."""

    def check_file(self, file: str) -> None:
        """Raises a `WithheldError`, as `check_remote` does."""

    def check_bucket(self, spec: Map, subject: str) -> None:
        """Called before a Bucket's endpoint is sent the user's AWS credentials."""

    def check_remote(self, key: tuple[str, ...], subject: str, *, is_secret: bool) -> None:
        """`key` is the read's context, source and selection."""
