"""This module moves the comments on a list's entries from a release to its record, and back.

When a render inlines an entry of `valuesFrom`, that entry moves to the record. A comment above it
would otherwise be lost, or be left above another entry.
"""

from __future__ import annotations

import re

from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, KeyPath, get
from helm_inlay.yamlio.dump import dump
from helm_inlay.yamlio.edit import edit, reads_as
from helm_inlay.yamlio.load import load_one
from helm_inlay.yamlio.nodes import YamlNode
from helm_inlay.yamlio.text_spans import MapEntry, line_end, start_of_comments, unindent


def carry(source: Item, at: KeyPath, target: Item, to: KeyPath, *, is_copy: bool = False) -> None:
    """Move the comments of the entries that have left a list of `source` for one of `target`."""
    arrived = get(target.data, to)
    old = _List.of(source.text, at) if "#" in source.text else None
    if not old or not old.has_comments or not isinstance(arrived, list):
        return
    left = None if is_copy or source.dropped else get(source.data, at)
    staying = left if isinstance(left, list) else []
    moving = [entry for entry in old.entries if entry.value not in staying]
    if staying and not any(entry.comments for entry in moving):
        return
    text = edit(target.text, [target.data]) if target.text else dump([target.data])
    if new := _List.of(text, to):
        for entry in moving:
            for index, other in enumerate(new.entries):
                if other.value == entry.value and entry.comments:
                    new.entries[index] = entry.joined(other)
        if not staying:
            new.comments = list(dict.fromkeys([*new.comments, *old.comments]))
        target.text = new.written()
    if not is_copy and not source.dropped:
        # The entries themselves are removed later, together with any anchor that they define.
        for entry in moving:
            entry.text = re.sub(r"\A(?: *(?:#.*)?\n)+", "", entry.text)
        old.comments = old.comments if staying else []
        source.text = old.written()


class _Entry:
    """An entry is one item of a list, with its comments.

    `text` has both, written as a list of one item at the left margin.
    """

    def __init__(self, value: Data, comments: list[str], text: str = "") -> None:
        self.value = value
        self.comments = comments
        self.text = text if reads_as(text, [value]) else _lines(comments) + dump([value])

    def joined(self, other: _Entry) -> _Entry:
        more = [comment for comment in other.comments if comment not in self.comments]
        return _Entry(self.value, more + self.comments, _lines(more) + self.text)


class _List:
    """This is a list field in a YAML text. `comments` are those that belong to no entry."""

    def __init__(self, field: MapEntry, values: list[Data]) -> None:
        text, key, node = field.text, field.key, field.value
        self.text, self._field = text, field
        self._scalars = [(n.start, n.end) for n in (key, *node.walk()) if _is_leaf(n)]
        top = start_of_comments(text, field.start)
        if node.is_flow or not node.children:
            self.comments = self._comments(top, field.end)
            self.entries = [_Entry(value, []) for value in values]
            return
        position = line_end(text, key.end)
        self.comments, self.entries = self._comments(top, position), []
        for child, value in zip(node.children, values, strict=True):
            start, position = position, line_end(text, child.end)
            dash = re.search(r"(?m)^( *)-", text[start:position])
            lines = unindent(text[start:position], len(dash[1]) if dash else 0)
            self.entries.append(_Entry(value, self._comments(start, position), lines))

    @classmethod
    def of(cls, text: str, path: KeyPath) -> _List | None:
        field = MapEntry.find(text, (0, *path), follow_merges=False)
        values = get(load_one(text, ""), (0, *path))
        return cls(field, values) if field and isinstance(values, list) else None

    @property
    def has_comments(self) -> bool:
        return bool(self.comments) or any(entry.comments for entry in self.entries)

    def written(self) -> str:
        """Return the whole text, with this field as it is now."""
        entries = "".join(entry.text for entry in self.entries)
        key = self._field.key.text
        field = f"{_lines(self.comments)}{key}:{'' if entries else ' []'}\n{entries}"
        text = self._field.replaced_by(field, with_comments_above=True)
        return text if reads_as(text, load_one(self.text, "")) else self.text

    def _comments(self, start: int, end: int) -> list[str]:
        found, position = [], start
        for first, last in [*self._scalars, (end, end)]:
            if start <= first <= end:
                found += re.findall("#.*", self.text[position:first])
                position = last
        return found


def _is_leaf(node: YamlNode) -> bool:
    return not node.is_map and not node.is_list


def _lines(comments: list[str]) -> str:
    return "".join(f"{comment}\n" for comment in comments)
