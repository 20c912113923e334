"""Turn a layer into entries: read its source, select from it, expand it and place it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from helm_inlay.data import Data, Map, Path, describe, escape_key
from helm_inlay.dollars import Verbatim, as_text
from helm_inlay.errors import AbsentError, InlayError
from helm_inlay.expr.gate import Gate
from helm_inlay.expr.scope import Scope
from helm_inlay.sources.source import File, Source, has_ciphertext
from helm_inlay.spec.types import DEFAULT_KEY, SOURCE_GROUP, Layer, ObjectRef, SourceRef
from helm_inlay.stack.entry import Entry
from helm_inlay.stack.place import place
from helm_inlay.stack.stack import Stack
from helm_inlay.yamlio.values import UnsettledError, read_values

Locate = Callable[[Path], str]
Content = tuple[Data, Locate]


class Step:
    """One layer, for one release. `locate` finds a field of the layer in its file."""

    def __init__(
        self, layer: Layer, label: str, scope: Scope, directory: str, locate: Locate
    ) -> None:
        self.layer = layer
        self.label = label
        self.scope = scope
        self.directory = directory
        self.locate = locate

    def apply(self, stack: Stack) -> list[Entry]:
        """Push the layer's entries, and return copies that later changes to the stack do not reach."""
        scope = self.scope
        scope.gate, scope.source, scope.read_values = (
            Gate(scope.catalog, self.layer.secret),
            None,
            stack.read,
        )
        made = []
        try:
            for entry in self._entries(stack):
                entry.priority, entry.is_layer, entry.directory = (
                    self.layer.rank,
                    True,
                    self.directory,
                )
                entry.is_earlier = scope.catalog.host.in_place
                stack.push(entry)
                made.append(entry.copy())
        except InlayError as error:
            if not (isinstance(error, AbsentError) and self.layer.optional):
                error = scope.gate.censor(error)
                raise error.at(layer=self.label, where=error.where or self.locate(())) from None
        return made

    def _entries(self, stack: Stack) -> Iterator[Entry]:
        layer, scope = self.layer, self.scope
        if layer.object_ and not layer.values_expr and not layer.secret:
            from helm_inlay.stack.secret_layers import is_reference, references

            if is_reference(layer, scope):
                yield from references(layer, self._targets(), scope, stack)
                return
        if layer.patch is not None:
            from helm_inlay.stack.patch import patch_entry

            yield self._finished(patch_entry(layer, self.label, self.locate, scope, stack))
            return
        for source in self._sources():
            scope.source = source
            try:
                yield from self._entries_of(source, stack)
            except AbsentError:
                if not layer.optional:
                    raise

    def _entries_of(self, source: Source | None, stack: Stack) -> Iterator[Entry]:
        layer, scope = self.layer, self.scope
        label = source.label if source else self.label
        whole = not (layer.selects and isinstance(source, File)) and self._passes_whole()
        try:
            contents = self._contents(source, stack)
        except _OnlyFluxError as error:
            if not whole or (
                error.is_ciphertext and not (layer.secret == "emit" and isinstance(source, File))
            ):
                scope.gate.refuse_ciphertext(error.text, label)
                raise InlayError(
                    f"{error.problem}, so it can only be a plain layer", error.where
                ) from None
            from helm_inlay.stack.secret_layers import passed_on

            yield passed_on(label, error.text, error.problem, secret=layer.secret == "emit")
            return
        for value, locate in contents:
            if layer.template:
                value = scope.content(value, locate)
                scope.gate.refuse_ciphertext(value, label)
            yield self._finished(place(value, label, locate, layer, self._targets(), scope, stack))

    def _passes_whole(self) -> bool:
        layer = self.layer
        return not (
            layer.template
            or layer.target_path
            or layer.merge_lists
            or layer.append_lists
            or layer.format == "text"
        )

    def _finished(self, entry: Entry) -> Entry:
        if self.layer.secret != "emit":
            return entry
        from helm_inlay.stack.secret_layers import emitted

        return emitted(entry)

    def _targets(self) -> list[str]:
        paths = self.layer.target_path or []
        return [
            self.scope.path(path, escape_key)
            for path in ([paths] if isinstance(paths, str) else paths)
        ]

    def _sources(self) -> list[Source] | list[File] | list[None]:
        layer, scope = self.layer, self.scope
        if layer.object_:
            if scope.name(layer.object_.kind) == "Secret" and not (
                layer.secret or layer.values_expr
            ):
                # Refuse it even while it is absent, so that the spec does not break on the day it appears.
                scope.gate.admit(f"Secret {scope.name(layer.object_.name)}")
            return [scope.find(layer.object_)]
        if layer.values is not None:
            return [Source(self.label, layer.values)]
        if layer.file is None:
            return [None]
        pattern = scope.path(layer.file, _escape_glob)
        if not layer.source_ref:
            return scope.catalog.files(self.directory, pattern)
        try:
            repository = scope.find(_source_object(layer.source_ref))
        except AbsentError as error:  # `optional` is about the file
            raise InlayError(
                error.problem.replace(" or `optional: true`", ""), public=True
            ) from None
        return scope.catalog.remote_files(repository, pattern)

    def _contents(self, source: Source | None, stack: Stack) -> list[Content]:
        layer, gate = self.layer, self.scope.gate
        if isinstance(source, File) and not layer.selects:
            text = gate.read([source], "text", lambda: source.text)
            return self._parsed(text, source.label, layer.format or "yaml", source.documents, stack)
        if layer.values is not None and not layer.selects:
            return [(layer.values, lambda path: self.locate(("values", *path)))]
        value, name = self._selected(source)
        form = layer.format or ("text" if layer.target_path else "yaml")
        if isinstance(value, str) and form == "yaml":
            return self._parsed(value, name, form, partial(read_values, name=name), stack)
        if layer.format == "text" and not isinstance(value, str):
            raise InlayError(
                f"`format: text` needs a string, not {describe(value)}; use string() or toYaml() in valuesExpr",
                public=True,
            )
        gate.refuse_ciphertext(value, name)
        return [(value, lambda _: name if source and layer.values is None else self.locate(()))]

    def _selected(self, source: Source | None) -> tuple[Data, str]:
        layer, scope = self.layer, self.scope
        if layer.values_expr is not None or source is None:
            text = layer.values_expr or ""
            if text.lstrip().startswith("${{"):
                raise InlayError("valuesExpr is CEL already; remove the ${{ }}", public=True)
            return scope.evaluate(text), source.label if source else "the result of valuesExpr"
        if layer.source_path is None:
            key = scope.name(layer.values_key or DEFAULT_KEY)
            return scope.gate.read(
                [source], f"key {key}", lambda: source.text_at(key)
            ), f"{source.label} key {key}"
        from helm_inlay.expr.select import escape_pointer, select

        path = scope.path(
            layer.source_path, escape_pointer if layer.source_path[:1] == "/" else str
        )
        return scope.gate.read(
            [source], path, lambda: select(source.view, path, source.label)
        ), f"{source.label} at {path}"

    def _parsed(
        self, text: str, name: str, form: str, parse: Callable[..., list[Data]], stack: Stack
    ) -> list[Content]:
        if has_ciphertext(text):
            raise _OnlyFluxError("it is encrypted with SOPS", name, text)
        if form == "text":
            return [(as_text(text), lambda _: name)]
        try:
            documents = parse(
                text, substituted=stack.substituted and not isinstance(text, Verbatim)
            )
        except UnsettledError as error:
            raise _OnlyFluxError(error.problem, error.where, text) from None
        return [
            (d, partial(_line_in, name, text, i)) for i, d in enumerate(documents) if d is not None
        ]


