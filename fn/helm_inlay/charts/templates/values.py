"""What an expression in a template may be. A `Value` is a set of these alternatives:

- a `Ref`: whatever the release's values hold at a path;
- a `str`: that text, where `ANY` stands for a part that is not known;
- a `ValuesKey`: one of the keys below a path, as `range` gives them;
- a `Box`: a map or list that a template made, and may change;
- a `Shape`: a snapshot of boxes, which can be compared;
- a `Yaml`: the text of a snapshot, which `fromYaml` turns back into it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

ANY = "\0"

Ref = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class ValuesKey:
    parent: Ref


@dataclass(frozen=True, slots=True)
class Yaml:
    content: Value


@dataclass(frozen=True, slots=True)
class Shape:
    fields: frozenset[tuple[str, Value]]


class Cell:
    """A variable or a box. The times tell a loop whether another pass could see something new."""

    __slots__ = ("born", "read", "value")

    def __init__(self, born: int, value: Value) -> None:
        self.born = born
        self.read = 0
        self.value = value


class Box(Cell):
    """It has `fields` (a list's are its positions), and all that the maps in `value` have."""

    __slots__ = ("fields", "in_snapshot", "is_list")

    def __init__(self, born: int, value: Value, fields: dict[str, Value], is_list: bool) -> None:
        super().__init__(born, value)
        self.fields = fields
        self.is_list = is_list
        self.in_snapshot = False


Atom = Ref | str | ValuesKey | Yaml | Shape | Box
Value = frozenset[Atom]

NOTHING: Value = frozenset()
UNKNOWN: Value = frozenset({ANY})
BLANK: Value = frozenset({""})

# The built-in objects are paths too, so that what reads them is recorded in the same way.
FILES: Ref = ("\0Files",)
CAPABILITIES: Ref = ("\0Capabilities",)


def one(atom: Atom) -> Value:
    return frozenset((atom,))


def union(values: Iterable[Value]) -> Value:
    return NOTHING.union(*values)


def flatten(value: Value) -> Iterator[Atom]:
    """The alternatives, and those of the maps that boxes stand in for."""
    pending, seen = list(value), set(value)
    while pending:
        atom = pending.pop()
        yield atom
        if isinstance(atom, Box) and atom.value:
            pending += atom.value - seen
            seen |= atom.value


def inside(value: Value) -> Iterator[Atom]:
    """Every alternative at any depth."""
    pending, seen = list(value), set(value)
    while pending:
        atom = pending.pop()
        yield atom
        if isinstance(atom, Box):
            parts = atom.value.union(*atom.fields.values())
        elif isinstance(atom, Shape):
            parts = union(part for _, part in atom.fields)
        elif isinstance(atom, Yaml):
            parts = atom.content
        else:
            continue
        pending += parts - seen
        seen |= parts


def refs_in(value: Value) -> set[Ref]:
    return {atom for atom in inside(value) if isinstance(atom, tuple)}


def texts(value: Value) -> set[str]:
    """What the value may be as a string."""
    return {atom if isinstance(atom, str) else ANY for atom in value} or {ANY}


def names(value: Value) -> set[str]:
    """What the value may be as a key."""
    return {ANY if ANY in text else text for text in texts(value)}


def snapshot(value: Value, around: frozenset[Box] = frozenset()) -> Value:
    """The value with its boxes as one `Shape`. A box that holds itself stays a box there."""
    if not any(isinstance(atom, Box) for atom in value):
        return value
    atoms: set[Atom] = set(value & around)
    fields: dict[str, Value] = {}
    boxes = set()
    for atom in flatten(value - around):
        if not isinstance(atom, Box) or atom in around:
            atoms.add(atom)
            continue
        boxes.add(atom)
        atom.in_snapshot = True
        for name, part in atom.fields.items():
            if atom.is_list and name == ANY:
                # A list of the items of another is as good as that other.
                items = {item for item in part if isinstance(item, tuple) and item[-1:] == (ANY,)}
                atoms.update(item[:-1] for item in items)
                part -= items
            fields[name] = fields.get(name, NOTHING) | part
    around |= boxes
    if parts := {(n, taken) for n, part in fields.items() if (taken := snapshot(part, around))}:
        atoms.add(Shape(frozenset(parts)))
    return frozenset(atoms)
