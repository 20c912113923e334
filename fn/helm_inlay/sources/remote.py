"""Flux sources. Each kind is one module with a `resolve(spec)` that returns a `Revision`."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from helm_inlay.model import limits
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.files import Tree
from helm_inlay.sources.network import without_credentials

CACHE_VARIABLE = "HELM_INLAY_CACHE"
# Each kind's module, which is also the name of the extra that installs its client.
_MODULES = {"GitRepository": "git", "OCIRepository": "oci", "Bucket": "bucket"}


class Revision(NamedTuple):
    """`id` never stands for other content. `download` writes the files into an empty directory."""

    id: str
    download: Callable[[Path], None]


def address_of(manifest: Map) -> str:
    """What a source points at, for the lock. It changes when the source's `ref` does."""
    spec = _spec(manifest)
    place = [spec.get(field) for field in ("url", "endpoint", "bucketName", "prefix")]
    chosen = {**spec.get("ref", {}), **spec.get("layerSelector", {})}
    words = [
        manifest["kind"],
        *filter(None, place),
        *(f"{k}={v}" for k, v in sorted(chosen.items())),
    ]
    return without_credentials(" ".join(map(str, words)))


def fetch(manifest: Map, label: str) -> Tree:
    extra = _MODULES[manifest["kind"]]
    try:
        module = import_module(f"helm_inlay.sources.{extra}")
    except ImportError as error:
        raise InlayError(
            f"{label} needs the package {error.name}",
            remedy=f"install helm-inlay with its `{extra}` extra: pip install '.[{extra}]' in a "
            "clone",
        ) from None
    try:
        spec = _spec(manifest)
        if "${" in address_of(manifest):
            raise InlayError(
                "its address has a ${VAR}, which only Flux fills in",
                remedy="write it out, or set `live: true`",
            )
        folder = _cached(module.resolve(spec))
    except InlayError as error:
        reason = without_credentials(": ".join(filter(None, (error.where, error.reason))))
        raise InlayError(f"cannot fetch {label}: {reason}", remedy=error.remedy) from None
    except OSError as error:
        raise InlayError(f"cannot fetch {label}: {without_credentials(str(error))}") from None
    return Tree(str(folder), str(folder), boundary=label)


def text_field(spec: Map, name: str, *, required: bool = False) -> str:
    value = spec.get(name)
    if not isinstance(value, str | None) or (required and not value):
        raise InlayError(f"its `{name}` must be a string")
    return value or ""


class Unpacker:
    """Writes a source's files below one directory, and nowhere else."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.size = 0

    def write(self, name: str, size: int, content: IO[bytes]) -> None:
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts:
            raise InlayError(f"it holds the path {name!r}, which leads outside it")
        self.size += size
        if self.size > limits.SOURCE_BYTES:
            raise InlayError(f"it is larger than {limits.SOURCE_BYTES // limits.MIB} MiB")
        target = self.folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as file:
            shutil.copyfileobj(content, file)


def _spec(manifest: Map) -> Map:
    spec = manifest.get("spec")
    if not isinstance(spec, dict) or not all(
        isinstance(spec.get(f) or {}, dict) for f in ("ref", "layerSelector")
    ):
        raise InlayError(f"the {manifest['kind']} needs a spec, and its `ref` must be a map")
    return {name: value for name, value in spec.items() if value is not None}


def _cached(revision: Revision) -> Path:
    """A finished download is renamed into place, so parallel builds see all of it or none."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "helm-inlay")
    home = Path(os.environ.get(CACHE_VARIABLE) or default)
    folder = home / hashlib.sha256(revision.id.encode()).hexdigest()[:32]
    if folder.is_dir():
        return folder
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=home, prefix="partial-")
    except OSError:  # a read-only home, as in a container
        folder = Path(_for_this_run().name, folder.name)
        scratch = tempfile.TemporaryDirectory(dir=folder.parent)
    with scratch:
        files = Path(scratch.name, "files")
        files.mkdir()
        revision.download(files)
        try:
            files.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
    return folder


@cache
def _for_this_run() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="helm-inlay-")
