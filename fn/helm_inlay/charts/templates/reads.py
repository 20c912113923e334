"""This records the keys that templates read, and answers questions about them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from enum import IntEnum, auto

from helm_inlay.charts.templates.values import ANY, ValuesPath
from helm_inlay.model.data import KeyPath, Map


class KeyUse(IntEnum):
    """A template can use a key in these ways. They are numbers, since those are quick to hash."""

    NAMED = auto()  # It is looked up.
    TESTED = auto()  # A branch depends on whether it is empty.
    WHOLE = auto()  # It is printed or compared, with all that it holds.
    WRITTEN = auto()  # A template sets it.
    EVALUATED = auto()  # It is given to `tpl`.


class ReadLog:
    """The log lists what templates may read: keys, API versions, and the cluster through `lookup`.

    `uses` keeps its order, so that the uses of one `include` can be told apart.
    """

    def __init__(self) -> None:
        self.uses: dict[tuple[KeyUse, ValuesPath], None] = {}
        self.links: set[tuple[ValuesPath, ValuesPath]] = set()
        self.api_versions: set[str] = set()
        self.asks_about_unknown_api = False
        self.calls_lookup = False
        self.gave_up = False

    @classmethod
    def from_data(cls, data: Map) -> ReadLog:
        log = cls()
        vars(log).update(data)
        log.uses = {(KeyUse(use), tuple(path)): None for use, path in data["uses"]}
        log.links = {(tuple(reader), tuple(source)) for reader, source in data["links"]}
        log.api_versions = set(data["api_versions"])
        return log

    def as_data(self) -> Map:
        """Return the log in a form for JSON. Equal logs give equal data."""
        return {n: v if isinstance(v, bool) else sorted(v) for n, v in vars(self).items()}

    def add(self, use: KeyUse, path: ValuesPath) -> None:
        self.uses[use, path] = None

    def link(self, reader: ValuesPath, source: ValuesPath) -> None:
        """Record that whatever reads below `reader` may get what is below `source`."""
        if reader != source:
            self.links.add((reader, source))

    def paths(self, use: KeyUse) -> list[ValuesPath]:
        return [path for each, path in self.uses if each is use]


class _Node:
    """A node is one key in the tree of the keys that are read."""

    __slots__ = ("children", "read_as", "uses")

    def __init__(self) -> None:
        self.children: dict[str, _Node] = {}
        self.uses: set[KeyUse] = set()
        # A template that reads any of these nodes may get this one's value. For example, a
        # subchart's `global` gets the parent's.
        self.read_as = {self}


_EVERYTHING = _Node()
_EVERYTHING.uses.add(KeyUse.WHOLE)
_EVERYTHING.children[ANY] = _EVERYTHING


class KeysRead:
    """This joins several logs into one tree, which says whether and how a key can be read.

    Reading the whole of a map in `copied` does not count as reading its keys, unless the analysis
    gave up.
    """

    def __init__(self, logs: Iterable[ReadLog], copied: Collection[ValuesPath] = ()) -> None:
        self._root = _Node()
        self.gave_up = False
        sources: dict[ValuesPath, set[_Node]] = {}
        for log in logs:
            self.gave_up |= log.gave_up
            for reader, source in log.links:
                sources.setdefault(reader, set()).add(self._node(source))
            for use, path in log.uses:
                if use is not KeyUse.WRITTEN and not (use is KeyUse.WHOLE and path in copied):
                    self._node(path).uses.add(use)
        if self.gave_up:
            self._root.uses.add(KeyUse.WHOLE)
        settled = False
        while not settled:
            settled = True
            for reader, nodes in sources.items():
                read_as = self._walk(reader, any_matches_all=True)
                for node in nodes:
                    if not read_as <= node.read_as:
                        settled = False
                        node.read_as |= read_as

    def reaches(self, path: KeyPath) -> bool:
        """Whether a template can get at the key, by its name or otherwise."""
        return bool(self._at(path))

    def has(self, use: KeyUse, path: KeyPath) -> bool:
        return any(use in node.uses for node in self._at(path))

    def names(self, path: KeyPath) -> set[str]:
        """Return the keys below `path` that templates ask for by name."""
        below = {name for node in self._at(path) for name in node.children}
        return {name for name in below if not name.startswith(ANY)}

    def overlaps(self, path: KeyPath) -> bool:
        """Whether anything at or below `path`, which may hold `ANY`, can be read."""
        return bool(self._walk(_steps(path), any_matches_all=True))

    def _at(self, path: KeyPath) -> set[_Node]:
        return self._walk(_steps(path), any_matches_all=False)

    def _node(self, path: ValuesPath) -> _Node:
        node = self._root
        for step in path:
            node = node.children.get(step) or node.children.setdefault(step, _Node())
        return node

    def _walk(self, path: ValuesPath, *, any_matches_all: bool) -> set[_Node]:
        nodes = set(self._root.read_as)
        for step in path:
            below: set[_Node] = set()
            for node in nodes:
                if KeyUse.WHOLE in node.uses:
                    below.add(_EVERYTHING)
                everything = step == ANY and any_matches_all
                for name in node.children if everything else (step, ANY):
                    if name in node.children:
                        below |= node.children[name].read_as
            nodes = below
        return nodes


def _steps(path: KeyPath) -> ValuesPath:
    return tuple(ANY if isinstance(step, int) or step.isdigit() else step for step in path)


def overlap(left: KeyPath, right: KeyPath) -> bool:
    """Whether one path may be equal to the other, or lie below it."""
    return all(a == b or ANY in (a, b) for a, b in zip(_steps(left), _steps(right), strict=False))
