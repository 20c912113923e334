"""This freezes containers, so that two arguments of `include` or `tpl` can be compared.

Charts hand their whole context to nearly every `include`, inside a new `dict` each time. So the
snapshot of each part is kept until one of the containers in that part changes.
"""

from __future__ import annotations

from dataclasses import dataclass

from helm_inlay.charts.templates.budget import STEPS_PER_ACTION, Budget
from helm_inlay.charts.templates.values import (
    ANY,
    NOTHING,
    Alternative,
    Container,
    Snapshot,
    Value,
    flatten,
)

_NO_CONTAINERS: frozenset[Container] = frozenset()


@dataclass(slots=True)
class _Kept:
    """This is a `frozen` value made of `containers`. It was right after so many `changes`."""

    frozen: Value
    containers: frozenset[Container]
    changes: int


class Snapshots:
    """This takes snapshots. It must be told of every container that changes."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._kept: dict[Value, _Kept] = {}
        self._changed: list[Container] = []
        # Equal snapshots are made one object, so that comparing them need not look inside.
        self._distinct: dict[Snapshot, Snapshot] = {}

    def take(self, value: Value) -> Value:
        """Return the value with all its containers frozen into one `Snapshot`."""
        return self._take(value, _NO_CONTAINERS)[0]

    def containers_in(self, value: Value) -> frozenset[Container]:
        """Return the containers that the value's snapshot is made of."""
        return self._take(value, _NO_CONTAINERS)[1]

    def note_change(self, container: Container) -> None:
        if container.in_snapshot:
            container.in_snapshot = False
            self._changed.append(container)

    def _take(
        self, value: Value, around: frozenset[Container]
    ) -> tuple[Value, frozenset[Container]]:
        """Return the frozen value, and all the containers that it depends on.

        `around` holds the enclosing containers. One that contains itself stays a container there.
        """
        kept = self._kept.get(value)
        if kept and kept.containers.isdisjoint(around) and self._is_current(kept):
            return kept.frozen, kept.containers
        frozen, containers = self._freeze(value, around)
        if containers.isdisjoint(around):
            self._kept[value] = _Kept(frozen, containers, len(self._changed))
        return frozen, containers

    def _is_current(self, kept: _Kept) -> bool:
        if kept.containers and not kept.containers.isdisjoint(self._changed[kept.changes :]):
            return False
        kept.changes = len(self._changed)
        return True

    def _freeze(
        self, value: Value, around: frozenset[Container]
    ) -> tuple[Value, frozenset[Container]]:
        if Container not in map(type, value):
            return value, _NO_CONTAINERS
        options: set[Alternative] = set(value & around)
        fields: dict[str, Value] = {}
        containers = set()
        for option in flatten(value - around):
            if not isinstance(option, Container) or option in around:
                options.add(option)
                continue
            containers.add(option)
            option.in_snapshot = True
            for name, part in option.fields.items():
                if option.is_list and name == ANY:
                    # A list made of the items of a list in the values can stand for that list.
                    items = {i for i in part if isinstance(i, tuple) and i[-1:] == (ANY,)}
                    options.update(item[:-1] for item in items)
                    part -= items
                fields[name] = fields[name] | part if name in fields else part
        enclosing = around | containers
        containers.update(around & options)
        parts = []
        for name in sorted(fields):
            frozen, inner = self._take(fields[name], enclosing)
            containers |= inner
            if frozen:
                parts.append((name, frozen))
        size = len(options) + len(containers) + sum(map(len, fields.values()))
        self._budget.spend(STEPS_PER_ACTION + size)
        if parts:
            made = Snapshot(frozenset(parts))
            options.add(self._distinct.setdefault(made, made))
        return frozenset(options), frozenset(containers)


def joined_fields(value: Value) -> list[tuple[str, Value]]:
    """Return what each field may be in any of the value's snapshots, in the order of the names."""
    parts: dict[str, list[Value]] = {}
    for option in value:
        if isinstance(option, Snapshot):
            for name, part in option.fields:
                parts.setdefault(name, []).append(part)
    return [(name, NOTHING.union(*parts[name])) for name in sorted(parts)]
