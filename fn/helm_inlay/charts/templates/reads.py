"""The keys that templates read: as they are recorded, and as a tree to ask."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, auto

from helm_inlay.charts.templates.values import ANY, Ref
from helm_inlay.model.data import KeyPath


class KeyUse(Enum):
    NAMED = auto()  # looked up
    TESTED = auto()  # asked whether it is empty
    WHOLE = auto()  # printed or compared with all that it holds
    WRITTEN = auto()
    EVALUATED = auto()  # given to `tpl`


class Log:
    """`uses` keeps its order, so that the uses of one call can be told apart."""

    def __init__(self) -> None:
        self.uses: dict[tuple[KeyUse, Ref], None] = {}
        self.links: set[tuple[Ref, Ref]] = set()
        self.api_versions: set[str] = set()
        self.asks_about_unknown_api = False
        self.looks_up = False

    def add(self, use: KeyUse, path: Ref) -> None:
        self.uses[use, path] = None

    def link(self, reader: Ref, source: Ref) -> None:
        """Whatever reads below `reader` may get what is below `source`."""
        if reader != source:
            self.links.add((reader, source))

    def paths(self, use: KeyUse) -> list[Ref]:
        return [path for each, path in self.uses if each is use]


class _Node:
    __slots__ = ("children", "twins", "uses")

    def __init__(self) -> None:
        self.children: dict[str, _Node] = {}
        self.uses: set[KeyUse] = set()
        self.twins = {self}  # the nodes whose readers may get this one's value


_EVERYTHING = _Node()
_EVERYTHING.uses.add(KeyUse.WHOLE)
_EVERYTHING.children[ANY] = _EVERYTHING


class KeysRead:
    def __init__(self, logs: Iterable[Log]) -> None:
        self._root = _Node()
        links = set()
        for log in logs:
            links |= log.links
            for use, path in log.uses:
                if use is not KeyUse.WRITTEN:
                    self._node(path).uses.add(use)
        sources = [(reader, self._node(source)) for reader, source in links]
        settled = False
        while not settled:
            settled = True
            for reader, source in sources:
                twins = self._walk(reader, any_matches_all=True)
                settled &= twins <= source.twins
                source.twins |= twins

    def reaches(self, path: KeyPath) -> bool:
        """Whether a template can get at the key, by its name or otherwise."""
        return bool(self._at(path))

    def has(self, use: KeyUse, path: KeyPath) -> bool:
        return any(use in node.uses for node in self._at(path))

    def names(self, path: KeyPath) -> set[str]:
        """The keys below `path` that templates ask for by name."""
        below = {name for node in self._at(path) for name in node.children}
        return {name for name in below if not name.startswith(ANY)}

    def overlaps(self, path: KeyPath) -> bool:
        """Whether anything at or below `path`, which may hold `ANY`, can be read."""
        return bool(self._walk(_steps(path), any_matches_all=True))

    def _at(self, path: KeyPath) -> set[_Node]:
        return self._walk(_steps(path), any_matches_all=False)

    def _node(self, path: Ref) -> _Node:
        node = self._root
        for step in path:
            node = node.children.get(step) or node.children.setdefault(step, _Node())
        return node

    def _walk(self, path: Ref, *, any_matches_all: bool) -> set[_Node]:
        nodes = set(self._root.twins)
        for step in path:
            below: set[_Node] = set()
            for node in nodes:
                if KeyUse.WHOLE in node.uses:
                    below.add(_EVERYTHING)
                everything = step == ANY and any_matches_all
                for name in node.children if everything else (step, ANY):
                    if name in node.children:
                        below |= node.children[name].twins
            nodes = below
        return nodes


def _steps(path: KeyPath) -> Ref:
    return tuple(ANY if isinstance(step, int) or step.isdigit() else step for step in path)


def overlap(left: KeyPath, right: KeyPath) -> bool:
    """Whether one path may lead to the other."""
    return all(a == b or ANY in (a, b) for a, b in zip(_steps(left), _steps(right), strict=False))
