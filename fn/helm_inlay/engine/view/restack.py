"""A view stacks each release again, as its cluster gets it.

This time Flux's variables are substituted, and a reference may name an object that another Flux
Kustomization applies.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from itertools import takewhile

from helm_inlay.engine.entry import Entry
from helm_inlay.engine.origins import Origins
from helm_inlay.engine.run import StackedRelease
from helm_inlay.engine.stack.builder import Reference, StackBuilder
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.engine.stack.target_path_order import push_own
from helm_inlay.engine.stack.values_from import read_reference
from helm_inlay.krm.item import Item, without_hash_suffix
from helm_inlay.model.data import Data, KeyPath, Map, get, leaves, merge, nest, strings
from helm_inlay.model.dollars import (
    SUBSTITUTE,
    Verbatim,
    any_substituted,
    is_substitutable,
    verbatim,
)
from helm_inlay.model.errors import InlayError
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.model.spec import DEFAULT_KEY
from helm_inlay.model.trace import Variable
from helm_inlay.yamlio.dump import dump
from helm_inlay.yamlio.values import read_values


class Surroundings(ABC):
    """The surroundings of a path tell what Flux substitutes there, and what its cluster holds."""

    # This is false without a cluster, where any ${VAR} is still to be filled in.
    knows_variables: bool

    @abstractmethod
    def load_origins(self) -> Origins: ...

    @abstractmethod
    def substituted(self, item: Item) -> tuple[Item, bool]:
        """Return the object as it is applied, and whether all of its variables are known."""

    @abstractmethod
    def substituted_text(self, text: str) -> tuple[str, bool]: ...

    @abstractmethod
    def variables(self, text: str) -> list[Variable]: ...

    @abstractmethod
    def inherited(self, item: Item, path: KeyPath) -> list[Variable]:
        """List the variables that a parent filled into the patch that set this field."""

    @abstractmethod
    def elsewhere(self, kind: str, namespace: str, name: str) -> tuple[Item, Surroundings] | None:
        """Find an object anywhere in the cluster, as it is before its own path's substitution."""


