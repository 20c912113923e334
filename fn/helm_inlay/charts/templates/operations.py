"""The operations on values, and the record of what they read."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from helm_inlay.charts.templates.reads import KeyUse, Log
from helm_inlay.charts.templates.values import (
    ANY,
    NOTHING,
    UNKNOWN,
    Atom,
    Box,
    Cell,
    Ref,
    Shape,
    Value,
    ValuesKey,
    Yaml,
    flatten,
    one,
    refs_in,
    snapshot,
    union,
)

_LONGEST_UNROLLED = 16
_MOST_TEXTS = 32
_MOST_ALTERNATIVES = 2000


class TooComplexError(Exception):
    """The templates cannot be followed, so they may read anything."""


@dataclass(slots=True)
class Pass:
    """One pass of a loop. `late` was stored where the pass had already looked."""

    start: int
    late: Value = NOTHING


class Heap:
    def __init__(self) -> None:
        self.log = Log()
        self.clock = 0
        self.passes: list[Pass] = []
        self.oldest_change = 0  # the birth of the oldest box that changed, since it was last reset
        self._snapshots: dict[Value, Value] = {}

    def tick(self) -> int:
        self.clock += 1
        return self.clock

    def box(
        self, like: Value = NOTHING, fields: dict[str, Value] | None = None, is_list: bool = False
    ) -> Value:
        return one(Box(self.tick(), like, fields or {}, is_list))

    def list_of(self, items: Value) -> Value:
        return self.box(fields={ANY: items}, is_list=True)

    def snapshot(self, value: Value) -> Value:
        if value not in self._snapshots:
            self._snapshots[value] = snapshot(value)
        return self._snapshots[value]

    def restore(self, value: Value) -> Value:
        """A snapshot as boxes that can change."""
        shapes = {atom for atom in value if isinstance(atom, Shape)}
        return (value - shapes).union(
            *(self.box(fields={n: self.restore(v) for n, v in shape.fields}) for shape in shapes)
        )

    def field(self, value: Value, name: str) -> Value:
        found: set[Atom] = set()
        for atom in flatten(value):
            if isinstance(atom, tuple):
                path = (*atom, ANY if name.isdigit() else name)
                self.log.add(KeyUse.NAMED, path)
                found.add(path)
            elif isinstance(atom, Box):
                atom.read = self.clock
                parts = atom.fields
                if name == ANY:
                    found.update(*parts.values())
                else:
                    found.update(parts.get(name, ()), parts.get(ANY, ()))
            else:
                found.add(ANY)
        if len(found) > _MOST_ALTERNATIVES:
            raise TooComplexError
        return frozenset(found)

    def fields(self, value: Value, names: Iterable[str]) -> Value:
        return union(self.field(value, name) for name in names)

    def entries(self, value: Value) -> list[tuple[Value, Value]]:
        """The keys and items that `range` gives. Those with a known key come one by one."""
        known: list[tuple[Value, Value]] = []
        keys: set[Atom] = set()
        items: set[Atom] = set()
        for atom in flatten(value):
            if isinstance(atom, tuple):
                keys.add(ValuesKey(atom))
                items |= self.field(one(atom), ANY)
            elif isinstance(atom, Box):
                atom.read = self.clock
                known += [(one(name), part) for name, part in atom.fields.items()]
            else:
                known.append((UNKNOWN, UNKNOWN))
        known = list(dict.fromkeys(known))
        if len(known) > _LONGEST_UNROLLED:
            known = [(union(key for key, _ in known), union(item for _, item in known))]
        return known + [(frozenset(keys), frozenset(items))] * bool(keys)

    def sequences(self, value: Value) -> list[list[tuple[Value, Value]]]:
        """The entries of each list that the value may be, if all of them are known in order."""
        lists = [atom for atom in value if isinstance(atom, Box) and atom.is_list]
        if len(lists) < len(value) or any(ANY in each.fields or each.value for each in lists):
            return []
        for each in lists:
            each.read = self.clock
        return [[(one(name), item) for name, item in each.fields.items()] for each in lists]

    def assign(self, cell: Cell, value: Value) -> None:
        """Add to what a variable may be, or to the maps that a box stands in for."""
        cell.value = self._grown(cell, cell.value, value)

    def store(self, target: Value, keys: Value, value: Value) -> None:
        """`set`. Nothing is ever taken away, since the branch may not run."""
        parents = {key.parent for key in keys if isinstance(key, ValuesKey)}
        copied = {parent for parent in parents if (*parent, ANY) in value}
        if copied:
            # Each item under its own key: a copy, in which names still mean what they did.
            self.merge(target, frozenset(copied))
            value -= {(*parent, ANY) for parent in copied}
        for name in {k if isinstance(k, str) and ANY not in k else ANY for k in keys} or {ANY}:
            for atom in target:
                if isinstance(atom, Box):
                    atom.fields[name] = self._grown(atom, atom.fields.get(name, NOTHING), value)
                elif isinstance(atom, tuple):
                    self._write((*atom, name), self.snapshot(value))

    def merge(self, target: Value, source: Value) -> None:
        for atom in target:
            if isinstance(atom, Box):
                self.assign(atom, source - {atom})
            elif isinstance(atom, tuple):
                self._write(atom, self.snapshot(source))

    def test(self, value: Value) -> None:
        """The value decides a branch by being empty or not."""
        for atom in flatten(value):
            if isinstance(atom, tuple):
                self.log.add(KeyUse.TESTED, atom)
            elif isinstance(atom, Yaml):
                self.test(atom.content)

    def use_whole(self, value: Value) -> None:
        for path in refs_in(value):
            self.log.add(KeyUse.WHOLE, path)

    def use_as_text(self, value: Value) -> None:
        for atom in value:
            if isinstance(atom, Yaml):
                self.use_whole(atom.content)

    def _write(self, path: Ref, value: Value) -> None:
        """A template changes the values themselves, so what reads `path` reads `value`."""
        self.log.add(KeyUse.WRITTEN, path)
        for atom in value:
            if isinstance(atom, tuple):
                self.log.link(path, atom)
            elif isinstance(atom, Shape):
                for name, part in atom.fields:
                    self._write((*path, name), part)
            elif isinstance(atom, Yaml | Box):
                self.use_whole(one(atom))

    def _grown(self, cell: Cell, old: Value, value: Value) -> Value:
        added = value - old
        new_texts = {atom for atom in added if isinstance(atom, str)}
        loops = [each for each in self.passes if cell.born <= each.start <= cell.read]
        if new_texts and (len(old) > _MOST_TEXTS or (loops and ANY in old)):
            added = (added - new_texts | UNKNOWN) - old
        if not added:
            return old
        if loops:
            if new_texts:  # a text that a loop builds up would never settle
                added |= UNKNOWN
            if snapshot(old | added) != snapshot(old):
                for each in loops:
                    each.late |= added
        if isinstance(cell, Box):
            self.oldest_change = min(self.oldest_change, cell.born)
            if cell.in_snapshot:
                self._snapshots.clear()
        return old | added
