"""A values text may stand inside another file. This module maps its lines to that file's."""

from __future__ import annotations

from collections.abc import Callable

from helm_inlay.engine.host_inputs import HostInputs
from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.krm.item import Item
from helm_inlay.model.data import KeyPath
from helm_inlay.model.errors import InlayError, TextError
from helm_inlay.model.location import NOWHERE, Location


class TextPlace:
    """A text place tells where a text is written, such as the one at a key of a ConfigMap.

    `in_file` gives the file and line for one of the text's lines, if it can. Otherwise locations
    use `name` and the line within the text.
    """

    def __init__(self, name: str, in_file: Callable[[int], Location] | None = None) -> None:
        self.name = name
        self.in_file = in_file

    @classmethod
    def of_key(cls, name: str, host: HostInputs, item: Item | None, key: str) -> TextPlace:
        return cls(
            name, lambda line: host.origins.locate_text(item, key, line) if item else NOWHERE
        )

    def line(self, number: int) -> Location:
        return (self.in_file and self.in_file(number)) or Location(self.name, number)

    def locate(self, catalog: Catalog, text: str, document: int, path: KeyPath) -> Location:
        number = catalog.line_in(text, document, path)
        return self.line(number) if number else Location(self.name)

    def of_error(self, error: TextError) -> Location:
        return self.line(error.line) if error.line else Location(self.name)

    def relocate(self, error: InlayError) -> InlayError:
        """Move an error from parsing the text to the file in which the text is written."""
        return error.moved_to(self.of_error(error)) if isinstance(error, TextError) else error
