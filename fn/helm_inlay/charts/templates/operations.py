"""These are the basic operations of a template, such as reading a field or setting a key.

Each works on all that a value may be, and logs the keys that it touches. For example, taking the
field `tag` of `{("image",), ("global", "image")}` logs `image.tag` and `global.image.tag` as named,
and returns those two paths.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from helm_inlay.charts.templates.budget import STEPS_PER_ACTION, Budget, TooComplexError
from helm_inlay.charts.templates.reads import KeyUse, ReadLog
from helm_inlay.charts.templates.snapshots import Snapshots, joined_fields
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
    containers_in_order,
    flatten,
    inside,
    names,
    one,
    paths_in_order,
    union,
)
from helm_inlay.model import limits

_LONGEST_UNROLLED = 16
_MOST_TEXTS = 32
_MOST_ALTERNATIVES = 2000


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

    def __init__(self, most_steps: int) -> None:
        self.budget = Budget(most_steps)
        self.log = ReadLog()
        self.clock = 0
        self.rounds: list[LoopRound] = []
        self.oldest_change = 0
        self._snapshots = Snapshots(self.budget)
        self._copies: dict[Container, Container] = {}

    def tick(self) -> int:
        self.clock += 1
        return self.clock

    def container(
        self, like: Value = NOTHING, fields: dict[str, Value] | None = None, is_list: bool = False
    ) -> Value:
        """Make a map or list that has `fields`, and also the entries of the maps in `like`."""
        return one(self._new_container(like, fields or {}, is_list))

    def list_of(self, items: Value) -> Value:
        return self.container(fields={ANY: items}, is_list=True)

    def snapshot(self, value: Value) -> Value:
        """Freeze a value. To the loops that are running, that reads each of its containers."""
        if self.rounds:
            for container in self._snapshots.containers_in(value):
                container.read_at = self.clock
        return self._snapshots.take(value)

    def restore(self, value: Value) -> Value:
        """Turn the snapshots in a value back into one new container, which can change."""
        self.budget.spend(len(value))
        if {Snapshot, Container}.isdisjoint(map(type, value)):
            return value
        options = [option for option in value if not isinstance(option, Snapshot | Container)]
        containers = [self._own(container) for container in containers_in_order(value)]
        if fields := {name: self.restore(part) for name, part in joined_fields(value)}:
            containers.append(self._new_container(NOTHING, fields, is_list=False))
        return frozenset((*options, *containers))

    def field(self, value: Value, name: str) -> Value:
        """Return what `value.name` may be. The name `ANY` gives every entry."""
        options = flatten(value)
        step = (ANY if name.isdigit() else name,)
        found: list[Alternative] = []
        is_too_deep = False
        for option in options:
            if isinstance(option, tuple):
                found.append(path := option + step)
                self.log.add(KeyUse.NAMED, path)
                is_too_deep |= len(path) > limits.DEPTH
            elif isinstance(option, Container):
                option.read_at = self.clock
                parts = option.fields
                if name == ANY:
                    found += union(parts.values())
                else:
                    found += parts.get(name, ())
                    found += parts.get(ANY, ())
            else:
                found.append(ANY)
        self.budget.spend(len(options) + len(found))
        result = frozenset(found)
        if is_too_deep or len(result) > _MOST_ALTERNATIVES:
            raise TooComplexError
        return result

    def fields(self, value: Value, names: Iterable[str]) -> Value:
        return union(self.field(value, name) for name in names)

    def entries(self, value: Value) -> list[tuple[Value, Value]]:
        """Return the keys and items that `range` gives. Each known key has a pair of its own."""
        options = flatten(value)
        paths, containers = paths_in_order(options), containers_in_order(options)
        known: list[tuple[Value, Value]] = []
        for container in containers:
            container.read_at = self.clock
            known += [(one(name), part) for name, part in container.fields.items()]
        if len(paths) + len(containers) < len(options):
            known.append((UNKNOWN, UNKNOWN))
        self.budget.spend(len(options) + len(known))
        known = list(dict.fromkeys(known))
        if len(known) > _LONGEST_UNROLLED:
            known = [(union(key for key, _ in known), union(item for _, item in known))]
        if paths:
            known.append((frozenset(map(ValuesKey, paths)), self.field(frozenset(paths), ANY)))
        return known

    def sequences(self, value: Value) -> list[list[tuple[Value, Value]]]:
        """Return the entries of each list that the value may be, if all are known in order."""
        lists = [container for container in containers_in_order(value) if container.is_list]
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
        copied = [
            key.parent for key in keys if isinstance(key, ValuesKey) and (*key.parent, ANY) in value
        ]
        if copied:
            # Storing each item under its own key copies the map, so treat it as a merge.
            self.merge(target, frozenset(copied))
            value -= {(*parent, ANY) for parent in copied}
        containers = containers_in_order(target)
        paths = paths_in_order(target) if len(containers) < len(target) else []
        for name in names(keys):
            for container in containers:
                old = container.fields.get(name, NOTHING)
                container.fields[name] = self._grown(container, old, value)
            for path in paths:
                self._write((*path, name), self.snapshot(value))

    def merge(self, target: Value, source: Value) -> None:
        for container in containers_in_order(target):
            self.assign(container, source - {container})
        for path in paths_in_order(target):
            self._write(path, self.snapshot(source))

    def test(self, value: Value) -> None:
        """Log that a branch depends on whether the value is empty."""
        if value is UNKNOWN:
            return
        options = flatten(value)
        self.budget.spend(len(options))
        contents = []
        for option in options:
            if isinstance(option, tuple):
                self.log.add(KeyUse.TESTED, option)
            elif isinstance(option, YamlText):
                contents.append(option.content)
        if contents:
            self.test(union(contents))

    def inside(self, value: Value) -> set[Alternative]:
        """Return every alternative, at any depth, and count the steps that this takes."""
        options = inside(value)
        self.budget.spend(len(options))
        return options

    def paths_in(self, value: Value) -> set[ValuesPath]:
        return {option for option in self.inside(value) if isinstance(option, tuple)}

    def use_whole(self, value: Value) -> None:
        """Log that everything in the value is read, at any depth."""
        for path in self.paths_in(value):
            self.log.add(KeyUse.WHOLE, path)

    def use_as_text(self, value: Value) -> None:
        """Log that the value is printed. That reads all that went into a `toYaml`."""
        if YamlText in map(type, value):
            self.use_whole(frozenset(option for option in value if isinstance(option, YamlText)))

    def _new_container(self, like: Value, fields: dict[str, Value], is_list: bool) -> Container:
        self.budget.spend(STEPS_PER_ACTION + len(fields))
        # The budget stands for this run, and does not keep the rest of the run's memory in use.
        return Container(self.budget, self.tick(), like, fields, is_list)

    def _own(self, container: Container) -> Container:
        """Return the container, or a copy if it is another run's.

        The context of `tpl` may have such a container. If a text could change that, what the next
        text reads would depend on which of them ran first.
        """
        if container.owner is self.budget:
            return container
        if container not in self._copies:
            copy = self._copies[container] = self._new_container(NOTHING, {}, container.is_list)
            copy.value = self.restore(container.value)
            copy.fields = {name: self.restore(part) for name, part in container.fields.items()}
        return self._copies[container]

    def _write(self, path: ValuesPath, value: Value) -> None:
        """Log that a template changes `.Values` itself: what reads `path` may now get `value`."""
        self.budget.spend(STEPS_PER_ACTION + len(path) + len(value))
        self.log.add(KeyUse.WRITTEN, path)
        for source in paths_in_order(value):
            self.log.link(path, source)
        self.use_whole(frozenset(o for o in value if isinstance(o, YamlText | Container)))
        for name, part in joined_fields(value):
            self._write((*path, name), part)

    def _grown(self, holder: Changeable, old: Value, value: Value) -> Value:
        """Return `old` with `value` added, and tell the loops that have already read `holder`."""
        self.budget.spend(1 + len(old) + len(value))
        if not (added := value - old):
            return old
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
            if self._snapshots.take(old | added) != self._snapshots.take(old):
                for each in loops:
                    each.missed |= added
        if isinstance(holder, Container):
            self.oldest_change = min(self.oldest_change, holder.created_at)
            self._snapshots.note_change(holder)
        return old | added
