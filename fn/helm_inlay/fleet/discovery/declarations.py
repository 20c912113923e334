"""Declarations are the Flux Kustomizations and FluxInstances in a repository's files, unbuilt.

A document that cannot be parsed still counts, with the name and path that its text shows. So a
syntax error makes a cluster fail, and does not make it vanish.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from helm_inlay.files.listing import parents_of
from helm_inlay.files.paths import folder_of
from helm_inlay.fleet.clusters.cluster import path_of, source_of
from helm_inlay.fleet.clusters.flux_instance import Instance, instance_of
from helm_inlay.fleet.clusters.flux_kustomization import FLUX_GROUP
from helm_inlay.fleet.clusters.own_sources import BOOTSTRAP, ObjectKey
from helm_inlay.fleet.paths.repository import Repository
from helm_inlay.krm.item import Item
from helm_inlay.kustomize.model.inputs import NAMES, KustomizeDir
from helm_inlay.kustomize.model.steps import PATCH
from helm_inlay.model.data import get
from helm_inlay.model.errors import InlayError, TextError
from helm_inlay.model.location import Location
from helm_inlay.model.typed_fields import listed

# kustomize's own kind has the same name, and may mention Flux's group in a patch.
_IS_OF_FLUX = re.compile(rf"apiVersion\W+{re.escape(FLUX_GROUP)}")
_MAY_BE_AN_INSTANCE = re.compile(r"kind\W+FluxInstance|\binstance['\"]?:\s*(?:[{#&]|$)", re.M)


class Document(NamedTuple):
    """A document is one of the YAML documents of a file. `offset` counts the lines before it."""

    file: str
    offset: int
    item: Item

    def locate(self, pattern: str = r"(?m)^[^#\s]") -> Location:
        """Locate the first match of a pattern, or by default the start of the object."""
        found = re.search(pattern, self.item.text)
        line = self.offset + self.item.text.count("\n", 0, found.start() if found else 0) + 1
        return Location(self.file, line)


class Declaration(NamedTuple):
    """A declaration is a Flux Kustomization as a file has it, or a patch of one.

    A field that the document does not give is empty or None.
    """

    document: Document
    name: str
    path: str
    source: ObjectKey | None

    @property
    def file(self) -> str:
        return self.document.file


class Declarations:
    """This reads the declarations of one repository.

    `syntax_errors` has the error of each file that may hold one and cannot be parsed.
    """

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.files = repository.files
        self.inputs = repository.inputs(self.files)
        self.syntax_errors: dict[str, InlayError] = {}
        self._held: dict[str, list[Declaration]] = {}
        self.kustomizations = self._read_kustomizations()
        self.instances = self._read_instances()

    def _read_kustomizations(self) -> list[Declaration]:
        return [
            declaration
            for document in self.documents_with(FLUX_GROUP)
            if _IS_OF_FLUX.search(document.item.text) and "Kustomization" in document.item.text
            for declaration in self._kustomizations_in(document)
        ]

    def _read_instances(self) -> list[Instance]:
        """Read the FluxInstances that sync a path, written as objects or as a chart's values."""
        documents = self.documents_with("sync")
        likely = (one for one in documents if _MAY_BE_AN_INSTANCE.search(one.item.text))
        return [one for one in map(self._instance_in, likely) if one and one.path]

    @cached_property
    def manifests(self) -> list[str]:
        """The YAML and JSON files, except for the templates of charts."""
        paths = self.files.paths
        charts = (folder_of(path) for path in paths if posixpath.basename(path) == "Chart.yaml")
        templates = tuple(f"{chart}/templates/".removeprefix("./") for chart in charts)
        yaml = (path for path in paths if path.endswith((".yaml", ".yml", ".json")))
        return sorted(path for path in yaml if not path.startswith(templates))

    def documents_with(self, text: str) -> Iterator[Document]:
        wanted = text.encode()
        for file in self.manifests:
            # Without its NUL bytes, a file in UTF-16 has the same ASCII.
            if wanted not in self.files.read(file).replace(b"\0", b""):
                continue
            for item, offset in self.inputs.documents(file):
                if text in item.text:
                    yield Document(file, offset, item)

    def held_by(self, directory: str) -> list[Declaration]:
        """Return the Kustomizations that a build of the directory reads, or may read."""
        if directory not in self._held:
            top = self.inputs.node(directory)
            files = {file for node in top.nodes for file in node.paths}
            # A kustomization that cannot be read may list anything below it.
            for node in top.nodes:
                if node.problems and not node.listing:
                    files.update(self.files.below(node.directory))
            by_file = self._by_file
            self._held[directory] = [o for f in sorted(files & by_file.keys()) for o in by_file[f]]
        return self._held[directory]

    def directories_at(self, path: str) -> list[str]:
        """Return the directories that a path may mean. A variable may stand for any one name."""
        if "$" not in path:
            return [path] if self.files.is_dir(path) else []
        pattern = re.sub(r"\$\{[^}]*\}", "*", path)
        alike = (d for d in self.files.directories if d.count("/") == pattern.count("/"))
        return sorted(directory for directory in alike if fnmatchcase(directory, pattern))

    @cached_property
    def overlays(self) -> set[str]:
        """The directories that have a kustomization."""
        return {folder_of(file) for file in self.files.paths if file.rpartition("/")[2] in NAMES}

    @cached_property
    def outermost_overlays(self) -> list[KustomizeDir]:
        """The kustomizations that no other includes."""
        nodes = list(map(self.inputs.node, sorted(self.overlays)))
        included = {below for node in nodes for below in node.nodes[1:]}
        return [n for n in nodes if n not in included and n.listing.get("kind") != "Component"]

    def is_patch(self, declaration: Declaration) -> bool:
        """Whether it lacks what every Kustomization has, or a kustomization patches with it."""
        file = declaration.file
        if not declaration.source and file not in self.syntax_errors:
            return True
        name, above = posixpath.basename(file), {".", *parents_of([file])}
        for directory in self.overlays:
            text = self.inputs.text(self.inputs.kustomization_in(directory))
            if name in text and "patches" in text and (directory in above or ".." in text):
                steps = self.inputs.node(directory).transforming
                if any(step.kind == PATCH and step.file == file for step in steps):
                    return True
        return False

    @cached_property
    def _by_file(self) -> dict[str, list[Declaration]]:
        by_file: dict[str, list[Declaration]] = {}
        for declaration in self.kustomizations:
            by_file.setdefault(declaration.file, []).append(declaration)
        return by_file

    def _kustomizations_in(self, document: Document) -> list[Declaration]:
        item = document.item
        try:
            if item.kind == "List":
                items = [Item(one) for one in listed(item.data, "items") if isinstance(one, dict)]
            else:
                items = [item] if item.kind == "Kustomization" else []
            return [_declared(document, one) for one in items if one.group == FLUX_GROUP]
        except InlayError as error:
            if posixpath.basename(document.file) in NAMES and "sourceRef" not in item.text:
                return []  # This is kustomize's own kind, which fails wherever it is built.
            self._note(document, error)
        path = _shown("path", item.text)
        path = path and path_of(Item({"spec": {"path": path}}))
        return [Declaration(document, _shown("name", item.text), path, None)]

    def _instance_in(self, document: Document) -> Instance | None:
        item, where = document.item, document.locate(r"\bsync['\"]?:")
        try:
            if item.kind == "CustomResourceDefinition":
                return None
            return instance_of(item.data, where)
        except InlayError as error:
            if not (sync := re.search(r"(?s)\bsync['\"]?:.*", item.text)):
                return None
            self._note(document, error)
        return Instance(
            BOOTSTRAP, {"sync": {"path": _shown("path", sync[0])}}, where, is_parsed=False
        )

    def _note(self, document: Document, error: InlayError) -> None:
        line = error.line if isinstance(error, TextError) else 0
        where = Location(document.file, document.offset + line) if line else document.locate()
        self.syntax_errors.setdefault(document.file, InlayError(error.reason, where))


def _declared(document: Document, item: Item) -> Declaration:
    source = source_of(item) if get(item.data, ("spec", "sourceRef", "name")) else None
    # Without a path, Flux applies the root of the source.
    has_path = get(item.data, ("spec", "path")) or (source and get(item.data, ("spec", "interval")))
    return Declaration(document, item.name, path_of(item) if has_path else "", source)


def _shown(key: str, text: str) -> str:
    """Find the first value of this key in a text that cannot be parsed."""
    found = re.search(rf"(?m)^[^#\n]*?\b{key}['\"]?:[ \t]*['\"]?((?:\$\{{\w+\}}|[\w./-])+)", text)
    return found[1] if found else ""
