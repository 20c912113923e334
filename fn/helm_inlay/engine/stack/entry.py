"""One level of a stack: values that we know, or a reference that only Flux may read."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from helm_inlay.krm.item import Item
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, nest, to_json
from helm_inlay.model.dollars import has_placeholder, may_become_map
from helm_inlay.model.setpath import stem_of


class Unknown:
    """A leaf in the shape of an unread entry."""


SET = Unknown()  # is set, and not to a map
MAYBE = Unknown()  # may be set, to anything


class Entry:
    """`data` is the values, or for an unread entry their shape, with `Unknown` leaves."""

    priority = 0
    unread = ""  # why Flux must read it, and what would change that
    ref: Map | None = None  # the valuesFrom entry that gives Flux the same
    item: Item | None = None  # the object of the package that `ref` names
    text: str | None = None  # the content that `ref` names, or that an unread layer passes on
    is_secret = False
    paths: tuple[KeyPath, ...] = ()  # what a `targetPath` reference sets; () if unknown
    assignments: tuple[tuple[KeyPath, Data], ...] = ()
    is_certain = True  # false for a reference that Flux may skip
    removes: tuple[KeyPath, ...] = ()  # keys that a patch takes out of the entries below
    targets: tuple[KeyPath, ...] = ()  # where the spec says that an emitted secret goes
    is_layer = False
    is_withheld = False  # a layer that the command has chosen not to read
    exposes = ""  # a source outside Git from which this secret is made
    directory = ""  # the package of the spec that made it

    def __init__(
        self, label: str, data: Data, locate: Callable[[KeyPath], str] | None = None
    ) -> None:
        self.label = label
        self.data = data
        self.find_line = locate

    def locate(self, path: KeyPath) -> str:
        """`file:line` of the key at `path`, or else the name of the source."""
        return (self.find_line and self.find_line(path)) or self.label

    @property
    def is_assignment(self) -> bool:
        return bool(self.ref and self.ref.get("targetPath"))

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

    def leave_unread(self, reason: str, shape: Data = MAYBE) -> Entry:
        self.unread, self.data, self.assignments, self.json = reason, shape, (), ""
        if self.paths:
            self.data = {}
            for path in self.paths:
                stem = stem_of(path)
                leaf = SET if self.is_certain and stem == path else MAYBE
                self.data = _with_leaf(self.data, stem, leaf)
        return self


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
