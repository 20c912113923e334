"""Secrets that a build holds in the clear, although no file that Git would commit does."""

from __future__ import annotations

import os
from collections.abc import Iterator

from helm_inlay.fleet.clusters.applied import Applied
from helm_inlay.hosts.kustomize import steps as kinds
from helm_inlay.hosts.kustomize.tree import Tree
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.source import has_ciphertext

Found = Iterator[tuple[str, str]]  # what each is, and where it comes from


def plain_secrets(applied: Applied) -> Iterator[InlayError]:
    if not any(item.kind == "Secret" for item in applied.built().manifests()):
        return
    for subject, where in (*_emitted(applied), *_ignored(applied), *_of_others(applied)):
        error = InlayError(
            f"{subject} would be written to disk in the clear",
            where,
            remedy=(
                "refer to a Secret of the cluster, encrypt it with SOPS, or pass --plain-secrets"
            ),
        )
        yield from applied.in_context(error)


def _emitted(applied: Applied) -> Found:
    built = applied.built()
    for one in filter(None, (built.before, built) if applied.recipe.needs_function else ()):
        for each in one.outcome.releases:
            item = each.release.item
            results = each.builder.results if each.builder else []
            for source in sorted({entry.layer.exposes for entry in results if entry.layer}):
                if source:
                    yield (
                        f"what release {item.id} emits from {source}",
                        one.origins().locate(item, ()),
                    )


def _ignored(applied: Applied) -> Found:
    recipe, tree = applied.recipe, applied.recipe.tree
    if recipe.fields is not None:  # for a cluster, Git's files are all that kustomize sees
        return
    for path in sorted(_files_of_secrets(tree)):
        file = os.path.join(tree.files.on_disk(), tree.name(path))
        if recipe.builds.options.reads.is_private(file) and not has_ciphertext(
            tree.inputs.text(path)
        ):
            yield "a Secret from this file, which Git ignores,", tree.name(path)


def _files_of_secrets(tree: Tree) -> set[str]:
    files = {path for path in tree.top.all_paths if tree.places.of(path, "Secret")}
    for step in tree.steps_of(kinds.GENERATOR):
        if step.data["kind"] == "Secret":
            files.update(step.data["files"].values(), step.data["envs"], [step.place.file])
    return files - {""}


def _of_others(applied: Applied) -> Found:
    """A function such as ksops decrypts, and a remote base may be private."""
    tree = applied.recipe.tree
    for item in applied.built().items if tree.foreign or tree.remote else ():
        if (
            item.kind == "Secret"
            and not item.is_encrypted
            and not tree.origins({}).is_written(item)
        ):
            yield f"{item.label}, which another function or a remote base gives,", ""
