"""An entry is one level of a stack: values that we know, or values that only Flux may read.

Of an unread entry we keep only the shape. A Secret that holds `db: {password: x}` has the shape
`{"db": {"password": SET}}`, and one that is not in the build has the shape `MAYBE`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from helm_inlay.krm.item import Item
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, nest, to_json
from helm_inlay.model.dollars import has_placeholder, may_become_map
from helm_inlay.model.helm_set import stem_of
from helm_inlay.model.location import Location


class Unknown:
    """An unknown stands for a value in the shape of an unread entry."""


SET = Unknown()  # The key is set, and its value is not a map.
MAYBE = Unknown()  # The key may be set, to anything.


class ValuesRef:
    """This is the `valuesFrom` entry that gives Flux the same values as an `Entry` holds."""

    def __init__(self, fields: Map) -> None:
        self.fields = fields
        # Its `targetPath` sets these paths. There are none if they are not known.
        self.paths: tuple[KeyPath, ...] = ()
        # These are the same paths, each with its value.
        self.assignments: tuple[tuple[KeyPath, Data], ...] = ()


class Unread:
    """This says why an entry's values are not known here.

    `is_certain` is false if Flux may skip the entry, as it does an optional one. `is_withheld`
    marks a layer that the command has chosen not to read.
    """

    def __init__(self, reason: str, *, is_certain: bool = True, is_withheld: bool = False) -> None:
        self.reason = reason
        self.is_certain = is_certain
        self.is_withheld = is_withheld


class Provenance:
    """A provenance describes the layer that made an entry.

    `directory` is the kustomization or package of the layer's spec.
    """

    def __init__(
        self,
        priority: int,
        directory: str = "",
        *,
        removes: tuple[KeyPath, ...] = (),
        targets: tuple[KeyPath, ...] = (),
        exposes: str = "",
        locked: str = "",
    ) -> None:
        self.priority = priority
        self.directory = directory
        self.removes = removes  # A patch takes these keys out of the entries below it.
        self.targets = targets  # The spec says that the unread values go to these paths.
        # This names a source that may be secret, because Git does not hold it as plain text.
        self.exposes = exposes
        self.locked = locked  # This names the lock that served its reads, if one did.


class Entry:
    """An entry holds the values that one reference, one layer or `spec.values` contributes.

    For an unread entry, `data` is the shape of the values, with `Unknown` leaves.
    """

    def __init__(
        self, label: str, data: Data, locate: Callable[[KeyPath], Location] | None = None
    ) -> None:
        self.label = label
        self.data = data
        self.find_line = locate
        self.text: str | None = None  # Flux would parse this text to get `data`.
        self.is_secret = False
        self.item: Item | None = None  # The entry was read from this object of the package.
        self.ref: ValuesRef | None = None
        self.unread: Unread | None = None
        self.layer: Provenance | None = None
        self.followed = ""  # A followed layer has its ConfigMap's annotation here.

    def locate(self, path: KeyPath) -> Location:
        """Return the file and line of the key at `path`, or else the name of the source."""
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
        copy = Entry(self.label, self.data)
        vars(copy).update(vars(self))
        return copy

    def change(self, data: Data) -> None:
        """Take other values, and forget the reference and text that gave the old ones."""
        if data is not self.data:
            self.data, self.ref, self.text = data, None, None
            self.__dict__.pop("json", None)

    def leave_unread(self, unread: Unread, shape: Data = MAYBE) -> Entry:
        """Replace the values by a shape. With a `targetPath`, that path decides the shape."""
        self.unread, self.json = unread, ""
        self.data = shape_at(self.paths, is_certain=unread.is_certain) if self.paths else shape
        return self


def shape_at(paths: tuple[KeyPath, ...], *, is_certain: bool) -> Data:
    """Return the shape of an entry that sets these paths and no others."""
    shape: Data = {}
    for path in paths:
        stem = stem_of(path)
        shape = _with_leaf(shape, stem, SET if is_certain and stem == path else MAYBE)
    return shape


def shape_of(data: Data) -> Data:
    """Return the keys of a document, without its values."""
    if is_wild(data):
        return MAYBE
    return {key: shape_of(value) for key, value in data.items()} if isinstance(data, dict) else SET


def is_wild(node: Data) -> bool:
    """Tell whether even the keys at this node are unknown until Flux has run."""
    if isinstance(node, dict):
        return any(map(has_placeholder, node))
    return node is MAYBE or may_become_map(node)


def reach(data: Data, path: KeyPath) -> Data:
    """Return the node at `path`, or the leaf or wild node that stands on the way to it."""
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
