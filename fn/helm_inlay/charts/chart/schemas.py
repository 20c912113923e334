"""This loads a chart's JSON Schemas, with the documents that they refer to.

Helm would fetch a `$ref` itself, and read any `file:` on the machine. So each URL is renamed to a
file in a scratch directory, and only what we have fetched is put there.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin

from jsonpointer import JsonPointerException, resolve_pointer

from helm_inlay.charts.chart.chart import SCHEMA, Chart
from helm_inlay.model import limits
from helm_inlay.model.data import Data, KeyPath, Map
from helm_inlay.model.errors import InlayError
from helm_inlay.model.typed_fields import as_map, listed

_ROOT = f"file:///{SCHEMA}"  # Helm's name for it
_BUILT_IN = re.compile(
    r"urn:|https?://json-schema\.org/"
    r"(draft-0[467]/schema|draft/(2019-09|2020-12)/(schema|meta/[a-z-]+)|schema)$"
)
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef", "$schema")


class Schemas:
    """These are the schemas of a chart and its subcharts, which can be looked up by key.

    `roots` has each chart's schema, with its URLs renamed to files in `folder`. `missing` has the
    error of each document that could not be fetched, by the name that its file would have had.
    `fetched` has a digest of each that could, by its URL.
    """

    def __init__(self, chart: Chart, folder: Path, fetch: Callable[[str], bytes]) -> None:
        self._folder = folder
        self._fetch = fetch
        self._resources: dict[str, Data] = {}
        self._targets: dict[int, tuple[dict[str, Data], str, str]] = {}
        self._asked: set[str] = set()
        self._at: dict[KeyPath, list[Map]] = {}
        self.missing: dict[str, InlayError] = {}
        self.fetched: dict[str, str] = {}
        self.roots: dict[Chart, Data] = {}
        self._charts_by_prefix: dict[KeyPath, Chart] = {}
        for member, prefix, _ in chart.with_subcharts():
            if member.text(SCHEMA).strip():
                self._charts_by_prefix[prefix] = member
                if member not in self.roots:
                    self.roots[member] = self._load(member.files[SCHEMA], _ROOT, str(member))

    def at(self, path: KeyPath) -> list[Map]:
        """Return each schema that may apply to the value at `path`."""
        if path not in self._at:
            found = [s for up in self.at(path[:-1]) for s in _step(up, path[-1])] if path else []
            if path in self._charts_by_prefix:
                found.append(self.roots[self._charts_by_prefix[path]])
            self._at[path] = self._with_subschemas(found)
        return self._at[path]

    def names(self, path: KeyPath) -> set[str]:
        return {name for schema in self.at(path) for name in as_map(schema.get("properties"))}

    def has_pattern_for(self, path: KeyPath, key: str) -> bool:
        return any(any(_by_pattern(schema, key)) for schema in self.at(path))

    def conditions(self, path: KeyPath) -> Iterator[KeyPath]:
        """Yield the keys whose values decide, through an `if`, which rules hold at `path`."""
        for end in range(len(path) + 1):
            for schema in self.at(path[:end]):
                for test in self._with_subschemas([schema.get("if")]):
                    asked = [*as_map(test.get("properties")), *listed(test, "required")]
                    yield from ((*path[:end], str(name)) for name in asked)

    def _with_subschemas(self, pending: list[Data]) -> list[Map]:
        found: dict[int, Map] = {}
        while pending:
            schema = pending.pop()
            if isinstance(schema, dict) and id(schema) not in found:
                found[id(schema)] = schema
                pending += [self._target(schema), schema.get("then"), schema.get("else")]
                for keyword in ("allOf", "anyOf", "oneOf"):
                    pending += listed(schema, keyword)
                for keyword in ("dependencies", "dependentSchemas"):
                    pending += as_map(schema.get(keyword)).values()
        return list(found.values())

    def _target(self, schema: Map) -> Data:
        if id(schema) not in self._targets:
            return None
        in_document, url, fragment = self._targets[id(schema)]
        if fragment[:1] not in ("", "/"):
            url, fragment = f"{url}#{fragment}", ""
        with suppress(JsonPointerException):
            return resolve_pointer(
                in_document.get(url, self._resources.get(url)), unquote(fragment)
            )
        return None

    def _load(self, content: bytes, url: str, owner: str) -> Data:
        try:
            document = json.loads(content)
            in_document, wanted = {url: document}, set[str]()
            is_old = "draft-04" in str(as_map(document).get("$schema"))
            self._rename(document, url, "id" if is_old else "$id", in_document, wanted)
        except (ValueError, RecursionError):
            raise InlayError(f"the schema of {owner} is not valid JSON Schema") from None
        self._resources |= in_document
        for other in sorted(wanted - in_document.keys() - self._asked):
            self._asked.add(other)
            try:
                self._file(other).write_text(json.dumps(self._download(other)))
            except InlayError as error:  # This matters only if Helm comes to need the document.
                self.missing[self._file(other).name] = error
        return document

    def _download(self, url: str) -> Data:
        if not url.startswith(("http://", "https://")):
            raise InlayError(f"the chart's schema refers to {url}, which Flux cannot load")
        if len(self._asked) > limits.SCHEMA_DOCUMENTS:
            raise InlayError("the chart's schema refers to too many documents")
        content = self._fetch(url)
        self.fetched[url] = hashlib.sha256(content).hexdigest()
        return self._load(content, url, url)

    def _rename(
        self, node: Data, base: str, id_key: str, in_document: dict[str, Data], wanted: set[str]
    ) -> None:
        """Point the URLs at or below `node` to scratch files, in place.

        This adds each schema that has an id or an anchor to `in_document`, and each URL that is
        referred to, to `wanted`.
        """
        if isinstance(node, dict):
            if isinstance(name := node.get(id_key), str):
                url, fragment = urldefrag(urljoin(base, name))
                if url != base:
                    base, in_document[url] = url, node
                if fragment:
                    in_document[f"{url}#{fragment}"] = node
                node[id_key] = self._renamed(name, url, fragment)
            if isinstance(anchor := node.get("$anchor"), str):
                in_document[f"{base}#{anchor}"] = node
            for keyword in _REFERENCES:
                if isinstance(name := node.get(keyword), str):
                    url, fragment = urldefrag(urljoin(base, name))
                    url = base if name.startswith("#") else url
                    node[keyword] = self._renamed(name, url, fragment)
                    if keyword == "$ref":
                        self._targets[id(node)] = in_document, url, fragment
                    if not _BUILT_IN.match(url):
                        wanted.add(url)
        children = node if isinstance(node, list) else as_map(node).values()
        for child in children:
            self._rename(child, base, id_key, in_document, wanted)

    def _renamed(self, name: str, url: str, fragment: str) -> str:
        if name.startswith("#"):
            return name
        if url != _ROOT and not _BUILT_IN.match(url):
            url = self._file(url).as_uri()
        return f"{url}#{fragment}" if fragment else url

    def _file(self, url: str) -> Path:
        return self._folder / f"{hashlib.sha256(url.encode()).hexdigest()[:32]}.json"


def _step(schema: Map, step: str | int) -> list[Data]:
    if isinstance(step, int):
        items = schema.get("items")
        return [items, *listed(schema, "items"), *listed(schema, "prefixItems")]
    named = as_map(schema.get("properties"))
    found = [named[step]] if step in named else []
    return [*found, *_by_pattern(schema, step)] or [schema.get("additionalProperties")]


def _by_pattern(schema: Map, key: str) -> Iterator[Data]:
    for pattern, part in as_map(schema.get("patternProperties")).items():
        try:
            may_match = bool(re.search(pattern, key))
        except re.error:  # The pattern may be valid in Go's dialect.
            may_match = True
        if may_match:
            yield part
