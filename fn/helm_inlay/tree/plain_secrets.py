"""This finds what `build -o` must not write: whatever may be secret and is not in Git in the clear.

A patch, a replacement or a layer can carry a file's content into any object. So a file that Git
ignores or encrypts counts as soon as the build reads it.
"""

from __future__ import annotations

import os
from collections.abc import Iterator

from helm_inlay.files.paths import LOCK_FILE, join
from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
from helm_inlay.fleet.paths.host_choice import KptBuilt
from helm_inlay.kpt.file_names import SECRET_ENDING
from helm_inlay.kustomize.origins.tree_origins import TreeOrigins
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.source import is_all_sops

Found = Iterator[tuple[str, str]]  # Each pair says what is found, and where it comes from.


def plain_secrets(kustomization: FluxKustomization) -> Iterator[InlayError]:
    for subject, where in (
        *_of_layers(kustomization),
        *_of_inputs(kustomization),
        *_of_others(kustomization),
    ):
        error = InlayError(
            f"{subject} would be written to disk in the clear",
            where,
            remedy=(
                "refer to a Secret of the cluster, encrypt it with SOPS, commit it if it is no "
                "secret, or pass --plain-secrets"
            ),
        )
        yield from kustomization.in_context(error)


def _of_layers(kustomization: FluxKustomization) -> Found:
    """Find the layers that put something secret into a release in the clear."""
    built = kustomization.built()
    for one in filter(
        None, (built.before, built) if kustomization.path_build.needs_function else ()
    ):
        for each in one.run_once().releases:
            item = each.release.item
            results = each.builder.results if each.builder else []
            for source in sorted({entry.layer.exposes for entry in results if entry.layer}):
                if source:
                    yield (
                        f"what release {item.id} takes from {source}",
                        one.origins().locate(item, ()),
                    )


def _of_inputs(kustomization: FluxKustomization) -> Found:
    """Find the files that the build reads, and that Git ignores or encrypts."""
    path_build = kustomization.path_build
    if path_build.fields is not None:  # For a cluster, the build gets only what Git stores.
        return
    files, why_private = path_build.files, path_build.builds.options.reads.why_private
    inputs = {path: files.read(path) for path in path_build.tree.top.all_paths}
    built = kustomization.built().before or kustomization.built()
    if isinstance(built, KptBuilt):
        given = built.package.inputs
        inputs.update({join(path_build.directory, path): text for path, text in given.items()})
    for path, content in sorted(inputs.items()):
        # A lock holds no secret, and an emitted Secret is judged by the layer that makes it anew.
        if path.endswith((LOCK_FILE, SECRET_ENDING)) and path_build.is_kpt:
            continue
        why = why_private(os.path.join(files.on_disk(), files.origin(path)))
        if why and not is_all_sops(content.decode(errors="replace")):
            yield f"{why}, so it may be secret, and what comes from it", files.origin(path)


def _of_others(kustomization: FluxKustomization) -> Found:
    """Find Secrets that no file gives: ksops may have decrypted one, or a base may be private."""
    tree = kustomization.path_build.tree
    for item in kustomization.built().items if tree.foreign or tree.remote else ():
        if (
            item.kind == "Secret"
            and not item.is_encrypted
            and not TreeOrigins(tree, {}).is_written(item)
        ):
            yield f"{item.label}, which another function or a remote base gives,", ""
