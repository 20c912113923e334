"""Write the copy of a kustomization's inputs that our commands give to kustomize.

kustomize sees nothing else, so a file that Flux would not get cannot reach the result.
"""

from __future__ import annotations

import os
import posixpath
import shutil
from collections.abc import Iterator

from helm_inlay.hosts.kustomize import steps as kinds
from helm_inlay.hosts.kustomize.inputs import NAMES, Node, join
from helm_inlay.hosts.kustomize.steps import Step
from helm_inlay.hosts.kustomize.tree import Tree
from helm_inlay.model.data import Data, Map, get, to_json
from helm_inlay.model.spec import API_VERSION
from helm_inlay.yamlio.dump import dump

RELAY_KIND = "Relay"
_SCHEMA = ".helm-inlay-schema.json"
# Without the built-in schema, only these kinds of the core group merge as they do with it.
_LISTLESS = ("ConfigMap", "Secret", "Namespace")


class Mirror:
    """`content` has each file by its path. In it, each of our specs calls back as a numbered stop.

    With `tap`, a last stop sees the objects before kustomize hashes them and forgets their renames.
    Entries in `without` are left out.
    """

    def __init__(
        self, tree: Tree, *, tap: bool = False, without: frozenset[str] = frozenset()
    ) -> None:
        self.tree = tree
        self.fetches = not without.issuperset(tree.remote)
        self.stops: list[Step | None] = []
        self.content = {path: tree.files.read(path) for path in tree.top.all_paths}
        for node in tree.top.nodes:
            edits: Map = dict(self._with_stops(node))
            if node is tree.top and tap:
                listed = edits.get("transformers") or kinds.listed(node.listing, "transformers")
                edits["transformers"] = [*listed, self._stop(node, None)]
            if node is tree.top and _may_skip_schema(tree):
                self.content[join(node.directory, _SCHEMA)] = b'{"definitions": {}}'
                edits["openapi"] = {"path": _SCHEMA}
            if edits or node.is_edited or without.intersection(node.absent):
                listing = {"resources": [], **node.listing, **edits}
                for field, value in listing.items():
                    if isinstance(value, list):
                        listing[field] = [
                            e for e in value if not (isinstance(e, str) and e in without)
                        ]
                listing["resources"] = listing["resources"] or []
                self.content[node.file or join(node.directory, NAMES[0])] = dump(listing).encode()

    def write(self, folder: str) -> str:
        """Returns the directory to build."""
        made = {folder}
        os.mkdir(folder)
        for path, content in self.content.items():
            file = f"{folder}/{path}"
            if (parent := os.path.dirname(file)) not in made:
                os.makedirs(parent, exist_ok=True)
                made.add(parent)
            with open(file, "wb", buffering=0) as out:
                out.write(content)
        for step in self.tree.foreign:
            self._surround(step.directory, folder)
        return os.path.normpath(f"{folder}/{self.tree.top.directory}")

    def _with_stops(self, node: Node) -> Iterator[tuple[str, list[str]]]:
        for field, configs in node.plugins.items():
            if any(step.kind == kinds.OURS for _, steps in configs for step in steps):
                names = []
                for item, steps in configs:
                    if not steps or steps[0].kind != kinds.OURS:
                        names.append(self._add(node, item.text))
                    elif field != "validators":  # where it may change nothing
                        names.append(self._stop(node, steps[0]))
                yield field, names

    def _stop(self, node: Node, step: Step | None) -> str:
        number = str(len(self.stops))
        self.stops.append(step)
        head = {"apiVersion": API_VERSION, "kind": RELAY_KIND, "metadata": {"name": f"n{number}"}}
        return self._add(node, to_json({**head, "argsOneLiner": number}))

    def _add(self, node: Node, text: str) -> str:
        name = f".helm-inlay-{len(self.content)}.yaml"
        self.content[join(node.directory, name)] = text.encode()
        return name

    def _surround(self, directory: str, folder: str) -> None:
        """Another function may read any file. A container cannot follow links, so copy its own."""

        def copy_new(source: str, target: str) -> None:
            if not os.path.lexists(target) and os.path.basename(target) not in NAMES:
                shutil.copy2(source, target)

        shutil.copytree(
            self.tree.on_disk(directory),
            f"{folder}/{directory}",
            ignore=shutil.ignore_patterns(".git"),
            ignore_dangling_symlinks=True,
            copy_function=copy_new,
            dirs_exist_ok=True,
        )
        while directory != ".":
            directory = posixpath.dirname(directory) or "."
            real = self.tree.on_disk(directory)
            for name in set(os.listdir(real)) - set(os.listdir(f"{folder}/{directory}")):
                os.symlink(f"{real}/{name}", f"{folder}/{directory}/{name}")


def _may_skip_schema(tree: Tree) -> bool:
    """Whether a strategic merge would load the built-in schema, and learn nothing from it.

    Parsing it is four fifths of a small build's time.
    """
    if tree.foreign or tree.remote or any("openapi" in node.listing for node in tree.top.nodes):
        return False
    merges = [
        (step, document)
        for step in tree.steps_of(kinds.PATCH)
        for document in step.documents
        if isinstance(document, dict)
    ]
    return (
        bool(merges)
        and not tree.steps_of(kinds.BUILTIN)
        and all(_has_no_schema(step.target, document) for step, document in merges)
        and not any('{"$ref"' in tree.inputs.text(path) for path in tree.top.all_paths)
    )


def _has_no_schema(target: Map | None, patch: Data) -> bool:
    if target is None:
        group, kind = str(patch.get("apiVersion")).rpartition("/")[0], patch.get("kind")
    else:
        group, kind = str(target.get("group") or ""), target.get("kind")
    if kind in _LISTLESS:
        return not any(
            isinstance(get(patch, ("metadata", f)), list) for f in ("finalizers", "ownerReferences")
        )
    is_plain = group.replace(".", "").replace("-", "").isalnum()
    is_custom = is_plain and "." in group and not group.endswith("k8s.io")
    return is_custom or kind in ("HelmRelease", "Kustomization", "OCIRepository", "GitRepository")
