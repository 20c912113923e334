"""Stack a release again as its cluster gets it: substituted, and with other paths' objects."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

from helm_inlay.engine.host import Origins
from helm_inlay.engine.run import Stacked
from helm_inlay.engine.stack.aliasing import push_own
from helm_inlay.engine.stack.build import Builder, Reference
from helm_inlay.engine.stack.entry import Entry, reach
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.engine.stack.values_from import read_reference
from helm_inlay.krm.item import HASH_SUFFIX, Item
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, get, leaves, merge, nest, strings
from helm_inlay.model.dollars import SUBSTITUTE, Verbatim, any_substituted, verbatim
from helm_inlay.model.errors import InlayError
from helm_inlay.model.spec import DEFAULT_KEY
from helm_inlay.model.trace import Variable
from helm_inlay.yamlio.dump import dump
from helm_inlay.yamlio.nodes import line_in
from helm_inlay.yamlio.values import read_values


class Surroundings(ABC):
    """What Flux does to the objects of one path, and what else their cluster has."""

    @property
    @abstractmethod
    def origins(self) -> Origins: ...

    @abstractmethod
    def substituted(self, item: Item) -> tuple[Item, bool]:
        """The object as it is applied, and whether all of its variables are known."""

    @abstractmethod
    def substituted_text(self, text: str) -> tuple[str, bool]: ...

    @abstractmethod
    def variables(self, text: str) -> list[Variable]: ...

    @abstractmethod
    def elsewhere(self, kind: str, namespace: str, name: str) -> tuple[Item, Surroundings] | None:
        """An object of the cluster, before its own path's substitution."""


class Restacked:
    """`stack` has the final values. `variables` gives those that went into an entry's value."""

    def __init__(self, stacked: Stacked, builder: Builder, around: Surroundings) -> None:
        self.builder = builder
        self.around = around
        self._written: dict[object, tuple[Callable[[KeyPath], Data], Surroundings]] = {}
        release = builder.release
        source = Item(text=stacked.text, listed=False) if stacked.text else Item(release.data)
        self.manifest, _ = around.substituted(source)
        self._is_substituted = Item(release.data).is_substituted
        self._refs = self.manifest.mapping_at("spec").get("valuesFrom") or []
        values = release.field("values")
        if release.generation or release.past.record:  # their strings know what each `$` means
            own = self._substituted(values)
        else:
            own = self._marked(*around.substituted(source))
        self.stack = Stack(
            Entry("spec.values", own, self._locate_own),
            substituted=True,
            edited=release.past.edited,
            removed=release.past.removed,
        )
        self.stack.is_for_viewing = True
        self._note(self.stack.own, partial(reach, values), around)
        for level in builder.lower:
            self._push(level)
        push_own(self.stack)
        for level in builder.upper:
            self._push(level)
        builder.resolve_anchors(self.stack)

    def variables(self, entry: Entry, path: KeyPath) -> list[Variable]:
        if entry.find_line not in self._written:
            return []
        written_at, around = self._written[entry.find_line]
        node = written_at(path)
        texts = strings(list(node) if isinstance(node, dict) else node)
        return around.variables("\n".join(t for t in texts if not isinstance(t, Verbatim)))

    def setters(self, path: KeyPath) -> list[tuple[str, Data]]:
        """A value that a variable makes is written at the nearest key above it."""
        values = self.builder.release.field("values")
        while path and get(values, path) is MISSING:
            path = path[:-1]
        return self.builder.setters(path, self.around.origins)

    def _locate_own(self, path: KeyPath) -> str:
        return next((where for where, _ in reversed(self.setters(path))), "")

    def _marked(self, release: Item, is_known: bool) -> Data:
        values = release.mapping_at("spec", "values")
        return verbatim(values) if is_known else values

    def _note(
        self, entry: Entry, written_at: Callable[[KeyPath], Data], around: Surroundings
    ) -> None:
        """Under its `find_line`, which the copies of an entry share."""
        entry.find_line = partial(entry.find_line or (lambda _: ""))
        if (entry is not self.stack.own and not entry.layer) or self._is_substituted:
            self._written[entry.find_line] = written_at, around

    def _push(self, level: Reference | Entry) -> None:
        if isinstance(level, Reference):
            ref = (
                self._refs[level.index]
                if "$" in str(level.ref) and level.index < len(self._refs)
                else level.ref
            )
            entry = self._read(ref, level.item, f"valuesFrom[{level.index}]")
        elif level.ref:
            entry = self._read(level.ref.fields, level.item, level.label)
        else:
            entry = self._layer(level)
        if entry:
            self.stack.push(entry)

    def _read(self, ref: Map, item: Item | None, label: str) -> Entry | None:
        around, catalog = self.around, self.builder.catalog
        found = (
            (item.as_written(), around)
            if item
            else around.elsewhere(ref["kind"], self.manifest.namespace, ref["name"])
        )
        if not found:
            return read_reference(ref, None, self.stack, catalog)
        raw, around = found
        final, is_known = around.substituted(raw)
        if is_known:
            final = Item(final.data)
            final.annotate({SUBSTITUTE: "disabled"})
        key = ref.get("valuesKey") or DEFAULT_KEY
        locate = partial(around.origins.locate_text, raw, key)
        try:
            entry = read_reference(ref, final, self.stack, catalog, locate)
        except InlayError as error:
            raise error.at(layer=label) from None
        if entry:
            entry.label = re.sub(HASH_SUFFIX, "", entry.label)
            if not entry.unread and raw.is_substituted_by_flux:
                text = str(raw.mapping_at("data").get(key))
                self._note(entry, partial(_in_text, text, entry), around)
        return entry

    def _layer(self, layer: Entry) -> Entry:
        entry = layer.copy()
        if not layer.unread:
            entry.change(self._substituted(layer.data))
            self._note(entry, partial(reach, layer.data), self.around)
        elif (
            layer.text
            and not (layer.is_secret or layer.unread.is_withheld)
            and self._is_substituted
        ):
            text, is_known = self.around.substituted_text(layer.text)
            entry.text = text
            if is_known:
                documents = read_values(text, layer.label, substituted=False, first_only=True)
                entry = Entry(layer.label, next(filter(None, documents), {}))
                entry.text, entry.layer = text, layer.layer
                entry.find_line = lambda path: f"{layer.label}:{line_in(text, 0, path)}"
                self._note(entry, partial(_in_text, layer.text, entry), self.around)
        return entry

    def _substituted(self, data: Data) -> Data:
        """Value by value, each with the quotes that it was written with."""
        if not any_substituted(data) or not self._is_substituted:
            return verbatim(data) if not self._is_substituted else data
        result: Map = {}
        for path, leaf in leaves(data):
            part = nest(path, leaf)
            if any_substituted(part):
                text, is_known = self.around.substituted_text(dump(part, as_written=True))
                part = read_values(text, "a substituted value", substituted=not is_known)[0]
            result = merge(result, part)
        return result


def _in_text(written: str, entry: Entry, path: KeyPath) -> Data:
    """Substitution keeps a text's lines, which is all that is left if it was not YAML before."""
    if "$" not in written or entry.is_assignment:
        return written
    try:
        return reach(read_values(written, "", first_only=True)[0], path)
    except InlayError:
        number = line_in(entry.text or "", 0, path)
        return written.split("\n")[number - 1 : number]
