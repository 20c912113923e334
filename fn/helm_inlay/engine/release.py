"""A HelmRelease as its author meant it: its own fields, and what earlier runs added to them."""

from __future__ import annotations

from helm_inlay.engine.specs.collect import Spec
from helm_inlay.engine.specs.short_forms import SHORT_FORMS
from helm_inlay.engine.stack.entry import Entry
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, KeyPath, Map, describe
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.source import Source

LISTS = ("valuesFrom", *SHORT_FORMS)
VALUE_FIELDS = ("values", *LISTS)


class Release:
    """`data` is the object as it would be had the function never run."""

    def __init__(self, item: Item) -> None:
        self.item = item
        self.data = item.data
        self.specs: list[Spec] = []
        # Set when a spec generates it.
        self.generator: Spec | None = None
        self.template: Map | None = None
        self.each: Source | None = None
        self.each_identity: Map = {}
        # Set when a record restores it. Each earlier layer has the number of references before it.
        self.record: Item | None = None
        self.earlier: list[tuple[int | None, Entry]] = []
        self.holders: list[Item] = []
        self.edited: list[KeyPath] = []
        self.removed: list[KeyPath] = []
        self.anchors = ""
        self.lines: dict[KeyPath, str] = {}  # where a generated release got its own values

    @property
    def spec(self) -> Map:
        spec = self.data.get("spec")
        if not isinstance(spec, dict):
            raise InlayError("a HelmRelease needs a spec that is a map")
        return spec

    def authored(self) -> Map:
        return Item(self.data).authored()

    def field(self, name: str) -> Data:
        """`values`, or one of the lists of their sources."""
        value, expected = self.spec.get(name), dict if name == "values" else list
        if value is not None and not isinstance(value, expected):
            raise InlayError(f"spec.{name} must be {describe(expected())}, not {describe(value)}")
        return value or expected()


def with_fields(data: Map, fields: Map) -> Map:
    """The release with these value fields and no others. One that was empty already stays."""
    spec = data["spec"]
    kept = {
        k: v
        for k, v in spec.items()
        if k not in VALUE_FIELDS or fields.get(k) or (not v and k not in SHORT_FORMS)
    }
    return {**data, "spec": {**kept, **{name: value for name, value in fields.items() if value}}}
