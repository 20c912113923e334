"""Write the kustomization that holds the user's and ends with the closing run."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from helm_inlay.engine.host import FUNCTION
from helm_inlay.hosts.kustomize.kustomizations import (
    NAMES,
    entries,
    has_kustomization,
    kustomization_of,
)
from helm_inlay.hosts.kustomize.scan import scan
from helm_inlay.hosts.session import MIRROR
from helm_inlay.model.data import Map, get, to_json
from helm_inlay.model.spec import API_VERSION

_CLOSING_SPEC = {
    "apiVersion": API_VERSION,
    "kind": "HelmValues",
    "metadata": {"name": "closing-run", "annotations": {FUNCTION: "exec: {path: helm-inlay}"}},
}


def write_wrapper(folder: Path, directory: Path, root: Path, fields: Map) -> None:
    """`fields` are what a Flux Kustomization adds to the directory's kustomization."""
    listing = kustomization_of(str(directory))
    resources = [directory]
    if not has_kustomization(str(directory)):
        resources = scan(directory, root)
        listing = {"resources": [os.path.relpath(path, directory) for path in resources]}
    # Functions run last in a kustomization, so what they make needs these one level further out.
    outer = {
        name: fields[name]
        for name in ("patches", "namespace", *(["images"] if "patches" in fields else []))
        if name in fields and listing.get("transformers")
    }
    inner = {name: value for name, value in fields.items() if name not in outer}
    if inner and listing:  # kustomize explains a kustomization that cannot be read
        resources = [_mirror(directory, root, folder / MIRROR, _extended(listing, inner))]
    wrapper = {
        **outer,
        "resources": [os.path.relpath(path, folder) for path in resources],
        "transformers": ["closing.yaml"],
        "sortOptions": listing.get("sortOptions"),
    }
    (folder / NAMES[0]).write_text(to_json(wrapper), encoding="utf-8")
    (folder / "closing.yaml").write_text(to_json(_CLOSING_SPEC), encoding="utf-8")


def _extended(listing: Map, fields: Map) -> Map:
    """The kustomization as Flux edits it. A wrapper would apply the fields in another order."""
    edited = {**listing, **fields}
    for name in fields.keys() & {"patches", "components"}:
        edited[name] = entries(listing, name) + fields[name]
    if "images" in fields:
        images = entries(listing, "images") + fields["images"]
        edited["images"] = list({str(get(image, ("name",))): image for image in images}.values())
    return edited


def _mirror(directory: Path, root: Path, top: Path, listing: Map) -> Path:
    """A copy of the directory with another kustomization, amid links to the rest of the root.

    Its own files are copied, because a container that mounts it cannot follow links.
    """
    place = directory.relative_to(root)
    shutil.copytree(directory, top / place, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    for parent in place.parents:
        for path in (root / parent).iterdir():
            if not (top / parent / path.name).exists():
                (top / parent / path.name).symlink_to(path)
    (top / place).chmod(0o755)
    for name in NAMES:
        (top / place / name).unlink(missing_ok=True)
    (top / place / NAMES[0]).write_text(to_json(listing), encoding="utf-8")
    return top / place
