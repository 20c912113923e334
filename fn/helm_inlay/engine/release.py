"""A HelmRelease as its author meant it: its own fields, and what specs and runs add to them."""

from __future__ import annotations

from helm_inlay.engine.entry import Entry
from helm_inlay.engine.reading.scope import Member
from helm_inlay.engine.specs.collect import Spec
from helm_inlay.engine.specs.short_forms import SHORT_FORMS
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, KeyPath, Map, describe
from helm_inlay.model.errors import InlayError

LISTS = ("valuesFrom", *SHORT_FORMS)
VALUE_FIELDS = ("values", *LISTS)


class SpecSettings:
    """What the specs of one directory share. `pinned` are the variables of the listed spec."""

    def __init__(self, directory: str, variables: Map, pinned: Map, context: str) -> None:
        self.directory = directory
        self.variables = variables
        self.pinned = pinned
        self.context = context


class FunctionListing:
    """A place where the function is listed, with the release as it was there and its specs."""

    def __init__(self, settings: SpecSettings, release: Map) -> None:
        self.settings = settings
        self.release = release
        self.specs: list[Spec] = []


class Generation:
    """How a spec made a release."""

    def __init__(self, spec: Spec, template: Map, each: Member | None) -> None:
        self.spec = spec
        self.template = template
        self.each = each


class EarlierRun:
    """What a record says of a release that an earlier run has inlaid.

    `below` and `above` are the results of that run's layers, to go before and after this run's.
    A person changed the paths `edited` and `removed` since.
    """

    def __init__(self, record: Item | None = None) -> None:
        self.record = record
        self.lists_in: Item | None = None  # the object that has its lists of sources, if not itself
        self.below: list[Entry] = []
        self.above: list[Entry] = []
        self.holders: list[Item] = []
        self.edited: list[KeyPath] = []
        self.removed: list[KeyPath] = []
        self.anchors = ""
        self.template: Map | None = None  # if it was generated


NO_PAST = EarlierRun()


class Release:
    """`data` is the object as it would be had the function never run."""

    def __init__(self, item: Item) -> None:
        self.item = item
        self.data = item.data
        self.sites: list[FunctionListing] = []  # innermost first
        self.generation: Generation | None = None
        self.past = NO_PAST

    @property
    def spec(self) -> Map:
        spec = self.data.get("spec")
        if not isinstance(spec, dict):
            raise InlayError("a HelmRelease needs a spec that is a map")
        return spec

    @property
    def is_picked(self) -> bool:
        return bool(self.past.record or self.generation or any(site.specs for site in self.sites))

    def field(self, name: str) -> Data:
        """`values`, or one of the lists of their sources."""
        value, expected = self.spec.get(name), dict if name == "values" else list
        if value is not None and not isinstance(value, expected):
            raise InlayError(f"spec.{name} must be {describe(expected())}, not {describe(value)}")
        return value or expected()

    def sites_for(self, field: str, entry: Data) -> list[FunctionListing]:
        """The first site that met this entry of a short form, and those further out."""
        for index, site in enumerate(self.sites[:-1]):
            entries = Item(site.release).mapping_at("spec").get(field)
            if site.specs and isinstance(entries, list) and entry in entries:
                return self.sites[index:]
        return self.sites[-1:]

    def settings_at(self, site: FunctionListing) -> tuple[Map, str]:
        """The variables and the context there. Overlays set all that its own spec does not."""
        variables: Map = {}
        context = ""
        for other in self.sites:
            variables.update(other.settings.variables)
            context = other.settings.context or context
        return {**variables, **site.settings.pinned}, site.settings.context or context


def with_fields(data: Map, fields: Map) -> Map:
    """The release with these value fields and no others. One that was empty already stays."""
    spec = data["spec"]
    kept = {
        k: v
        for k, v in spec.items()
        if k not in VALUE_FIELDS or fields.get(k) or (not v and k not in SHORT_FORMS)
    }
    return {**data, "spec": {**kept, **{name: value for name, value in fields.items() if value}}}
