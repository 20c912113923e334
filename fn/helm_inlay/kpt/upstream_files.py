"""This module reads a package's upstream from the Git repositories that kpt keeps as its cache.

`kpt pkg update` fetches both the commit that it leaves and the one that it goes to. So the render
that follows can read both, and needs no network.
"""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from helm_inlay.files.git import git_in, output_of
from helm_inlay.krm.item import Item
from helm_inlay.model.errors import InlayError
from helm_inlay.yamlio.load import Reader


@dataclass
class UpstreamFiles:
    """These are a package's YAML files at one commit. `blobs` has the Git ID of each, by path."""

    repository: str
    blobs: dict[str, str]

    def read(self, path: str) -> bytes:
        return output_of(git_in(self.repository, "cat-file", "blob", self.blobs[path]))

    def objects(self, path: str) -> list[Item]:
        """Return the Kubernetes objects in a file. A values file has none."""
        try:
            found = list(Reader(self.read(path).decode(), path).documents())
        except (InlayError, UnicodeDecodeError):
            return []  # kpt cannot read it either, so it is one of those in `.krmignore`.
        return [Item(d) for d in found if isinstance(d, dict) and "apiVersion" in d and "kind" in d]

    def blob_of(self, file: str) -> str:
        """Return the Git ID that a file on disk would have, or "" if there is no such file."""
        if not os.path.isfile(file):
            return ""
        done = git_in(self.repository, "hash-object", "--stdin", stdin=Path(file).read_bytes())
        return output_of(done).decode().strip()

    def was_fetched(self, blob: str) -> bool:
        """Say whether kpt has fetched this content with any commit of the upstream."""
        return bool(blob) and not git_in(self.repository, "cat-file", "-e", blob).returncode


def cached_files(commit: str, directory: str) -> UpstreamFiles | None:
    """Return the files of the upstream's `directory`, or None if kpt's cache lacks the commit."""
    cache = os.environ.get("KPT_CACHE_DIR") or os.path.expanduser("~/.kpt/repos")
    if not commit.isalnum():
        return None
    for repository in sorted(str(path.parent) for path in Path(cache).glob("*/.git")):
        done = git_in(repository, "ls-tree", "-rz", f"{commit}:{directory.strip('/')}")
        if not done.returncode:
            rows = (os.fsdecode(row).partition("\t") for row in done.stdout.split(b"\0"))
            blobs = {
                path: about.split()[2]
                for about, _, path in rows
                # kpt fetches only regular files, whose modes start with 100.
                if path.endswith((".yaml", ".yml")) and about.startswith("100")
            }
            return UpstreamFiles(repository, blobs)
    return None
