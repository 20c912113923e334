"""Write rendered manifests as a tree for Flux. Only files with our first line are replaced."""

from __future__ import annotations

from pathlib import Path

from helm_inlay.model.errors import InlayError, RunError
from helm_inlay.sources.atomic import write_atomically

_MARK = "# Rendered by helm-inlay build. Do not edit: the next build replaces this file.\n"
_MANIFESTS = "manifests.yaml"
# With a kustomization, Flux does not also apply the paths that are nested below this one.
_KUSTOMIZATION = (
    "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [{}]\n"
)
INDEX = ".helm-inlay-output"


def write_tree(output: Path, tree: dict[str, str], sources: list[Path]) -> None:
    files = {}
    for place, manifests in tree.items():
        if manifests:
            files[Path(place, _MANIFESTS)] = _MARK + manifests
        files[Path(place, "kustomization.yaml")] = _MARK + _KUSTOMIZATION.format(
            _MANIFESTS if manifests else ""
        )
    files[Path(INDEX)] = _MARK + "".join(f"{name.as_posix()}\n" for name in sorted(files))
    _check(output, list(files), sources)
    index = output / INDEX
    stale = (
        set(map(Path, index.read_text(encoding="utf-8").splitlines()[1:])) - set(files)
        if index.exists()
        else set()
    )
    for name, text in files.items():
        write_atomically(output / name, text)
    for name in sorted(stale):
        if _is_inside(output, name) and _is_ours(output / name):
            (output / name).unlink()
            for parent in name.parents[:-1]:
                if not any((output / parent).iterdir()):
                    (output / parent).rmdir()


def _check(output: Path, names: list[Path], sources: list[Path]) -> None:
    """Find everything that would stop the writing, before any of it is done."""
    errors = []
    for name in names:
        path = output / name
        if not _is_inside(output, name):
            errors.append(
                InlayError(
                    "a link leads out of the output directory", str(path), remedy="remove it"
                )
            )
        elif path.parent.resolve() in map(Path.resolve, sources):
            errors.append(
                InlayError(
                    "the output would land in its own source",
                    str(path.parent),
                    remedy="choose another -o",
                )
            )
        elif (path.exists() and not _is_ours(path)) or any(
            parent.is_file() for parent in path.parents
        ):
            errors.append(
                InlayError(
                    "a file that helm-inlay did not write is in the way",
                    str(path),
                    remedy="move it, or choose another -o",
                )
            )
    if errors:
        raise RunError(errors)


def _is_inside(output: Path, name: Path) -> bool:
    return (output / name).resolve().is_relative_to(output.resolve())


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.readline() == _MARK
