"""This module finds and reads the files that layers name. No path may leave the root."""

from __future__ import annotations

import os
import stat

from helm_inlay.files.root import enters_git, name_in_root
from helm_inlay.model import limits
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.model.location import Location

GLOB_CHARS = frozenset("*?[")
# The files that Git stores in place of the real content start with these bytes.
GIT_CRYPT = b"\0GITCRYPT\0"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid "


class OutsideRootError(InlayError):
    """A path leads outside the root."""


class ConfinedFiles:
    """These are the files below `root`, which no path, glob or link may leave.

    A path starts at `base`, or at `root` if it begins with a slash. `boundary` is what an error
    calls the root.
    """

    def __init__(self, root: str, base: str, boundary: str = "") -> None:
        self.root = os.path.realpath(root)
        self.base = os.path.realpath(base)
        self._inside = os.path.join(self.root, "")
        self._boundary = boundary or (
            "the root, which is the Git work tree or else the package; "
            "move the file, or set HELM_INLAY_ROOT to a directory that holds it"
        )
        self._real_folders = {"": ""}

    def match(self, pattern: str) -> list[str]:
        """The files that a path or glob names, in lexical order, as paths from the root."""
        if "\0" in pattern:
            raise InlayError("a path cannot hold a NUL character")
        if "://" in pattern:
            raise InlayError(
                "`file` takes a path, not a URL", remedy="for another repository add sourceRef"
            )
        if "\\" in pattern and not os.path.lexists(self._join(pattern)):
            raise InlayError(f"write {pattern} with / between its folders")
        path = self._join(pattern)
        if "," in pattern.partition("{")[2].rpartition("}")[0] and not os.path.lexists(path):
            raise InlayError(
                "a glob has no {a,b} choices", remedy=f"write {pattern} as a layer for each"
            )
        if GLOB_CHARS.isdisjoint(pattern) or os.path.lexists(path):
            return [self._confine(path, pattern)]
        import glob

        # Check the glob's own folder first, so that nothing outside the root is even listed.
        fixed = pattern[: min(pattern.find(char) for char in GLOB_CHARS if char in pattern)]
        self._confine(os.path.join(os.path.dirname(self._join(fixed)), "."), pattern)
        start = self.root if pattern.startswith("/") else self.base
        relative = pattern.lstrip("/")
        self._confine(os.path.normpath(path), pattern)
        found = sorted(glob.glob(relative, root_dir=start, recursive=True))
        paths = [os.path.join(start, name) for name in found]
        try:
            names = dict.fromkeys(self._confine(p, pattern) for p in paths if not os.path.isdir(p))
        except OutsideRootError as error:  # The glob is inside, but one of its files is not.
            raise InlayError(error.reason, public=True) from None
        self._require_readable(relative, start)
        if not names:
            raise AbsentError(
                f"no file matches {pattern}", remedy="fix the path", offer_optional=True
            )
        return list(names)

    def has(self, name: str) -> bool:
        try:
            os.lstat(self._inside + name)
        except OSError as error:  # A file that we may not look at may still be there.
            return not isinstance(error, FileNotFoundError | NotADirectoryError)
        return True

    def read(self, name: str) -> str:
        return read_text(self._inside + name, name)

    def is_secret(self, name: str) -> bool:
        """Whether the file is a secret whatever it holds."""
        return False

    def _require_readable(self, pattern: str, start: str) -> None:
        """Raise for a directory that may not be listed, which `glob` would silently skip."""
        import glob

        parts = pattern.split("/")
        for depth in range(1, len(parts) + (parts[-1] == "**")):
            for name in glob.glob("/".join([*parts[:depth], ""]), root_dir=start, recursive=True):
                if not os.access(folder := os.path.join(start, name), os.R_OK | os.X_OK):
                    where = os.path.relpath(folder, self.root)
                    raise InlayError("cannot list it: Permission denied", where, public=True)

    def _join(self, pattern: str) -> str:
        return (
            self._inside + pattern.lstrip("/") if pattern[:1] == "/" else f"{self.base}/{pattern}"
        )

    def _real(self, path: str) -> str:
        """Do as `os.path.realpath` does, but look at each folder only once."""
        folder, _, last = path.rpartition("/")
        if folder not in self._real_folders:
            self._real_folders[folder] = self._real(folder).rstrip("/")
        real = f"{self._real_folders[folder]}/{last}"
        return os.path.realpath(real) if last in ("", ".", "..") or os.path.islink(real) else real

    def _confine(self, path: str, pattern: str) -> str:
        """Return the path from the root, after following links. It must be one that may be read."""
        name = name_in_root(self._real(path), self.root)
        if name is None:
            raise OutsideRootError(f"{pattern} leads outside {self._boundary}", public=True)
        if enters_git(name):
            raise InlayError(f"{pattern} leads into .git, which is never read", public=True)
        return name


def read_text(path: str, name: str) -> str:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            hint = f"for its files write {name}/*.yaml" if stat.S_ISDIR(status.st_mode) else ""
            raise InlayError("this is not a regular file", name, remedy=hint, public=True)
        with open(path, "rb") as file:
            return text_of(file.read(min(status.st_size, limits.FILE_BYTES) + 1), name)
    except (FileNotFoundError, NotADirectoryError):
        raise AbsentError(
            f"there is no file {name}", remedy="fix the path", offer_optional=True
        ) from None
    except OSError as error:
        raise InlayError(f"cannot read it: {error.strerror}", name, public=True) from None


def text_of(content: bytes, name: str) -> str:
    """Decode a whole file, which must not be too large."""
    if len(content) > limits.FILE_BYTES:
        limit = limits.FILE_BYTES // limits.MIB
        raise InlayError(
            f"the file is larger than {limit} MiB", name, remedy="split it", public=True
        )
    return decode(real_content(content, name), name)


def real_content(content: bytes, name: str) -> bytes:
    """Return the content, unless it is only what git-crypt or Git LFS stores in its place."""
    if content.startswith(GIT_CRYPT):
        raise InlayError(
            "git-crypt has encrypted this file", name, remedy="run `git-crypt unlock`", public=True
        )
    if content.startswith(LFS_POINTER):
        raise InlayError(
            "this is only a Git LFS pointer", name, remedy="run `git lfs pull`", public=True
        )
    return content


def decode(content: bytes | bytearray, name: str) -> str:
    try:
        return content.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InlayError(
            "this is not UTF-8 text", Location(name, line), remedy="save it as UTF-8", public=True
        ) from None
