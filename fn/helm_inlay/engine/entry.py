"""One level of a stack: values that we know, or a reference that only Flux may read."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from helm_inlay.krm.item import Item
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, nest, to_json
from helm_inlay.model.dollars import has_placeholder, may_become_map
from helm_inlay.model.helm_set import stem_of
from helm_inlay.model.location import Location


class Unknown:
    """A leaf in the shape of an unread entry."""


SET = Unknown()  # is set, and not to a map
MAYBE = Unknown()  # may be set, to anything


class ValuesRef:
    """The `valuesFrom` entry that gives Flux the same as an `Entry` holds."""

    def __init__(self, fields: Map) -> None:
        self.fields = fields
        self.paths: tuple[KeyPath, ...] = ()  # what its `targetPath` sets; () if that is unknown
        self.assignments: tuple[tuple[KeyPath, Data], ...] = ()  # the same, with the values


class Unread:
    """Why an entry's values are not known here. Unless `is_certain`, Flux may skip the entry.

    One that `is_withheld` is a layer that the command has chosen not to read.
    """

    def __init__(self, reason: str, *, is_certain: bool = True, is_withheld: bool = False) -> None:
        self.reason = reason
        self.is_certain = is_certain
        self.is_withheld = is_withheld


class Provenance:
    """What is known of the layer that made an entry. `directory` is the package of its spec."""

    def __init__(
        self,
        priority: int,
        directory: str = "",
        *,
        removes: tuple[KeyPath, ...] = (),
        targets: tuple[KeyPath, ...] = (),
        exposes: str = "",
    ) -> None:
        self.priority = priority
        self.directory = directory
        self.removes = removes  # keys that a patch takes out of the entries below
        self.targets = targets  # where the spec says that unread values go
        self.exposes = exposes  # a source of it that may be secret, and is not in Git in the clear


class Entry:
    """`data` is the values, or for an unread entry their shape, with `Unknown` leaves."""

    def __init__(
        self, label: str, data: Data, locate: Callable[[KeyPath], Location] | None = None
    ) -> None:
        self.label = label
        self.data = data
        self.find_line = locate
        self.text: str | None = None  # what Flux would parse to get `data`
        self.is_secret = False
        self.item: Item | None = None  # the object of the package that it was read from
        self.ref: ValuesRef | None = None
        self.unread: Unread | None = None
        self.layer: Provenance | None = None

    def locate(self, path: KeyPath) -> Location:
        """`file:line` of the key at `path`, or else the name of the source."""
        return (self.find_line and self.find_line(path)) or Location(self.label)

    @property
    def is_assignment(self) -> bool:
        return bool(self.ref and self.ref.fields.get("targetPath"))

    @property
    def paths(self) -> tuple[KeyPath, ...]:
        return self.ref.paths if self.ref else ()

    @property
    def assignments(self) -> tuple[tuple[KeyPath, Data], ...]:
        return self.ref.assignments if self.ref and not self.unread else ()

    @cached_property
    def json(self) -> str:
        return to_json(self.data)

    def copy(self) -> Entry:
        twin = Entry(self.label, self.data)
        vars(twin).update(vars(self))
        return twin

    def change(self, data: Data) -> None:
        """Hold other values, which the original text no longer gives."""
        if data is not self.data:
            self.data, self.ref, self.text = data, None, None
            self.__dict__.pop("json", None)

    def leave_unread(self, unread: Unread, shape: Data = MAYBE) -> Entry:
        """A `targetPath` tells the shape by itself."""
        self.unread, self.json = unread, ""
        self.data = shape_at(self.paths, is_certain=unread.is_certain) if self.paths else shape
        return self


def shape_at(paths: tuple[KeyPath, ...], *, is_certain: bool) -> Data:
    """The shape of something that sets these paths and no others."""
    shape: Data = {}
    for path in paths:
        stem = stem_of(path)
        shape = _with_leaf(shape, stem, SET if is_certain and stem == path else MAYBE)
    return shape


def shape_of(data: Data) -> Data:
    """The keys of a document, without its values."""
    if is_wild(data):
        return MAYBE
    return {key: shape_of(value) for key, value in data.items()} if isinstance(data, dict) else SET


def is_wild(node: Data) -> bool:
    """Whether even the keys at this node are not known before Flux has run."""
    if isinstance(node, dict):
        return any(map(has_placeholder, node))
    return node is MAYBE or may_become_map(node)


def reach(data: Data, path: KeyPath) -> Data:
    """The node at `path`, or the leaf or wild node that stands on the way to it."""
    for key in path:
        if not isinstance(data, dict) or is_wild(data):
            return data
        if key not in data:
            return MISSING
        data = data[key]
    return data


def _with_leaf(shape: Data, stem: KeyPath, leaf: Unknown) -> Data:
    if not stem or not isinstance(shape, dict):
        return nest(stem, leaf) if shape is MISSING else MAYBE
    return {**shape, stem[0]: _with_leaf(shape.get(stem[0], MISSING), stem[1:], leaf)}
