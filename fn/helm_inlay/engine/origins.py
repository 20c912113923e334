"""Origins tell in which file, and on which line, a field of an object was written."""

from __future__ import annotations

from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, KeyPath
from helm_inlay.model.location import NOWHERE, Location


class Origins:
    """This base class knows no locations. A host that can see the files overrides it.

    Each answer is `NOWHERE` where the host is not sure.
    """

    def locate(self, item: Item, path: KeyPath) -> Location:
        return NOWHERE

    def setters(self, item: Item, path: KeyPath, value: Data) -> list[tuple[Location, Data]]:
        """List each place that set this field, with what it set. The last one gave `value`."""
        where = self.locate(item, path)
        return [(where, value)] if where else []

    def locate_text(self, item: Item, key: str, line: int) -> Location:
        """Find the file and line for one line of the text that a ConfigMap has at `key`."""
        return NOWHERE
