"""This module removes from a download the files that Flux would not serve."""

from __future__ import annotations

import os
from pathlib import Path

from helm_inlay.files.serving import ServingSettings, includes_of
from helm_inlay.files.sourceignore import Ignores
from helm_inlay.model.data import Map, get, to_json
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.flux.download_cache import Revision, files_below

_SERVING_FIELDS = ("ignore", "sparseCheckout", "recurseSubmodules", "include", "layerSelector")
# This is part of the cache's key, so that files which older rules chose are not used.
_RULES_VERSION = 2


def shape_of(spec: Map) -> str:
    """Return, as one text, the fields that decide which of a revision's files are served."""
    return to_json([spec.get(field) for field in _SERVING_FIELDS])


def served(revision: Revision, kind: str, spec: Map, *, keep_links: bool = False) -> Revision:
    """Return a revision whose download holds only the files that Flux serves.

    Its notes gain `ignoreFiles`, the text of each `.sourceignore`, and `links`, where each leads.
    """
    if get(spec, ("layerSelector", "operation")) == "copy":  # Flux passes the layer on whole.
        return revision
    settings = ServingSettings.of(kind, spec)

    def download(folder: Path) -> Map:
        notes = revision.download(folder)
        names = files_below(folder)
        links = {
            name: os.path.relpath(os.path.realpath(folder / name), os.path.realpath(folder))
            for name in names
            if (folder / name).is_symlink()
        }

        def read(name: str) -> bytes:
            path = folder / name
            return os.fsencode(os.readlink(path)) if name in links else path.read_bytes()

        files = set(names).difference(links)
        ignore_files = notes.get("ignoreFiles") or settings.read_ignore_files(files, links, read)
        ignores = Ignores(kind, ignore_files, settings.ignore)
        for name in names:
            is_dropped = name in links and not keep_links
            if is_dropped or ignores.hides(name) or not settings.selects(name):
                (folder / name).unlink()
        return {**notes, "ignoreFiles": ignore_files, "links": links}

    shape = to_json([_RULES_VERSION, settings.ignore, spec.get("sparseCheckout"), keep_links])
    return Revision(f"{revision.id} {shape}", download)


def included(spec: Map) -> dict[str, str]:
    """Return the name of the GitRepository that `include` copies to each path."""
    includes = includes_of(spec)
    if not all(include.repository for include in includes):
        raise InlayError("each entry of its `include` needs a `repository.name`")
    return dict(includes)


def include_error(path: str, repository: str) -> InlayError:
    return InlayError(
        f"{'its root' if path == '.' else path} comes from the GitRepository {repository}, and "
        "`include` is not followed",
        remedy="name that source instead",
    )
