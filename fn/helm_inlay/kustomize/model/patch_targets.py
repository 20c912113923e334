"""This module works out which objects and fields a patch or a replacement is aimed at."""

from __future__ import annotations

import re
from collections.abc import Iterator

from helm_inlay.engine.picking.targets import matches
from helm_inlay.krm.item import Item
from helm_inlay.krm.selectors import Selector
from helm_inlay.kustomize.model.steps import Step
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, get, strings
from helm_inlay.model.errors import InlayError
from helm_inlay.model.typed_fields import listed

# A merge patch finds its object by these, and does not write them.
_IDENTITY = (("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace"))


class Subject:
    """A subject is an object that a step may be aimed at, under any of the names that it has.

    If `item` is given, its labels, annotations and namespaces are compared too.
    """

    def __init__(self, kind: str, group: str, names: list[str], item: Item | None = None) -> None:
        self.kind = kind
        self.group = group
        self.names = names
        self.item = item
        self.namespaces = item.namespaces if item else []

    def is_selected_by(self, target: Data) -> bool:
        if not isinstance(target, dict):
            return False
        parts = {"kind": [self.kind], "group": [self.group], "name": self.names}
        try:
            if item := self.item:
                parts["namespace"] = self.namespaces
                marks = {"labelSelector": item.labels, "annotationSelector": item.annotations}
                if not all(Selector(str(target.get(f) or "")).matches(marks[f]) for f in marks):
                    return False
            return all(matches(str(target[f]), parts[f]) for f in parts if target.get(f))
        except InlayError:
            return True

    def patched_by(self, step: Step) -> Iterator[tuple[int, Data]]:
        """Yield the documents of a patch that apply to this object, each with its index."""
        if step.target is not None and not self.is_selected_by(step.target):
            return
        for index, document in enumerate(step.documents):
            if step.target is not None or (
                get(document, ("kind",)) == self.kind
                and get(document, ("metadata", "name")) in self.names
                and (not self.item or Item(document).namespace in ("", *self.namespaces))
            ):
                yield index, document

    def replaced_by(self, step: Step) -> Iterator[tuple[KeyPath, KeyPath]]:
        """Yield each field that a replacement writes, and where the replacement names it."""
        for index, target in enumerate(listed(step.data, "targets")):
            rejected = self.item and any(map(self.is_selected_by, listed(target, "reject")))
            if self.is_selected_by(get(target, ("select",))) and not rejected:
                for number, path in enumerate(listed(target, "fieldPaths") or ["metadata.name"]):
                    yield field_path(str(path)), ("targets", index, "fieldPaths", number)


def field_path(text: str) -> KeyPath:
    """Split a replacement's field path, such as `a.[b.c].d`, into its keys."""
    steps = re.findall(r"\[[^\]]*\]|(?:\\\.|[^.])+", text)
    return tuple(step.strip("[]").replace("\\.", ".") for step in steps)


def pointer_path(text: Data) -> KeyPath:
    return tuple(s.replace("~1", "/").replace("~0", "~") for s in str(text).split("/")[1:])


class Edit:
    """An edit is a field that a patch writes or reads.

    `value` is `MISSING` unless the field is simply set to that.
    """

    def __init__(self, path: KeyPath, value: Data = MISSING) -> None:
        self.path = path
        self.value = value


def edits_of(document: Data) -> Iterator[Edit]:
    """Yield the edits in one document of a patch."""
    if isinstance(document, dict):
        if document.get("$patch") != "delete":
            yield from (edit for edit in _merged(document, ()) if edit.path not in _IDENTITY)
        return
    for operation in document if isinstance(document, list) else ():
        sets = get(operation, ("op",)) in ("add", "replace")
        for field in ("path", "from"):
            if isinstance(pointer := get(operation, (field,)), str):
                yield Edit(pointer_path(pointer), get(operation, ("value",)) if sets else MISSING)


def _merged(node: Map, path: KeyPath) -> Iterator[Edit]:
    if "$patch" in node or (path and not node):
        yield Edit(path)
        return
    for key, value in node.items():
        if isinstance(value, dict):
            yield from _merged(value, (*path, key))
        else:
            is_plain = value is not None and "$patch" not in strings(value)
            yield Edit((*path, key), value if is_plain else MISSING)


def meet(one: KeyPath, other: KeyPath) -> bool:
    """Say whether the paths are equal, or one lies inside the other. `*` matches any key."""
    return all(str(a) == str(b) or "*" in (a, b) for a, b in zip(one, other, strict=False))
