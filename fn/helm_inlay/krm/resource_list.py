"""This module cuts a ResourceList or a document stream into items, and joins them again."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

from helm_inlay.krm.item import INTERNAL, Item, without_annotations
from helm_inlay.model.data import Data, Map, describe
from helm_inlay.model.errors import InlayError
from helm_inlay.yamlio.dump import dump
from helm_inlay.yamlio.load import Reader, YamlError, count_events, load_one

DOCUMENT_START = r"(?m)^---[ \t]*(?:#.*)?(?:\r?\n|\Z)"
_NAME = "stdin"
_HEAD = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\n"
_ALWAYS_PARSED = ("HelmRelease", "HelmValues")
_FOLDED_BLOCK = r"[:-] (&\S+ )?>[-+\d]* *(#.*)?\n"
_IDS = (INTERNAL + "id", "config.k8s.io/id")


class ResourceList:
    """A ResourceList is a function's input and output. Unchanged items keep their text."""

    def __init__(self, text: str) -> None:
        self.indent = ""
        try:
            envelope, self.items = self._slice(text) or self._parse(text)
        # A cut went through a value, or the text is broken. A full parse tells which.
        except YamlError:
            self.indent = ""
            envelope, self.items = self._parse(text)
        if envelope.get("kind") not in ("ResourceList", "List"):
            raise _not_a_resource_list()
        config = envelope.get("functionConfig")
        if config and not isinstance(config, dict):
            raise InlayError(
                f"functionConfig is {describe(config)}", _NAME, remedy="it must be an object"
            )
        self.config = Item(config) if config else None
        results = envelope.get("results")
        self.results: list[Map] = results if isinstance(results, list) else []

    def _parse(self, text: str) -> tuple[Map, list[Item]]:
        documents = [d for d in _json_or_yaml(text) if d is not None]
        if len(documents) != 1 or not isinstance(documents[0], dict):
            raise _not_a_resource_list()
        envelope = documents[0]
        items = envelope.get("items") or []
        if "items" not in envelope and envelope.get("kind") == "ResourceList":
            raise InlayError("the ResourceList has no `items`", _NAME, remedy="was it cut short?")
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise InlayError("`items` must be a list of objects", _NAME)
        return envelope, [Item(item) for item in items]

    def _slice(self, text: str) -> tuple[Map, list[Item]] | None:
        """Cut the items apart at their dashes, without parsing them. Return None if unsure.

        If each piece is valid YAML by itself, the parser would have cut there too.
        """
        start = re.search(r"(?m)^items: *\n(?: *(?:#.*)?\n)*( *)-[ \n]", text)
        if not start or any(char in text for char in "\r\x85\u2028\u2029\ufeff"):
            return None
        self.indent = indent = start[1]
        end = re.compile(r"\n(?=[^ \n#-]|-[^ \n])").search(text, start.end() - 1)
        head, tail = text[: start.start()], text[end.end() :] if end else ""
        body = text[start.start(1) : end.end() if end else len(text)]
        if indent:
            if re.search(rf"(?m)^(?!{indent}) *[^ \n#]", body):
                return None
            body = re.sub(rf"(?m)^ {{1,{len(indent)}}}", "", body)
        if not body.endswith("\n"):
            return None
        count_events(text[: start.start(1)], _NAME)
        documents = list(Reader(f"{head}items: 0\n{tail}", _NAME).documents())
        envelope = documents[0]
        if len(documents) > 1 or not isinstance(envelope, dict) or envelope.get("items") != 0:
            return None
        items = [Item(text=f"-{piece}\n") for piece in re.split(r"\n-(?= |\n|\Z)", body[1:-1])]
        return (envelope, items) if all(map(_is_self_contained, items)) else None

    def write(self, items: Iterable[Item], results: list[Map], *, in_place: bool) -> list[str]:
        """Return the output as pieces of text."""
        texts = [_text_of(item, in_place) for item in items]
        if self.indent:
            texts = [re.sub(r"(?m)^(?=.)", self.indent, text) for text in texts]
        tail = {"results": [*self.results, *results]} if self.results or results else None
        return [_HEAD, "items:\n" if texts else "items: []\n", *texts, dump(tail) if tail else ""]


def read_stream(text: str, name: str, *, checked: bool = False) -> list[Item]:
    """Cut a stream of YAML documents into items. `checked` says that a program wrote it."""
    documents = re.split(DOCUMENT_START, text)
    items = [Item(text=document, listed=False) for document in documents if document.strip()]
    if not checked and "*" in text and "&" in text:  # Only a full read holds aliases to the limit.
        list(Reader(text, name).documents())
    elif not checked:
        count_events(text, name)
    return [item for item in items if item.kind or item.data]


def write_stream(items: Iterable[Item]) -> str:
    texts = (dump(item.data) if item.changed else item.text for item in items)
    return "---\n".join(text if text.endswith("\n") else text + "\n" for text in texts)


def _text_of(item: Item, in_place: bool) -> str:
    if not (in_place and item.text):
        return dump([item.data]) if item.changed else item.text
    text = item.text
    if item.changed or (">" in text and re.search(_FOLDED_BLOCK, text)):
        # When it recognises an item, the host copies its comments back: it quotes folded blocks,
        # puts comments on the wrong entries, and fails on a value whose type has changed.
        # This text has its comments still, so it can go unrecognised.
        item.replace(without_annotations(item.data, *_IDS))
    if item.changed:
        from helm_inlay.yamlio.edit import edit

        return edit(text, [item.data])
    return text


def _is_self_contained(item: Item) -> bool:
    """Tell whether the piece is one object that needs no anchor of another piece."""
    text = item.text
    may_alias = "*" in text and re.search(r"[\s\[{,:]\*[\w-]", text)
    is_block_map = re.match(r"- (#.*\n +)*[\w./-]+:[ \n]", text)
    if is_block_map and not may_alias and item.kind not in _ALWAYS_PARSED:
        return bool(count_events(text, _NAME))
    return bool(item.data) or load_one(text, _NAME) == [{}]


def _json_or_yaml(text: str) -> list[Data]:
    # JSON is not quite a subset of YAML: it spells an emoji as two escapes.
    if text.lstrip().startswith("{") and re.search(r"\\u[dD][89abAB]", text):
        try:
            text = json.dumps(json.loads(text), ensure_ascii=False)
            text = re.sub("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]", _escape, text)
        except (ValueError, RecursionError):
            pass
    return list(Reader(text, _NAME).documents())


def _escape(char: re.Match[str]) -> str:
    return f"\\u{ord(char[0]):04x}"


def _not_a_resource_list() -> InlayError:
    return InlayError(
        "the input is not a ResourceList",
        _NAME,
        remedy="let kustomize or kpt run this function, or use `helm-inlay build DIR`",
    )
