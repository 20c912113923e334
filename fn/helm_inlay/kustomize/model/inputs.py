"""This module reads a kustomization and all that it includes. No other module does that."""

from __future__ import annotations

import posixpath
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import accumulate

from helm_inlay.files.confined import decode
from helm_inlay.files.file_view import Files, Gap
from helm_inlay.files.paths import is_within, join, overlap
from helm_inlay.krm.item import Item
from helm_inlay.krm.resource_list import DOCUMENT_START, read_stream
from helm_inlay.kustomize.model.steps import (
    FOREIGN,
    FieldRef,
    Step,
    StepReader,
    parse_documents,
    respelled,
)
from helm_inlay.model.caches import Caches
from helm_inlay.model.data import Data, KeyPath, Map, get
from helm_inlay.model.errors import InlayError
from helm_inlay.model.typed_fields import listed
from helm_inlay.yamlio.load import ValuesReader

NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_REMOTE = (
    r"(?i)(git::|gh:|[a-z+]+://|[\w.-]+@[\w.-]+[:/]|(github\.com|gitlab\.com|bitbucket\.org)[:/])"
)


class KustomizeDir:
    """A `KustomizeDir` is one kustomization, with what its entries lead to.

    `listing` is the content of its `file`. A directory without a kustomization has no `file`, and
    gets the listing that Flux would generate. The code calls these objects the nodes of a tree.
    """

    def __init__(self, directory: str, file: str, listing: Map) -> None:
        self.directory = directory
        self.file = file
        self.listing = listing
        self.is_edited = not file  # This is true if `listing` differs from the file.
        # This maps each field that Flux added to its path in the Flux Kustomization.
        self.from_flux: dict[KeyPath, KeyPath] = {}
        self.flux_fields: Map = {}  # These are the added fields that apply to every object.
        self.resources: list[str] = []
        self.bases: list[KustomizeDir] = []
        self.components: list[KustomizeDir] = []
        self.generating: list[Step] = []
        self.transforming: list[Step] = []
        self.plugins: dict[str, list[tuple[Item, list[Step]]]] = {}
        self.configurations: list[str] = []
        self.paths: set[str] = {file} if file else set()  # These are all the files that it names.
        self.remote: list[str] = []
        self.gaps: list[Gap] = []
        self.absent: list[str] = []  # These entries are remote, or lie in a gap of the files.
        self.problems: list[tuple[FieldRef, InlayError]] = []
        # We could not read these entries, which may have steps of their own.
        self.unread: list[FieldRef] = []

    @cached_property
    def steps(self) -> list[Step]:
        within = [step for component in self.components for step in component.steps]
        return [*self.generating, *within, *self.transforming]

    @cached_property
    def nodes(self) -> list[KustomizeDir]:
        """These are this kustomization and every one below it, each once."""
        below = (node for child in (*self.bases, *self.components) for node in child.nodes)
        return list(dict.fromkeys([self, *below]))

    @cached_property
    def all_paths(self) -> list[str]:
        return sorted({path for node in self.nodes for path in node.paths})

    @cached_property
    def all_steps(self) -> list[Step]:
        return [step for node in self.nodes for step in (*node.generating, *node.transforming)]

    @cached_property
    def all_resources(self) -> list[str]:
        return list(dict.fromkeys(file for node in self.nodes for file in node.resources))

    @cached_property
    def foreign_steps(self) -> list[Step]:
        """These are other people's functions and plugins, here and below, validators included."""
        configs = (c for node in self.nodes for field in node.plugins.values() for c in field)
        return [step for _, steps in configs for step in steps if step.kind == FOREIGN]

    def walk(self, after: list[Step] | None = None) -> Iterator[tuple[KustomizeDir, list[Step]]]:
        """Yield each use of a kustomization, with the steps that follow once it is finished."""
        after = after or []
        yield self, after
        following = self.steps + after
        for base in self.bases:
            yield from base.walk(following)
        position = len(self.generating)
        for component in self.components:
            position += len(component.steps)
            yield from component.walk(following[position:])


