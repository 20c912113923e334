"""These functions find whole lines in a YAML text, so that an edit can move or replace them."""

from __future__ import annotations

import re
from textwrap import indent

from helm_inlay.model.data import KeyPath
from helm_inlay.yamlio.nodes import YamlNode, compose


class MapEntry:
    """An entry of a block map, whose key is the first thing on its line.

    `start` and `end` enclose its whole lines, and `margin` is the indentation of its key.
    """

    def __init__(self, text: str, key: YamlNode, value: YamlNode) -> None:
        self.text = text
        self.key = key
        self.value = value
        self.start = line_start(text, key.start)
        self.end = line_end(text, value.end)
        self.margin = text[self.start : key.start]

    @classmethod
    def find(cls, text: str, path: KeyPath, *, follow_merges: bool = True) -> MapEntry | None:
        """Find the entry at `path` in the first document, unless it shares a line with another."""
        parent, _ = next(compose(text)).find(path[:-1])
        if not parent or not parent.is_map or parent.is_flow:
            return None
        entries = parent.by_key() if follow_merges else {k.text: (k, v) for k, v in parent.pairs()}
        if path[-1] not in entries:
            return None
        entry = cls(text, *entries[str(path[-1])])
        return None if entry.margin.strip() else entry

    @property
    def lines(self) -> str:
        """The entry's lines, moved to the left margin."""
        return unindent(self.text[self.start : self.end], len(self.margin))

    def replaced_by(self, lines: str, *, with_comments_above: bool = False) -> str:
        """Return the whole text with `lines` in this entry's place, indented as it is."""
        start = start_of_comments(self.text, self.start) if with_comments_above else self.start
        return self.text[:start] + indent(lines, self.margin) + self.text[self.end :]


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def line_end(text: str, position: int) -> int:
    """Return the position just after the line break that ends the text before `position`."""
    return text.index("\n", position - 1) + 1


def start_of_comments(text: str, line: int) -> int:
    """Return where the comment lines begin that stand directly above the position `line`."""
    return len(re.sub(r"(?m)(^ *#.*\n)+\Z", "", text[:line]))


def unindent(lines: str, width: int) -> str:
    return re.sub(rf"(?m)^ {{0,{width}}}", "", lines)
