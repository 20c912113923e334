"""These types describe what an expression in a template may be, before its values are known.

A `Value` is a set of alternatives. After `$x := .Values.name | default "web"`, the variable is
`{("name",), "web"}`: either what the release has at `name`, or that text. An alternative is one of
these:

- a `ValuesPath`: whatever the release's values hold at that path;
- a `str`: that text, in which `ANY` stands for a part that is not known;
- a `ValuesKey`: one of the keys below a path, as `range` gives them;
- a `Container`: a map or list that a template made, and may still change;
- a `Snapshot`: what some containers held at one moment;
- a `YamlText`: the result of `toYaml`, which `fromYaml` turns back into its content.

A set's order differs from one process to the next. So wherever the order of two steps can change
the result, alternatives and names are sorted first.
"""

from __future__ import annotations

from collections.abc import Iterable
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from operator import attrgetter

ANY = "\0"

ValuesPath = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class ValuesKey:
    """This stands for any key of the map at `parent`, as `$k` does in `range $k, $v := ...`."""

    parent: ValuesPath


@dataclass(frozen=True, slots=True)
class YamlText:
    """`toYaml` or `toJson` made this text of `content`, which counts as read once it is printed."""

    content: Value


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A snapshot is a frozen copy of containers. Unlike them, two with equal content are equal."""

    fields: frozenset[tuple[str, Value]]


class Changeable:
    """Variables and containers are changeable: a template can add to what they may be.

    `created_at` and `read_at` are times on `Operations.clock`. They tell a loop whether it changed
    something that it had already read, and so needs another round.
    """

    __slots__ = ("created_at", "read_at", "value")

    def __init__(self, created_at: int, value: Value) -> None:
        self.created_at = created_at
        self.read_at = 0
        self.value = value


class Variable(Changeable):
    """A template's variable, such as `$name` or the dot, holds all that it may be."""

    __slots__ = ()


class Container(Changeable):
    """A container is a map or list that a template made, as with `dict` or `list`.

    `fields` holds its entries, under their positions for a list. It also has every entry of the
    maps in `value`, which is how a copy or a merge is represented. `owner` stands for
    the run that made it, which alone may change it.
    """

    __slots__ = ("fields", "in_snapshot", "is_list", "owner")

    def __init__(
        self, owner: object, created_at: int, value: Value, fields: dict[str, Value], is_list: bool
    ) -> None:
        super().__init__(created_at, value)
        self.owner = owner
        self.fields = fields
        self.is_list = is_list
        self.in_snapshot = False


Alternative = ValuesPath | str | ValuesKey | YamlText | Snapshot | Container
Value = frozenset[Alternative]

NOTHING: Value = frozenset()
UNKNOWN: Value = frozenset({ANY})
BLANK: Value = frozenset({""})

# The built-in objects are paths too, so that what reads them is recorded in the same way.
FILES: ValuesPath = ("\0Files",)
CAPABILITIES: ValuesPath = ("\0Capabilities",)


def one(option: Alternative) -> Value:
    return frozenset((option,))


def union(values: Iterable[Value]) -> Value:
    return NOTHING.union(*values)


def containers_in_order(options: Iterable[Alternative]) -> list[Container]:
    """Return the alternatives that are containers, the oldest first."""
    containers = [option for option in options if isinstance(option, Container)]
    if len(containers) > 1:
        containers.sort(key=attrgetter("created_at"))
    return containers


def paths_in_order(options: Iterable[Alternative]) -> list[ValuesPath]:
    return sorted([option for option in options if isinstance(option, tuple)])


def flatten(value: Value) -> AbstractSet[Alternative]:
    """Return the alternatives, and also the maps that were copied or merged into containers."""
    for option in value:
        if isinstance(option, Container) and option.value:
            break
    else:
        return value
    pending, seen = list(value), set(value)
    for option in pending:
        if isinstance(option, Container) and option.value:
            pending += option.value - seen
            seen |= option.value
    return seen


def inside(value: Value) -> set[Alternative]:
    """Return every alternative, at any depth."""
    pending, seen = list(value), set(value)
    for option in pending:
        if isinstance(option, tuple):
            continue
        if isinstance(option, Container):
            parts = option.value.union(*option.fields.values())
        elif isinstance(option, Snapshot):
            parts = union([part for _, part in option.fields])
        elif isinstance(option, YamlText):
            parts = option.content
        else:
            continue
        pending += parts - seen
        seen |= parts
    return seen


def texts(value: Value) -> set[str]:
    """Return the strings that the value may be."""
    return {option if isinstance(option, str) else ANY for option in value} or {ANY}


def names(value: Value) -> list[str]:
    """Return the keys that the value may be, in order. A key that is partly unknown is `ANY`."""
    return sorted({ANY if ANY in text else text for text in texts(value)})