class Inputs:
    """This class reads the kustomizations in one view of files, each only once.

    It raises no error for a bad kustomization, but notes that in its `problems`. `build` gives the
    objects of a directory of plugin configs that has steps of its own.
    """

    def __init__(
        self,
        files: Files,
        build: Callable[[Inputs, KustomizeDir], str] | None = None,
        caches: Caches | None = None,
    ) -> None:
        self.files = files
        self.build = build
        self._nodes: dict[str, KustomizeDir] = {}
        self._texts: dict[str, str] = {}
        # Paths share bases, and revisions most files. What a text gives is kept here, by that text.
        self.caches = caches or Caches()

    def documents(self, path: str) -> list[tuple[Item, int]]:
        """Cut a file into its documents, each with the number of lines before it. Change none."""

        def cut() -> list[tuple[Item, int]]:
            pieces = re.split(DOCUMENT_START, text.replace("\r\n", "\n"))
            offsets = accumulate((piece.count("\n") + 1 for piece in pieces), initial=0)
            items = (Item(text=piece, listed=False) for piece in pieces)
            return list(zip(items, offsets, strict=False))

        text = self.text(path)
        return self.caches.table("documents").answer(text, cut)

    def kustomization_in(self, directory: str) -> str:
        paths = (join(directory, name) for name in NAMES)
        return next(filter(self.files.is_file, paths), "")

    def node(self, directory: str, above: tuple[str, ...] = ()) -> KustomizeDir:
        """Return a directory's kustomization, or the one that Flux would generate for it."""
        if directory not in self._nodes:
            self._nodes[directory] = self.filled(self.unfilled(directory), above)
        return self._nodes[directory]

    def unfilled(self, directory: str) -> KustomizeDir:
        """Read only the listing, for a caller that edits it and then calls `filled`."""
        node = KustomizeDir(directory, self.kustomization_in(directory), {})
        try:
            if not node.file:
                entries = self._scan(directory)
                node.listing = {"resources": [posixpath.relpath(e, directory) for e in entries]}
                node.gaps += [gap for gap in self.files.gaps if overlap(gap.path, directory)]
                return node
            name = self.files.origin(node.file)
            # kustomize types this file as Helm does values.
            text = decode(self.files.read(node.file), name)
            listing = next(ValuesReader(text, name).documents(), None)
            if not isinstance(listing, dict | None):
                raise InlayError("a kustomization must be a map", name)
            node.listing = respelled(listing or {})
            node.is_edited = node.listing != (listing or {})
        except InlayError as error:
            node.problems.append((FieldRef(node.file), error))
        return node

    def filled(self, node: KustomizeDir, above: tuple[str, ...] = ()) -> KustomizeDir:
        """Follow the entries of the node's listing, and add what they lead to."""
        _EntryFollower(self, node, (*above, node.directory)).fill()
        return node

    def text(self, path: str) -> str:
        """Return a file's text for searching. Bad bytes are replaced, as a file may be binary."""
        if path not in self._texts:
            content = self.files.read(path)
            # kustomize and Flux also read manifests in UTF-16, which PowerShell's `>` writes.
            encoding = "utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig"
            self._texts[path] = content.decode(encoding, errors="replace")
        return self._texts[path]

    def documents_in(self, text: str) -> list[Data]:
        """Parse a patch only once, because a fleet-wide patch is in every path."""
        return self.caches.table("patches").answer(text, lambda: parse_documents(text))

    def _scan(self, directory: str) -> Iterator[str]:
        for name in self.files.names_in(directory):
            path = join(directory, name)
            if not self.files.is_dir(path):
                if name.endswith((".yaml", ".yml")):
                    yield path
            elif self.kustomization_in(path):
                yield path
            else:
                yield from self._scan(path)


