"""A read policy decides what a run may read beyond the files that Git holds."""

from __future__ import annotations

from helm_inlay.files.confined import ConfinedFiles
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError


class WithheldError(InlayError):
    """The command has chosen not to read something. A layer that needs it counts as unread.

    `version` changes when the content does, if that can be told without reading the content.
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
    """This base policy allows every read, as the function, `build` and `lock` do.

    Commands that may run on an untrusted checkout use a stricter subclass.
    """

    fetches_bases = True  # This says whether a kustomization's remote bases are fetched.
    starts_early = True  # This says whether live reads start before their layers ask for them.

    def tree(self, root: str, base: str) -> ConfinedFiles:
        """Return the files below `root` that layers may read."""
        return ConfinedFiles(root, base)

    def why_private(self, file: str) -> str:
        """Say why Git does not hold this file as plain text, or return nothing if it does."""
        return ""

    def package_file(self, file: str, *, as_flux: bool) -> bytes | None:
        """Read a file of a kpt package. Return None if this build is to leave it out."""
        with open(file, "rb") as opened:
            return opened.read()

    def trust(self, directory: str) -> None:
        """Allow every file below a directory that the user has named."""

    def check_file(self, file: str) -> None:
        """Raise a `WithheldError` if this local file must not be read."""

    def check_bucket(self, spec: Map, subject: str) -> None:
        """Raise if the user's AWS credentials must not be sent to this Bucket's endpoint."""

    def check_remote(self, key: tuple[str, ...], subject: str, *, is_secret: bool) -> None:
        """Raise a `WithheldError` if this read of a cluster or a Flux source must not be made.

        `key` holds the read's kubeconfig context, its source, and what is selected from it.
        """
