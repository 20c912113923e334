"""Secrets that a build holds in the clear, although no file that Git would commit does."""

from __future__ import annotations

import os
from collections.abc import Iterator

from helm_inlay.fleet.applied import Applied
from helm_inlay.hosts.kustomize import steps as kinds
from helm_inlay.hosts.kustomize.origins import TreeOrigins
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.source import has_ciphertext


def plain_secrets(applied: Applied) -> Iterator[InlayError]:
    for subject, where in _found(applied):
        error = InlayError(
            f"{subject} would be written to disk in the clear",
            where,
            remedy=(
                "refer to a Secret of the cluster, encrypt it with SOPS, or pass --plain-secrets"
            ),
        )
        yield from applied.in_context(error)


def _found(applied: Applied) -> Iterator[tuple[str, str]]:
    recipe, built = applied.recipe, applied.built()
    for each in built.outcome.releases if recipe.needs_function else ():
        for layer in each.builder.provenances if each.builder else ():
            if layer.exposes:
                where = applied.origins.locate(each.release.item, ())
                yield f"what release {each.release.item.id} emits from {layer.exposes}", where
    tree, secrets = recipe.tree, [item for item in built.items if item.kind == "Secret"]
    if recipe.fields is None:  # for a cluster, Git's files are all that kustomize sees
        made = [s.data for s in tree.steps_of(kinds.GENERATOR) if s.data["kind"] == "Secret"]
        files = {file for data in made for file in (*data["files"].values(), *data["envs"])}
        files.update(
            p
            for p in tree.top.all_paths
            if tree.places.of(p, "Secret")
            or (p not in tree.resources and "ecretGenerator" in tree.inputs.text(p))
        )
        for path in sorted(filter(None, files)):
            is_private = recipe.builds.options.reads.is_private(
                os.path.join(tree.files.on_disk(), tree.name(path))
            )
            if is_private and not has_ciphertext(tree.inputs.text(path)):
                yield "a Secret from this file, which Git ignores,", tree.name(path)
    origins = applied.origins if secrets and (tree.foreign or tree.remote) else None
    for item in secrets if isinstance(origins, TreeOrigins) else ():
        if (
            isinstance(origins, TreeOrigins)
            and not item.is_encrypted
            and not origins.is_written(item)
        ):
            yield f"{item.label}, which another function or a remote base gives,", ""
