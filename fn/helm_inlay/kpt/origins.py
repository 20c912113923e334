"""This module finds the file and line of an item's field under kpt."""

from __future__ import annotations

import os
from collections.abc import Callable

from helm_inlay.engine.origins import Origins
from helm_inlay.files.confined import read_text
from helm_inlay.krm.item import Item
from helm_inlay.model.data import KeyPath
from helm_inlay.model.errors import InlayError
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.yamlio.positions import Position, documents


class FileOrigins(Origins):
    """kpt says which file each item is in, so these origins look the item up in that file.

    Locations are relative to the directory that `find_root` returns.
    """

    def __init__(self, file_of: Callable[[Item], str], find_root: Callable[[], str]) -> None:
        self._file_of = file_of
        self._find_root = find_root
        self._files: dict[str, list[Position]] = {}

    def locate(self, item: Item, path: KeyPath) -> Location:
        position = self._position(item)
        return position.nearest(path) if position else NOWHERE

    def locate_text(self, item: Item, key: str, line: int) -> Location:
        position = self._position(item)
        text = position.at(("data", key)) if position else None
        return text.line_of_text(line) if text else NOWHERE

    def _position(self, item: Item) -> Position | None:
        file = os.path.realpath(self._file_of(item))
        if file not in self._files:
            name = os.path.relpath(file, self._find_root())
            try:
                self._files[file] = documents(read_text(file, name), name)
            except InlayError:
                self._files[file] = []
        found = [
            position
            for position in self._files[file]
            if (position.text("kind"), position.text("metadata", "name")) == (item.kind, item.name)
            and position.text("metadata", "namespace") in ("", item.namespace)
        ]
        return found[0] if len(found) == 1 else None
