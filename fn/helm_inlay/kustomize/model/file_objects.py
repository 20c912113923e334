"""This module finds objects and fields in a kustomization's files, and parses only what it must."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

from helm_inlay.krm.item import Item
from helm_inlay.kustomize.model.inputs import Inputs
from helm_inlay.kustomize.model.steps import FieldRef, Step
from helm_inlay.model.data import KeyPath, same
from helm_inlay.model.errors import InlayError
from helm_inlay.model.location import Location
from helm_inlay.model.typed_fields import listed
from helm_inlay.yamlio.positions import Position, documents


class FileObject:
    """This is one object as a file has it.

    `document` is the text that holds it, and `offset` the number of lines before that. In a list of
    objects, `within` leads to it.
    """

    def __init__(
        self, path: str, file: str, item: Item, document: str, offset: int, within: KeyPath
    ) -> None:
        self.path = path
        self.file = file
        self.item = item
        self.name = item.quick_name
        self._document, self._offset, self._within = document, offset, within

    @property
    def namespace(self) -> str:
        return self.item.namespace

    def has_spec_of(self, other: Item) -> bool:
        return same(self.item.data.get("spec"), other.data.get("spec"))

    @cached_property
    def position(self) -> Position | None:
        roots = documents(self._document, self.file, self._offset)
        return roots[0].at(self._within) if roots else None


class FileObjects:
    """This class looks up the objects, fields and patches in the files of one tree.

    `name` says what to call a file, and `in_flux` finds a field of the Flux Kustomization.
    """

    def __init__(self, inputs: Inputs, name: Callable[[str], str]) -> None:
        self.inputs = inputs
        self.name = name
        self.in_flux: Callable[[KeyPath], Position | None] = lambda _: None
        self._objects: dict[tuple[str, str], list[FileObject]] = {}
        self._documents: dict[str, list[Position]] = {}
        self._patches: dict[Step, list[Position]] = {}

    def with_flux(self, in_flux: Callable[[KeyPath], Position | None]) -> FileObjects:
        """Return a view of the same files, as one Flux Kustomization builds them."""
        other = FileObjects(self.inputs, self.name)
        other.in_flux, other._objects, other._documents = in_flux, self._objects, self._documents
        return other

    def of(self, path: str, kind: str) -> list[FileObject]:
        """Return a file's objects of one kind. Documents that do not parse are left out.

        So the list is complete only if `KustomizeTree.is_understood` is true.
        """
        if (path, kind) not in self._objects:
            found: list[FileObject] = []
            for whole, offset in (
                self.inputs.documents(path) if kind in self.inputs.text(path) else ()
            ):
                with suppress(InlayError):
                    for item, within in _objects_in(whole) if kind in whole.text else ():
                        if item.kind == kind:
                            found.append(
                                FileObject(path, self.name(path), item, whole.text, offset, within)
                            )
            self._objects[path, kind] = found
        return self._objects[path, kind]

    def position(self, place: FieldRef) -> Position | None:
        if not place.file:
            return self.in_flux(place.path) if place.path else None
        roots = self._roots(place.file)
        if place.within is not None:
            text = roots[0].at(place.within) if roots else None
            roots = text.inner() if text else []
        return roots[place.document].at(place.path) if place.document < len(roots) else None

    def where(self, place: FieldRef) -> Location:
        position = self.position(place)
        return position.location if position else Location(place.file and self.name(place.file))

    def patch(self, step: Step) -> list[Position]:
        """Return the documents of a patch, whether it is in a file or inline."""
        if step not in self._patches:
            text = None if step.file else self.position(step.place)
            self._patches[step] = (
                self._roots(step.file) if step.file else _filled(text.inner()) if text else []
            )
        return self._patches[step]

    def _roots(self, path: str) -> list[Position]:
        if path not in self._documents:
            self._documents[path] = _filled(documents(self.inputs.text(path), self.name(path)))
        return self._documents[path]


def _objects_in(item: Item, within: KeyPath = ()) -> Iterator[tuple[Item, KeyPath]]:
    """Yield the object itself, or the items of a List, which kustomize takes out."""
    if not item.kind.endswith("List") or "items" not in item.data:
        yield item, within
        return
    for index, data in enumerate(listed(item.data, "items")):
        if isinstance(data, dict):
            yield from _objects_in(Item(data), (*within, "items", index))


def _filled(roots: list[Position]) -> list[Position]:
    return [root for root in roots if root.node.children]
