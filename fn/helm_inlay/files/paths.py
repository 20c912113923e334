"""These functions work on paths in a repository or an artifact, without looking at the disk.

Such a path is normalised and starts at the root, which is written `.`.
"""

from __future__ import annotations

import posixpath

LOCK_FILE = "helm-inlay.lock.yaml"


def from_root(path: str) -> str:
    """Normalise a path as Flux does: it is joined to the root, which no `..` can leave."""
    return posixpath.normpath(f"/{path}").lstrip("/") or "."


def join(directory: str, name: str) -> str:
    """The result starts with `..` if `name` leads above the root."""
    return posixpath.normpath(f"{directory}/{name}")


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def is_within(path: str, directory: str) -> bool:
    """Whether the path is the directory itself or lies below it."""
    return directory in (".", path) or path.startswith(f"{directory}/")


def is_below(path: str, directory: str) -> bool:
    return path != directory and is_within(path, directory)


def overlap(one: str, other: str) -> bool:
    """Whether the paths are the same, or one lies below the other."""
    return is_within(one, other) or is_within(other, one)


def reaches(pattern: str, place: str) -> bool:
    """Whether a path or a glob can name `place` or something below it."""
    from fnmatch import fnmatchcase

    wanted, names = pattern.split("/"), [] if place == "." else place.split("/")
    for part, name in zip(wanted, names, strict=False):
        if part == "**":
            return True
        if part != name and not fnmatchcase(name, part):
            return False
    return len(wanted) >= len(names)
