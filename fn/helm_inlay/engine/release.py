"""A release is a HelmRelease as its author wrote it, with what specs and earlier runs add to it."""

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
    """These are the variables and the kubeconfig context that one directory's specs share.

    `pinned` are the variables of the spec that the kustomization lists as the function's config. No
    overlay can override them.
    """

    def __init__(self, directory: str, variables: Map, pinned: Map, context: str) -> None:
        self.directory = directory
        self.variables = variables
        self.pinned = pinned
        self.context = context


class FunctionListing:
    """A listing is one kustomization or package that runs the function on a release.

    It holds the release as it was at that point, and the specs that applied to it there.
    """

    def __init__(self, settings: SpecSettings, release: Map) -> None:
        self.settings = settings
        self.release = release
        self.specs: list[Spec] = []


class Generation:
    """A generation tells which spec made a release, and for which match of `forEach`."""

    def __init__(self, spec: Spec, template: Map, each: Member | None) -> None:
        self.spec = spec
        self.template = template
        self.each = each


class EarlierRun:
    """This holds what a record says about a release that an earlier run has inlined.

    `below` and `above` are the results of that run's layers, which go before and after this run's.
    `edited` and `removed` are the paths in `spec.values` that a person has changed since.
    """

    def __init__(self, record: Item | None = None) -> None:
        self.record = record
        # This object holds the release's `valuesFrom` and short forms, if they have moved.
        self.lists_in: Item | None = None
        self.below: list[Entry] = []
        self.above: list[Entry] = []
        self.holders: list[Item] = []
        self.edited: list[KeyPath] = []
        self.removed: list[KeyPath] = []
        self.anchors = ""
        self.template: Map | None = None  # Only a generated release has one.


NO_EARLIER_RUN = EarlierRun()


class Release:
    """A release pairs a HelmRelease item with the specs that apply to it.

    `data` is the object as it would be if the function had never run.
    """

    def __init__(self, item: Item) -> None:
        self.item = item
        self.data = item.data
        self.listings: list[FunctionListing] = []  # The innermost comes first.
        self.generation: Generation | None = None
        self.earlier_run = NO_EARLIER_RUN

    @property
    def spec(self) -> Map:
        spec = self.data.get("spec")
        if not isinstance(spec, dict):
            raise InlayError("a HelmRelease needs a spec that is a map")
        return spec

    @property
    def is_picked(self) -> bool:
        return bool(
            self.earlier_run.record
            or self.generation
            or any(listing.specs for listing in self.listings)
        )

    def field(self, name: str) -> Data:
        """Return `spec.values`, `spec.valuesFrom` or a short form, after checking its type."""
        value, expected = self.spec.get(name), dict if name == "values" else list
        if value is not None and not isinstance(value, expected):
            raise InlayError(f"spec.{name} must be {describe(expected())}, not {describe(value)}")
        return value or expected()

    def listings_for(self, field: str, entry: Data) -> list[FunctionListing]:
        """Return the first listing that saw this entry of a short form, and all further out."""
        for index, listing in enumerate(self.listings[:-1]):
            entries = Item(listing.release).mapping_at("spec").get(field)
            if listing.specs and isinstance(entries, list) and entry in entries:
                return self.listings[index:]
        return self.listings[-1:]

    def settings_at(self, listing: FunctionListing) -> tuple[Map, str]:
        """Return the variables and the kubeconfig context at one listing.

        An overlay overrides both, except for what the listing's own spec sets.
        """
        variables: Map = {}
        context = ""
        for other in self.listings:
            variables.update(other.settings.variables)
            context = other.settings.context or context
        return {**variables, **listing.settings.pinned}, listing.settings.context or context


def with_fields(data: Map, fields: Map) -> Map:
    """Return the release with these fields for its values, in place of those that it has.

    A `values` or `valuesFrom` that the author left empty is kept.
    """
    spec = data["spec"]
    kept = {
        k: v
        for k, v in spec.items()
        if k not in VALUE_FIELDS or fields.get(k) or (not v and k not in SHORT_FORMS)
    }
    return {**data, "spec": {**kept, **{name: value for name, value in fields.items() if value}}}
