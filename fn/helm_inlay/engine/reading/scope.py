"""What the expressions of one spec can name."""

from __future__ import annotations

from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Map
from helm_inlay.model.spec import NamedObject
from helm_inlay.sources.source import Source


class Member:
    """One match of `forEach`. `identity` is its name and namespace, which need no read."""

    def __init__(self, source: Source, identity: Map) -> None:
        self.source = source
        self.identity = identity


class Scope:
    """It never changes. `release_here` is the release as it was where the spec is listed."""

    def __init__(
        self,
        catalog: Catalog,
        variables: Map,
        objects: dict[str, NamedObject],
        context: str,
        *,
        release: Item | None = None,
        release_here: Item | None = None,
        each: Member | None = None,
    ) -> None:
        self.catalog = catalog
        self.vars = variables
        self.objects = objects
        self.context = context
        self.release = release
        self.release_here = release_here or release
        self.each = each

    def about(self, each: Member | None, release: Item | None = None) -> Scope:
        """The scope of a release that the spec is making."""
        return Scope(
            self.catalog, self.vars, self.objects, self.context, release=release, each=each
        )
