"""This module tells from a tree's files what objects it has, without running kustomize.

An answer may include an object that the build lacks, but it never leaves one out.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from helm_inlay.files.paths import LOCK_FILE
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.inputs import KustomizeDir
from helm_inlay.kustomize.model.step_effects import renames
from helm_inlay.kustomize.model.tree import KustomizeTree
from helm_inlay.model.data import Data, Map, get, strings, to_json
from helm_inlay.model.typed_fields import listed


def names_of(tree: KustomizeTree, kind: str) -> list[str] | None:
    """Name each object of the kind, without any hash. Return None if only a build can tell."""
    if not tree.is_understood:
        return None
    return tree.caches.table("names").answer(kind, lambda: _names_written(tree, kind))


def _names_written(tree: KustomizeTree, kind: str) -> list[str] | None:
    files = [file for file in tree.resources if kind in tree.inputs.text(file)]
    makes = kind == "HelmRelease" and any(map(_makes_releases, _specs(tree)))
    is_in_a_set = kind != "ResourceSet" and any(
        tree.file_objects.of(f, "ResourceSet") for f in tree.resources
    )
    if makes or is_in_a_set or tree.foreign:
        return None
    names = []
    for node, after in tree.top.walk():
        given = [
            w.name
            for file in node.resources
            if file in files
            for w in tree.file_objects.of(file, kind)
        ]
        given += [
            str(step.data.get("name"))
            for step in node.generating
            if step.kind == kinds.GENERATOR and step.data["kind"] == kind
        ]
        names += [kinds.names_through(name, node.steps + after)[-1] for name in given]
    changes = (renames(step, kind) for step in tree.top.all_steps)
    return None if names and any(changes) else names


def release_files(tree: KustomizeTree) -> set[str]:
    """Return the files that hold a release, or something that makes releases."""
    files = {step.place.file for step in tree.steps_of(kinds.OURS) if _makes_releases(step.data)}
    for file in tree.resources:
        specs = (written.item.data for written in tree.file_objects.of(file, "HelmValues"))
        if (
            "HelmRelease" in tree.inputs.text(file)
            and any(tree.file_objects.of(file, kind) for kind in ("HelmRelease", "ResourceSet"))
        ) or any(map(_makes_releases, specs)):
            files.add(file)
    return files


def without_idle_patches(tree: KustomizeTree, node: KustomizeDir) -> Map:
    """Return a kustomization's lists of patches, without those whose objects are in no file.

    Such a patch is for a remote base that we leave out, and kustomize would fail on it.
    """

    def is_here(patch: Data) -> bool:
        kind, name = get(patch, ("kind",)), str(get(patch, ("metadata", "name")))
        if not kind or (kind in ("ConfigMap", "Secret") and tree.steps_of(kinds.GENERATOR)):
            return True
        names = _names_written(tree, str(kind))
        # It may name the object as it is before a prefix is added.
        return names is None or any(name in other for other in names)

    idle = {
        step.place.path[:2]
        for step in node.transforming
        if step.kind == kinds.PATCH and step.place.file == node.file and step.target is None
        if step.documents and not any(map(is_here, step.documents))
    }
    return {
        field: [e for i, e in enumerate(listed(node.listing, field)) if (field, i) not in idle]
        for field in {str(path[0]) for path in idle if path} & {"patches", "patchesStrategicMerge"}
    }


def may_delete(tree: KustomizeTree) -> bool:
    """Say whether an object that is written in a file may be missing from the build."""
    if has_local_config(tree):
        return True
    patches = (
        d for step in tree.steps_of(kinds.PATCH) if "$patch" in step.text for d in step.documents
    )
    return any(get(patch, ("$patch",)) == "delete" for patch in patches)


def has_local_config(tree: KustomizeTree) -> bool:
    """Say whether an object may be local config, which kustomize drops only at the very end."""
    texts = (*map(tree.inputs.text, tree.top.all_paths), to_json(tree.top.listing))
    return any("local-config" in text for text in texts)


def may_compose_names(tree: KustomizeTree) -> bool:
    """Say whether a reference may come to hold a name that stands in none of the files."""
    replaced = to_json([step.data for step in tree.steps_of(kinds.REPLACEMENT)])
    return (
        bool(re.search("valuesFrom|valuesFiles|chartRef|sourceRef|spec.chart", replaced))
        or any(node.listing.get("vars") for node in tree.top.nodes)
        or bool(tree.foreign)
    )


def layers_may_read(tree: KustomizeTree, paths: set[str]) -> bool:
    """Say whether a spec or a short form may name one of these files of the repository."""
    if may_compose_names(tree) or any(path.endswith(LOCK_FILE) for path in paths):
        return True
    if tree.steps_of(kinds.REPLACEMENT):  # It may write the name of a file into a spec.
        return True
    written = [get(spec, ("spec",)) for spec in _specs(tree)]
    for file in tree.resources:
        written += [
            get(w.item.data, ("spec", "valuesFiles"))
            for w in tree.file_objects.of(file, "HelmRelease")
        ]
    written += [
        step.documents
        for step in tree.steps_of(kinds.PATCH)
        if re.search("valuesFiles|layers|HelmValues", step.text)
    ]
    endings = {_ending(text) for text in strings(written)}
    # A name with a bracket may be meant as it is, or as a glob.
    literal = tuple(text.rpartition("/")[2] for text in strings(written) if "[" in text)
    return any(
        path.endswith(literal) or any(fnmatchcase(f"/{path}", ending) for ending in endings)
        for path in paths
    )


def _makes_releases(spec: Data) -> bool:
    return bool(get(spec, ("spec", "release")))


def _ending(pattern: str) -> str:
    """Return a glob for every path that a layer's `file` may mean, from any directory."""
    _, template, after = pattern.rpartition("}")  # It ends a `${{ }}` or a `${VAR}`.
    name = after.rpartition("/")[2]
    return f"*{name}" if template and "/" not in after else f"*/{name}"


def _specs(tree: KustomizeTree) -> Iterator[Data]:
    yield from (step.data for step in tree.steps_of(kinds.OURS))
    for file in tree.resources:
        yield from (written.item.data for written in tree.file_objects.of(file, "HelmValues"))
