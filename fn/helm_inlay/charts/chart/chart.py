"""A chart is held in memory as its files, together with its subcharts."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import islice

from helm_inlay.charts.chart.files import Files, below, unpack
from helm_inlay.model.data import Data, KeyPath, Map, merge
from helm_inlay.model.errors import InlayError
from helm_inlay.model.typed_fields import listed
from helm_inlay.sources.flux.semver import matching
from helm_inlay.yamlio.load import ValuesReader
from helm_inlay.yamlio.nodes import compose
from helm_inlay.yamlio.positions import LineFinder

METADATA = "Chart.yaml"
VALUES = "values.yaml"
SCHEMA = "values.schema.json"


@dataclass(frozen=True)
class Dependency:
    """A dependency is one entry of `dependencies` in a Chart.yaml or a Chart.lock."""

    name: str
    version: str
    repository: str
    alias: str
    conditions: list[tuple[str, ...]]
    tags: list[str]
    imports: list[Data]

    @property
    def key(self) -> str:
        """The parent chart has this dependency's values under this key."""
        return self.alias or self.name

    @property
    def import_paths(self) -> list[tuple[KeyPath, KeyPath]]:
        """Each of its `import-values` copies from a path in its values to one in its parent's."""
        return [
            (_steps(each.get("child")), _steps(each.get("parent")))
            if isinstance(each, dict)
            else (("exports", *_steps(each)), ())
            for each in self.imports
        ]

    def switches(self, prefix: tuple[str, ...]) -> list[tuple[str, ...]]:
        """Return the keys that turn it on and off, if its parent's values are at `prefix`."""
        return [prefix + path for path in self.conditions] + [("tags", tag) for tag in self.tags]


@dataclass(frozen=True)
class ValuesFile:
    """A values file holds defaults of a chart. `name` is how the user is shown the file."""

    name: str
    text: str
    first_document_only: bool = False  # Helm merges all documents, and source-controller does not.

    @classmethod
    def of(cls, name: str, content: bytes) -> ValuesFile:
        return cls(name, content.decode("utf-8-sig", errors="replace"))

    @cached_property
    def data(self) -> Map:
        every = ValuesReader(self.text, self.name).documents()
        documents = [e for e in islice(every, 1 if self.first_document_only else None) if e]
        if not all(isinstance(document, dict) for document in documents):
            raise InlayError("a values file must hold a map", self.name)
        return reduce(merge, documents, {})

    @cached_property
    def _lines(self) -> LineFinder:
        return LineFinder()

    def line_of(self, path: KeyPath) -> int:
        return self._lines.line_in(self.text, 0, path)


