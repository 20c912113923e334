"""These are the types for what a change does to an object, and for the harm that it may do."""

from __future__ import annotations

from typing import NamedTuple

from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
from helm_inlay.krm.item import Item
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.views.diff.field_changes import FieldChange


class ObjectId(NamedTuple):
    """This tells an object from the others of its cluster. The API version is no part of it."""

    group: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, item: Item) -> ObjectId:
        return cls(item.group, item.kind, *item.quick_id)

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def label(self) -> str:
        return f"{self.kind} {self.id}"


class ObjectVersion(NamedTuple):
    """This is an object at one revision, as the cluster gets it.

    `item` may hold a Secret's content, so it must not be printed. `kustomization` applies the
    object, and is None for one that a chart renders.
    """

    item: Item
    source: Location = NOWHERE
    kustomization: FluxKustomization | None = None


class ObjectChange(NamedTuple):
    """This holds all that differs in one object of one cluster.

    An added object has no `old`, and a removed one no `new`. `release` is the `namespace/name` of
    the release whose chart renders the object. `cause` says what brought the change about.
    """

    object: ObjectId
    cluster: str
    old: ObjectVersion | None
    new: ObjectVersion | None
    fields: list[FieldChange]
    cause: str = ""
    release: str = ""

    @property
    def kind(self) -> str:
        return "changed" if self.old and self.new else "added" if self.new else "removed"

    @property
    def is_only_rehashed(self) -> bool:
        """Whether it changes only by naming a generated object that has a new hash suffix."""
        return self.kind == "changed" and not self.fields and not self.cause

    @property
    def source(self) -> Location:
        version = self.new or self.old
        return version.source if version else NOWHERE


class Hazard(NamedTuple):
    """A hazard is something that a change destroys, or a reason why it will not arrive.

    `kind` is a short word for programs, such as "uninstall". `subject` names the object, as in
    `HelmRelease apps/web`, and `message` says what will happen to it.
    """

    kind: str
    cluster: str
    subject: str
    message: str
    source: Location = NOWHERE
