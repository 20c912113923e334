"""This tells which files one `copy` of an ArtifactGenerator takes, and where it puts them.

| `from`       | `to`           | `a/b/c.yaml` arrives at                                    |
|--------------|----------------|------------------------------------------------------------|
| `a/b/c.yaml` | `x/`           | `x/c.yaml`                                                 |
| `a/b/c.yaml` | `x`            | `x`, or `x/c.yaml` if an earlier copy made `x` a directory |
| `a/b`        | `x` or `x/`    | `x/b/c.yaml`                                               |
| `a/**`       | `x` or `x/`    | `x/b/c.yaml`                                               |
| `a/*`        | `x` or `x/`    | `x/a/b/c.yaml`, as with every other glob                   |

Except with Extract, `**` matches one name, as `*` does. A directory that matches is copied whole.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Container
from itertools import takewhile

from helm_inlay.files import doublestar
from helm_inlay.files.go_glob import NEVER, name_regex
from helm_inlay.files.paths import is_within
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError
from helm_inlay.model.typed_fields import field, items

_GLOB_CHARS = frozenset("*?[]")


class Copy:
    """A copy takes the paths below `base` in a source to below `target` in the artifact."""

    def __init__(self, spec: Map) -> None:
        origin, to = field(spec, "from", str), field(spec, "to", str)
        if not re.match("@[^/]+/", origin) or not to.startswith("@artifact/"):
            raise InlayError("a copy goes from @ALIAS/PATH to @artifact/PATH")
        self.label = f"the copy from {origin}"
        self.alias, _, self.pattern = origin[1:].partition("/")
        self.strategy = field(spec, "strategy", str) or "Overwrite"
        if self.strategy not in ("Overwrite", "Merge", "Extract"):
            raise InlayError("`strategy` must be Overwrite, Merge or Extract")
        self.is_glob = _is_glob(self.pattern)
        self.to = _inside(to.removeprefix("@artifact/"))
        self._into = to.endswith("/")
        names = _inside(self.pattern).split("/")
        self.base = "/".join(takewhile(lambda name: not _is_glob(name), names)) or "."
        self._exclude = [
            (re.compile(doublestar.path_regex(pattern)), "/" not in pattern)
            for pattern in items(spec, "exclude", str)
        ]
        self._names = self._name_patterns() if self.is_glob else []
        self._is_file = False
        if self.strategy == "Extract" or self.pattern == f"{self.base}/**":
            self.target = self.to
        else:
            self.target = join(self.to, self.base if self.is_glob else names[-1])

    def take_as_file(self, directories: Container[str]) -> None:
        """Say that `from` is or may be a file, given the artifact's directories so far."""
        self._is_file = True
        if not self._into and self.to not in directories:
            self.target = self.to

    def route(self, path: str) -> str | None:
        """Return where a file or a directory of the source arrives, if any version copies it."""
        if self._is_file:
            return self.target if path == self.base and not self.excludes(path) else None
        if not is_within(path, self.base) or not self.leads_to(path):
            return None
        names = path.split("/")
        if self.is_glob and (len(names) < len(self._names) or path == "."):
            return None
        return None if all(self._verdicts(path)) else self.moved(path)

    def is_disputed(self, path: str) -> bool:
        """Whether only some versions of source-watcher exclude a path that has a route."""
        return not self._is_file and any(self._verdicts(path))

    def moved(self, path: str) -> str:
        return join(self.target, relative(path, self.base))

    def source_of(self, path: str) -> str | None:
        """Return the path in the source that would arrive at `path`."""
        if self.strategy == "Extract" or not is_within(path, self.target):
            return None
        source = join(self.base, relative(path, self.target))
        return source if self.route(source) == path and not self.is_disputed(source) else None

    def leads_to(self, path: str) -> bool:
        """Whether the glob fits, as far as both it and the path go."""
        return all(map(re.Pattern.fullmatch, self._names, path.split("/")))

    def merges(self, path: str) -> bool:
        """Files inside a directory that is copied overwrite, whatever the strategy."""
        named = self._is_file or path.count("/") + 1 == len(self._names)
        return self.strategy == "Merge" and named

    def excludes(self, path: str) -> bool:
        """Whether `exclude` matches the path as it is given, without a look at its parents."""
        name = f"{posixpath.basename(path)}/"
        return any(
            regex.fullmatch(f"{path}/") or (by_name and regex.fullmatch(name))
            for regex, by_name in self._exclude
        )

    def _verdicts(self, path: str) -> tuple[bool, bool]:
        """Whether a path or its parent is excluded: since source-watcher 2.2, and before that.

        Since 2.2, a pattern starts at the source's top or at `base`. Before, inside a directory
        that `from` names, it started at that directory.
        """
        if not self._exclude or path == self.base:
            return False, False
        names = path.split("/")
        depth = len(self._names) or (0 if self.base == "." else self.base.count("/") + 1)
        named = ["/".join(names[:depth])] if self.is_glob else []
        inner = ["/".join(names[: n + 1]) for n in range(depth, len(names))]
        now = [view for p in (*named, *inner) for view in (p, relative(p, self.base))]
        before = [*named, *(p.split("/", depth)[-1] for p in inner)]
        return any(map(self.excludes, now)), any(map(self.excludes, before))

    def _name_patterns(self) -> list[re.Pattern[str]]:
        names = self.pattern.split("/")
        if self.strategy == "Extract":
            return []
        if names[0] == "." and _is_glob(names[1]):  # Before a plain name, `./` matches nothing.
            del names[0]
        return [re.compile(name_regex(name) or NEVER) for name in names]


def join(folder: str, path: str) -> str:
    return path if folder == "." else folder if path == "." else f"{folder}/{path}"


def relative(path: str, folder: str) -> str:
    return path if folder == "." else path[len(folder) + 1 :] or "."


def _is_glob(text: str) -> bool:
    return not _GLOB_CHARS.isdisjoint(text)


def _inside(path: str) -> str:
    normal = posixpath.normpath(path)
    if normal.split("/")[0] in ("", ".."):
        raise InlayError(f"the path {path} of a copy leads outside its artifact")
    return normal
