"""Find the manifests of a directory without a kustomization, as Flux does."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from helm_inlay.fleet.output_tree import INDEX
from helm_inlay.hosts.kustomize.kustomizations import has_kustomization
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.files import read_text
from helm_inlay.yamlio.load import Reader

if TYPE_CHECKING:
    from pathspec.pattern import Pattern

_IGNORE_FILE = ".sourceignore"
_NEVER_SERVED = (".git", ".github", ".circleci")


def scan(directory: Path, root: Path) -> list[Path]:
    """Files, and directories with a kustomization."""
    ignores = Ignores(root)
    return [
        path
        for path in _candidates(directory)
        if not ignores.hide(path) and (path.is_dir() or _holds_objects(path))
    ]


def _candidates(directory: Path) -> Iterator[Path]:
    for path in sorted(directory.iterdir()):
        if path.is_file():
            if path.suffix in (".yaml", ".yml"):
                yield path
        elif path.is_symlink() or path.name in _NEVER_SERVED or (path / INDEX).exists():
            continue
        elif has_kustomization(str(path)):
            yield path
        elif path.is_dir():
            yield from _candidates(path)


def _holds_objects(path: Path) -> bool:
    name = os.path.relpath(path)
    try:
        documents = Reader(read_text(str(path), name), name).documents()
        return any(isinstance(document, dict) and "kind" in document for document in documents)
    except InlayError as error:
        hint = f"if it is no manifest, list it in {_IGNORE_FILE}"
        raise InlayError(error.message, error.where, remedy=hint) from None


class Ignores:
    """Unlike in Git, the last pattern that matches wins even below an ignored directory."""

    def __init__(self, root: Path, last: str = "") -> None:
        """`last` is the `ignore` of a GitRepository."""
        self.root = root
        self.last = _compile(last)
        self._by_folder: dict[Path, list[Pattern]] = {}

    def hide(self, path: Path) -> bool:
        """A directory is hidden if its kustomization is."""
        file = path / "kustomization.yaml" if path.is_dir() else path
        folders = [folder for folder in file.parents if folder.is_relative_to(self.root)]
        for folder, patterns in [(self.root, self.last), *((f, self._in(f)) for f in folders)]:
            for pattern in reversed(patterns):
                name = file.relative_to(folder)
                if any(pattern.match_file(n.as_posix()) for n in (name, *name.parents[:-1])):
                    return bool(pattern.include)
        return False

    def _in(self, folder: Path) -> list[Pattern]:
        if folder not in self._by_folder:
            file = folder / _IGNORE_FILE
            text = read_text(str(file), str(file)) if file.is_file() else ""
            self._by_folder[folder] = _compile(text)
        return self._by_folder[folder]


def _compile(text: str) -> list[Pattern]:
    patterns: list[Pattern] = []
    for line in text.splitlines():
        from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

        try:
            patterns.append(GitIgnoreBasicPattern(line))
        except ValueError:  # in Flux, a malformed pattern matches nothing
            pass
    return patterns
