"""This pairs the objects of a revision with those of the work tree, and compares each pair.

An object is the same while it keeps its cluster, group, kind, namespace and name. So it may move
to another file or Kustomization without a change.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest

from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
from helm_inlay.fleet.clusters.own_sources import ObjectKey
from helm_inlay.fleet.clusters.post_build import substitute_from_of
from helm_inlay.fleet.clusters.resource_set_objects import ResourceSetObject
from helm_inlay.model.data import KeyPath, Map, get, map_strings, same, strings, to_json, without
from helm_inlay.views.built_releases import BuiltReleases, SelectedPath
from helm_inlay.views.diff.applied_objects import AppliedObject, applied_by
from helm_inlay.views.diff.changed_failures import ChangedFailures
from helm_inlay.views.diff.field_changes import FieldChange, field_changes
from helm_inlay.views.diff.object_change import ObjectChange, ObjectId
from helm_inlay.views.diff.unbuilt_inputs import remote_bases_of, unbuilt_changes
from helm_inlay.views.diff.value_carriers import ValueCarriers, without_fields
from helm_inlay.views.release_view import name_of, parents_of_path

_Pair = tuple[AppliedObject | None, AppliedObject | None]
_NOT_KNOWN_BEFORE = "it could not be seen before, so the cluster may have it already"


class Revision:
    """This holds the paths of one revision that a change reaches, and what they apply."""

    def __init__(
        self, reached: list[SelectedPath], clusters: dict[str, Cluster], built: BuiltReleases
    ) -> None:
        self.paths = {_path_id(one.cluster, one.kustomization): one for one in reached}
        self.reached = reached
        self.clusters = clusters
        self.built = built

    def objects(self, failing: set[tuple[str, str]]) -> list[AppliedObject]:
        """List the objects of the paths that build. In the `failing` ones, a release fails."""
        found: list[AppliedObject] = []
        for path in self.reached:
            if not path.kustomization.find_flux_errors():
                with_layers = _path_id(path.cluster, path.kustomization) not in failing
                found += applied_by(path, with_layers=with_layers)
        return found

    def elsewhere(self, one: AppliedObject) -> AppliedObject | None:
        """Find an object of the other revision in a path that is not compared."""
        cluster = self.clusters.get(one.path.cluster.name)
        key = ObjectKey(one.id.kind, one.id.namespace, one.item.name)
        found = cluster and cluster.find(key, one.kustomization.kube_config)
        if not cluster or not found or found.raw.group != one.id.group:
            return None
        return AppliedObject(found, SelectedPath(cluster, found.kustomization))

    def cannot_see(self, one: AppliedObject) -> bool:
        """Whether Flux may have an object of the other revision here too, in a path we lack."""
        cluster = self.clusters.get(one.path.cluster.name, Cluster(""))
        paths = [one.kustomization, *parents_of_path(one.kustomization)]
        makers = {("Kustomization", path.id) for path in paths}
        if isinstance(one.built, ResourceSetObject):
            makers.add(("ResourceSet", one.built.maker.item.id))
        unfollowed = {(u.subject.item.kind, u.subject.item.id) for u in cluster.unfollowed}
        for path in paths:
            twin = self.paths.get(_path_id(one.path.cluster, path))
            own = SelectedPath(one.path.cluster, path)
            if twin and (
                twin.kustomization.find_flux_errors()
                or len(remote_bases_of(twin)) > len(remote_bases_of(own))
            ):
                return True
        return not makers.isdisjoint(unfollowed)


class ChangedObjects:
    """This compares the objects of two revisions."""

    def __init__(self, old: Revision, new: Revision, failures: ChangedFailures) -> None:
        self._old, self._new, self._failures = old, new, failures
        failing = {
            _path_id(failure.cluster, failure.kustomization)
            for failure in (*old.built.failures, *new.built.failures)
            if failure.kustomization
        }
        self._before, self._after = old.objects(failing), new.objects(failing)
        self._carriers = (
            ValueCarriers(old.built.views, self._before),
            ValueCarriers(new.built.views, self._after),
        )

    def find(self) -> list[ObjectChange]:
        """List the changes. One with no fields may be that of an object's hashed references."""
        pairs = list(self._pairs())
        renamed = {
            (new.cluster, new.id.namespace, old.item.name): new.item.name
            for old, new in pairs
            if old and new and new.id.name not in (old.item.name, new.item.name)
        }
        found = [change for pair in pairs if (change := self._change(*pair, renamed))]
        for key in {**self._old.paths, **self._new.paths}:
            found += self._unbuilt(self._old.paths.get(key), self._new.paths.get(key))
        once = {(c.object, c.cluster, c.kind, to_json(c.fields)): c for c in found}
        return sorted(once.values(), key=lambda c: (c.object[1:], c.object.group, c.cluster))

    def _unbuilt(self, old: SelectedPath | None, new: SelectedPath | None) -> list[ObjectChange]:
        if old and not new and self._failures.hide_object_now(old.cluster, old.kustomization):
            return []
        return list(unbuilt_changes(old, new))

    def _pairs(self) -> Iterator[_Pair]:
        """Pair the objects that may differ. Several paths may apply the same object."""
        groups: dict[tuple[str, ObjectId], tuple[list[AppliedObject], list[AppliedObject]]] = {}
        for side, objects in enumerate((self._before, self._after)):
            for one in objects:
                groups.setdefault((one.cluster, one.id), ([], []))[side].append(one)
        for before, after in groups.values():
            for old, new in _matched(before, after):
                if old and not new:
                    new = _namesake(old, after) or self._new.elsewhere(old)
                elif new and not old:
                    old = _namesake(new, before) or self._old.elsewhere(new)
                if not (old and new and old.is_surely_like(new)):
                    yield old, new

    def _change(
        self,
        old: AppliedObject | None,
        new: AppliedObject | None,
        renamed: dict[tuple[str, str, str], str],
    ) -> ObjectChange | None:
        one = new or old
        assert one
        if old and new and same(old.compared, new.compared):
            return None
        sides = [(side, by) for side, by in zip((old, new), self._carriers, strict=True) if side]
        only_values = all(carriers.carries_only_values(side) for side, carriers in sides)
        if only_values and (len(sides) == 1 or one.is_inlined):
            return None
        if self._is_hidden(old, new) or not any(side.is_selected() for side, _ in sides):
            return None
        carried = [carriers.fields_of(side) for side, carriers in sides]
        skipped: list[KeyPath] = [("sops",)]
        if one.id.kind == "HelmRelease":  # Values that fail at one revision are not compared.
            skipped += carried[0] or carried[-1]
        else:
            skipped += [f for f in carried[0] + carried[-1] if _is_carried(f, sides, carried)]
        was, now = (without_fields(s.compared, skipped) if s else None for s in (old, new))
        if was and now and only_values:
            was, now = (without(data, ("metadata", "name")) for data in (was, now))
        rehashed = _with_new_names(was, now, one, renamed) if was and now else was
        fields = _fields(old, new, rehashed, now)
        if old and new and not fields:
            if same(was, now):
                return None
            if old.item.name != new.item.name and len(skipped) == 1:
                fields = _fields(old, new, was, now)
        is_new_to_us = not old and (
            self._old.cannot_see(one)
            or self._failures.hid_object_before(one.path.cluster, one.kustomization, _key(one))
        )
        return ObjectChange(
            one.id,
            one.cluster,
            old.version() if old else None,
            new.version() if new else None,
            fields,
            _NOT_KNOWN_BEFORE if is_new_to_us else "",
        )

    def _is_hidden(self, old: AppliedObject | None, new: AppliedObject | None) -> bool:
        """Whether a failure hides the object, or the variables that go into it."""
        hide_now, hid_before = self._failures.hide_object_now, self._failures.hid_object_before
        if old and not new:
            cluster = old.path.cluster
            if self._new.cannot_see(old) or hide_now(cluster, old.kustomization, _key(old)):
                return True
        for one, other, hides in ((old, self._new, hide_now), (new, self._old, hid_before)):
            if not one or "$" not in one.built.raw.text:
                continue
            cluster = one.path.cluster
            for kube_config, key in variable_holders(one.kustomization):
                holder, twin = cluster.find(key, kube_config), other.clusters.get(cluster.name)
                is_lost = holder and twin and not twin.find(key, kube_config)
                if holder and is_lost and hides(cluster, holder.kustomization, key):
                    return True
        return False


