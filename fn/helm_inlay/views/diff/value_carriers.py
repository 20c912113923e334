"""This tells which parts of an object `diff` shows as a release's values or chart instead."""

from __future__ import annotations

from helm_inlay.engine.specs.short_forms import SHORT_FORMS
from helm_inlay.krm.item import without_hash_suffix
from helm_inlay.model.data import KeyPath, Map, strings, without
from helm_inlay.model.errors import UserError
from helm_inlay.model.spec import DEFAULT_KEY, RELEASE_GROUP
from helm_inlay.model.typed_fields import as_map, listed
from helm_inlay.views.built_releases import SelectedPath
from helm_inlay.views.diff.applied_objects import AppliedObject, applied_by
from helm_inlay.views.diff.object_change import ObjectId
from helm_inlay.views.release_view import ReleaseView

_OF_A_RELEASE: list[KeyPath] = [
    *(("spec", field) for field in ("values", "valuesFrom", *SHORT_FORMS)),
    *(("spec", "chart", "spec", field) for field in ("chart", "version", "valuesFiles")),
]


class ValueCarriers:
    """These are the releases of one revision, and the keys of ConfigMaps that only they read."""

    def __init__(self, views: list[ReleaseView], objects: list[AppliedObject]) -> None:
        self._objects = objects
        self._paths = {one.kustomization for one in objects}
        self._releases = {(view.cluster, view.id) for view in views}
        self._keys: dict[tuple[str, ObjectId], set[str]] = {}
        for view in views:
            for ref in map(as_map, listed(view.manifest.mapping_at("spec"), "valuesFrom")):
                if ref.get("kind") == "ConfigMap":
                    name = without_hash_suffix(str(ref.get("name")))
                    key = view.cluster, ObjectId("", "ConfigMap", view.manifest.namespace, name)
                    self._keys.setdefault(key, set()).add(ref.get("valuesKey") or DEFAULT_KEY)

    def fields_of(self, one: AppliedObject) -> list[KeyPath]:
        """List the fields of an object that count as values or as the chart."""
        if one.id[:2] == (RELEASE_GROUP, "HelmRelease"):
            return _OF_A_RELEASE if (one.cluster, one.id.id) in self._releases else []
        keys = self._keys.get((one.cluster, one.id))
        return [("data", key) for key in keys] if keys and not self._has_other_users(one) else []

    def carries_only_values(self, one: AppliedObject) -> bool:
        if one.is_inlined:
            return True
        fields = self.fields_of(one) if one.id.kind == "ConfigMap" else []
        rest = without_fields(one.item.data, fields)
        return bool(fields) and not rest.get("data") and not rest.get("binaryData")

    def _has_other_users(self, config_map: AppliedObject) -> bool:
        """Whether anything but a release's `valuesFrom` may name it, such as a volume."""
        cluster = config_map.path.cluster
        return any(_uses(one, config_map) for one in self._objects) or any(
            _path_may_use(SelectedPath(cluster, other), config_map)
            for other in cluster.kustomizations
            if other not in self._paths
        )


def _path_may_use(path: SelectedPath, config_map: AppliedObject) -> bool:
    """Ask a path that is not compared. It is built only if its text may refer to the ConfigMap."""
    kustomization = path.kustomization
    text = kustomization.searchable_text
    may_name = text is None or config_map.item.name in text
    may_refer = may_name and "configmap" in (text or kustomization.path_build.text).lower()
    if not may_refer and kustomization.path_build.is_understood:
        return False
    if kustomization.find_flux_errors():
        return may_refer
    try:
        return any(_uses(one, config_map) for one in applied_by(path, with_layers=False))
    except UserError:
        return may_refer


def _uses(one: AppliedObject, config_map: AppliedObject) -> bool:
    name, raw = config_map.item.name, one.built.raw
    return (
        one.cluster == config_map.cluster
        and (name in raw.text or "$" in raw.text or not raw.text)
        and one.id.namespace in ("", config_map.id.namespace)
        and _may_refer_to(one, name)
    )


def _may_refer_to(one: AppliedObject, name: str) -> bool:
    """A release often shares its name with its ConfigMap, so a bare name is not a reference."""
    data = one.item.data
    if one.id.kind == "HelmRelease":
        data = without(data, ("spec", "valuesFrom"))
    return _names_config_map(data, name)


def _names_config_map(data: object, name: str) -> bool:
    if isinstance(data, list):
        return any(_names_config_map(item, name) for item in data)
    if not isinstance(data, dict):
        return False
    if str(data.get("kind") or data.get("type")).lower() == "configmap" and name in data.values():
        return True
    return any(
        name in strings(value)
        if "configmap" in str(key).lower()
        else _names_config_map(value, name)
        for key, value in data.items()
    )


def without_fields(data: Map, fields: list[KeyPath]) -> Map:
    for field in fields:
        data = without(data, field)
    return data