class Restacked:
    """This holds a release's final stack, and knows which variables went into each value."""

    def __init__(
        self, stacked: StackedRelease, builder: StackBuilder, surroundings: Surroundings
    ) -> None:
        self.builder = builder
        self.surroundings = surroundings
        self._written: dict[object, tuple[Callable[[KeyPath], Data], Surroundings]] = {}
        self._line_in = builder.catalog.line_in
        parsers = builder.host.options.caches.table("values before substitution")
        self._parsed = parsers.answer((), lambda: lru_cache(maxsize=16)(_first_document))
        release = builder.release
        source = Item(text=stacked.text, listed=False) if stacked.text else Item(release.data)
        self.manifest, is_known = surroundings.substituted(source)
        self._is_substituted = Item(release.data).is_substituted
        self._refs = self.manifest.mapping_at("spec").get("valuesFrom") or []
        values = release.field("values")
        # These strings are marked with what each `$` means.
        if release.generation or release.earlier_run.record:
            own = self._substituted(values)
        else:
            own = self.manifest.mapping_at("spec", "values")
            own = verbatim(own) if is_known else own
        self.stack = Stack(
            Entry("spec.values", own, self._locate_own),
            substituted=True,
            edited=release.earlier_run.edited,
            removed=release.earlier_run.removed,
        )
        self.stack.is_for_viewing = True
        self._remember_written(self.stack.own, partial(_written_at, values), surroundings)
        for level in builder.lower:
            self._push(level)
        push_own(self.stack)
        for level in builder.upper:
            self._push(level)
        builder.resolve_anchors(self.stack)

    def variables(self, entry: Entry, path: KeyPath) -> list[Variable]:
        found = []
        if entry is self.stack.own:
            field = ("spec", "values", *self._as_written(path))
            found += self.surroundings.inherited(self.builder.release.item, field)
        if entry.find_line in self._written:
            written_at, surroundings = self._written[entry.find_line]
            texts = (text for text in strings(written_at(path)) if not isinstance(text, Verbatim))
            found += surroundings.variables("\n".join(texts))
        return list({variable.name: variable for variable in reversed(found)}.values())[::-1]

    def is_settled(self, entry: Entry, variables: list[Variable]) -> bool:
        """Tell whether any `$` that is left in a value with these variables reaches the chart."""
        is_traced = self.surroundings.knows_variables and entry.find_line in self._written
        return is_traced and all(variable.value is not None for variable in variables)

    def setters(self, path: KeyPath) -> list[tuple[Location, Data]]:
        return self.builder.setters(self._as_written(path), self.surroundings.load_origins())

    def _as_written(self, path: KeyPath) -> KeyPath:
        """Turn a final path into the one that the author wrote, whose keys may be variables."""
        node, written = self.builder.release.field("values"), []
        for key in path:
            if not isinstance(node, dict):
                break
            names = [key] if key in node else [name for name in node if self._gives(name, key)]
            if not names:
                break
            written.append(names[0])
            node = node[names[0]]
        return tuple(written)

    def _gives(self, written: str, key: str | int) -> bool:
        return is_substitutable(written) and self.surroundings.substituted_text(written)[0] == key

    def _locate_own(self, path: KeyPath) -> Location:
        return next((where for where, _ in reversed(self.setters(path))), NOWHERE)

    def _remember_written(
        self, entry: Entry, written_at: Callable[[KeyPath], Data], surroundings: Surroundings
    ) -> None:
        """Remember how an entry was written before substitution.

        The key is a new `find_line` function, because the copies of an entry share that.
        """
        entry.find_line = partial(entry.find_line or (lambda _: NOWHERE))
        if (entry is not self.stack.own and not entry.layer) or self._is_substituted:
            self._written[entry.find_line] = written_at, surroundings

    def _push(self, level: Reference | Entry) -> None:
        if isinstance(level, Reference):
            has_variable = "$" in str(level.ref) and level.index < len(self._refs)
            ref = self._refs[level.index] if has_variable else level.ref
            entry = self._read(ref, level.item, f"valuesFrom[{level.index}]")
        elif level.ref:
            entry = self._read(level.ref.fields, level.item, level.label)
        else:
            entry = self._layer(level)
        if entry:
            self.stack.push(entry)

    def _read(self, ref: Map, item: Item | None, label: str) -> Entry | None:
        surroundings, catalog = self.surroundings, self.builder.catalog
        found = (
            (item.as_written(), surroundings)
            if item
            else surroundings.elsewhere(ref["kind"], self.manifest.namespace, ref["name"])
        )
        if not found:
            return read_reference(ref, None, self.stack, catalog)
        raw, surroundings = found
        final, is_known = surroundings.substituted(raw)
        if is_known:
            final = Item(final.data)
            final.annotate({SUBSTITUTE: "disabled"})
        final.is_ignored = raw.is_ignored
        key = ref.get("valuesKey") or DEFAULT_KEY
        locate = partial(surroundings.load_origins().locate_text, raw, key)
        try:
            entry = read_reference(ref, final, self.stack, catalog, locate)
        except InlayError as error:
            raise error.at(layer=label) from None
        if entry:
            entry.label = without_hash_suffix(entry.label)
            if not entry.is_secret and raw.is_substituted_by_flux:
                text = str(raw.mapping_at("data").get(key))
                self._remember_written(entry, partial(self._in_text, text, entry), surroundings)
        return entry

    def _layer(self, layer: Entry) -> Entry:
        entry = layer.copy()
        if not layer.unread:
            entry.change(self._substituted(layer.data))
            self._remember_written(entry, partial(_written_at, layer.data), self.surroundings)
        elif layer.text and not (layer.is_secret or layer.unread.is_withheld):
            entry = self._of_text(entry, layer.text) if self._is_substituted else entry
        return entry

    def _of_text(self, entry: Entry, written: str) -> Entry:
        """Read a layer that is YAML only once Flux has substituted it."""
        label, layer = entry.label, entry.layer
        text, is_known = self.surroundings.substituted_text(written)
        if is_known:
            documents = read_values(text, label, substituted=False, first_only=True)
            values: Data = next(filter(None, documents), {})
            entry = Entry(label, values, lambda path: Location(label, self._line_in(text, 0, path)))
        entry.text, entry.layer = text, layer
        self._remember_written(entry, partial(self._in_text, written, entry), self.surroundings)
        return entry

    def _in_text(self, written: str, entry: Entry, path: KeyPath) -> Data:
        """Find what gives the value at `path`. A text that is not yet YAML is searched by line."""
        if "$" not in written or entry.is_assignment or entry.unread:
            return written
        with suppress(InlayError, IndexError):
            if found := _written_at(self._parsed(written), path):
                return found
        lines, value = written.split("\n"), get(entry.data, path)
        first = last = min(self._line_in(entry.text or "", 0, path), len(lines))
        if isinstance(value, list) or "\n" in str(value):  # The value goes on below its key.
            depth = len(lines[first - 1]) - len(lines[first - 1].lstrip()) if first else 0
            goes_on = re.compile(rf"\s*(#|$)| {{{depth}}}[ -]").match
            last += sum(1 for _ in takewhile(goes_on, lines[first:]))
        return lines[first - 1 : last]

    def _substituted(self, data: Data) -> Data:
        """Substitute in each value separately, with the quotes that it was written with."""
        if not self._is_substituted:
            return verbatim(data)
        if not any_substituted(data):
            return data
        result: Map = {}
        for path, leaf in leaves(data):
            part = nest(path, leaf)
            if any_substituted(part):
                text, is_known = self.surroundings.substituted_text(dump(part, as_written=True))
                part = read_values(text, "a substituted value", substituted=not is_known)[0]
            result = merge(result, part)
        return result


def _written_at(written: Data, path: KeyPath) -> Data:
    """Return what gives the value at `path`, before substitution."""
    for key in path:
        if not isinstance(written, dict):
            break
        if key not in written:  # A variable makes the key.
            return {name: value for name, value in written.items() if is_substitutable(name)}
        written = written[key]
    return written


def _first_document(text: str) -> Data:
    return read_values(text, "", first_only=True)[0]