def variable_holders(kustomization: FluxKustomization) -> Iterator[tuple[str, ObjectKey]]:
    """Yield the objects from which a path and its parents take their variables."""
    for path in (kustomization, *parents_of_path(kustomization)):
        kube_config = path.declared.kustomization.kube_config if path.declared else ""
        for key in substitute_from_of(path.manifest) if path.manifest else ():
            yield kube_config, key


def _path_id(cluster: Cluster, kustomization: FluxKustomization) -> tuple[str, str]:
    return name_of(cluster, kustomization), kustomization.id


def _key(one: AppliedObject) -> ObjectKey:
    return ObjectKey(one.id.kind, one.id.namespace, one.id.name)


def _matched(before: list[AppliedObject], after: list[AppliedObject]) -> Iterator[_Pair]:
    """Pair the objects of one identity: first those of one path, and then the rest in order."""
    gone, rest = [], list(after)
    for old in before:
        twins = [new for new in rest if new.kustomization.id == old.kustomization.id]
        if twins:
            new = (len(twins) > 1 and _namesake(old, twins)) or twins[0]
            rest.remove(new)
            yield old, new
        else:
            gone.append(old)
    yield from zip_longest(gone, rest)


def _namesake(one: AppliedObject, others: list[AppliedObject]) -> AppliedObject | None:
    """Find an object with the very same name, hash suffix and all."""
    return next((other for other in others if other.item.name == one.item.name), None)


