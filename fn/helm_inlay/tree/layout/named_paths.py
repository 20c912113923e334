"""These functions find the paths of a source that a manifest, a patch or a template names.

They work on the text as it is written, for objects that we cannot build. A Kustomization with
`path: ./tenants/${NAME}` names a path of which only the `fixed_part`, `tenants`, is known.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from helm_inlay.files.paths import from_root
from helm_inlay.krm.resource_list import DOCUMENT_START
from helm_inlay.model.data import Data, Map, get
from helm_inlay.model.errors import InlayError
from helm_inlay.model.typed_fields import as_map, listed
from helm_inlay.sources.source import has_ciphertext
from helm_inlay.yamlio.load import Reader

ANY = "${any}"  # This stands for a part that a template or encryption hides.
_ACTION = r"<<.*?>>"
_VALUE = r"""["']?:[ \t]*["']?((?:\$\{\w+\}|[^\s"',}])+)"""
# A JSON patch may set a path in these fields. Each says whether Flux builds that path.
_PATH_FIELDS = {"/spec/path": True, "/spec/chart/spec/chart": False}


class NamedPath(NamedTuple):
    """A named path is a path that may have placeholders, with the reference to its source.

    `ref` is empty if the text does not give the source, as in a patch that only sets the path.
    """

    path: str
    ref: Map
    is_built: bool = False  # If so, a Kustomization builds it. Otherwise it is only read.

    @property
    def fixed_part(self) -> str:
        """The path itself, or the directory in which one with placeholders surely lies."""
        fixed, *rest = re.split(r"\$\{|<<|[*?\[{]", self.path, maxsplit=1)
        path = posixpath.dirname(fixed) if rest else fixed
        return from_root(path)


def paths_named_in_text(text: str) -> Iterator[NamedPath]:
    """The text may hold manifests, patches, or a ResourceSet's `resourcesTemplate`."""
    if not re.search(r"sourceRef|Kustomization|ArtifactGenerator|HelmRelease|/spec/", text):
        return
    for piece in re.split(DOCUMENT_START, text):
        try:
            documents = None if re.search(_ACTION, piece) else list(Reader(piece, "").documents())
        except InlayError:
            documents = None
        if documents is None:
            yield from _in_template(piece)
        for document in documents or ():
            yield from paths_named_by(document)


def _in_template(text: str) -> Iterator[NamedPath]:
    """Search a text that is not YAML until it is filled in. Any path may go with any source."""
    text = re.sub(_ACTION, ANY, text)
    names = re.findall(rf"(?s)sourceRef.*?\bname{_VALUE}", text)
    is_built = bool(re.search(r"kind\W+Kustomization", text))
    paths = re.findall(rf"\b(?:path|chart){_VALUE}", text) or ["."] * is_built
    yield from (NamedPath(path, {"name": name}, is_built) for name in names for path in paths)
    for path in re.findall(r"""\bfrom\W+@[^/\s]+/([^\s"']*)""", text):
        yield NamedPath(path, {}, is_built=True)


def paths_named_by(document: Data) -> Iterator[NamedPath]:
    if isinstance(document, list):
        yield from _in_operations(document)
        return
    kind, spec = get(document, ("kind",)), as_map(get(document, ("spec",)))
    for item in (*listed(document, "items"), *listed(spec, "resources")):
        yield from paths_named_by(item)
    if kind == "Kustomization":
        yield from _in_kustomization(spec)
    elif kind == "ResourceSet":
        for step in (spec, *listed(spec, "steps")):
            yield from paths_named_in_text(str(get(step, ("resourcesTemplate",)) or ""))
            for template in listed(step, "resources") if step is not spec else ():
                yield from paths_named_by(template)
    elif kind == "ArtifactGenerator":
        yield from _in_generator(spec)
    elif kind == "HelmRelease":
        yield from _in_reader(as_map(get(spec, ("chart", "spec"))))
        if ref := as_map(spec.get("chartRef")):
            yield NamedPath(".", ref)
    elif kind == "GitRepository":
        for entry in listed(spec, "include"):
            ref = {**as_map(get(entry, ("repository",))), "kind": kind}
            yield NamedPath(_readable(str(get(entry, ("fromPath",)) or ".")), ref)
    elif "sourceRef" in spec:
        yield from _in_reader(spec)


def _in_reader(spec: Map) -> Iterator[NamedPath]:
    """Search the spec of a HelmChart, or that of another controller's object with a `sourceRef`."""
    named = (spec.get("chart"), spec.get("path"), spec.get("valuesFile"))
    for path in (*named, *listed(spec, "valuesFiles")):
        if isinstance(path, str):
            yield NamedPath(_readable(path), as_map(spec.get("sourceRef")))


def _in_kustomization(spec: Map) -> Iterator[NamedPath]:
    ref = as_map(spec.get("sourceRef"))
    # One without a path builds the top. One without `prune` either is only a patch.
    if "path" in spec or (ref and "prune" in spec):
        path = _readable(str(spec.get("path") or "."))
        yield NamedPath(path, ref, is_built=True)
        for component in listed(spec, "components"):
            yield NamedPath(posixpath.normpath(f"{path}/{component}"), ref, is_built=True)
    yield from paths_named_in_patches(spec)


def paths_named_in_patches(spec: Map) -> Iterator[NamedPath]:
    for patch in listed(spec, "patches"):
        yield from paths_named_in_text(str(get(patch, ("patch",))))


def _in_generator(spec: Map) -> Iterator[NamedPath]:
    """We cannot tell what reads a generator's artifacts, so their inputs count as built."""
    sources = {f"@{get(ref, ('alias',))}": as_map(ref) for ref in listed(spec, "sources")}
    for artifact in listed(spec, "artifacts"):
        for copy in listed(artifact, "copy"):
            alias, _, path = str(get(copy, ("from",))).partition("/")
            yield NamedPath(path, sources.get(alias, {}), is_built=True)


def _in_operations(operations: list[Data]) -> Iterator[NamedPath]:
    for operation in operations:
        field, value = str(get(operation, ("path",))), get(operation, ("value",))
        if field in _PATH_FIELDS and isinstance(value, str):
            yield NamedPath(value, {}, is_built=_PATH_FIELDS[field])


def _readable(path: str) -> str:
    return ANY if has_ciphertext(path) else path
