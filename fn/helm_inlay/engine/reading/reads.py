"""What a run may read beyond the repository. The function, `build` and `lock` may read anything."""

from __future__ import annotations

from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError


class WithheldError(InlayError):
    """A read that the command does not make. A layer that needs it counts as unread."""

    def __init__(self, subject: str, why: str) -> None:
        super().__init__(
            f"{subject} is not read, because {why}",
            remedy="pass --allow-reads if you trust this checkout",
            public=True,
        )
        self.subject = subject


class Reads:
    fetches_bases = True  # a kustomization's remote bases
    starts_early = True  # live reads, before their layers ask for them

    def is_private(self, file: str) -> bool:
        """Whether Git would not commit this file on disk."""
        return False

    def trust(self, directory: str) -> None:
        """Let every file below it be read: it is a copy of a revision, or was asked for by name."""

    def check_file(self, file: str) -> None:
        """Raises a `WithheldError`, as `check_remote` does."""

    def check_bucket(self, spec: Map, subject: str) -> None:
        """Called before a Bucket's endpoint is sent the user's AWS credentials."""

    def check_remote(self, key: tuple[str, ...], subject: str, *, is_secret: bool) -> None:
        """`key` is the read's context, source and selection."""
