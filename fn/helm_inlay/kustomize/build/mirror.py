"""A mirror is the copy of a kustomization's inputs that our commands give to kustomize.

kustomize sees nothing else, so a file that Flux would not get cannot reach the result.

Wherever a kustomization lists our function, its copy lists a *stop*: a numbered config for the
relay, which hands the objects to our own process. For example, `transformers: [inlay.yaml]` becomes
`transformers: [.helm-inlay-3.yaml]`, and that file is stop 0.
"""

from __future__ import annotations

import hashlib
import os
import posixpath
import shutil
from collections.abc import Iterator

from helm_inlay.files.paths import join
from helm_inlay.krm.item import Item
from helm_inlay.kustomize.build import openapi_schema
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.inputs import NAMES, KustomizeDir
from helm_inlay.kustomize.model.steps import Step
from helm_inlay.kustomize.model.tree import KustomizeTree
from helm_inlay.kustomize.model.without_building import without_idle_patches
from helm_inlay.model.data import Data, Map, get, to_json
from helm_inlay.model.errors import InlayError
from helm_inlay.model.spec import API_VERSION
from helm_inlay.model.typed_fields import listed
from helm_inlay.yamlio.dump import dump

RELAY_KIND = "Relay"
AS_LISTED: Map = {"order": "fifo"}


class Mirror:
    """A mirror holds its files in `content`, by path, until `write` puts them on disk.

    With `stop_at_end`, one more stop sees the objects before kustomize hashes them and forgets
    their earlier names. Without it, the objects keep the order in which they are listed, as they do
    for Flux. The entries in `without` are left out of the kustomizations.
    """

    def __init__(
        self,
        tree: KustomizeTree,
        *,
        as_flux: bool = False,
        stop_at_end: bool = False,
        without: frozenset[str] = frozenset(),
    ) -> None:
        self.tree = tree
        self.fetches = not without.issuperset(tree.remote)
        self.needs_schema = openapi_schema.needs_schema(tree)
        self.stops: list[Step | None] = []
        # For each file that we add, this has the real config and its file.
        self.stands_for: dict[str, tuple[Item, str] | None] = {}
        self.content = {path: tree.files.read(path) for path in tree.top.all_paths}
        for node in tree.top.nodes:
            self._refuse_urls_of_plugins(node, without.intersection(node.remote))
            edits: Map = dict(self._with_stops(node))
            if any(without.intersection(below.absent) for below in node.nodes if without):
                edits.update(without_idle_patches(tree, node))
            if node is tree.top and stop_at_end:
                transformers = edits.get("transformers") or listed(node.listing, "transformers")
                edits["transformers"] = [*transformers, self._stop(node, None)]
            elif node is tree.top and not node.listing.get("sortOptions"):
                edits["sortOptions"] = AS_LISTED
            if node is tree.top and not self.needs_schema and openapi_schema.merges_of(tree):
                self.content[openapi_schema.SCHEMA_FILE] = openapi_schema.NO_SCHEMA
                edits["openapi"] = {
                    "path": "../" * _depth(node.directory) + openapi_schema.SCHEMA_FILE
                }
            if node is tree.top and as_flux and openapi_schema.has_own_schema(tree):
                fields, files = openapi_schema.with_schemas_added(node, node.listing)
                edits.update(fields)
                self.content.update(files)
            if edits or node.is_edited or without.intersection(node.absent):
                listing = _without({**node.listing, **edits}, without)
                self.content[node.file or join(node.directory, NAMES[0])] = dump(listing).encode()

    def write(self, folder: str) -> str:
        """Write the files, and return the directory to build."""
        write_files(folder, self.content)
        for step in self.tree.foreign:
            self._add_neighbours(step.directory, folder)
        return os.path.normpath(f"{folder}/{self.tree.top.directory}")

    def digest(self) -> str:
        """Return a digest of the files, if they alone decide the output."""
        if self.fetches or not self.tree.is_understood:
            return ""
        parts = self.tree.top.directory, sorted(self.content.items())
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

    def _refuse_urls_of_plugins(self, node: KustomizeDir, urls: frozenset[str]) -> None:
        """kustomize would fetch a URL that a plugin's config names, and we cannot leave it out."""
        for item, steps in (config for configs in node.plugins.values() for config in configs):
            if any(url in item.text for url in urls):
                raise InlayError(
                    f"{item.kind} {item.name} names a URL, which is not fetched",
                    self.tree.file_objects.where(steps[0].place)
                    if steps
                    else self.tree.name(node.file),
                    remedy="pass --allow-reads if you trust this checkout",
                )

    def _with_stops(self, node: KustomizeDir) -> Iterator[tuple[str, list[str]]]:
        for field, configs in node.plugins.items():
            if any(step.kind == kinds.OURS for _, steps in configs for step in steps):
                names = []
                for item, steps in configs:
                    if not steps or steps[0].kind != kinds.OURS:
                        names.append(self._add(node, item.text))
                    # A validator may change nothing, so it gets no stop.
                    elif field != "validators":
                        names.append(self._stop(node, steps[0]))
                    else:
                        continue
                    self.stands_for[names[-1]] = item, steps[0].place.file if steps else node.file
                yield field, names

    def _stop(self, node: KustomizeDir, step: Step | None) -> str:
        number = str(len(self.stops))
        self.stops.append(step)
        head = {"apiVersion": API_VERSION, "kind": RELAY_KIND, "metadata": {"name": f"n{number}"}}
        return self._add(node, to_json({**head, "argsOneLiner": number}))

    def _add(self, node: KustomizeDir, text: str) -> str:
        name = f".helm-inlay-{len(self.content)}.yaml"
        self.content[join(node.directory, name)] = text.encode()
        self.stands_for[name] = None
        return name

    def _add_neighbours(self, directory: str, folder: str) -> None:
        """Add the files around another function's kustomization, because it may read any of them.

        A container cannot follow links, so that directory is copied. The rest is linked.
        """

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


def write_files(folder: str, content: dict[str, bytes]) -> None:
    made = {""}
    os.mkdir(folder)
    for path, text in content.items():
        missing, parent = [], path
        while (parent := parent.rpartition("/")[0]) not in made:
            missing.append(parent)
            made.add(parent)
        for parent in reversed(missing):
            os.mkdir(f"{folder}/{parent}")
        with open(f"{folder}/{path}", "wb") as file:
            file.write(text)


def _depth(directory: str) -> int:
    return 0 if directory == "." else directory.count("/") + 1


def _without(listing: Map, entries: frozenset[str]) -> Map:
    """Leave out the entries. `resources` stays, as kustomize refuses an empty kustomization."""
    kept = _without_entries(listing, entries) if entries else listing
    return {**kept, "resources": kept.get("resources") or []}


def _without_entries(data: Data, entries: frozenset[str]) -> Data:
    """Remove the entries, also as a patch's `path` and as `KEY=ENTRY` among a generator's files."""

    def is_left_out(value: Data) -> bool:
        name = get(value, ("path",)) if isinstance(value, dict) else value
        return isinstance(name, str) and (name in entries or name.partition("=")[2] in entries)

    if isinstance(data, dict):
        return {k: _without_entries(v, entries) for k, v in data.items() if not is_left_out(v)}
    if isinstance(data, list):
        return [_without_entries(value, entries) for value in data if not is_left_out(value)]
    return data
