"""This module finds the file and line of a key, even inside a string that is itself YAML."""

from __future__ import annotations

from functools import lru_cache

import yaml

from helm_inlay.model.data import Data, KeyPath
from helm_inlay.model.location import Location
from helm_inlay.yamlio.nodes import YamlNode, compose
from helm_inlay.yamlio.values import mask_flow_placeholders


class Position:
    """A position is a node of a YAML file, with the line of its key.

    The node may be inside a string, such as an inline patch. In a `|` block, `offset` lines of the
    file come before the string's first. In any other string the lines do not match the file's, so
    the position `is_fixed`: everything in it is at `line`.
    """

    def __init__(
        self, file: str, node: YamlNode, line: int, offset: int = 0, *, is_fixed: bool = False
    ) -> None:
        self.file = file
        self.node = node
        self.line = line
        self.offset = offset
        self.is_fixed = is_fixed

    @property
    def location(self) -> Location:
        return Location(self.file, self.line)

    def at(self, path: KeyPath) -> Position | None:
        node, line = self.node.find(path)
        return self._to(node, line) if node and path else self if node else None

    def nearest(self, path: KeyPath) -> Location:
        """Locate the key at `path`, or the nearest one above it."""
        return (self._to(self.node, self.node.find(path)[1]) if path else self).location

    def text(self, *path: str) -> str:
        node, _ = self.node.find(path)
        return node.target.text if node else ""

    def value(self) -> Data:
        return self.node.value()

    def items(self) -> list[Position]:
        node = self.node.target
        return [self._to(child, child.line) for child in node.children if node.is_list]

    def line_of_text(self, number: int) -> Location:
        """Locate one line of this scalar's text."""
        return Location(self.file, self._first_line + number if self._is_block else self.line)

    def inner(self) -> list[Position]:
        """Parse this scalar's text as YAML, and return its documents."""
        if self._is_block:
            return documents(self.node.target.text, self.file, self._first_line)
        roots = documents(self.node.target.text, self.file)
        return [Position(self.file, root.node, self.line, is_fixed=True) for root in roots]

    @property
    def _is_block(self) -> bool:
        return not self.is_fixed and getattr(self.node.target.event, "style", "") == "|"

    @property
    def _first_line(self) -> int:
        return self.offset + self.node.target.line

    def _to(self, node: YamlNode, line: int) -> Position:
        line = self.line if self.is_fixed else self.offset + line
        return Position(self.file, node, line, self.offset, is_fixed=self.is_fixed)


def documents(text: str, file: str, offset: int = 0) -> list[Position]:
    """Return the root of each document, as far as the text can be parsed."""
    roots: list[Position] = []
    try:
        for node in compose(text):
            roots.append(Position(file, node, offset + node.line, offset))
    except yaml.YAMLError:
        pass
    return roots


def values_documents(text: str, file: str = "") -> list[Position]:
    """Like `documents`, for a values text, which may have a `${VAR}` inside brackets."""
    return documents(mask_flow_placeholders(text.removeprefix("\ufeff")), file)


class LineFinder:
    """A line finder looks up keys in values texts, and keeps the latest texts parsed."""

    def __init__(self) -> None:
        self._documents = lru_cache(maxsize=64)(values_documents)

    def line_in(self, text: str, document: int, path: KeyPath) -> int:
        """Return the line of a key, or of the nearest one above it. It is 0 for a broken text."""
        roots = self._documents(text)
        return roots[document].nearest(path).line if document < len(roots) else 0
