"""This finds the line of a key, given the line of a value below it.

A release's rows know only the lines of their values. Say that the misspelt key is `ingres`:

    ingres:           # line 4
      host: shop      # line 5

The row `ingres.host` has line 5. We find the keys that lead to that line, and go one up to line 4.
A list is a single row, so for a key inside a list we go down instead.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import yaml

from helm_inlay.files.file_view import Disk
from helm_inlay.model.data import KeyPath
from helm_inlay.model.errors import InlayError
from helm_inlay.model.location import Location
from helm_inlay.model.trace import Row
from helm_inlay.yamlio.positions import Position, values_documents

# A chain has the keys that lead to a node, from the top of its document.
_Chain = tuple[tuple[str | int, Position], ...]


class KeyLine(NamedTuple):
    """This is where a key is written. It `is_exact` only if its whole path is written there.

    `is_alias` says that the value is written elsewhere, under another key. `telling_keys` is how
    many keys at the end of the value's path tell it from others of its name on the same line.
    """

    source: Location
    is_exact: bool
    has_anchor: bool = False
    is_alias: bool = False
    telling_keys: int = 1


class KeyLines:
    """This finds the lines of keys in the files below `root`, and parses each file once."""

    def __init__(self, root: str) -> None:
        self._files = Disk(root)
        self._index = cache(self._chains_by_line)

    def of(self, path: KeyPath, row: Row) -> KeyLine:
        """Return the line of `path`. `row` is a value below the key, or the list that holds it."""
        chains = self._index(row.source.file).get(row.source, [])
        chains = [chain for chain in chains if chain[-1][0] == row.path[-1]]
        if not chains:
            return KeyLine(row.source, is_exact=False)
        chain = max(chains, key=lambda each: _shared_end(each, row.path))
        up, shared = len(row.path) - len(path), _shared_end(chain, row.path)
        if up >= shared:
            return KeyLine(chain[-shared][1].location, is_exact=False)
        position, rest = chain[-1 - max(up, 0)][1], path[len(row.path) :]
        key = position.at(rest)
        events = [node.event for node in key.node.walk()] if key else []
        has_anchor = any(e.anchor and not isinstance(e, yaml.AliasEvent) for e in events)
        # An alias may put the value below any other keys, so then they tell nothing.
        may_move = any(each.node.event.anchor for _, each in chain)
        alike = (_shared_end(other, row.path) for other in chains if other is not chain)
        telling = 1 if may_move else min(1 + max(alike, default=0), shared)
        return KeyLine(position.nearest(rest), shared == len(row.path), has_anchor, False, telling)

    def _chains_by_line(self, file: str) -> dict[str, list[_Chain]]:
        found: dict[str, list[_Chain]] = {}
        text = ""
        with suppress(OSError, ValueError, InlayError):  # A value need not come from a file.
            text = self._files.read(file).decode("utf-8-sig")
        for root in values_documents(text, file):
            for chain in _chains(root, ()):
                found.setdefault(chain[-1][1].location, []).append(chain)
        return found


def _chains(position: Position, above: _Chain) -> Iterator[_Chain]:
    node = position.node
    if node.target is not node:
        return
    if "\n" in node.text:  # The text may be a ConfigMap's values, or a patch.
        for root in position.inner():
            yield from _chains(root, ()) if root.node.children else ()
    steps = [key.text for key, _ in node.pairs()] if node.is_map else range(len(node.children))
    for step in steps:
        if inner := position.at((step,)):
            yield (chain := (*above, (step, inner)))
            yield from _chains(inner, chain)


def _shared_end(chain: _Chain, path: KeyPath) -> int:
    """Count the keys at the end of the chain that equal those at the end of the path."""
    pairs = zip(reversed(chain), reversed(path), strict=False)
    return next(
        (n for n, ((step, _), key) in enumerate(pairs) if step != key), min(len(chain), len(path))
    )
