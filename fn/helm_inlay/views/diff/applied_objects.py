"""This lists the objects that a path gives to its cluster, and finds where their fields stand."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property

from helm_inlay.fleet.clusters.flux_kustomization import ClusterObject
from helm_inlay.fleet.clusters.resource_set_objects import ResourceSetObject
from helm_inlay.krm.item import DATA_FIELDS, Item, with_metadata, without_hash_suffix
from helm_inlay.kustomize.origins.tree_origins import TreeOrigins
from helm_inlay.model.data import MISSING, KeyPath, Map, get, map_strings
from helm_inlay.model.errors import UserError
from helm_inlay.model.location import Location
from helm_inlay.model.typed_fields import as_map
from helm_inlay.views.built_releases import SelectedPath
from helm_inlay.views.diff.object_change import ObjectId, ObjectVersion
from helm_inlay.views.release_view import name_of


class AppliedObject:
    """An applied object is one object as its cluster gets it, but with no values inlined.

    If it `is_inlined`, it is a ConfigMap that our build merges into releases and then leaves out.
    """

    def __init__(self, built: ClusterObject, path: SelectedPath) -> None:
        self.built = built
        self.path = path
        self.kustomization = built.kustomization
        self.cluster = name_of(path.cluster, built.kustomization)
        self.is_inlined = False

    @cached_property
    def id(self) -> ObjectId:
        """The identity leaves out a hash suffix, so that a new hash is not a new object."""
        raw = self.built.raw
        item = self.built.item if "$" in raw.text or not raw.text else raw
        namespace, name = item.quick_id
        if item.kind in ("ConfigMap", "Secret"):
            name = without_hash_suffix(name)
        return ObjectId(item.group, item.kind, namespace, name)

    @cached_property
    def item(self) -> Item:
        """The object with its variables substituted, and its Kustomization's `commonMetadata`."""
        return Item(self._as_applied(self.built.item, map_strings(self._common_metadata, str)))

    @cached_property
    def compared(self) -> Map:
        """The data of `item`, in which each text with an unknown variable is a `PendingText`."""
        return self._as_applied(Item(self.built.compared), self._common_metadata)

    @staticmethod
    def _as_applied(item: Item, common_metadata: Map) -> Map:
        data = item.authored()
        for field in ("labels", "annotations"):
            own = as_map(get(data, ("metadata", field)))
            data = with_metadata(data, field, own | as_map(common_metadata.get(field)))
        return data

    def is_surely_like(self, other: AppliedObject) -> bool:
        """Tell from the text alone that both are equal, which saves parsing most objects."""
        text = self.built.raw.text
        is_fixed = bool(text) and "$" not in text and not self.built.raw.changed
        return (
            is_fixed
            and text == other.built.raw.text
            and self._common_metadata == other._common_metadata
        )

    def version(self) -> ObjectVersion:
        return ObjectVersion(self.item, self.locate(()), self.kustomization)

    def is_selected(self) -> bool:
        """Whether the directory on the command line brings it in."""
        if not self.path.within:
            return True
        where = self.locate(())
        return not where.line or where.file in self.path.files

    def locate(self, keys: KeyPath) -> Location:
        declared, raw = self.kustomization.declared, self.built.raw
        is_mark = len(keys) == 3 and keys[0] == "metadata"
        if declared and is_mark and get(self._common_metadata, keys[1:]) is not MISSING:
            return declared.locate("spec", "commonMetadata", *keys[1:])
        origins = self.built.load_origins()
        if isinstance(origins, TreeOrigins) and (generator := origins.locate_generator(raw)):
            is_text = len(keys) == 2 and keys[0] in DATA_FIELDS
            where = origins.locate_text(raw, str(keys[1]), 1) if is_text else None
            return where or origins.locate(raw, keys) or generator
        return origins.locate(raw, keys) or Location(self.kustomization.place)

    @property
    def _common_metadata(self) -> Map:
        is_made = isinstance(self.built, ResourceSetObject)
        return {} if is_made else self.kustomization.common_metadata


def applied_by(path: SelectedPath, *, with_layers: bool) -> list[AppliedObject]:
    """List the objects of a path that builds, and those that its ResourceSets make.

    `with_layers` adds the Secrets that hold its encrypted layers.
    """
    kustomization = path.kustomization
    built = kustomization.built()
    items = [i for i in built.items if "local-config" not in i.text or not i.is_local_config]
    inlined: set[Item] = set()
    if with_layers and kustomization.path_build.needs_function:
        with suppress(UserError):  # The releases' views report it.
            before, after = _by_name(items), _by_name(built.manifests())
            inlined = {before[key] for key in before.keys() - after if key[0] == "ConfigMap"}
            items += [after[key] for key in after if key not in before and key[0] == "Secret"]
    objects = [ClusterObject(item, kustomization) for item in items]
    objects += [made for each in kustomization.resource_sets() for made in each.made]
    found = [AppliedObject(one, path) for one in objects]
    for one in found:
        one.is_inlined = one.built.raw in inlined
    return found


def _by_name(items: list[Item]) -> dict[tuple[str, ...], Item]:
    return {(item.kind, *item.quick_id): item for item in items}