def _is_carried(
    field: KeyPath, sides: list[tuple[AppliedObject, ValueCarriers]], carried: list[list[KeyPath]]
) -> bool:
    """Whether a ConfigMap's key counts as values at each revision that has it."""
    return all(
        field in fields or field[1] not in side.item.mapping_at("data")
        for (side, _), fields in zip(sides, carried, strict=True)
    )


def _with_new_names(
    old: Map, new: Map, user: AppliedObject, renamed: dict[tuple[str, str, str], str]
) -> Map:
    """Give an object's references to generated objects the hash suffixes that those have now."""
    now = set(strings(new))
    names = {
        was: name
        for (cluster, namespace, was), name in renamed.items()
        if cluster == user.cluster and user.id.namespace in ("", namespace)
        if name in now and was not in now
    }
    found: Map = map_strings(old, lambda text: names.get(text, text))
    return found


def _fields(
    old: AppliedObject | None, new: AppliedObject | None, was: Map | None, now: Map | None
) -> list[FieldChange]:
    if not new:
        return []
    changes = field_changes(was, now, (old or new).locate, new.locate)
    return [change._replace(cause=_variables_behind(change, old, new)) for change in changes]


def _variables_behind(change: FieldChange, old: AppliedObject | None, new: AppliedObject) -> str:
    """Name the changed variables that go into a field."""
    if not old or not change.new:
        return ""
    written = to_json(get(new.built.raw.data, change.new.keys) or "")
    return ", ".join(
        f"${{{variable.name}}} from {variable.source}"
        for variable in new.kustomization.variables.used_in(written)
        if variable.source
        and variable.value != old.kustomization.variables.effect_of(variable.name)[0]
    )
