"""What a tree's files tell of its objects without a build. No answer ever leaves one out."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache

from helm_inlay.hosts.kustomize import steps as kinds
from helm_inlay.hosts.kustomize.touches import renames
from helm_inlay.hosts.kustomize.tree import Tree
from helm_inlay.model.data import Data, get, strings, to_json
from helm_inlay.sources import lock


@cache
def names_of(tree: Tree, kind: str) -> list[str] | None:
    """One for each object of the kind, less any hash. None if only a build can tell."""
    files = [file for file in tree.resources if kind in tree.inputs.text(file)]
    makes = kind == "HelmRelease" and any(get(spec, ("spec", "release")) for spec in _specs(tree))
    wrappers = ("List", f"{kind}List", "ResourceSet")
    if makes or tree.foreign or any(tree.places.of(f, w) for f in files for w in wrappers):
        return None
    names = []
    for node, after in tree.top.walk():
        given = [
            w.name for file in node.resources if file in files for w in tree.places.of(file, kind)
        ]
        given += [
            str(step.data.get("name"))
            for step in node.generating
            if step.kind == kinds.GENERATOR and step.data["kind"] == kind
        ]
        names += [kinds.names_through(name, node.steps + after)[-1] for name in given]
    changes = (renames(step, kind) for step in tree.top.all_steps)
    return None if names and any(changes) else names


def may_delete(tree: Tree) -> bool:
    patches = (
        d for step in tree.steps_of(kinds.PATCH) if "$patch" in step.text for d in step.documents
    )
    return any(get(patch, ("$patch",)) == "delete" for patch in patches)


def may_compose_names(tree: Tree) -> bool:
    """Whether a reference may come to hold a name that stands in none of the files."""
    replaced = to_json([step.data for step in tree.steps_of(kinds.REPLACEMENT)])
    return (
        bool(re.search("valuesFrom|valuesFiles|chartRef|sourceRef|spec.chart", replaced))
        or any(node.listing.get("vars") for node in tree.top.nodes)
        or bool(tree.foreign)
    )


def layers_may_read(tree: Tree, paths: set[str]) -> bool:
    """Whether a spec or a short form may name one of these files of the repository."""
    if may_compose_names(tree) or any(path.endswith(lock.FILE_NAME) for path in paths):
        return True
    written = [get(spec, ("spec",)) for spec in _specs(tree)]
    for file in tree.resources:
        written += [
            get(w.item.data, ("spec", "valuesFiles")) for w in tree.places.of(file, "HelmRelease")
        ]
    written += [
        step.documents
        for step in tree.steps_of(kinds.PATCH)
        if re.search("valuesFiles|layers|HelmValues", step.text)
    ]
    endings = {_ending(text) for text in strings(written)}
    return any(fnmatchcase(f"/{path}", ending) for path in paths for ending in endings) or any(
        path.endswith(text.rpartition("/")[2])
        for text in strings(written)
        if "[" in text
        for path in paths
    )


def _ending(pattern: str) -> str:
    """A glob for every path that a layer's `file` may mean, from any directory."""
    _, template, after = pattern.rpartition("}}")
    name = after.rpartition("/")[2]
    return f"*{name}" if template and "/" not in after else f"*/{name}"


def _specs(tree: Tree) -> Iterator[Data]:
    yield from (step.data for step in tree.steps_of(kinds.OURS))
    for file in tree.resources:
        yield from (written.item.data for written in tree.places.of(file, "HelmValues"))
