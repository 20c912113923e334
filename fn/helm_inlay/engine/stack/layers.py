"""Turn a layer into entries: read its content, expand it, place it, and keep secrets out."""

from __future__ import annotations

from collections.abc import Iterator

from helm_inlay.engine.reading.gate import Gate
from helm_inlay.engine.reading.paths import Start
from helm_inlay.engine.reading.reads import WithheldError
from helm_inlay.engine.reading.scope import Scope
from helm_inlay.engine.stack.content import Locate, OnlyFluxError, contents_of, sources_of
from helm_inlay.engine.stack.entry import Entry
from helm_inlay.engine.stack.place import place
from helm_inlay.engine.stack.secret_layers import emitted, is_reference, passed_on, references
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.model.data import escape_key
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.model.setpath import parse_path
from helm_inlay.model.spec import Layer, ObjectRef
from helm_inlay.sources.source import File, has_ciphertext
from helm_inlay.yamlio.dump import dump


class Step:
    """One layer, for one release. `locate` finds a field of the layer in its file."""

    def __init__(
        self, layer: Layer, label: str, scope: Scope, start: Start, locate: Locate
    ) -> None:
        self.layer = layer
        self.label = label
        self.scope = scope
        self.start = start
        self.locate = locate

    def apply(self, stack: Stack) -> list[Entry]:
        """Push the layer's entries. Returns copies, which later changes to the stack miss."""
        scope = self.scope
        scope.gate = Gate(scope.catalog, self.layer.secret)
        scope.source, scope.read_values = None, stack.read
        made = []
        try:
            for entry in self._entries(stack):
                entry.priority, entry.directory = self.layer.rank, self.start.directory
                entry.is_layer = True
                if (
                    entry.is_secret
                    and entry.text
                    and not entry.ref
                    and not has_ciphertext(entry.text)
                ):
                    entry.exposes = scope.gate.outside
                stack.push(entry)
                made.append(entry.copy())
        except WithheldError as error:
            stack.push(entry := self._withheld(error))
            made.append(entry.copy())
        except InlayError as error:
            if not (isinstance(error, AbsentError) and self.layer.optional):
                error = scope.gate.censor(error)
                raise error.at(layer=self.label, where=error.where or self.locate(())) from None
        return made

    def _withheld(self, error: WithheldError) -> Entry:
        """Its text is the layer itself, so that a change to that is still seen."""
        entry, layer = Entry(error.subject, {}), self.layer
        entry.priority, entry.is_layer, entry.is_certain = layer.rank, True, not layer.optional
        entry.paths = tuple(map(parse_path, self._targets()))
        entry.is_withheld = True
        fields = {name: getattr(layer, attribute) for name, (attribute, _) in layer.fields.items()}
        entry.text = dump({k: v for k, v in fields.items() if isinstance(v, str | bool | int)})
        return entry.leave_unread(error.message)

    def _entries(self, stack: Stack) -> Iterator[Entry]:
        layer, scope = self.layer, self.scope
        if is_reference(layer, scope):
            yield from references(layer, self._targets(), scope, stack)
        elif layer.patch is not None:
            from helm_inlay.engine.stack.patch import patch_entry

            entry = patch_entry(layer, self.label, self.locate, scope, stack)
            yield emitted(entry, []) if layer.secret == "emit" else entry
        else:
            for source in sources_of(layer, self.label, self.start, scope):
                scope.source = source
                try:
                    yield from self._entries_of_source(stack)
                except AbsentError:
                    if not layer.optional:
                        raise

    def _entries_of_source(self, stack: Stack) -> Iterator[Entry]:
        layer, scope = self.layer, self.scope
        label = scope.source.label if scope.source else self.label
        try:
            contents = contents_of(layer, scope, self.locate, substituted=stack.substituted)
        except OnlyFluxError as error:
            yield self._passed_on(error, label)
            return
        for value, locate in contents:
            if layer.template:
                value = scope.content(value, locate)
                scope.gate.refuse_ciphertext(value, label)
            targets = self._targets()
            entry = place(value, label, locate, layer, targets, scope, stack)
            yield emitted(entry, targets) if layer.secret == "emit" else entry

    def _passed_on(self, error: OnlyFluxError, label: str) -> Entry:
        """Flux can still read the text itself, if the layer would do nothing but merge it."""
        layer, emits = self.layer, self.layer.secret == "emit"
        reshapes = layer.template or layer.target_path or layer.merge_lists or layer.append_lists
        is_plain = not reshapes and layer.format != "text"
        whole_file = isinstance(self.scope.source, File) and not layer.selects
        if has_ciphertext(error.text) and not (is_plain and emits and whole_file):
            self.scope.gate.refuse_ciphertext(error.text, label)
        if not is_plain:
            raise InlayError(f"{error.reason}, so it can only be a plain layer", error.where)
        return passed_on(label, error.text, error.reason, secret=emits)

    def _targets(self) -> list[str]:
        paths = self.layer.target_path or []
        return [
            self.scope.path(p, escape_key) for p in ([paths] if isinstance(paths, str) else paths)
        ]


def prefetch(steps: list[Step]) -> None:
    """Set off live reads side by side: named objects first, as a layer's name may need them."""
    if steps and not steps[0].scope.catalog.host.options.reads.starts_early:
        return
    for scope in dict.fromkeys(step.scope for step in steps):
        for named in scope.objects.values():
            _start(named, scope, may_be_secret=False)
    for step in steps:
        layer = step.layer
        if ref := layer.source_ref.as_object() if layer.source_ref else layer.object_:
            _start(ref, step.scope, may_be_secret=bool(layer.secret))


def _start(ref: ObjectRef, scope: Scope, *, may_be_secret: bool) -> None:
    """A Secret is asked for only by a layer that has said what becomes of it."""
    try:
        if ref.live and (may_be_secret or scope.name(ref.kind) != "Secret"):
            scope.find(ref).start()
    except InlayError:
        return  # it fails again in its layer, which reports it