@dataclass(eq=False)
class Chart:
    """A chart consists of its own `files`, and of the `vendored` charts in its `charts/`.

    `values_files` come from Flux's `valuesFiles`, and replace `values.yaml` if there are any. If
    the chart is in this repository, `origin` gives the path there of each of its files.
    """

    files: Files
    vendored: list[Chart] = field(default_factory=list)
    values_files: list[ValuesFile] = field(default_factory=list)
    origin: Callable[[str], str] | None = None

    @classmethod
    def of(cls, files: Files) -> Chart:
        own = {name: data for name, data in files.items() if not name.startswith("charts/")}
        if METADATA not in own:
            raise InlayError(f"the chart has no {METADATA}")
        chart = cls(own)
        for entry in sorted({name.split("/")[1] for name in files.keys() - own.keys()}):
            path = f"charts/{entry}"
            if entry[0] in "._":
                continue
            if path not in files:
                chart.vendored.append(cls.of(below(files, path)))
            elif entry.endswith(".tgz"):
                chart.vendored.append(cls.of(unpack(files[path], path)))
        return chart

    @cached_property
    def metadata(self) -> Map:
        return {**self._document(METADATA), **self._document("requirements.yaml")}

    @property
    def name(self) -> str:
        return str(self.metadata.get("name", ""))

    @property
    def version(self) -> str:
        return str(self.metadata.get("version", ""))

    @property
    def is_library(self) -> bool:
        return self.metadata.get("type") == "library"

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @cached_property
    def dependencies(self) -> list[Dependency]:
        return _dependencies(self.metadata)

    @property
    def locked_dependencies(self) -> list[Dependency]:
        lock = self._document("Chart.lock") or self._document("requirements.lock")
        return _dependencies(lock) if lock else self.dependencies

    @cached_property
    def subcharts(self) -> Mapping[str, Chart]:
        """The subcharts are listed by the key of their values. One may have several aliases."""
        declared: dict[str, Chart] = {}
        for wanted in self.dependencies:
            named = [chart for chart in self.vendored if chart.name == wanted.name]
            if fitting := [chart for chart in named if chart.satisfies(wanted.version)] or named:
                declared[wanted.key] = fitting[0]
        return {c.name: c for c in self.vendored if c not in declared.values()} | declared

    def satisfies(self, constraint: str) -> bool:
        with suppress(InlayError):
            return bool(matching(constraint or "*", [self.version]))
        return False

    def with_subcharts(
        self, prefix: tuple[str, ...] = (), folder: str = ""
    ) -> Iterator[tuple[Chart, tuple[str, ...], str]]:
        """Yield this chart and all below it, each with the path of its values and its folder.

        The folder is how Helm names it in a message, such as `shop/charts/redis`.
        """
        folder = folder or self.name
        yield self, prefix, folder
        for key, chart in self.subcharts.items():
            yield from chart.with_subcharts((*prefix, key), f"{folder}/charts/{key}")

    @cached_property
    def own_values(self) -> ValuesFile:
        return self.values_file(VALUES) or ValuesFile(VALUES, "")

    @property
    def default_files(self) -> list[ValuesFile]:
        return self.values_files or [self.own_values]

    def values_file(self, name: str) -> ValuesFile | None:
        label = self.origin(name) if self.origin else f"{self.name}@{self.version}/{name}"
        return ValuesFile.of(label, self.files[name]) if name in self.files else None

    @cached_property
    def digest(self) -> str:
        """Charts with equal digests render the same."""
        own = sorted((name, hashlib.sha256(data).digest()) for name, data in self.files.items())
        parts = own, self.default_files, [each.digest for each in self.vendored]
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

    @cached_property
    def values(self) -> Map:
        return reduce(merge, (file.data for file in self.default_files), {})

    @cached_property
    def templated_files(self) -> list[str]:
        """These are the texts, of subcharts too, that `.Files` may hand to `tpl`."""
        return [
            content.decode(errors="replace")
            for chart, _, _ in self.with_subcharts()
            for name, content in chart.files.items()
            if not name.startswith("templates/") and name != VALUES and b"{{" in content
            if name.lower() != "readme.md"
        ]

    def text(self, name: str) -> str:
        return self.files.get(name, b"").decode("utf-8-sig", errors="replace")

    def _document(self, name: str) -> Map:
        """Parse a metadata file. Numbers stay as they are written, so that 1.10 is not 1.1."""
        text = self.text(name)
        parsed = next(ValuesReader(text, name).documents(), None)
        if parsed is None:
            return {}
        if not isinstance(parsed, dict):
            raise InlayError(f"the chart's {name} is not a map")
        root = next(compose(text))
        for node in root.walk():
            if node.text[:1].isdigit():
                node.event.implicit = (False, False)
        document: Map = root.value()
        return document


def _steps(dotted: Data) -> KeyPath:
    return tuple(filter(None, str(dotted).split(".")))


def _dependencies(document: Map) -> list[Dependency]:
    entries = document.get("dependencies") or []
    if not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
        raise InlayError("the chart's `dependencies` are not a list of maps")
    return [
        Dependency(
            name=str(each.get("name") or ""),
            version=str(each.get("version") or ""),
            repository=str(each.get("repository") or ""),
            alias=str(each.get("alias") or ""),
            conditions=[
                tuple(condition.split("."))
                for condition in str(each.get("condition") or "").replace(",", " ").split()
            ],
            tags=[str(tag) for tag in listed(each, "tags")],
            imports=listed(each, "import-values"),
        )
        for each in entries
    ]
