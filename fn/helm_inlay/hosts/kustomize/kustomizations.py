"""Read kustomization files, for what kustomize does not tell a function."""

from __future__ import annotations

import os
from collections.abc import Iterator

from helm_inlay.model.data import Data, Map, get
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.files import read_text
from helm_inlay.yamlio.load import load_one

NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


def has_kustomization(directory: str) -> bool:
    return any(os.path.isfile(os.path.join(directory, name)) for name in NAMES)


def kustomization_of(directory: str) -> Map:
    for name in NAMES:
        try:
            listing = load_one(read_text(os.path.join(directory, name), name), name)
        except InlayError:
            continue
        return listing if isinstance(listing, dict) else {}
    return {}


def entries(listing: Map, field: str) -> list[Data]:
    value = listing.get(field)
    return value if isinstance(value, list) else []


def recent_patch_targets(directory: str, listing: Map) -> Iterator[Map]:
    """The targets of the patches that kustomize has applied since it last ran a transformer."""
    for patch in entries(listing, "patches") + entries(listing, "patchesJson6902"):
        if isinstance(target := get(patch, ("target",)), dict):
            yield target
    for entry in entries(listing, "resources") + entries(listing, "bases"):
        path = os.path.join(directory, str(entry))
        if os.path.isdir(path) and not (below := kustomization_of(path)).get("transformers"):
            yield from recent_patch_targets(path, below)
