"""A layer becomes entries of a stack once its content has been read, expanded and placed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from helm_inlay.engine.entry import MAYBE, Entry, Provenance, Unread, shape_at
from helm_inlay.engine.read_policy import WithheldError
from helm_inlay.engine.reading.evaluator import Evaluator
from helm_inlay.engine.reading.layer_paths import PathStart
from helm_inlay.engine.reading.scope import Scope
from helm_inlay.engine.stack.content import Locate, OnlyFluxError, contents_of, sources_of
from helm_inlay.engine.stack.placement import place
from helm_inlay.engine.stack.secret_layers import emitted, is_reference, passed_on, references
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.model.data import KeyPath, escape_key
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.model.helm_set import parse_path, stem_of
from helm_inlay.model.spec import Layer
from helm_inlay.sources.source import SourceFile, has_ciphertext
from helm_inlay.yamlio.dump import dump


class LayerStep:
    """A step applies one layer to one release. `locate` finds a field of the layer in its file."""

    def __init__(
        self, layer: Layer, label: str, scope: Scope, start: PathStart, locate: Locate
    ) -> None:
        self.layer = layer
        self.label = label
        self.scope = scope
        self.start = start
        self.locate = locate
        self.files: list[SourceFile] = []  # Prefetching may have found the layer's files already.

    def apply(self, stack: Stack) -> list[Entry]:
        """Push the layer's entries, and return copies that the stack will not change."""
        evaluator = Evaluator(self.scope, self.layer.secret, stack.read_through)
        made = []
        try:
            for entry in self._entries(evaluator, stack):
                stack.push(entry)
                made.append(entry.copy())
        except WithheldError as error:
            stack.push(entry := self._withheld(error, evaluator))
            made.append(entry.copy())
        except InlayError as error:
            if not (isinstance(error, AbsentError) and self.layer.optional):
                error = evaluator.gate.censor(error)
                raise error.at(layer=self.label, where=self.locate(())) from None
        return made

    def _entries(self, evaluator: Evaluator, stack: Stack) -> Iterator[Entry]:
        layer = self.layer
        if layer.is_followed:
            from helm_inlay.engine.stack.followed_layers import followed_entry

            targets = self._targets(evaluator)
            entry = followed_entry(layer, targets, evaluator, stack)
            yield self._with_provenance(entry, evaluator, targets=targets)
        elif is_reference(layer, evaluator):
            for entry in references(layer, self._targets(evaluator), evaluator, stack):
                yield self._with_provenance(entry, evaluator)
        elif layer.patch is not None:
            from helm_inlay.engine.stack.patch import patch_entry

            entry, removes = patch_entry(layer, self.label, self.locate, evaluator, stack)
            entry = emitted(entry) if layer.secret == "emit" else entry
            yield self._with_provenance(entry, evaluator, removes=removes)
        else:
            for source in self.files or sources_of(layer, self.label, self.start, evaluator):
                try:
                    yield from self._entries_of_source(evaluator.reading(source), stack)
                except AbsentError:
                    if not layer.optional:
                        raise

    def _entries_of_source(self, evaluator: Evaluator, stack: Stack) -> Iterator[Entry]:
        layer = self.layer
        label = evaluator.source.label if evaluator.source else self.label
        try:
            contents = contents_of(layer, evaluator, self.locate, substituted=stack.substituted)
        except OnlyFluxError as error:
            yield self._with_provenance(self._passed_on(error, label, evaluator), evaluator)
            return
        for value, locate in contents:
            if layer.template:
                value = evaluator.content(value, locate)
                evaluator.gate.refuse_ciphertext(value, label)
            targets = self._targets(evaluator)
            entry = place(value, label, locate, layer, targets, evaluator, stack)
            if layer.secret == "emit":
                yield self._with_provenance(emitted(entry), evaluator, targets=targets)
            else:
                yield self._with_provenance(entry, evaluator)

    def _passed_on(self, error: OnlyFluxError, label: str, evaluator: Evaluator) -> Entry:
        """Flux can still read the text itself, if the layer would do nothing but merge it."""
        layer, emits = self.layer, self.layer.secret == "emit"
        reshapes = layer.template or layer.target_path or layer.merge_lists or layer.append_lists
        is_plain = not reshapes and layer.format != "text"
        whole_file = isinstance(evaluator.source, SourceFile) and not layer.selects
        if has_ciphertext(error.text) and not (is_plain and emits and whole_file):
            evaluator.gate.refuse_ciphertext(error.text, label)
        if not is_plain:
            raise error.refusal()
        return passed_on(label, error.text, error.reason, secret=emits)

    def _withheld(self, error: WithheldError, evaluator: Evaluator) -> Entry:
        """Make the entry for a layer that the command does not read.

        The entry's text lists the layer's own fields, so that a diff still shows a change to them.
        """
        entry, layer = Entry(error.subject, {}), self.layer
        fields = {name: getattr(layer, attribute) for name, (attribute, _) in layer.fields.items()}
        if error.version:
            fields["version"] = error.version
        entry.text = dump({k: v for k, v in fields.items() if isinstance(v, str | bool | int)})
        try:
            targets = self._targets(evaluator)
        except InlayError:  # The target paths depend on what was not read.
            targets = []
        unread = Unread(error.message, is_certain=not layer.optional, is_withheld=True)
        paths = tuple(map(parse_path, targets))
        entry.leave_unread(unread, shape_at(paths, is_certain=unread.is_certain) or MAYBE)
        return self._with_provenance(entry, evaluator, targets=targets)

    def _with_provenance(
        self,
        entry: Entry,
        evaluator: Evaluator,
        *,
        removes: tuple[KeyPath, ...] = (),
        targets: Sequence[str] = (),
    ) -> Entry:
        is_clear = entry.is_secret and not entry.ref and not has_ciphertext(entry.text or "")
        entry.layer = Provenance(
            self.layer.rank,
            self.start.directory,
            removes=removes,
            targets=tuple(stem_of(parse_path(target)) for target in targets),
            exposes=evaluator.gate.private or (evaluator.gate.outside if is_clear else ""),
            locked=evaluator.gate.locked,
        )
        return entry

    def _targets(self, evaluator: Evaluator) -> list[str]:
        paths = self.layer.target_path or []
        return [
            evaluator.path(p, escape_key) for p in ([paths] if isinstance(paths, str) else paths)
        ]