def prefetch(steps: list[Step]) -> None:
    """Set off live reads side by side: named objects first, as a layer's name may depend on them.

    A read that fails here fails again in its layer, which reports it.
    """
    scopes = dict.fromkeys(step.scope for step in steps)
    wanted: list[tuple[Scope, ObjectRef | None, Layer | None]] = [
        (scope, ref, None) for scope in scopes for ref in scope.objects.values()
    ]
    wanted += [
        (
            s.scope,
            _source_object(s.layer.source_ref) if s.layer.source_ref else s.layer.object_,
            s.layer,
        )
        for s in steps
    ]
    for scope, ref, layer in wanted:
        if ref and ref.live:
            try:
                # A Secret is asked for only by a layer that has said what becomes of it.
                if (layer and layer.secret) or scope.name(ref.kind) != "Secret":
                    scope.find(ref).start()
            except InlayError:
                continue


class _OnlyFluxError(InlayError):
    """A text that Flux must decrypt or substitute before it can be parsed."""

    def __init__(self, problem: str, where: str, text: str) -> None:
        super().__init__(problem, where, public=True)
        self.text = text
        self.is_ciphertext = has_ciphertext(text)


def _line_in(name: str, text: str, document: int, path: Path) -> str:
    from helm_inlay.yamlio.nodes import line_in

    return line_in(name, text, document, path)


def _source_object(source: SourceRef) -> ObjectRef:
    ref = ObjectRef()
    fields: Map = {**vars(source), "api_version": source.api_version or f"{SOURCE_GROUP}/v1"}
    vars(ref).update(fields)
    return ref


def _escape_glob(text: str) -> str:
    return re.sub(r"[*?[]", r"[\g<0>]", text) if "*" in text or "?" in text or "[" in text else text
