"""This knows which keys a chart has, and suggests the one that a wrong key was meant to be."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches

from helm_inlay.charts.chart.schemas import Schemas
from helm_inlay.charts.templates.reads import KeysRead
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, get, leaves


@dataclass(frozen=True)
class KnownKeys:
    """A key is known if the chart's defaults, schemas or templates name it."""

    defaults: list[Map]
    schemas: Schemas
    reads: KeysRead

    def declared(self, path: KeyPath) -> set[str]:
        """Return the keys below `path` in the default values or in a schema."""
        found: list[Data] = list(self.defaults)
        for step in path:
            if isinstance(step, int):
                found = [item for each in found if isinstance(each, list) for item in each]
            else:
                found = [each[step] for each in found if isinstance(each, dict) and step in each]
        return self.schemas.names(path).union(*(e for e in found if isinstance(e, dict)))

    def names(self, path: KeyPath) -> set[str]:
        return self.declared(path) | self.reads.names(path)

    def respelt(self, path: KeyPath, values: Map) -> KeyPath:
        """Return a known key of the same map that is spelt like this one and is not set, if any."""
        parent = path[:-1]
        unset = (name for name in self.names(parent) if get(values, (*parent, name)) is MISSING)
        return (*parent, name) if (name := closest(str(path[-1]), unset)) else ()

    def lookalikes(self, path: KeyPath, values: Map) -> list[KeyPath]:
        """Return the keys of the same map that are spelt like this one, or have it a level down."""
        if respelt := self.respelt(path, values):
            return [respelt]
        parent, key = path[:-1], path[-1]
        inner = ((*parent, name) for name in sorted(self.declared(parent)))
        return [(*each, key) for each in inner if key in self.declared(each)]

    def meant(self, path: KeyPath, values: Map) -> KeyPath:
        """Return the known key that is nearest in spelling or in place, if any is near."""
        value = get(values, path)
        below = [inner for inner, _ in leaves(value) if inner] if isinstance(value, dict) else []

        def fit(candidate: KeyPath) -> int:
            """Count the keys inside the value that the chart would read at this path."""
            return sum(self.reads.reaches((*candidate, *inner)) for inner in below)

        parent = path[:-1]
        near = self.respelt(path, values)
        if not near and (name := closest(str(path[-1]), self.names(parent) - {path[-1]})):
            near = (*parent, name)
        moves = [
            move
            for move in self._moves(path, values)
            if move != path and self._is_named(move) and _lists_in(move) == _lists_in(path)
            if isinstance(value, dict | list | None) or not self.names(move)
            if isinstance(value, dict) or get(values, move) is MISSING
        ]
        return max(filter(None, [near, *moves]), key=fit, default=())

    def _is_named(self, path: KeyPath) -> bool:
        return path[-1] in self.names(path[:-1])

    def _moves(self, path: KeyPath, values: Map) -> Iterator[KeyPath]:
        """Yield the paths that one mistake turns into `path`, the likeliest first.

        For `a.b.c`, the last key may hold dots that were meant as levels. Two levels may be swapped
        (`a.c.b`), or one may be missing (`a.x.b.c`), if only one fits. No level is ever dropped,
        because `db.enabled` does not mean what `db.persistence.enabled` does.
        """
        *parent, key = path
        yield (*parent, *str(key).split("."))
        for at in reversed(range(len(parent))):
            yield (*path[:at], path[at + 1], path[at], *path[at + 2 :])
        for at in reversed(range(len(path))):
            ours = get(values, path[:at])
            levels = self.names(path[:at]).union(ours if isinstance(ours, dict) else ())
            longer = ((*path[:at], name, *path[at:]) for name in levels if name != path[at])
            if len(fitting := list(filter(self._is_named, longer))) == 1:
                yield from fitting


def _lists_in(path: KeyPath) -> int:
    return sum(isinstance(step, int) for step in path)


def closest(key: str, names: Iterable[str]) -> str:
    def plain(name: str) -> str:
        return name.lower().replace("_", "").replace("-", "")

    key = plain(key)
    by_plain = {plain(name): name for name in sorted(names) if not _is_other_kind(key, plain(name))}
    close = (
        [name for name in by_plain if name == key]
        or [name for name in by_plain if sorted(name) == sorted(key)]
        or [name for name in get_close_matches(key, by_plain, cutoff=0.85) if _is_slip(key, name)]
        or [n for n in by_plain if len(n) == len(key) > 3 and sum(map(str.__ne__, n, key)) == 1]
    )
    return by_plain[close[0]] if close else ""


def _is_slip(key: str, name: str) -> bool:
    """Whether at most two letters differ. More make another word, as `pod` in `podLabels` does."""
    shared = sum(block.size for block in SequenceMatcher(None, key, name).get_matching_blocks())
    return len(key) + len(name) - 2 * shared <= 2


def _is_other_kind(key: str, name: str) -> bool:
    """Whether a small difference is a meaningful one, as in `ipv4` and `ipv6`."""
    key_marks, name_marks = (re.findall(r"https?|\d+", each) for each in (key, name))
    return bool(key_marks and name_marks) and key_marks != name_marks
