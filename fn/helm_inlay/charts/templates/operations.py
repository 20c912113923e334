"""These are the basic operations of a template, such as reading a field or setting a key.

Each works on all that a value may be, and logs the keys that it touches. For example, taking the
field `tag` of `{("image",), ("global", "image")}` logs `image.tag` and `global.image.tag` as named,
and returns those two paths.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from helm_inlay.charts.templates.reads import KeyUse, ReadLog
from helm_inlay.charts.templates.values import (
    ANY,
    NOTHING,
    UNKNOWN,
    Alternative,
    Changeable,
    Container,
    Snapshot,
    Value,
    ValuesKey,
    ValuesPath,
    YamlText,
    flatten,
    one,
    paths_in,
    snapshot,
    union,
)

_LONGEST_UNROLLED = 16
_MOST_TEXTS = 32
_MOST_ALTERNATIVES = 2000


class TooComplexError(Exception):
    """The analysis has given up on the templates, so they may read anything."""


@dataclass(slots=True)
class LoopRound:
    """A round is one analysis of a loop's body, which began at the time `start`.

    `missed` holds what was stored into something that the round had already read. The real loop's
    next iteration would see that, so another round is needed.
    """

    start: int
    missed: Value = NOTHING


class Operations:
    """This carries out the operations, and keeps their `log` and the state that they share.

    `clock` is a counter that puts events in order. `rounds` has one entry for each loop that is
    running. `oldest_change` is the creation time of the oldest container that has changed, which
    tells whether an `include` changed anything but its own containers.
    """

    def __init__(self) -> None:
        self.log = ReadLog()
        self.clock = 0
        self.rounds: list[LoopRound] = []
        self.oldest_change = 0
        self._snapshots: dict[Value, Value] = {}

    def tick(self) -> int:
        self.clock += 1
        return self.clock

    def container(
        self, like: Value = NOTHING, fields: dict[str, Value] | None = None, is_list: bool = False
    ) -> Value:
        """Make a map or list that has `fields`, and also the entries of the maps in `like`."""
        return one(Container(self.tick(), like, fields or {}, is_list))

    def list_of(self, items: Value) -> Value:
        return self.container(fields={ANY: items}, is_list=True)

    def snapshot(self, value: Value) -> Value:
        if value not in self._snapshots:
            self._snapshots[value] = snapshot(value)
        return self._snapshots[value]

    def restore(self, value: Value) -> Value:
        """Turn snapshots back into new containers, which can change."""
        snapshots = {option for option in value if isinstance(option, Snapshot)}
        return (value - snapshots).union(
            *(
                self.container(fields={n: self.restore(v) for n, v in frozen.fields})
                for frozen in snapshots
            )
        )

    def field(self, value: Value, name: str) -> Value:
        """Return what `value.name` may be. The name `ANY` gives every entry."""
        found: set[Alternative] = set()
        for option in flatten(value):
            if isinstance(option, tuple):
                path = (*option, ANY if name.isdigit() else name)
                self.log.add(KeyUse.NAMED, path)
                found.add(path)
            elif isinstance(option, Container):
                option.read_at = self.clock
                parts = option.fields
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
        """Return the keys and items that `range` gives. Each known key has a pair of its own."""
        known: list[tuple[Value, Value]] = []
        keys: set[Alternative] = set()
        items: set[Alternative] = set()
        for option in flatten(value):
            if isinstance(option, tuple):
                keys.add(ValuesKey(option))
                items |= self.field(one(option), ANY)
            elif isinstance(option, Container):
                option.read_at = self.clock
                known += [(one(name), part) for name, part in option.fields.items()]
            else:
                known.append((UNKNOWN, UNKNOWN))
        known = list(dict.fromkeys(known))
        if len(known) > _LONGEST_UNROLLED:
            known = [(union(key for key, _ in known), union(item for _, item in known))]
        return known + [(frozenset(keys), frozenset(items))] * bool(keys)

    def sequences(self, value: Value) -> list[list[tuple[Value, Value]]]:
        """Return the entries of each list that the value may be, if all are known in order."""
        lists = [option for option in value if isinstance(option, Container) and option.is_list]
        if len(lists) < len(value) or any(ANY in each.fields or each.value for each in lists):
            return []
        for each in lists:
            each.read_at = self.clock
        return [[(one(name), item) for name, item in each.fields.items()] for each in lists]

    def assign(self, holder: Changeable, value: Value) -> None:
        """Add to what a variable may be, or to the maps that are merged into a container."""
        holder.value = self._grown(holder, holder.value, value)

    def store(self, target: Value, keys: Value, value: Value) -> None:
        """Do what `set` does. The old entry stays possible, since this branch may not run."""
        parents = {key.parent for key in keys if isinstance(key, ValuesKey)}
        copied = {parent for parent in parents if (*parent, ANY) in value}
        if copied:
            # Storing each item under its own key copies the map, so treat it as a merge.
            self.merge(target, frozenset(copied))
            value -= {(*parent, ANY) for parent in copied}
        for name in {k if isinstance(k, str) and ANY not in k else ANY for k in keys} or {ANY}:
            for option in target:
                if isinstance(option, Container):
                    option.fields[name] = self._grown(
                        option, option.fields.get(name, NOTHING), value
                    )
                elif isinstance(option, tuple):
                    self._write((*option, name), self.snapshot(value))

    def merge(self, target: Value, source: Value) -> None:
        for option in target:
            if isinstance(option, Container):
                self.assign(option, source - {option})
            elif isinstance(option, tuple):
                self._write(option, self.snapshot(source))

    def test(self, value: Value) -> None:
        """Log that a branch depends on whether the value is empty."""
        for option in flatten(value):
            if isinstance(option, tuple):
                self.log.add(KeyUse.TESTED, option)
            elif isinstance(option, YamlText):
                self.test(option.content)

    def use_whole(self, value: Value) -> None:
        """Log that everything in the value is read, at any depth."""
        for path in paths_in(value):
            self.log.add(KeyUse.WHOLE, path)

    def use_as_text(self, value: Value) -> None:
        """Log that the value is printed. That reads all that went into a `toYaml`."""
        for option in value:
            if isinstance(option, YamlText):
                self.use_whole(option.content)

    def _write(self, path: ValuesPath, value: Value) -> None:
        """Log that a template changes `.Values` itself: what reads `path` may now get `value`."""
        self.log.add(KeyUse.WRITTEN, path)
        for option in value:
            if isinstance(option, tuple):
                self.log.link(path, option)
            elif isinstance(option, Snapshot):
                for name, part in option.fields:
                    self._write((*path, name), part)
            elif isinstance(option, YamlText | Container):
                self.use_whole(one(option))

    def _grown(self, holder: Changeable, old: Value, value: Value) -> Value:
        """Return `old` with `value` added, and tell the loops that have already read `holder`."""
        added = value - old
        new_texts = {option for option in added if isinstance(option, str)}
        loops = [each for each in self.rounds if holder.created_at <= each.start <= holder.read_at]
        if new_texts and (len(old) > _MOST_TEXTS or (loops and ANY in old)):
            added = (added - new_texts | UNKNOWN) - old
        if not added:
            return old
        if loops:
            # A text that a loop builds up would grow for ever, so it becomes unknown.
            if new_texts:
                added |= UNKNOWN
            if snapshot(old | added) != snapshot(old):
                for each in loops:
                    each.missed |= added
        if isinstance(holder, Container):
            self.oldest_change = min(self.oldest_change, holder.created_at)
            if holder.in_snapshot:
                self._snapshots.clear()
        return old | added
