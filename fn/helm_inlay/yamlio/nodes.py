"""This module parses a YAML text into nodes, which know where in the text they stand."""

from __future__ import annotations

from collections.abc import Iterator

import yaml

from helm_inlay.model import limits
from helm_inlay.model.data import Data, KeyPath
from helm_inlay.model.errors import TextError
from helm_inlay.yamlio import go_dialect
from helm_inlay.yamlio.scalars import CORE_WORDS, HELM_WORDS, key_text, resolve


class AliasError(TextError, yaml.YAMLError):
    """The aliases of a text expand without end, or beyond the limit."""


class YamlNode:
    """A node is a scalar, an alias, a list or a map.

    A map's `children` are its keys and values in turn. `target` is what an alias stands for, and
    otherwise the node itself. `start` and `end` enclose its text, without the comments that follow.
    """

    def __init__(self, event: Data) -> None:
        self.event = event
        self.start: int = event.start_mark.index
        self.end: int = event.end_mark.index
        self.line: int = event.start_mark.line + 1
        self.children: list[YamlNode] = []
        self.target: YamlNode = self
        self.is_map = isinstance(event, yaml.MappingStartEvent)
        self.is_list = isinstance(event, yaml.SequenceStartEvent)
        self.is_flow = bool(getattr(event, "flow_style", False))
        self.text: str = getattr(event, "value", "")
        # The size counts each alias as expanded.
        self.size = 1 + len(self.text) // limits.BYTES_PER_NODE
        self._by_key: dict[str, tuple[YamlNode, YamlNode]] | None = None

    def pairs(self) -> list[tuple[YamlNode, YamlNode]]:
        return list(zip(self.children[::2], self.children[1::2], strict=True))

    def walk(self) -> Iterator[YamlNode]:
        yield self
        for child in self.children:
            yield from child.walk()

    def by_key(self) -> dict[str, tuple[YamlNode, YamlNode]]:
        """Return a map's entries, merged ones included.

        A key such as `yes` is there twice: as it is written, and as Helm reads it (`true`).
        """
        if self._by_key is None:
            self._by_key = found = {}
            for key, value in self.pairs() if self.is_map else []:
                if key.text == "<<":
                    for merged in reversed(value.children) if value.is_list else [value]:
                        found.update(merged.target.by_key())
                found[key.text] = key, value
                if isinstance(typed := resolve(key.text, HELM_WORDS), int | float):
                    found.setdefault(key_text(typed), (key, value))
        return self._by_key

    def value(self) -> Data:
        node = self.target
        if node.is_map:
            keys = (key.text for key, _ in node.by_key().values() if key.text != "<<")
            return {key: node.by_key()[key][1].value() for key in keys}
        if node.is_list:
            return [child.value() for child in node.children]
        return (
            resolve(node.text, CORE_WORDS) if getattr(node.event, "implicit", [0])[0] else node.text
        )

    def find(self, path: KeyPath) -> tuple[YamlNode | None, int]:
        """Return the node at `path`, if any, and the line of its key or the nearest one above."""
        node, line = self, self.line
        for step in path:
            node = node.target
            if isinstance(step, int) and node.is_list and step < len(node.children):
                node = node.children[step]
                line = node.line
            elif step in node.by_key():
                key, node = node.by_key()[str(step)]
                line = key.line
            else:
                return None, line
        return node, line


def compose(text: str) -> Iterator[YamlNode]:
    """Give the root node of each document. Raises `yaml.YAMLError`.

    Aliases are held to the limit here, so that whoever follows a node's `target` comes to an end.
    """
    return go_dialect.parse(text, _compose)


def _compose(next_event: go_dialect.NextEvent) -> Iterator[YamlNode]:
    expanded = 0
    anchors: dict[str, YamlNode] = {}
    parents: list[YamlNode] = []
    while event := next_event():
        if isinstance(event, yaml.CollectionEndEvent):
            node = parents.pop()
            node.end = event.end_mark.index if node.is_flow else node.children[-1].end  # type: ignore[union-attr]
            node.size += sum([child.target.size for child in node.children])
        elif isinstance(event, yaml.NodeEvent):
            node = YamlNode(event)
            if isinstance(event, yaml.AliasEvent):
                node.target = anchors.get(str(event.anchor), node)
                expanded += node.target.size
                _check_alias(node, parents, expanded)
            elif event.anchor:
                anchors[event.anchor] = node
            if parents:
                parents[-1].children.append(node)
            if node.is_map or node.is_list:
                parents.append(node)
        else:
            continue
        if not parents:
            yield node


def _check_alias(alias: YamlNode, parents: list[YamlNode], expanded: int) -> None:
    if alias.target in parents:
        raise AliasError("this alias is inside its own anchor", "", alias.line, remedy="remove it")
    if expanded > limits.NODES:
        reason = f"aliases expand to more than {limits.NODES:,} nodes"
        raise AliasError(reason, "", alias.line, remedy="use fewer aliases of aliases")