class _EntryFollower:
    """This class follows every entry of one kustomization, and fills in its node."""

    def __init__(self, inputs: Inputs, node: KustomizeDir, above: tuple[str, ...]) -> None:
        self.inputs = inputs
        self.files = inputs.files
        self.node = node
        self.above = above
        self.reader = StepReader(node.directory, self._load, inputs.documents_in)

    def fill(self) -> None:
        node, listing = self.node, self.node.listing
        for field in ("resources", "bases", "components"):
            for index, entry in enumerate(listed(listing, field)):
                found = self._find(entry, self._place(field, index))
                if isinstance(found, KustomizeDir):
                    (node.components if field == "components" else node.bases).append(found)
                elif found:
                    node.resources.append(found)
        for field in ("configurations", "crds"):
            for index, entry in enumerate(listed(listing, field)):
                path, _ = self._load(entry, self._place(field, index))
                node.configurations += [path] if path else []
        if isinstance(schema := get(listing, ("openapi", "path")), str):
            self._load(schema, self._place("openapi"))
        node.generating = [
            *self.reader.generators(listing, FieldRef(node.file)),
            *self._plugins("generators"),
        ]
        for step in node.generating:
            step.generates = True
        node.transforming = [
            *self.reader.transformers(listing, self._place),
            *self._plugins("transformers"),
        ]
        self._plugins("validators")

    def _place(self, *path: str | int) -> FieldRef:
        added = self.node.from_flux.get(path)
        return FieldRef("", added) if added else FieldRef(self.node.file, path)

    def _plugins(self, field: str) -> list[Step]:
        """Read the configs in a field such as `transformers`, inline ones first, like kustomize."""
        inline: list[tuple[Item, FieldRef]] = []
        named: list[tuple[Item, FieldRef]] = []
        for index, entry in enumerate(listed(self.node.listing, field)):
            place = self._place(field, index)
            try:
                if self.reader.is_inline(entry):
                    items = enumerate(read_stream(str(entry), "an inline config"))
                    inline += [(i, FieldRef(place.file, (), n, place.path)) for n, i in items]
                elif found := self._find(entry, place):
                    named += self._configs(found)
            except InlayError as error:
                self.node.problems.append((place, error))
        found_steps = [(i, list(self.reader.plugin(i.data, at))) for i, at in inline + named]
        if found_steps:
            self.node.plugins[field] = found_steps
        return [step for _, steps in found_steps for step in steps]

    def _configs(self, found: str | KustomizeDir) -> list[tuple[Item, FieldRef]]:
        if isinstance(found, str):
            items = read_stream(self.inputs.text(found), self.files.origin(found))
            return [(item, FieldRef(found, (), index)) for index, item in enumerate(items)]
        self.node.paths.update(found.all_paths)
        for node in found.nodes:
            self.node.problems += node.problems
            self.node.remote += node.remote
        written = [
            c for node in found.nodes for file in node.resources for c in self._configs(file)
        ]
        if not found.all_steps:
            return written
        if not self.inputs.build:
            self.node.unread.append(FieldRef(found.file))
            return written
        items = read_stream(self.inputs.build(self.inputs, found), found.file)
        if len(items) < len(written):
            raise InlayError(
                "this kustomization changes plugin configs, and drops one as local config",
                self.files.origin(found.file),
                remedy="remove the local-config annotation",
            )
        places = {(item.kind, item.name): place for item, place in written}
        return [(item, places.get((item.kind, item.name), FieldRef(found.file))) for item in items]

    def _load(self, entry: Data, place: FieldRef) -> tuple[str, str]:
        found = self._find(entry, place, may_be_directory=False)
        return (found, self.inputs.text(found)) if isinstance(found, str) and found else ("", "")

    def _find(
        self, entry: Data, place: FieldRef, *, may_be_directory: bool = True
    ) -> str | KustomizeDir:
        """Return the file's path or the kustomization that an entry names.

        The result is empty if the entry is remote, in a gap or wrong. The node then notes which it
        is.
        """
        node, name = self.node, str(entry)
        path = join(node.directory, name)
        try:
            if name.startswith("/") or path.partition("/")[0] == "..":
                raise InlayError(
                    f"{name} leads outside the root, which is the Git work tree",
                    remedy="move it inside, or set HELM_INLAY_ROOT to a directory that holds it",
                )
            if self.files.is_file(path):
                node.paths.add(path)
                return path
            if re.match(_REMOTE, name):
                node.remote.append(name)
                node.absent.append(name)
            elif gaps := [gap for gap in self.files.gaps if is_within(path, gap.path)]:
                node.gaps += gaps
                node.absent.append(name)
            elif may_be_directory and self.files.is_dir(path):
                return self._below(path, name)
            elif re.search(r"[\n{]|: ", name.replace("${", "")):  # It may hold a secret.
                raise InlayError(
                    "this entry is neither a file nor a valid inline patch or config",
                    remedy="give it a kind and a name, and check its YAML",
                )
            else:
                why = self.files.why_missing(path)
                if not why and place.path[:1] == ("secretGenerator",):  # It may be a stray literal.
                    raise InlayError("there is no such file", remedy="fix the path")
                raise InlayError(
                    f"Flux would not get {name}: {why}" if why else f"there is no file {name}",
                    remedy="" if why else "fix the path",
                )
        except InlayError as error:
            node.problems.append((place, error))
        if place.path[:1] not in (("resources",), ("bases",)):
            node.unread.append(place)
        return ""

    def _below(self, path: str, name: str) -> KustomizeDir:
        if not self.inputs.kustomization_in(path):
            raise InlayError(f"{name} has no kustomization", remedy="add one, or list its files")
        real = self.files.resolve(path)
        if real in self.above:
            raise InlayError(f"{name} includes this kustomization", remedy="break the cycle")
        if real != path:  # Its own entries are relative to where the link leads.
            self.node.listing = {
                field: [
                    posixpath.relpath(real, self.node.directory) if e == name else e for e in value
                ]
                if isinstance(value, list)
                else value
                for field, value in self.node.listing.items()
            }
            self.node.is_edited = True
        return self.inputs.node(real, self.above)
