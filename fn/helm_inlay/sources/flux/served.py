"""From a source's files to those that Flux serves of them."""

from __future__ import annotations

import os
import posixpath
from pathlib import Path

from helm_inlay.files.paths import from_root
from helm_inlay.files.sourceignore import IGNORE_FILE, Ignores
from helm_inlay.model.data import Map, get, to_json
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.flux.download_cache import Revision, files_below
from helm_inlay.sources.flux.source_spec import list_field, text_field

_SHAPING = ("ignore", "sparseCheckout", "recurseSubmodules", "include", "layerSelector")
_RULES_VERSION = 2  # in the cache's key, so that files chosen by other rules are not used


def shape_of(spec: Map) -> str:
    """The fields that decide which of a revision's files are served."""
    return to_json([spec.get(field) for field in _SHAPING])


def served(revision: Revision, kind: str, spec: Map, *, keep_links: bool = False) -> Revision:
    """Its notes gain the `ignoreFiles`, and where each of the `links` leads."""
    if get(spec, ("layerSelector", "operation")) == "copy":  # the layer is passed on whole
        return revision
    ignore = text_field(spec, "ignore")

    def download(folder: Path) -> Map:
        notes = revision.download(folder)
        names = files_below(folder)
        links = {
            name: os.path.relpath(os.path.realpath(folder / name), os.path.realpath(folder))
            for name in names
            if (folder / name).is_symlink()
        }
        ignore_files = notes.get("ignoreFiles") or {
            posixpath.dirname(name) or ".": (folder / name).read_bytes().decode(errors="replace")
            for name in names
            if posixpath.basename(name) == IGNORE_FILE
            and (name not in links or (links[name] in names and links[name] not in links))
            and is_checked_out(name, spec)
        }
        ignores = Ignores(kind, ignore_files, ignore)
        for name in names:
            is_dropped = name in links and not keep_links
            if is_dropped or ignores.hides(name) or not is_checked_out(name, spec):
                (folder / name).unlink()
        return {**notes, "ignoreFiles": ignore_files, "links": links}

    shape = to_json([_RULES_VERSION, ignore, spec.get("sparseCheckout"), keep_links])
    return Revision(f"{revision.id} {shape}", download)


def is_checked_out(name: str, spec: Map) -> bool:
    """Flux's Git library compares the start of a path, and not its whole names."""
    starts = tuple(path.removeprefix("./") for path in list_field(spec, "sparseCheckout", str))
    return not starts or name.startswith(starts)


def included(spec: Map) -> dict[str, str]:
    """The GitRepository that `include` copies to each path."""
    places = {}
    for entry in list_field(spec, "include", dict):
        if not isinstance(name := get(entry, ("repository", "name")), str):
            raise InlayError("each entry of its `include` needs a `repository.name`")
        places[from_root(text_field(entry, "toPath") or name)] = name
    return places


def include_error(path: str, repository: str) -> InlayError:
    return InlayError(
        f"{'its root' if path == '.' else path} comes from the GitRepository {repository}, and "
        "`include` is not followed",
        remedy="name that source instead",
    )
