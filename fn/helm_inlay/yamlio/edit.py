"""This module changes the data of a YAML text, and leaves the other lines and comments alone.

To reach `{a: 1, b: 3, c: 4}`, it replaces one value and inserts one line:

    a: 1  # stays        a: 1  # stays
    b: 2  # stays too    b: 3  # stays too
                         c: 4

The result is parsed again to check it. If edits do not reach the data, the text is written anew.
"""

from __future__ import annotations

import json
import re
from difflib import SequenceMatcher

from helm_inlay.model.data import Data, Map, same
from helm_inlay.model.errors import InlayError
from helm_inlay.yamlio.dump import dump, dump_after, flow
from helm_inlay.yamlio.load import load_one
from helm_inlay.yamlio.nodes import YamlNode, compose
from helm_inlay.yamlio.text_spans import line_end, line_start, start_of_comments

# A changed anchor changes its aliases too, and the next pass puts those right.
_PASSES = 4

Span = tuple[int, int]


def edit(text: str, new: Data) -> str:
    """Change `text`, which is a block map or list, so that it reads as `new`."""
    try:
        for _ in range(_PASSES):
            old = load_one(text, "")
            if same(old, new):
                return text
            text = _Editor(text).apply(old, new)
    except InlayError:
        pass
    return dump(new)


def reads_as(text: str, data: Data) -> bool:
    """Tell whether an edited text still means `data`."""
    try:
        return same(load_one(text, ""), data)
    except InlayError:  # For example, an alias has lost its anchor.
        return False


class _Editor:
    """An editor makes one pass. It collects replacements of text, and then applies them."""

    def __init__(self, text: str) -> None:
        self.text = text if text.endswith("\n") else text + "\n"
        self.root = next(compose(self.text))
        self.splices: list[tuple[int, int, str]] = []

    def apply(self, old: Data, new: Data) -> str:
        if not self.change_inside(self.root, old, new):
            return dump(new)
        self.expand_orphans()
        out, position = [], 0
        for start, end, replacement in sorted(self.splices, key=lambda splice: splice[:2]):
            out += [self.text[position:start], replacement]
            position = max(position, end)
        return "".join(out) + self.text[position:]

    def change_inside(self, node: YamlNode, old: Data, new: Data) -> bool:
        """Edit a collection's entries. Return False if the node must be replaced as a whole."""
        if same(old, new):
            return True
        if not (node.children and new and type(old) is type(new)):
            return False
        if node.is_list:
            return self.change_list(node, old, new)
        written = {key.text for key, _ in node.pairs()}
        merged_key_is_gone = any(key not in new and key not in written for key in old)
        if merged_key_is_gone or not ("<<" in written or written & new.keys()):
            return False
        self.change_map(node, old, new)
        return True

    def change_map(self, node: YamlNode, old: Map, new: Map) -> None:
        pairs = node.pairs()
        last = {key.text: key for key, _ in pairs}
        indent = self.indent_of(pairs[0][0].start)
        gone = []
        for index, (key, value) in enumerate(pairs):
            name = key.text
            if name in old and name not in new:
                gone.append(index)
            elif name not in new or last[name] is not key:
                continue
            elif not self.change_inside(value, old[name], new[name]):
                colon = self.text.find(":", key.end, max(value.start, key.end + 1))
                self.replace(node, value, colon, new[name], indent)
        added = {
            k: v for k, v in new.items() if k not in last and not (k in old and same(old[k], v))
        }
        spans = [(key.start, value.end) for key, value in pairs]
        self.remove(node, spans, gone)
        self.insert(node, spans, len(spans), added, indent)

    def change_list(self, node: YamlNode, old: list[Data], new: list[Data]) -> bool:
        starts = [child.start if node.is_flow else self.dash_of(child) for child in node.children]
        spans = [(start, child.end) for start, child in zip(starts, node.children, strict=True)]
        indent = self.indent_of(starts[0])
        before, after = (
            [json.dumps(item, sort_keys=True) for item in items] for items in (old, new)
        )
        blocks = SequenceMatcher(None, before, after).get_opcodes()
        if blocks[0][0] == "insert" and not node.is_flow and self.shares_line(starts[0]):
            return False
        gone: list[int] = []
        for _, first, end, new_first, new_end in blocks:
            for index, item in zip(range(first, end), new[new_first:new_end], strict=False):
                if not self.change_inside(node.children[index], old[index], item):
                    self.replace(node, node.children[index], starts[index], item, indent)
            gone += range(first + new_end - new_first, end)
            self.insert(node, spans, end, new[new_first + end - first : new_end], indent)
        self.remove(node, spans, gone)
        return True

    def insert(
        self, node: YamlNode, spans: list[Span], index: int, added: Data, indent: str
    ) -> None:
        """Put the entries of `added` before the one at `index`."""
        if not added:
            return
        if node.is_flow:
            at, form = (spans[index - 1][1], ", {}") if index else (spans[0][0], "{}, ")
            self.splices.append((at, at, form.format(flow(added)[1:-1])))
            return
        if index:
            at = line_end(self.text, spans[index - 1][1])
        else:
            at = start_of_comments(self.text, spans[0][0] - len(indent))
        self.splices.append((at, at, dump(added, indent)))

    def remove(self, node: YamlNode, spans: list[Span], gone: list[int]) -> None:
        first_kept = min({*range(len(spans))} - {*gone}, default=0)
        for index in gone:
            start, end = spans[index]
            if index < first_kept and (node.is_flow or self.shares_line(spans[0][0])):
                self.splices.append((start, spans[index + 1][0], ""))
            elif node.is_flow:
                self.splices.append((spans[index - 1][1], end, ""))
            else:
                self.splices.append((line_start(self.text, start), line_end(self.text, end), ""))

    def replace(
        self, parent: YamlNode, node: YamlNode, marker: int, new: Data, indent: str
    ) -> None:
        """Put `new` where `node` is. `marker` is the place of its `:` or `-`."""
        if parent.is_flow:
            lead = "" if node.end > node.start else (" " if marker >= 0 else ": ")
            self.splices.append((node.start, node.end, lead + flow(new)))
            return
        text = dump_after(new, indent, self.text[marker])
        quote = getattr(node.event, "style", "")
        if isinstance(new, str) and quote in ("'", '"') and text == f" {new}\n":
            text = text if re.search(r"['\"\\]", new) else f" {quote}{new}{quote}\n"
        end = line_end(self.text, node.end)
        first_line = self.text[marker + 1 : line_end(self.text, marker + 1)]
        comment = (
            self.text[node.end : end].rstrip() or re.sub(r"^\s*[^\s#].*", "", first_line).rstrip()
        )
        self.splices.append((marker + 1, end, text.replace("\n", comment + "\n", 1)))

    def expand_orphans(self) -> None:
        """Write out each alias whose anchor is about to be removed."""

        def is_cut(node: YamlNode) -> bool:
            return any(start <= node.start < end for start, end, _ in self.splices)

        for node in list(self.root.walk()):
            if node.target is not node and is_cut(node.target) and not is_cut(node):
                self.splices.append((node.start, node.end, flow(node.value())))

    def dash_of(self, item: YamlNode) -> int:
        position = item.start
        while True:
            line = line_start(self.text, position)
            before = self.text[line:position].partition("#")[0].rstrip()
            if before:
                return line + len(before) - 1
            position = line - 1

    def indent_of(self, position: int) -> str:
        return " " * (position - line_start(self.text, position))

    def shares_line(self, position: int) -> bool:
        return bool(self.text[line_start(self.text, position) : position].strip())
