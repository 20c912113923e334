"""Find the manifests of a directory without a kustomization, as Flux does."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from helm_inlay.cli.output_tree import INDEX
from helm_inlay.errors import InlayError
from helm_inlay.sources.files import read_text
from helm_inlay.sources.kustomizations import has_kustomization
from helm_inlay.yamlio.load import Reader

_IGNORE_FILE = ".sourceignore"
_NEVER_SERVED = (".git", ".github", ".circleci")


def scan(directory: Path, root: Path, ignore: str = "") -> list[Path]:
    """Files, and directories with a kustomization. `ignore` is that field of a GitRepository."""
    ignores = _Ignores(root, ignore)
    found = []
    for path in _candidates(directory):
        if path.is_dir():
            if not ignores.hide(path / "kustomization.yaml"):
                found.append(path)
        elif not ignores.hide(path) and _holds_objects(path):
            found.append(path)
    return found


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
        raise InlayError(f"{error.problem} ({hint})", error.where) from None


class _Ignores:
    """Unlike in Git, the last pattern that matches wins even below an ignored directory."""

    def __init__(self, root: Path, last: str) -> None:
        self.root = root
        self.last = last
        self._texts: dict[Path, str] = {}

    def hide(self, file: Path) -> bool:
        folders = [folder for folder in file.parents if folder.is_relative_to(self.root)]
        lists = [(self.root, self.last), *((folder, self._text(folder)) for folder in folders)]
        for folder, text in lists:
            for line in reversed(text.splitlines()):
                if (hidden := _verdict(line, file.relative_to(folder))) is not None:
                    return hidden
        return False

    def _text(self, folder: Path) -> str:
        if folder not in self._texts:
            file = folder / _IGNORE_FILE
            self._texts[folder] = read_text(str(file), str(file)) if file.is_file() else ""
        return self._texts[folder]


def _verdict(line: str, file: Path) -> bool | None:
    from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

    try:
        pattern = GitIgnoreBasicPattern(line)
    except ValueError:  # in Flux, a malformed pattern matches nothing
        return None
    matches = any(pattern.match_file(path.as_posix()) for path in (file, *file.parents[:-1]))
    return pattern.include if matches else None
