"""Files below a root, which no path, glob or link may leave."""

from __future__ import annotations

import os
import stat

from helm_inlay.model import limits
from helm_inlay.model.errors import AbsentError, InlayError

GLOB_CHARS = frozenset("*?[")


class Tree:
    """Paths start at `base`, or at `root` if they begin with a slash."""

    def __init__(self, root: str, base: str, boundary: str = "") -> None:
        self.root = os.path.realpath(root)
        self.base = os.path.realpath(base)
        self._inside = os.path.join(self.root, "")
        self._boundary = boundary or (
            "the root, which is the Git work tree or else the package; "
            "move the file, or set HELM_INLAY_ROOT to a directory that holds it"
        )
        self._folders = {"": ""}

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
            return [self._name(path, pattern)]
        import glob

        fixed = pattern[: min(pattern.find(char) for char in GLOB_CHARS if char in pattern)]
        self._name(os.path.join(os.path.dirname(self._join(fixed)), "."), pattern)
        start = self.root if pattern.startswith("/") else self.base
        relative = pattern.lstrip("/")
        self._name(os.path.normpath(path), pattern)
        found = sorted(glob.glob(relative, root_dir=start, recursive=True))
        paths = [os.path.join(start, name) for name in found]
        names = dict.fromkeys(self._name(p, pattern) for p in paths if not os.path.isdir(p))
        if not names:
            raise AbsentError(
                f"no file matches {pattern}", remedy="fix the path", offer_optional=True
            )
        return list(names)

    def has(self, name: str) -> bool:
        return os.path.lexists(self._inside + name)

    def read(self, name: str) -> str:
        return read_text(self._inside + name, name)

    def _join(self, pattern: str) -> str:
        return (
            self._inside + pattern.lstrip("/") if pattern[:1] == "/" else f"{self.base}/{pattern}"
        )

    def _real(self, path: str) -> str:
        """`os.path.realpath`, which looks at each folder only once."""
        folder, _, last = path.rpartition("/")
        if folder not in self._folders:
            self._folders[folder] = self._real(folder).rstrip("/")
        real = f"{self._folders[folder]}/{last}"
        return os.path.realpath(real) if last in ("", ".", "..") or os.path.islink(real) else real

    def _name(self, path: str, pattern: str) -> str:
        real = self._real(path)
        if not (real + "/").startswith(self._inside):
            raise InlayError(f"{pattern} leads outside {self._boundary}", public=True)
        name = real[len(self._inside) :]
        if "/.git/" in f"/{name.lower()}/":
            raise InlayError(f"{pattern} leads into .git, which is never read", public=True)
        return name


def read_text(path: str, name: str) -> str:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            hint = f"for its files write {name}/*.yaml" if stat.S_ISDIR(status.st_mode) else ""
            raise InlayError("this is not a regular file", name, remedy=hint, public=True)
        if status.st_size > limits.FILE_BYTES:
            limit = limits.FILE_BYTES // limits.MIB
            raise InlayError(
                f"the file is larger than {limit} MiB", name, remedy="split it", public=True
            )
        with open(path, "rb", buffering=0) as file:
            return decode(file.readall(), name)
    except (FileNotFoundError, NotADirectoryError):
        raise AbsentError(
            f"there is no file {name}", remedy="fix the path", offer_optional=True
        ) from None
    except OSError as error:
        raise InlayError(f"cannot read it: {error.strerror}", name, public=True) from None


def decode(content: bytes | bytearray, name: str) -> str:
    try:
        return content.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InlayError(
            "this is not UTF-8 text", f"{name}:{line}", remedy="save it as UTF-8", public=True
        ) from None
