"""The root is the directory that must hold every file which a build reads."""

from __future__ import annotations

import os

ROOT_VARIABLE = "HELM_INLAY_ROOT"


def root_of(directory: str) -> str:
    """The root that the user named, else the Git work tree, else the directory itself."""
    if named := os.environ.get(ROOT_VARIABLE):
        return os.path.realpath(named)
    return work_tree_of(directory) or os.path.realpath(directory)


def work_tree_of(directory: str) -> str:
    """The top of the Git work tree that holds the directory. It is empty outside Git."""
    folder = os.path.realpath(directory)
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return ""
        folder = os.path.dirname(folder)
    return folder


def name_in_root(real_path: str, root: str) -> str | None:
    """Return the path from the root, or None if it lies outside. Neither may go through a link."""
    inside = root.rstrip("/") + "/"
    return real_path[len(inside) :] if f"{real_path}/".startswith(inside) else None


def enters_git(name: str) -> bool:
    """Whether a path leads into `.git`, which may hold credentials and so is never read."""
    return "/.git/" in f"/{name.lower()}/"
