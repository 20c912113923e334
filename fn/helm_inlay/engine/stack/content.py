"""These functions find a layer's sources, and read the values that it selects from each."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial

from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.reading.evaluator import Evaluator
from helm_inlay.engine.reading.layer_paths import PathStart
from helm_inlay.engine.reading.selected import holds_yaml
from helm_inlay.engine.reading.text_lines import TextPlace
from helm_inlay.model.data import Data, KeyPath
from helm_inlay.model.dollars import Verbatim, as_text
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.model.location import Location
from helm_inlay.model.spec import DEFAULT_KEY, Layer
from helm_inlay.sources.source import Source, SourceFile, has_ciphertext
from helm_inlay.yamlio.values import UnsettledError

Locate = Callable[[KeyPath], Location]
Content = tuple[Data, Locate]


class OnlyFluxError(InlayError):
    """A text cannot be parsed until Flux has decrypted it or substituted its variables."""

    def __init__(self, problem: str, where: str, text: str) -> None:
        super().__init__(problem, where, public=True)
        self.text = text

    def refusal(self) -> InlayError:
        return InlayError(f"{self.reason}, so it can only be a plain layer", self.where)


def sources_of(
    layer: Layer, label: str, start: PathStart, evaluator: Evaluator
) -> Sequence[Source | None]:
    """Return a layer's sources: one for each file of a glob, or None for a lone expression."""
    if ref := layer.object_:
        if evaluator.name(ref.kind) == "Secret" and not (layer.secret or layer.values_expr):
            # An absent Secret is refused too, so that the spec does not break on the day it
            # appears.
            evaluator.gate.admit(f"Secret {evaluator.name(ref.name)}")
        source = evaluator.find(ref)
        evaluator.gate.refuse_seed(source)
        return [source]
    if layer.values is not None:
        return [Source(label, layer.values)]
    if layer.file is None:
        return [None]
    pattern = evaluator.filled(evaluator.name(layer.file, _escape_glob))
    if not layer.source_ref:
        return start.files(pattern, evaluator.catalog)
    try:
        repository = evaluator.find(layer.source_ref.as_object())
    except AbsentError as error:  # A layer's `optional` covers the file, and not its source.
        raise error.required() from None
    return evaluator.catalog.remote_files(repository, pattern)


def contents_of(
    layer: Layer, evaluator: Evaluator, locate: Locate, *, substituted: bool
) -> list[Content]:
    """Read the documents of `evaluator.source`. `locate` finds a field of the layer itself."""
    source, read_values = evaluator.source, evaluator.catalog.parser.read_values
    if isinstance(source, SourceFile) and not layer.selects:
        text = evaluator.gate.read([source], "text", source.read_text)
        parse = None if layer.format == "text" else partial(source.documents, parse=read_values)
        return _parsed(text, TextPlace(source.label), parse, substituted, evaluator.catalog)
    if layer.values is not None and not layer.selects:
        return [(layer.values, lambda path: locate(("values", *path)))]
    value, place = _selected(layer, source, evaluator)
    if holds_yaml(value, layer.format, has_target=bool(layer.target_path)):
        return _parsed(
            value, place, partial(read_values, name=place.name), substituted, evaluator.catalog
        )
    evaluator.gate.refuse_ciphertext(value, place.name)
    if source is None or layer.values is not None:
        return [(value, lambda _: locate(()))]
    return [(value, lambda _: Location(place.name))]


def refuse_wrapped(expression: str) -> None:
    if expression.lstrip().startswith("${{"):
        raise InlayError("valuesExpr is CEL already", remedy="remove the ${{ }}", public=True)


def _selected(layer: Layer, source: Source | None, evaluator: Evaluator) -> tuple[Data, TextPlace]:
    if layer.values_expr is not None or source is None:
        text = layer.values_expr or ""
        refuse_wrapped(text)
        name = f"{source.label} by valuesExpr" if source else "the result of valuesExpr"
        return evaluator.evaluate(text), TextPlace(name)
    if layer.source_path is None:
        key = evaluator.name(layer.values_key or DEFAULT_KEY)
        value = evaluator.gate.read([source], f"key {key}", lambda: source.text_at(key))
        return value, TextPlace.of_key(
            f"{source.label} key {key}", evaluator.catalog.host, source.item, key
        )
    from helm_inlay.expr.source_path import escape_pointer, select

    path = evaluator.path(
        layer.source_path, escape_pointer if layer.source_path[:1] == "/" else str
    )
    value = evaluator.gate.read(
        [source], path, lambda: select(source.load_as_served(), path, source.label)
    )
    return value, TextPlace(f"{source.label} at {path}")


def _parsed(
    text: str,
    place: TextPlace,
    parse: Callable[..., list[Data]] | None,
    substituted: bool,
    catalog: Catalog,
) -> list[Content]:
    if has_ciphertext(text):
        raise OnlyFluxError("it is encrypted with SOPS", place.name, text)
    if not parse:
        return [(as_text(text), lambda _: Location(place.name))]
    try:
        documents = parse(text, substituted=substituted and not isinstance(text, Verbatim))
    except UnsettledError as error:
        raise OnlyFluxError(error.reason, place.of_error(error), text) from None
    except InlayError as error:
        raise place.relocate(error) from None
    return [
        (d, partial(place.locate, catalog, text, i))
        for i, d in enumerate(documents)
        if d is not None
    ]


def _escape_glob(text: str) -> str:
    return re.sub(r"[*?[]", r"[\g<0>]", text) if "*" in text or "?" in text or "[" in text else text
