"""A scope holds everything that the expressions of one spec can name."""

from __future__ import annotations

from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Map
from helm_inlay.model.spec import NamedObject
from helm_inlay.sources.source import Source


class Member:
    """A member is one match of `forEach`.

    `identity` holds its name and namespace, which an expression can use without reading the object.
    """

    def __init__(self, source: Source, identity: Map) -> None:
        self.source = source
        self.identity = identity


class Scope:
    """A scope gives `vars`, `objects`, `release` and `each` their values. It never changes.

    `release_here` is the release as it was where the spec is listed, before any overlay changed it.
    """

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
        """Return the scope for a release that the spec is generating."""
        return Scope(
            self.catalog, self.vars, self.objects, self.context, release=release, each=each
        )
