"""These are source-controller's rules for which of a source's files it serves.

`files/served.py` applies them to the user's own repository, and `sources/flux/served.py` to a
download. A file is served unless one of these leaves it out:

- It is a symbolic link, or lies behind one.
- It does not start with an entry of `sparseCheckout`, or with a Bucket's `prefix`.
- It is in a submodule, and the source does not set `recurseSubmodules`.
- An ignore pattern matches it (see `sourceignore.py`).

Flux also copies other repositories to the paths in `include`. We do not follow those.
"""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Collection, Container
from typing import NamedTuple

from helm_inlay.files.paths import folder_of, from_root, join
from helm_inlay.files.sourceignore import IGNORE_FILE
from helm_inlay.model.data import Map
from helm_inlay.model.typed_fields import field, items

_MOST_LINKS = 40  # Linux follows no more than this many for one path.


class Include(NamedTuple):
    """An entry of `include` copies the GitRepository `repository` to `to_path`."""

    to_path: str
    repository: str


class ServingSettings(NamedTuple):
    """The settings are the fields of a source's spec that decide which files it serves.

    Two sources of one repository serve the same files if their settings are equal.
    """

    kind: str
    ignore: str
    prefixes: tuple[str, ...]  # These come from `sparseCheckout`, or from a Bucket's `prefix`.
    submodules: bool
    includes: tuple[Include, ...]

    @classmethod
    def of(cls, kind: str, spec: Map | None) -> ServingSettings:
        """`spec` is None for a source that the repository does not define."""
        if spec is None:
            return cls(kind, "", (), True, ())
        ignore = field(spec, "ignore", str)
        if kind != "GitRepository":
            prefix = field(spec, "prefix", str) if kind == "Bucket" else ""
            return cls(kind, ignore, (prefix,) if prefix else (), True, ())
        sparse = tuple(path.removeprefix("./") for path in items(spec, "sparseCheckout", str))
        includes = includes_of(spec)
        return cls(kind, ignore, sparse, field(spec, "recurseSubmodules", bool), includes)

    def selects(self, path: str) -> bool:
        """Flux compares text and not whole names, so the prefix `app` also selects `apps/`."""
        return not self.prefixes or path.startswith(self.prefixes)

    def read_ignore_files(
        self, files: Collection[str], links: Collection[str], read: Callable[[str], bytes]
    ) -> dict[str, str]:
        """Return the text of each `.sourceignore` that Flux reads, by its directory.

        `read` gives a file's content, or a link's target. Flux serves no links, but it does follow
        a `.sourceignore` that is one.
        """
        if self.kind == "Bucket":  # Flux reads only the one at the top, whatever the prefix is.
            found = [IGNORE_FILE]
        else:
            named = (path for path in (*files, *links) if path.endswith(IGNORE_FILE))
            found = [p for p in named if posixpath.basename(p) == IGNORE_FILE and self.selects(p)]
        targets = {path: _follow_links(path, links, read) for path in sorted(found)}
        return {
            folder_of(path): read(target).decode(errors="surrogateescape")
            for path, target in targets.items()
            if target in files
        }


def includes_of(spec: Map) -> tuple[Include, ...]:
    includes = []
    for entry in items(spec, "include", dict):
        name = field(field(entry, "repository", dict), "name", str)
        includes.append(Include(from_root(field(entry, "toPath", str) or name), name))
    return tuple(includes)


def _follow_links(path: str, links: Container[str], read: Callable[[str], bytes]) -> str:
    """Return where the path leads. That is nowhere after a circle or an absolute link."""
    reached, names, followed = ".", path.split("/"), 0
    while names:
        reached = join(reached, names.pop(0))
        if reached in links:
            target = read(reached).decode(errors="surrogateescape")
            followed += 1
            if followed > _MOST_LINKS or target.startswith("/"):
                return ""
            reached, names = folder_of(reached), [*target.split("/"), *names]
    return reached
