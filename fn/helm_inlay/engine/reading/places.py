"""Name the place of a value that stands inside a text."""

from __future__ import annotations

from helm_inlay.engine.host import Host
from helm_inlay.krm.item import Item
from helm_inlay.model.data import KeyPath
from helm_inlay.model.errors import InlayError


class TextPlace:
    """A text called `name`. If it is the `key` of an item, that item's file is preferred."""

    def __init__(self, name: str, host: Host, item: Item | None = None, key: str = "") -> None:
        self.name = name
        self.host = host
        self.item = item
        self.key = key

    def line(self, number: int) -> str:
        in_file = self.item and self.host.origins.locate_text(self.item, self.key, number)
        return in_file or f"{self.name}:{number}"

    def locate(self, text: str, document: int, path: KeyPath) -> str:
        from helm_inlay.yamlio.nodes import line_in

        number = line_in(text, document, path)
        return self.line(number) if number else self.name

    def relocate(self, error: InlayError) -> InlayError:
        number = error.where.removeprefix(f"{self.name}:")
        error.where = self.line(int(number)) if number.isdigit() else error.where
        return error
