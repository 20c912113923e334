"""This module turns a kustomization's fields into steps, in the order that kustomize takes them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cached_property

from helm_inlay.krm.item import FUNCTION, Item
from helm_inlay.model.data import Data, KeyPath, Map, get
from helm_inlay.model.errors import InlayError
from helm_inlay.model.spec import GROUP
from helm_inlay.model.typed_fields import listed
from helm_inlay.yamlio.load import Reader

GENERATOR, PATCH, REPLACEMENT, IMAGES = "generator", "patch", "replacement", "images"
NAMESPACE, PREFIX, SUFFIX = "namespace", "namePrefix", "nameSuffix"
MARKS, BUILTIN, OURS, FOREIGN = "labels or annotations", "builtin", "ours", "foreign"
UNREAD = "unread"  # This kind stands for steps whose files could not be read.

# Go reads JSON keys in any case, so each that names a file is brought to its usual spelling.
FIELDS = [
    "apiVersion",
    "kind",
    "metadata",
    "openapi",
    "namePrefix",
    "nameSuffix",
    "namespace",
    "commonLabels",
    "labels",
    "commonAnnotations",
    "patchesStrategicMerge",
    "patchesJson6902",
    "patches",
    "images",
    "imageTags",
    "replacements",
    "replicas",
    "vars",
    "sortOptions",
    "resources",
    "components",
    "crds",
    "bases",
    "configMapGenerator",
    "secretGenerator",
    "helmGlobals",
    "helmCharts",
    "helmChartInflationGenerator",
    "generatorOptions",
    "configurations",
    "generators",
    "transformers",
    "validators",
    "buildMetadata",
]
_SPELLINGS = {
    name.casefold(): name
    for name in (*FIELDS, "path", "paths", "files", "envs", "env", "targetFilePath")
}
_GENERATORS = {"configMapGenerator": "ConfigMap", "secretGenerator": "Secret"}
_NAMES_US = r"""(?:path|image)["']?:\s*["']?(?:\S*/)?helm-inlay(?![\w./-])"""


class FieldRef:
    """A `FieldRef` points at a field in one document of a file.

    If that document is inline YAML, `within` is the path of the string that holds it.
    """

    def __init__(
        self, file: str, path: KeyPath = (), document: int = 0, within: KeyPath | None = None
    ) -> None:
        self.file = file  # This is empty for a field of the Flux Kustomization.
        self.path = path
        self.document = document
        self.within = within

    def at(self, *path: str | int) -> FieldRef:
        return FieldRef(self.file, (*self.path, *path), self.document, self.within)


def parse_documents(text: str) -> list[Data]:
    """Return the documents of a text that are not empty, or none if it is not valid YAML."""
    try:
        return [document for document in Reader(text, "").documents() if document]
    except InlayError:
        return []


Parse = Callable[[str], list[Data]]


class Step:
    """A step is one thing that kustomize does, such as a generator, a patch or a function.

    `data` is its configuration, and `place` is where that is written. A patch also has a `text`,
    which is inline or comes from its `file`.
    """

    def __init__(
        self, kind: str, data: Data, place: FieldRef, directory: str, parse: Parse = parse_documents
    ) -> None:
        self.kind = kind
        self.data = data
        self.place = place
        self.directory = directory
        self.generates = False  # This is true if it is listed among the generators.
        self.file = ""
        self.text = ""
        self._parse = parse

    @cached_property
    def documents(self) -> list[Data]:
        """These are a patch's documents: maps for a strategic merge, or one list of operations."""
        return self._parse(self.text)

    @property
    def target(self) -> Map | None:
        target = self.data.get("target")
        return target if isinstance(target, dict) else None

    @property
    def creates(self) -> bool:
        """This is true for a generator of a new ConfigMap or Secret."""
        return self.kind == GENERATOR and self.data.get("behavior") not in ("merge", "replace")

    @property
    def function(self) -> str:
        """This annotation says how to run a function. One in the plugin directory has none."""
        annotations = Item(self.data).annotations
        return str(annotations.get(FUNCTION) or annotations.get("config.k8s.io/function") or "")

    @property
    def is_container(self) -> bool:
        return bool(re.search(r"""(?m)^\W*container["']?:""", self.function))


# This takes an entry that names a file, and returns its path from the root and its text.
Load = Callable[[Data, FieldRef], tuple[str, str]]


def respelled(config: Map) -> Map:
    def respell(entry: Data) -> Data:
        return (
            {_SPELLINGS.get(k.casefold(), k): v for k, v in entry.items()}
            if isinstance(entry, dict)
            else entry
        )

    return {
        key: list(map(respell, value))
        if isinstance(value, list)
        else respell(value)
        if key == "openapi"
        else value
        for key, value in respell(config).items()
    }


def is_ours(config: Map) -> bool:
    item = Item(config)
    return item.group == GROUP or bool(re.search(_NAMES_US, str(item.annotations.get(FUNCTION))))


class StepReader:
    """This class makes the steps of one kustomization, and calls `load` for each file they name."""

    def __init__(self, directory: str, load: Load, parse: Parse) -> None:
        self.directory = directory
        self.load = load
        self.parse = parse

    def is_inline(self, entry: Data) -> bool:
        """Say whether an entry is YAML and not a path.

        An entry that could also be a path out of this directory counts as a path.
        """
        if ":" not in str(entry) or posixpath.normpath(str(entry)).startswith(("..", "/")):
            return False
        documents = self.parse(str(entry))
        return bool(documents) and all(isinstance(d, dict) and "kind" in d for d in documents)

    def generators(self, listing: Map, place: FieldRef) -> Iterator[Step]:
        for field, kind in _GENERATORS.items():
            for index, arguments in enumerate(listed(listing, field)):
                if isinstance(arguments, dict):
                    yield self._generator(kind, arguments, place.at(field, index))

    def transformers(self, listing: Map, place_of: Callable[..., FieldRef]) -> Iterator[Step]:
        for index, patch in enumerate(listed(listing, "patchesStrategicMerge")):
            yield self._merge_patch(patch, place_of("patchesStrategicMerge", index))
        for index, patch in enumerate(listed(listing, "patches")):
            yield self._patch(patch, place_of("patches", index))
        for field in (NAMESPACE, PREFIX, SUFFIX):
            if listing.get(field):
                yield self._step(field, str(listing[field]), place_of(field))
        for field in ("labels", "commonLabels", "commonAnnotations"):
            if listing.get(field):
                yield self._step(MARKS, listing[field], place_of(field))
        for index, patch in enumerate(listed(listing, "patchesJson6902")):
            yield self._patch(patch, place_of("patchesJson6902", index))
        for index, image in enumerate(listed(listing, "images")):
            yield self._step(IMAGES, image, place_of("images", index))
        for index, replacement in enumerate(listed(listing, "replacements")):
            yield from self._replacements(replacement, place_of("replacements", index))

    def plugin(self, config: Map, place: FieldRef) -> Iterator[Step]:
        kind = config.get("kind")
        config = respelled(config) if config.get("apiVersion") == "builtin" else config
        if config.get("apiVersion") != "builtin":
            yield self._step(OURS if is_ours(config) else FOREIGN, config, place)
        elif kind in ("ConfigMapGenerator", "SecretGenerator"):
            arguments = {"name": Item(config).name, **config}
            yield self._generator(kind.removesuffix("Generator"), arguments, place)
        elif kind in ("PatchTransformer", "PatchJson6902Transformer"):
            yield self._patch(config, place)
        elif kind == "PatchStrategicMergeTransformer":
            for index, patch in enumerate(listed(config, "paths")):
                yield self._merge_patch(patch, place.at("paths", index))
            if config.get("patches"):
                yield self._merge_patch(config["patches"], place.at("patches"))
        elif kind == "ReplacementTransformer":
            for index, replacement in enumerate(listed(config, "replacements")):
                yield from self._replacements(replacement, place.at("replacements", index))
        else:
            if config.get("targetFilePath"):
                self.load(config["targetFilePath"], place.at("targetFilePath"))
            yield self._step(IMAGES if kind == "ImageTagTransformer" else BUILTIN, config, place)

    def _step(self, kind: str, data: Data, place: FieldRef) -> Step:
        return Step(kind, data, place, self.directory, self.parse)

    def _generator(self, kind: str, arguments: Map, place: FieldRef) -> Step:
        """Make a generator's step, whose `files` (by key) and `envs` are paths from the root."""
        files, envs = {}, []
        for index, entry in enumerate(listed(arguments, "files")):
            key, _, name = str(entry).rpartition("=")
            files[key or name.rpartition("/")[2]] = self.load(name, place.at("files", index))[0]
        for index, name in enumerate(listed(arguments, "envs")):
            envs.append(self.load(name, place.at("envs", index))[0])
        if arguments.get("env"):
            envs.append(self.load(arguments["env"], place.at("env"))[0])
        data = {**arguments, "kind": kind, "files": files, "envs": envs}
        return self._step(GENERATOR, data, place)

    def _patch(self, patch: Data, place: FieldRef) -> Step:
        if not isinstance(patch, dict):
            return self._merge_patch(patch, place)
        field = "jsonOp" if "jsonOp" in patch else "patch"
        step = self._step(PATCH, patch, place.at(field))
        if patch.get("path"):
            step.place = place.at("path")
            step.file, step.text = self.load(patch["path"], step.place)
        else:
            step.text = str(patch.get(field) or "")
        return step

    def _merge_patch(self, patch: Data, place: FieldRef) -> Step:
        step = self._step(PATCH, {}, place)
        step.file, step.text = (
            ("", str(patch)) if self.is_inline(patch) else self.load(patch, place)
        )
        return step

    def _replacements(self, replacement: Data, place: FieldRef) -> Iterator[Step]:
        if not isinstance(name := get(replacement, ("path",)), str):
            yield self._step(REPLACEMENT, replacement, place)
            return
        holder = self._step(REPLACEMENT, {}, place)
        file, holder.text = self.load(name, place.at("path"))
        # A file that we cannot read still is a step, of which nothing is known.
        for document in holder.documents[:1] or ([None] if file else []):
            several = isinstance(document, list)
            for index, one in enumerate(document if several else [document]):
                yield self._step(REPLACEMENT, one, FieldRef(file, (index,) if several else ()))


def names_through(name: str, steps: list[Step]) -> list[str]:
    """List the names that an object has in turn, as prefixes and suffixes are added."""
    names = [name]
    for step in steps:
        if step.kind in (PREFIX, SUFFIX):
            names.append(step.data + names[-1] if step.kind == PREFIX else names[-1] + step.data)
    return names


def namespace_after(namespace: str, steps: list[Step]) -> str:
    return next((str(step.data) for step in reversed(steps) if step.kind == NAMESPACE), namespace)
